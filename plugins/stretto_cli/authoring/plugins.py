"""plugin new and plugin test."""

import keyword
import re
import shlex
import subprocess
import sys
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

from stretto_hookspecs import StrettoError

from .. import exits
from ..session import Session, UsageError
from ..terminal import Styled
from . import scaffolds
from .packs import start_pack

KINDS = sorted(path.name for path in (scaffolds.TEMPLATES / "kinds").iterdir())
#: The scaffold's own folders, the word that switches every outside plugin off, and the condition types of the core.
_RESERVED = ("src", "tests", "outside", "any", "artifact_exists", "artifact_approved", "artifact_field")


def new(session: Session) -> int:
    (name,) = session.take_words("NAME")
    kind, terminal = session.args.kind or "operation", session.terminal
    if kind not in KINDS:
        raise UsageError(f'there is no kind "{kind}". Choose from {", ".join(KINDS)}')
    folder, package = Path(name), name.replace("-", "_")
    if obstacle := _obstacle(session, name, package, kind):
        raise StrettoError("invalid_name", f'"{name}" cannot name a plugin: {obstacle}')
    scaffolds.refuse_existing(folder)
    values = {"name": name, "package": package, "kind": kind}
    with scaffolds.new_folder(folder):
        scaffolds.render("plugin", folder, values)
        scaffolds.render(f"kinds/{kind}", folder, values)
        if kind == "pack":
            start_pack(session, folder / "src" / package / "pack", name)
    if session.args.json:
        terminal.json({**values, "path": str(folder.resolve())})
        return exits.OK
    terminal.say(Styled("✓ ", "green"), f"The {kind} is in ./{name}/src/{package}. Install it beside Stretto:")
    python = shlex.quote(sys.executable)
    installer = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    terminal.say(f'  {installer} -e "./{name}[test]"')
    terminal.say("Then:")
    terminal.say("  stretto dev    # reloads it at each save")
    terminal.say(f"  stretto plugin test {name}    # holds it to the contracts")
    return exits.OK


def _obstacle(session: Session, name: str, package: str, kind: str) -> str | None:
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
    for plugin in session.call("plugin_list")["plugins"]:
        if name in (plugin["name"], *plugin["hooks"].get(f"stretto_{kind}s", ())):
            return f"the plugin {plugin['name']} has that name. Choose another."
    return None


def test(session: Session) -> int:
    # Any number of pytest's options may follow the name.
    words = session.args.words[1:]
    if not words:
        raise UsageError("NAME is missing")
    if session.args.json:
        raise UsageError("test has no --json. For a report, add `-- --junitxml FILE`")
    if find_spec("pytest") is None:
        install = shlex.join([sys.executable, "-m", "pip", "install", "pytest"])
        raise StrettoError("missing_extra", f"The contracts run on pytest. Install it with `{install}`.")
    # -P: a folder here that has the plugin's name must not stand in for the installed package.
    command = [sys.executable, "-P", "-m", "stretto_hookspecs.testing", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, errors="replace") as kits:
        try:
            for line in kits.stdout or ():
                session.terminal.say(line.rstrip("\n"))
        except BaseException:
            kits.terminate()
            raise
    return kits.returncode if kits.returncode >= 0 else 128 - kits.returncode
