"""`stretto notify`. There is no operation behind it, so that an address never travels in a call."""

import json
import re
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from functools import partial
from getpass import getpass

from stretto_hookspecs import Host, StrettoError, add_yes_option, harmless, is_terminal, shell_person, suggest

from . import desktop, outbox
from .addresses import DESKTOP, NAME, Address, Target, addresses, session_variables
from .delivery import sender_for
from .messages import Message

_TEST = Message("Stretto: a test", "You will be told here when you are needed, and when a run ends.")


def configure(parser: ArgumentParser) -> None:
    # These options may stand before or after the action, whose defaults must not replace them.
    common = ArgumentParser(add_help=False, argument_default=SUPPRESS)
    _add_common_options(common)
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    add_action = partial(actions.add_parser, parents=[common], allow_abbrev=False)
    setting = add_action("set", help="add or replace an address, which is asked for, or read from stdin")
    setting.add_argument("name", metavar="NAME", help='"desktop", or a name of your choice')
    # The parser's own refusal would print it.
    setting.add_argument("surplus", nargs="*", default=[], help=SUPPRESS)
    add_action("list", help="show each address's name, service and last failure")
    add_action("test", help="send a message to one address, or to all").add_argument("name", metavar="NAME", nargs="?")
    add_action("remove", help="forget an address").add_argument("name", metavar="NAME")
    _add_common_options(parser)


def _add_common_options(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result, or the refusal, as JSON")
    add_yes_option(parser)


def run(host: Host, args: Namespace) -> int:
    said = None
    if args.action not in (None, "list"):
        shell_person(args.yes)
        said = {"set": _set, "test": _test, "remove": _remove}[args.action](host, args)
    listed = [(name, *address.status()) for name, address in addresses(host.data_dir).items()]
    if args.json:
        entries = [dict(zip(("name", "service", "failure"), entry, strict=True)) for entry in listed]
        print(json.dumps({"addresses": entries}, indent=2))
    else:
        lines = [f"{name:12} {service:12} {failure or ''}".rstrip() for name, service, failure in listed]
        text = said or "\n".join(lines) or "No address is set. Start with `stretto notify set desktop`."
        print(harmless(getattr(args, "advice", str)(text)))
    return 0


def _set(host: Host, args: Namespace) -> str:
    name = _name(args.name)
    if args.surplus:
        raise StrettoError(
            "invalid_arguments",
            f"An address is a secret, and a shell keeps its commands. Run `stretto notify set {name}`, which asks.",
        )
    if name == DESKTOP:
        desktop.program()
        url, service = DESKTOP, "Desktop"
    else:
        from .services import Service

        service = Service(url := _ask()).name
    Address(host.data_dir, name).set(Target(service, url, session_variables()))
    return f'"{name}" ({service}) is set, for all that happens from now on. Try it with `stretto notify test {name}`.'


def _ask() -> str:
    try:
        text = getpass("The address (it is not shown): ") if is_terminal(0) else sys.stdin.read()
    except (EOFError, UnicodeError):
        text = ""
    words = text.removeprefix("\ufeff").split()
    if len(words) != 1:
        raise StrettoError("invalid_arguments", "Give one address, with %20 for a space. Nothing was changed.")
    return words[0]


def _test(host: Host, args: Namespace) -> str:
    chosen = [_find(host, args.name)] if args.name else list(addresses(host.data_dir).values())
    if not chosen:
        raise StrettoError("not_found", "No address is set. Start with `stretto notify set desktop`.")
    lines, has_failed = [], False
    for address in chosen:
        failure = None
        try:
            sender_for(address.read())(_TEST)
        except StrettoError as error:
            failure, has_failed = error.message, True
        address.note(failure)
        lines.append(f"{address.name}: {failure or 'Sent.'}")
    if has_failed:
        raise StrettoError("notification_failed", "\n".join([*lines, "To correct one, run `stretto notify set NAME`."]))
    return "\n".join(lines)


def _remove(host: Host, args: Namespace) -> str:
    address = _find(host, args.name)
    address.remove()
    outbox.drop(host.data_dir, address.name)
    return f'Removed "{address.name}".'


def _name(given: str) -> str:
    # It is not repeated, since it may be an address.
    if not re.fullmatch(NAME, given):
        raise StrettoError(
            "invalid_arguments",
            'NAME is "desktop", or up to 40 letters, digits and dashes, not the address itself.',
        )
    return given.lower()


def _find(host: Host, given: str) -> Address:
    name, known = _name(given), addresses(host.data_dir)
    if name not in known:
        raise StrettoError("not_found", f'There is no address "{name}". {suggest(name, known)}')
    return known[name]
