"""Which host a command gets while STRETTO_URL is set."""

from argparse import Namespace
from typing import cast

from stretto_hookspecs import Host, StrettoError, shell_caller

from .host import RemoteHost, not_remote

#: They need the store itself, or run agents and tools here. Another plugin's command is refused when it first tries to.
_NOT_REMOTE = (
    *("backup", "restore", "migrate", "import", "worker", "dev"),
    *("chat", "plan", "tools", "mcp", "model", "lights", "notify", "ship"),
)


def host_for(command: str, args: Namespace, local: Host, url: str) -> Host:
    # A new pack is copied from this machine's files.
    if command in ("plugin", "completion") or (command == "pack" and getattr(args, "action", None) == "new"):
        return local
    host = RemoteHost(local, url)
    if command == "studio":
        raise StrettoError("not_remote", f"A team's server has the studio. Open {host.url} and paste your token.")
    # A launched agent's tools run in the process that launched it.
    if command in _NOT_REMOTE and not (command == "tools" and shell_caller().dispatch):
        raise not_remote(f"`stretto {command}`", host.url)
    if command == "serve" and (args.reload or args.transport != "stdio"):
        raise not_remote("`stretto serve` with --http, --transport or --reload", host.url)
    return cast(Host, host)
