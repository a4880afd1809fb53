"""What the user docs show to programs, a line for each thing. Running this file writes it to surface.txt."""

import inspect
import re
import runpy
from argparse import ArgumentParser, _SubParsersAction
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

import stretto
import stretto_hookspecs
from stretto_hookspecs import event_types, testing

SNAPSHOT = Path(__file__).with_name("surface.txt")
ROOT = Path(__file__).parents[2]


@cache
def shown():
    """The words that the user docs set as code."""
    pages = [ROOT / "README.md", *(page for page in ROOT.glob("docs/*.md") if page.name != "architecture.md")]
    spans = (re.findall(r"```.*?```|`[^`\n]+`|\n### \w+\n", page.read_text(encoding="utf-8"), re.S) for page in pages)
    return set(re.findall(r"[\w/.-]+", code := " ".join(map(" ".join, spans)))) | set(re.findall(r"\w+", code))


def listed(keys):
    """`keys` pairs each name with whether it is required."""
    return ", ".join(name + "?" * (not is_required) for name, is_required in keys)


def signature(place, function):
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...) for p in parameters]
    return place + str(inspect.Signature([p for p in bare if p.name not in ("self", "cls")])).replace("=Ellipsis", "?")


def members(place, kind):
    known = fields(kind) if is_dataclass(kind) else ()
    own = [base for base in kind.__mro__ if base.__module__.startswith("stretto")]
    names = {name for base in own for name in (*vars(base), *vars(base).get("__annotations__", ()))}
    attributes = [(field.name, field.default is MISSING and field.default_factory is MISSING) for field in known]
    for name in sorted(names - {field.name for field in known}):
        member = inspect.getattr_static(kind, name, None)
        member = getattr(member, "__func__", member)
        if name == "__init__" and inspect.isfunction(member) and not (known or getattr(kind, "_is_protocol", False)):
            yield signature(place, member)
        elif name.startswith("_") or name not in shown():
            continue
        elif inspect.isfunction(member):
            is_abstract = getattr(member, "__isabstractmethod__", False)
            yield signature(f"{place}.{name}", member) + " must be implemented" * is_abstract
        else:
            attributes.append((name, True))
    yield f"{place}: {listed(attributes)}" if attributes else place


def python():
    for module in (stretto, stretto_hookspecs, testing):
        for name in shown().intersection(module.__all__):
            found, place = getattr(module, name), f"python {module.__name__}.{name}"
            if inspect.isclass(found) and module is not testing:
                yield from members(place, found)
            else:
                yield signature(place, found) if inspect.isfunction(found) else place
    for name, hook in vars(stretto_hookspecs.Hooks).items():
        if name.startswith("stretto_"):
            yield signature(f"hook {name}", hook)


def keys(schema):
    return listed((name, name in schema.get("required", ())) for name in sorted(schema.get("properties", ())))


def operations(engine):
    for name, operation in engine.operations.items():
        yield f"operation {name}({keys(operation.input.model_json_schema())}) for {operation.access}"
        yield f"operation {name} gives {keys(TypeAdapter(operation.result).json_schema(mode='serialization'))}"


def words(place, parser):
    options = []
    for action in parser._actions:
        if isinstance(action, _SubParsersAction):
            for name, inner in action.choices.items():
                yield from words(f"{place} {name}", inner)
        else:
            options += (word for word in action.option_strings or action.choices or () if word not in ("-h", "--help"))
    yield " ".join([place, *sorted(shown().intersection(options))])


def commands(engine):
    for name, command in engine.commands.items():
        parser = ArgumentParser(add_help=False)
        if command.configure:
            command.configure(parser)
        yield from words(f"command {name}", parser)


def providers(engine):
    for plugin in engine.call("plugin_list", paged=False)["plugins"]:
        for hook, names in plugin["hooks"].items():
            if hook not in ("stretto_operations", "stretto_commands"):
                yield from (f"{hook} {name}" for name in names if name in shown())
    yield from (f"route {route.path}" for route in engine.routes.values())
    for name, part in engine.call("pack_schema", paged=False)["schema"]["$defs"].items():
        yield f"pack {name}: {keys(part)}".rstrip(": ")


def events():
    for kind, name in event_types.NAMES.items():
        data = listed((key, key in kind.__required_keys__) for key in sorted(kind.__annotations__))
        yield f"event {name}: {data}".rstrip(": ")
    for name, (data, _) in runpy.run_path(str(ROOT / "scripts" / "event_reference.py"))["RECORDED"].items():
        yield f"event {name}: {', '.join(sorted(data.split()))}".rstrip(": ")


def error_codes():
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs" / "errors.md").read_text(encoding="utf-8"), re.MULTILINE)
    return re.findall(r"`(\w+)`", " ".join(rows))


def surface():
    with stretto.Engine(store="memory:") as engine:
        lines = {*python(), *operations(engine), *commands(engine), *providers(engine), *events()}
    return sorted(lines | {f"error {code}" for code in error_codes()})


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{line}\n" for line in surface()), encoding="utf-8")
