"""`stretto pack`."""

import json
import re
import shlex
import shutil
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from stretto_hookspecs import Caller, Host, StrettoError, add_yes_option, decode_text, is_terminal, project_here

from .. import scaffolds
from ..mermaid import flowchart
from . import repository, sharing
from .common import Actions, Json, call, one_line, say, say_json, say_table

_SCHEMA_FILE = "workflow.schema.json"
_PACK_FILES = ("workflow.json", "workflow.yaml", "workflow.yml", "hooks.py")
_DRAFTED_FILE = re.compile(r"workflow\.yaml|roles/[\w.-]+\.md|schemas/[\w.-]+\.json")


def configure(parser: ArgumentParser) -> None:
    actions = Actions(parser)
    actions.add("list", show_list, "list the packs that can be used")
    starting = actions.add("new", new, "start a pack: in the project's .stretto/workflows, or else here")
    starting.add_argument("name", metavar="NAME")
    source = starting.add_mutually_exclusive_group()
    source.add_argument("--from", dest="origin", metavar="PACK", help="the pack, or the folder, to copy")
    source.add_argument("--extends", metavar="PACK", help="the pack to build on, without copying it")
    source.add_argument("--describe", metavar="TEXT", help="have a model write the pack")
    starting.add_argument("--model", metavar="PROFILE", help="the model profile for --describe")
    actions.add("check", check, "find a pack's faults without running an agent").add_argument("pack", metavar="PACK")
    actions.add("graph", graph, "draw a pack as a Mermaid flowchart").add_argument("pack", metavar="PACK")
    actions.add("schema", schema, "print the JSON Schema of workflow.json")
    pushing = actions.add("push", sharing.push, "offer a pack to everyone who shares the store")
    pushing.add_argument("folder", metavar="DIR")
    add_yes_option(pushing)
    removing = actions.add("remove", sharing.remove, "stop offering a pack that was pushed")
    removing.add_argument("name", metavar="NAME")
    add_yes_option(removing)


def _as_author(host: Host, operation: str, **arguments: str | None) -> Json:
    # Loading runs the pack's hooks.py, which whoever has this shell could run anyway. It changes no project.
    return call(host, operation, Caller.os_user("terminal" if is_terminal(0) else "script"), **arguments)


def _read(host: Host, pack: str) -> Json:
    return _as_author(host, "pack_read", pack=repository.located(host, pack))


def show_list(host: Host, args: Namespace) -> None:
    result = call(host, "pack_list", project_name=project_here(host))
    if args.json:
        say_json(result)
    elif result["packs"]:
        say_table([[(entry["name"], "bold"), (_edition(entry), "dim"), _about(entry)] for entry in result["packs"]])
    else:
        say("There are no packs. See `stretto plugin list`.")


def _edition(pack: Json) -> str:
    return one_line(" ".join(filter(None, (pack["version"], pack["shared"] and "(.stretto)"))), 40)


def _about(pack: Json) -> tuple[str, str]:
    if pack["faults"]:
        return f"does not load: {one_line(pack['faults'][0])}", "red"
    return one_line(pack["description"] or pack["path"]), ""


def check(host: Host, args: Namespace) -> int:
    report = _as_author(host, "pack_check", pack=repository.located(host, args.pack))
    faults = sum(finding["severity"] == "fault" for finding in report["findings"])
    if args.json:
        say_json(report)
    elif report["faults"]:
        say(("✗ ", "red"), f"{report['path']} does not load:")
        for fault in report["faults"]:
            say(f"  {fault}")
    else:
        _show_findings(report, faults)
    return 1 if report["faults"] or faults else 0


def _show_findings(report: Json, faults: int) -> None:
    for finding in report["findings"]:
        severity = (finding["severity"], "red" if finding["severity"] == "fault" else "yellow")
        say(severity, f" {finding['code']}: {finding['message']}")
        if finding["path"]:
            say((f"  {finding['tree']}: {' → '.join(finding['path'])}", "dim"))
    warnings = len(report["findings"]) - faults
    verdict = _count(faults, "fault") + (f" and {_count(warnings, 'warning')}" if warnings else "")
    roles = ", ".join(report["roles"]) or "none"
    mark = ("✗ ", "red") if faults else ("✓ ", "green")
    say(mark, f"{report['name']} has {verdict}. Nodes: {report['nodes']}. Roles: {roles}.")
    bounds = (f"{most:,} for {tree}" for tree, most in report["mostDispatches"].items())
    say(f"  Most dispatches before a run ends or a person decides: {', '.join(bounds)}.")


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"


def graph(host: Host, args: Namespace) -> None:
    chart = flowchart(_read(host, args.pack)["expanded"])
    if args.json:
        say_json({"mermaid": chart})
    else:
        say(chart)


def schema(host: Host, args: Namespace) -> None:
    say_json(call(host, "pack_schema")["schema"])


def new(host: Host, args: Namespace) -> None:
    if args.model is not None and args.describe is None:
        args.usage_error("--model goes with --describe")
    name = args.name
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise StrettoError("invalid_name", f'"{name}" cannot name a pack. Use up to 64 letters, digits, "-" and "_".')
    shared = repository.packs_folder(host)
    folder = shared / name if shared else Path(name)
    if shared and shared.resolve() != shared:
        raise StrettoError("invalid_path", f"{shared} leads elsewhere through a link. Make it a plain folder.")
    scaffolds.refuse_existing(folder)
    given = args.extends or args.origin
    if args.extends and Path(given).name != given:
        args.usage_error("--extends takes a pack's name, which is the same on every machine")
    origin = None if given is None else Path(_read(host, given)["path"])
    draft = {} if args.describe is None else _draft(host, args)
    with scaffolds.new_folder(folder):
        if draft:
            _write_draft(host, folder, name, draft.pop("files"))
        elif args.extends:
            scaffolds.render("heir", folder, {"base": json.dumps(args.extends, ensure_ascii=False)})
            _write_schema(host, folder)
        else:
            start_pack(host, folder, name, origin)
    if args.json:
        say_json({"name": name, "path": str(folder.resolve()), **draft})
        return
    if draft:
        _show_draft(draft)
    advice = getattr(args, "advice", str)
    if shared:
        say(("✓ ", "green"), f"The pack is in {scaffolds.shown(folder)}. Edit it, and then:")
        say(advice(f"  stretto pack check {name}"))
        say(advice("  stretto confirm"))
        say(advice(f"  stretto config --shared workflow {name}"))
        say("Commit .stretto, and the team has it too.")
        return
    installed = host.data_dir / ".workflows"
    say(("✓ ", "green"), f"The pack is in ./{name}. Next:")
    say(advice(f"  stretto dev ./{name}            # checks it at each save"))
    say(advice(f"  stretto pack graph ./{name}     # draws it"))
    say("To use it, link it among your packs, and then name it in a project's folder:")
    say(f"  {shlex.join(['mkdir', '-p', str(installed)])}")
    say(f"  {shlex.join(['ln', '-s', str(folder.resolve()), str(installed)])}")
    say(advice(f"  stretto init --workflow {name}"))


def _draft(host: Host, args: Namespace) -> Json:
    if "pack_draft" not in host.operations:
        raise StrettoError("unknown_operation", '--describe needs the plugin "models". See `stretto plugin list`.')
    if is_terminal(2):
        print("The model is writing the pack…", file=sys.stderr)
    return _as_author(host, "pack_draft", name=args.name, description=args.describe, model=args.model)


def _write_draft(host: Host, folder: Path, name: str, files: dict[str, str]) -> None:
    for path, text in files.items():
        # Any plugin may provide the operation, so its paths are not taken on trust.
        if not _DRAFTED_FILE.fullmatch(path):
            raise StrettoError("invalid_pack", f'A drafted pack cannot hold "{path}". Nothing was written. Try again.')
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    _make_own(folder / "workflow.yaml", name)
    _write_schema(host, folder)


def _show_draft(draft: Json) -> None:
    say(f"A model wrote this pack, and it passed `stretto pack check` at try {draft['attempts']}.")
    for warning in draft["warnings"]:
        say(("warning ", "yellow"), warning)
    if draft["commands"]:
        say(("Read these before you use it. It has the engine run or write:", "bold"))
    else:
        say("It has the engine run no command. Read its roles before you use it.")
    for command in draft["commands"]:
        # Each line is set off, so that the model's words cannot pass for ours.
        for line in f"{command['place']}: {command['text']}".rstrip().replace("\r\n", "\n").split("\n"):
            say(("  │ ", "dim"), line)


def start_pack(host: Host, folder: Path, name: str, origin: Path | None = None) -> None:
    """Write the starter pack, or a copy of `origin`, with the schema beside it for editors."""
    if origin is None:
        scaffolds.render("pack", folder, {"name": name})
    else:
        _copy(origin, folder)
        for path in folder.iterdir():
            if path.name.lower() in _PACK_FILES and path.suffix.lower() != ".py":
                _make_own(path, name)
    _write_schema(host, folder)


def _write_schema(host: Host, folder: Path) -> None:
    (folder / _SCHEMA_FILE).write_text(_as_json(call(host, "pack_schema")["schema"]), encoding="utf-8")


def _copy(origin: Path, folder: Path) -> None:
    """Only what makes up a pack, and without its permissions: an installed one may be read-only."""
    files = [path for path in origin.iterdir() if path.name.lower() in _PACK_FILES]
    files += [file for path in origin.iterdir() if path.name.lower() in ("roles", "schemas") for file in path.glob("*")]
    for file in filter(Path.is_file, files):
        target = folder / file.relative_to(origin)
        target.parent.mkdir(exist_ok=True)
        shutil.copyfile(file, target)


def _make_own(workflow: Path, name: str) -> None:
    """Give it the new name and the schema. YAML is edited as text, which keeps its comments."""
    text = decode_text(workflow.read_bytes())
    if workflow.suffix.lower() == ".json":
        own = {"$schema": _SCHEMA_FILE, "name": name}
        text = _as_json(own | json.loads(text) | own)
    else:
        text = re.sub(r"(?m)^# yaml-language-server:.*\n", "", text)
        text = re.sub(r"(?m)^name: .*$", lambda _: f"name: {json.dumps(name, ensure_ascii=False)}", text)
        text = f"# yaml-language-server: $schema={_SCHEMA_FILE}\n{text}"
    workflow.write_text(text, encoding="utf-8")


def _as_json(value: Json) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"
