"""`stretto model`."""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from stretto_hookspecs import Host, add_yes_option, shell_caller, shell_person

from ..profiles import HOW_TO_ADD
from . import console

_VALUES = ("api", "model", "base_url", "key_env", "context_window")


def configure(parser: ArgumentParser) -> None:
    parser.set_defaults(action="list", json=False)
    actions = parser.add_subparsers(dest="action", metavar="list|set|remove")
    listing = actions.add_parser("list", help="show the profiles; `stretto doctor` tries them")
    change = actions.add_parser("set", help="add or change a profile", epilog="An empty value clears what was set.")
    removal = actions.add_parser("remove", help="remove a profile")
    change.add_argument("--model", help="the endpoint's name for the model")
    change.add_argument("--api", help="openai (the default; also Qwen, Ollama and llama.cpp) or anthropic")
    change.add_argument("--base-url", metavar="URL", help="default: the maker's own")
    change.add_argument("--key-env", metavar="VARIABLE", help="the environment variable that holds the key")
    change.add_argument("--context-window", metavar="TOKENS", help="long histories are summarised to fit it")
    change.add_argument("--setting", metavar="KEY=VALUE", type=_setting, action="append", help="such as temperature=0")
    change.add_argument("--prices", metavar="IN,OUT", type=_prices, help="US dollars for a million tokens")
    change.add_argument("--default", action="store_true", help="use it wherever no profile is named")
    for action in (change, removal):
        action.add_argument("name", metavar="NAME")
        add_yes_option(action)
    for action in (listing, change, removal):
        action.add_argument("--json", action="store_true", help="print the result, or the refusal, as JSON")


def _setting(word: str) -> tuple[str, Any]:
    key, equals, text = word.partition("=")
    if not equals:
        raise ArgumentTypeError("write it as KEY=VALUE")
    try:
        return key, json.loads(text or "null")
    except ValueError:
        return key, text


def _prices(word: str) -> dict[str, float]:
    try:
        return dict(zip(("input", "output"), map(float, word.split(",")), strict=True)) if word else {}
    except ValueError:
        raise ArgumentTypeError("write them as two numbers, such as 3,15") from None


def run(host: Host, args: Namespace) -> int:
    if args.action == "set":
        given = vars(args) | {"settings": args.setting and dict(args.setting)}
        change = {key: given[key] or None for key in (*_VALUES, "settings", "prices") if given[key] is not None}
        change |= {"name": args.name, "default": args.default}
        result = host.call("model_set", change, caller=shell_person(args.yes), paged=False)
    elif args.action == "remove":
        result = host.call("model_remove", {"name": args.name}, caller=shell_person(args.yes), paged=False)
    else:
        result = host.call("model_list", caller=shell_caller(), paged=False)
    if args.json:
        print(json.dumps(result, indent=2))
    elif args.action == "set":
        console.say(_line(result))
        console.say(getattr(args, "advice", str)("Saved. `stretto doctor` tries it."))
    else:
        for line in list(map(_line, result["models"])) or [f"There are no model profiles. {HOW_TO_ADD}"]:
            console.say(line)
    return 0


def _line(entry: dict[str, Any]) -> str:
    facts = [f"{entry['model']} at {entry['baseUrl']} ({entry['api']})" if entry["baseUrl"] else entry["model"]]
    if entry["keyEnv"]:
        facts.append(f"key in {entry['keyEnv']}{'' if entry['keySet'] else ' (not set here)'}")
    if entry["contextWindow"]:
        facts.append(f"{entry['contextWindow']:,} tokens")
    facts += [f"{key}={json.dumps(value)}" for key, value in entry["settings"].items()]
    if entry["prices"]:
        facts.append("${input:g} in and ${output:g} out".format(**entry["prices"]))
    return f"{entry['name']}{' (default)' if entry['default'] else ''}: {', '.join(facts)}"
