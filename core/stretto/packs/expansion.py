"""Puts the core nodes that stand for each pattern in its place. A run keeps the result, so it needs no second look."""

import json
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from stretto_hookspecs import Expansion, Pattern, PatternRequest, clip, describe_error, quoted, suggest

from . import format as fmt
from .faults import Fault
from .files import PackSource

#: What a pattern's node shares with every other, and hands on to the node that stands for it.
NODE_KEYS = ("id", "needs", "onFailed", "name", "description")
# A pattern may expand into other patterns, and so into itself.
_MOST_NESTED = 8


class _Refused(Exception):
    """The faults of one pattern's node."""


def expand(source: PackSource, patterns: Mapping[str, Pattern]) -> list[Fault]:
    """Change `source` in place, and return the faults of its patterns. What else is amiss is left for the parser."""
    authored = source["workflow"]
    if not any(holder[key]["type"] in patterns for holder, key in node_places(authored)):
        return []
    workflow = source["workflow"] = deepcopy(authored)
    source.setdefault("authored", authored)
    source["patterns"], own = {}, authored.get("artifacts") or {}
    if not isinstance(workflow.setdefault("artifacts", {}), dict):
        return [Fault(source["file"], '"artifacts" must be an object.')]
    roles = _roles_of(source)
    for _ in range(_MOST_NESTED):
        faults = []
        found = [(holder, key) for holder, key in node_places(workflow) if holder[key]["type"] in patterns]
        for holder, key in found:
            node = holder[key]
            try:
                holder[key] = _expand_one(source, patterns[node["type"]], node, roles, own)
            except _Refused as refused:
                place = f"{source['file']}: node {quoted(node.get('id'))}"
                faults += [Fault(place, fault, node.get("id")) for fault in refused.args]
        if faults or not found:
            return faults
    return [Fault(source["file"], f"its patterns expand into each other more than {_MOST_NESTED} times.")]


def node_places(workflow: Any) -> Iterator[tuple[Any, Any]]:
    """Each node's holder and its key there. It does not look into a pattern, whose keys are the pattern's own."""
    stack = _inside(workflow, ("patchRoot", "root"), "floatingNodes") if isinstance(workflow, dict) else []
    while stack:
        holder, key = stack.pop()
        node = holder[key]
        if isinstance(node, dict) and isinstance(node.get("type"), str):
            yield holder, key
            if node["type"] in fmt.NODE_TYPES:
                stack += _inside(node, ("fail", "pass", "body"), "children")


def _inside(holder: dict[str, Any], keys: tuple[str, ...], list_key: str) -> list[tuple[Any, Any]]:
    items = holder[list_key] if isinstance(holder.get(list_key), list) else []
    return [*((holder, key) for key in keys if key in holder), *((items, i) for i in reversed(range(len(items))))]


def _roles_of(source: PackSource) -> dict[str, Any]:
    roles = {}
    for name, content in source["roles"].items():
        try:
            roles[name] = fmt.Role.model_validate(content["settings"]).model_dump(by_alias=True)
        except ValueError:
            roles[name] = fmt.Role.model_validate({}).model_dump(by_alias=True)
    return roles


def _expand_one(
    source: PackSource, pattern: Pattern, node: dict[str, Any], roles: dict[str, Any], own: Mapping[str, Any]
) -> dict[str, Any]:
    """`own` are the artifacts that the pack declares itself."""
    if not isinstance(node.get("id"), str):
        raise _Refused(f'a {pattern.name} needs an "id".')
    params = {key: value for key, value in node.items() if key not in ("type", *NODE_KEYS)}
    params = {key: value for key, value in params.items() if not fmt.is_annotation(key)}
    if faults := list(_key_faults(pattern, params)):
        raise _Refused(*faults)
    declared = source["workflow"]["artifacts"]
    request = PatternRequest(
        pattern=pattern.name, node_id=node["id"], params=params, roles=roles, artifacts=deepcopy(declared)
    )
    top, artifacts, schemas = _ask(pattern, request)
    for name, artifact in artifacts.items():
        if name not in own:
            declared[name] = artifact
        elif name != request.result:
            raise _Refused(f"it needs the artifact id {quoted(name)}, which the pack uses. Rename one of the two.")
        elif isinstance(own[name], dict):
            declared[name] = {**artifact, **own[name]}
    source["schemas"] = {**schemas, **source["schemas"]}
    source["patterns"].setdefault(node["id"], pattern.name)
    return {**top, **{key: node[key] for key in NODE_KEYS if key in node}}


def _ask(pattern: Pattern, request: PatternRequest) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    try:
        members = list(pattern.select(request))
        if not members:
            raise ValueError('no member was selected. List "members", or name a "capability" that a role has')
        made = pattern.dispatch(request, members)
        if not isinstance(made, Expansion):
            raise TypeError(f"dispatch must return an Expansion, not {type(made).__name__}")
        parts = [dict(made.node), dict(made.artifacts), dict(made.schemas)]
        node, artifacts, schemas = json.loads(json.dumps(parts, allow_nan=False))
    except ValueError as error:
        raise _Refused(f"{str(error).rstrip('.')}.") from None
    except (Exception, SystemExit) as error:
        raise _Refused(f'the pattern "{pattern.name}" crashed ({describe_error(error)}).') from None
    return node, artifacts, schemas


def _key_faults(pattern: Pattern, params: dict[str, Any]) -> Iterator[str]:
    from jsonschema import Draft202012Validator
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    yield from (f'"{key}" is required.' for key in pattern.required if key not in params)
    for key, value in params.items():
        if key not in pattern.keys:
            yield f"unknown key {quoted(key)}. {suggest(str(key), pattern.keys)}"
            continue
        try:
            for error in Draft202012Validator(pattern.keys[key], registry=Registry()).iter_errors(value):
                yield f'"{key}{error.json_path[1:]}": {clip(error.message)}.'
        except Unresolvable as error:
            yield f'the pattern\'s schema of "{key}" has the $ref {quoted(error.ref)}, which is not within it.'
