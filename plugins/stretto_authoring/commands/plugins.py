"""`stretto plugin`."""

import keyword
import os
import re
import shlex
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

from stretto_hookspecs import Host, StrettoError

from .. import scaffolds
from .common import Actions, Json, Part, call, one_line, say, say_json, say_table
from .packs import start_pack

KINDS = sorted(path.name for path in (scaffolds.TEMPLATES / "kinds").iterdir())
#: The scaffold's own folders, the word that switches every outside plugin off, and the condition types of the core.
_RESERVED = ("src", "tests", "outside", "any", "artifact_exists", "artifact_approved", "artifact_field")


def configure(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    actions.add("list", show_list, "list the plugins, and what each provides")
    starting = actions.add("new", new, "start a plugin in a new folder")
    starting.add_argument("name", metavar="NAME")
    starting.add_argument(
        "--kind", default="operation", help="what it provides, such as pack or action (default: operation)"
    )
    testing = actions.add("test", test, "hold an installed plugin, or a pack's hooks.py, to the contracts")
    testing.add_argument("name", metavar="NAME", help="a plugin, a pack, or a pack's folder")
    testing.add_argument("options", nargs="*", default=[], metavar="PYTEST-OPTION", help="these follow --")


def show_list(host: Host, args: Namespace) -> None:
    result = call(host, "plugin_list")
    if args.json:
        say_json(result)
    else:
        say_table([_row(plugin) for plugin in result["plugins"]])


def _row(plugin: Json) -> list[Part]:
    style = {"loaded": "green", "disabled": "dim", "failed": "red"}[plugin["status"]]
    about = plugin["error"] or "; ".join(_provided(hook, names) for hook, names in plugin["hooks"].items())
    if plugin["error"] and plugin["status"] == "loaded":
        style, about = "yellow", f"its last good version is serving: {about}"
    return [(plugin["name"], "bold"), plugin["distribution"] or "", (plugin["status"], style), one_line(about, 600)]


def _provided(hook: str, names: list[str]) -> str:
    kind = hook.removeprefix("stretto_")
    return f"{len(names)} {kind}" if len(names) > 4 else f"{kind}: {', '.join(names)}" if names else kind


def new(host: Host, args: Namespace) -> None:
    name, kind = args.name, args.kind
    if kind not in KINDS:
        args.usage_error(f'there is no kind "{kind}". Choose from {", ".join(KINDS)}')
    folder, package = Path(name), name.replace("-", "_")
    if obstacle := _obstacle(host, name, package, kind):
        raise StrettoError("invalid_name", f'"{name}" cannot name a plugin: {obstacle}')
    scaffolds.refuse_existing(folder)
    values = {"name": name, "package": package, "kind": kind}
    with scaffolds.new_folder(folder):
        scaffolds.render("plugin", folder, values)
        scaffolds.render(f"kinds/{kind}", folder, values)
        if kind == "pack":
            start_pack(host, folder / "src" / package / "pack", name)
    if args.json:
        say_json({**values, "path": str(folder.resolve())})
        return
    say(("✓ ", "green"), f"The {kind} is in ./{name}/src/{package}. Install it beside Stretto:")
    python = shlex.quote(sys.executable)
    installer = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    say(f'  {installer} -e "./{name}[test]"')
    say("Then:")
    say("  stretto dev    # reloads it at each save")
    say(f"  stretto plugin test {name}    # holds it to the contracts")


def hook_of(kind: str) -> str:
    return f"stretto_{kind[:-1]}ies" if kind.endswith("y") else f"stretto_{kind}s"


def _obstacle(host: Host, name: str, package: str, kind: str) -> str | None:
    if len(name) > 48 or not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        return 'use up to 48 lower-case letters, digits, "-" and "_", and begin with a letter.'
    if keyword.iskeyword(package) or package in _RESERVED:
        return "that word is reserved. Choose another."
    # A folder without code, which Python would take for a namespace package, shadows nothing.
    spec = None if package in sys.stdlib_module_names else find_spec(package)
    if package in sys.stdlib_module_names or (spec and not (spec.origin is None and Path(package).is_dir())):
        return f"it would shadow the module {package}. Choose another."
    if any(True for _ in distributions(name=name)):
        return "installing it would replace the package of that name. Choose another."
    for plugin in call(host, "plugin_list")["plugins"]:
        if name in (plugin["name"], *plugin["hooks"].get(hook_of(kind), ())):
            return f"the plugin {plugin['name']} has that name. Choose another."
    return None


def test(host: Host, args: Namespace) -> int:
    if args.json:
        args.usage_error("test has no --json. For a report, add `-- --junitxml FILE`")
    if find_spec("pytest") is None:
        install = shlex.join([sys.executable, "-m", "pip", "install", "pytest"])
        raise StrettoError("missing_extra", f"The contracts run on pytest. Install it with `{install}`.")
    # -P: a folder here that has the plugin's name must not stand in for the installed package.
    command = [sys.executable, "-P", "-m", "stretto_hookspecs.testing", args.name, *args.options]
    env = {**os.environ, "STRETTO_DATA_DIR": str(host.data_dir)}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True, errors="replace") as kits:
        try:
            for line in kits.stdout or ():
                say(line.rstrip("\n"))
        except BaseException:
            kits.terminate()
            raise
    return kits.returncode if kits.returncode >= 0 else 128 - kits.returncode
