"""`params`: values that are put into a pack as it is loaded, so that a run keeps them with its copy."""

from collections.abc import Iterator, Mapping
from typing import Any

from stretto_hookspecs import StrettoError, listing, quoted, suggest

from ..common.documents import DocumentError, parse_json
from . import format as fmt
from .expansion import node_places
from .faults import Fault
from .files import PackSource
from .references import references_in, substitute, substitute_text

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,), "array": (list,),
}  # fmt: skip
#: What stands in for a value that is not known yet, so that the pack can be checked.
_SAMPLES = {"string": "sample", "integer": 1, "number": 1, "boolean": True, "array": ["sample"]}
_PREFIX = "params."


def apply_params(source: PackSource, declared: Mapping[str, fmt.Param], given: Mapping[str, Any]) -> list[Fault]:
    """Change `source` in place. `given` may have values for other packs' parameters too."""
    file, workflow = source["file"], source["workflow"]
    body = {key: value for key, value in workflow.items() if key != "params"}
    faults = [
        Fault(f"{file}: params.{name}", f"its default {quoted(param.default)} is no {param.type}.")
        for name, param in declared.items()
        if param.default is not None and type(param.default) not in _TYPES[param.type]
    ]
    faults += [
        Fault(file, f"unknown parameter {quoted(name)}. {suggest(name, declared)}")
        for name in dict.fromkeys(_named_in([body, source["roles"]]))
        if name not in declared
    ]
    known = {
        name: _typed(name, param, given.get(name, param.default)) for name, param in declared.items() if not faults
    }
    values = {
        _PREFIX + name: _SAMPLES[declared[name].type] if value is None else value for name, value in known.items()
    }
    source["params"], source["ruling"] = known, sorted(set(_named_in(_rules(source))))
    source["workflow"] = {**substitute(body, values), "params": workflow["params"]}
    source["roles"] = {
        name: {"settings": substitute(role["settings"], values), "prompt": substitute_text(role["prompt"], values)}
        for name, role in source["roles"].items()
    }
    return faults


def _named_in(value: Any) -> Iterator[str]:
    return (name.removeprefix(_PREFIX) for name in references_in(value) if name.startswith(_PREFIX))


def _rules(source: PackSource) -> list[Any]:
    """All of the pack but the texts that only tell an agent what to do."""
    workflow = source["workflow"]
    holding = ("children", "body", "pass", "brief", "description")
    nodes = [holder[key] for holder, key in node_places(workflow)]
    own = [{key: value for key, value in node.items() if key not in holding} for node in nodes]
    artifacts = workflow.get("artifacts")
    specs = [one for one in artifacts.values() if isinstance(one, dict)] if isinstance(artifacts, dict) else []
    own += [{key: value for key, value in one.items() if key not in ("name", "description")} for one in specs]
    rest = {key: value for key, value in workflow.items() if key in ("notSource", "movesUpTo", "patchMovesUpTo")}
    return [own, rest, [role["settings"] for role in source["roles"].values()]]


def _typed(name: str, param: fmt.Param, value: Any) -> Any:
    """A command line gives every value as text."""
    read = value
    if isinstance(value, str) and param.type != "string":
        try:
            read = parse_json(value.lower() if param.type == "boolean" else value)
        except DocumentError:
            read = value
    elif param.type == "string" and type(value) in (int, float):
        read = str(value)
    if param.type == "integer" and isinstance(read, float) and read.is_integer():
        read = int(read)
    if value is not None and type(read) not in _TYPES[param.type]:
        raise StrettoError(
            "invalid_arguments",
            f'The parameter "{name}" is of type {param.type}, and {quoted(value)} is not. Give one.',
        )
    return read


def check_complete(source: PackSource, given: Mapping[str, Any]) -> None:
    """Before a run starts. `given` is what its caller named."""
    values, pack = source.get("params", {}), quoted(source["name"])
    for name in given:
        if name not in values:
            raise StrettoError("invalid_arguments", f"{pack} has no parameter {quoted(name)}. {suggest(name, values)}")
    if missing := [name for name, value in values.items() if value is None]:
        raise StrettoError(
            "invalid_arguments", f"{pack} needs a value for {listing(missing)}. Give `params`, or --param NAME=VALUE."
        )
