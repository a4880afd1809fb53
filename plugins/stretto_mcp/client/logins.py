"""Logging in to a server with OAuth, and out: two operations, and the command that leads to them."""

import sys
import threading
import webbrowser
from argparse import Namespace
from concurrent.futures import FIRST_COMPLETED, Future, wait

from stretto_hookspecs import Call, Host, StrettoError, project_here, shell_person

from . import oauth
from .catalog import Place, Server
from .client import client_of
from .failures import failure_of
from .shapes import LoggedOut, Login, ServerQuery

_START_SECONDS = 40


def mcp_login(call: Call, args: ServerQuery) -> Login:
    client, server = client_of(call.host), _with_login(call, args)
    url: Future[str] = Future()
    login = client.pool.submit(oauth.log_in(server.config, call.data_dir, url.set_result))
    either: list[Future[object]] = [url, login]  # type: ignore[list-item]
    wait(either, _START_SECONDS, FIRST_COMPLETED)
    if not url.done():
        cause = login.exception() if login.done() else None
        login.cancel()
        raise _refusal(server.name, cause or TimeoutError("no answer"))
    client.logins = {**{key: old for key, old in client.logins.items() if not old.done()}, url.result(): login}
    return {"url": url.result()}


def mcp_logout(call: Call, args: ServerQuery) -> LoggedOut:
    client, server = client_of(call.host), _with_login(call, args)
    revoked = client.pool.submit(oauth.log_out(server.config, call.data_dir)).result()
    client.pool.keep_only(client.pool.connections.copy().keys() - {server.identity})
    return {"revoked": revoked}


def _with_login(call: Call, args: ServerQuery) -> Server:
    client = client_of(call.host)
    server = client.usable(client.catalog(Place.of(call.host, args.project_name)), args.server)
    if "oauth" not in server.config:
        raise server.refusal('It does not use OAuth. If it should, give it a "url" and "oauth": true.')
    if server.config["oauth"].get("grant") == "client_credentials":
        raise server.refusal("It uses client credentials, and needs no login.")
    return server


def _refusal(name: str, error: BaseException) -> StrettoError:
    return StrettoError("login_failed", f'The login to "{name}" failed. {failure_of(error).about(name)}')


def run_command(host: Host, args: Namespace) -> int:
    person = shell_person(yes=True)  # The asking is done in the browser.
    query = {"server": args.server, "project_name": args.project or project_here(host)}
    reply = host.call(f"mcp_{args.subcommand}", query, caller=person, paged=False)
    if args.subcommand == "logout":
        print(f"Logged out of {args.server}{'' if reply['revoked'] else ' here; the server revoked nothing'}.")
        return 0
    print(f"To log in to {args.server}, open this in a browser on this machine:\n  {reply['url']}", flush=True)
    if sys.stdout.isatty():
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=(reply["url"],), daemon=True).start()
    if error := client_of(host).logins[reply["url"]].exception():
        raise _refusal(args.server, error)
    print("Logged in.")
    return 0
