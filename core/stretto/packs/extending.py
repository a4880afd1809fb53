"""`extends`: a pack inherits another's trees, roles, artifacts and schemas, and edits the trees by node id."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from stretto_hookspecs import quoted, suggest

from . import format as fmt
from .expansion import node_places
from .faults import Fault
from .files import PackSource, RoleFile
from .references import substitute

_TREES = ("root", "patchRoot", "floatingNodes")
_PLACES = ("file", "output")
#: These speak of the pack that has them.
_NOT_INHERITED = ("name", "version", "author", "extends", "changes", "requires")


def inherit(source: PackSource, base: PackSource) -> None:
    """Lay `source` over `base`, in place."""
    # The base's scripts stay in the base's folder.
    folder = {"run.pack": base["folder"]}
    theirs, own = substitute(base["workflow"], folder), source["workflow"]
    workflow = {key: value for key, value in theirs.items() if key not in _NOT_INHERITED} | own
    for key in ("artifacts", "params"):
        if isinstance(theirs.get(key), dict) and isinstance(own.get(key), dict):
            workflow[key] = {id: _laid_over(theirs[key], own[key], id) for id in {**theirs[key], **own[key]}}
    roles: dict[str, RoleFile] = {
        name: {**role, "settings": substitute(role["settings"], folder)} for name, role in base["roles"].items()
    }
    for name, role in source["roles"].items():
        inherited = roles.get(name, role)
        roles[name] = {
            "settings": inherited["settings"] | role["settings"],
            "prompt": role["prompt"] or inherited["prompt"],
        }
    source["workflow"], source["roles"] = deepcopy(workflow), roles
    source["schemas"] = base["schemas"] | source["schemas"]
    source["bases"] = [{"name": base["name"], "folder": base["folder"], "hooks": base["hooks"]}, *base.get("bases", ())]


def _laid_over(theirs: Mapping[str, Any], own: Mapping[str, Any], id: str) -> Any:
    below, above = theirs.get(id), own.get(id, theirs.get(id))
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    # An artifact has one place, which either key gives.
    replaced = () if above.keys().isdisjoint(_PLACES) else _PLACES
    return {key: value for key, value in below.items() if key not in replaced} | above


def apply_changes(source: PackSource, changes: list[fmt.Change]) -> Iterator[Fault]:
    workflow = source["workflow"]
    for index, change in enumerate(changes):
        id = change.after or change.before or change.replace or change.remove or ""
        trees = (change.tree,) if change.tree else _TREES
        places = [place for tree in trees for place in _places_in(workflow, tree)]
        found = next(((holder, key) for holder, key in places if holder[key].get("id") == id), None)
        if found is None:
            known = [str(holder[key].get("id")) for holder, key in places]
            fault = f"there is no node {quoted(id)} to edit. {suggest(id, known)}"
        elif not (fault := _edit(workflow, *found, change)):
            continue
        yield Fault(f"{source['file']}: changes[{index}]", fault)
    workflow.pop("changes", None)


def _places_in(workflow: dict[str, Any], tree: str) -> Iterator[tuple[Any, Any]]:
    part = {tree: workflow.get(tree)}
    return ((workflow if holder is part else holder, key) for holder, key in node_places(part))


def _edit(workflow: dict[str, Any], holder: Any, key: Any, change: fmt.Change) -> str:
    """Returns what is wrong with the edit, if anything."""
    node, added = holder[key], deepcopy(change.add or change.replacement)
    if change.replace:
        holder[key] = added
    elif change.remove and (key == "body" or (holder is workflow and key == "root")):
        return f"{quoted(change.remove)} is all that its place holds, so it cannot be removed. Replace it."
    elif change.remove:
        del holder[key]
    elif isinstance(holder, list):
        holder.insert(key + bool(change.after), added)
    else:
        children = [node, added] if change.after else [added, node]
        holder[key] = {"type": "sequence", "id": f"{node['id']}-steps", "children": children}
    return ""
