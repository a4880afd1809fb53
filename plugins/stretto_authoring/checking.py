"""The operation `pack_check`. Loading a folder runs its hooks.py, so only a person may ask for it."""

from typing import Any, NotRequired

from pydantic import BaseModel, ConfigDict
from typing_extensions import TypedDict

from stretto_hookspecs import Call, fit

from .exploring.explorer import Explorer
from .exploring.findings import Finding, findings
from .exploring.spans import most_dispatches

#: The room for each list in a paged reply.
_LIST_BYTES = 5_500
#: Less, since each fault is given twice.
_FAULT_BYTES = 3_500


class PackDraft(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    #: A pack's folder or, for an installed pack, its name.
    pack: str
    #: A workflow to check in place of the pack's own, as an editor has it.
    workflow: dict[str, Any] | None = None


class PackReport(TypedDict):
    name: str
    path: str
    description: str | None
    roles: list[str]
    nodes: int
    #: Why it does not load; empty if it does.
    faults: list[str]
    #: For each of `faults`, the id of the node that it is about, or None.
    faultNodes: list[str | None]
    #: Each of `faults` without its place.
    faultCauses: list[str]
    #: What exploring it found.
    findings: list[Finding]
    #: Tree → an upper bound, up to the run's end or a person's first decision, with one item in each list.
    mostDispatches: dict[str, int]
    #: For a draft that extends a pack and loads, unless the reply is paged: the workflow that it amounts to.
    composed: NotRequired[dict[str, Any]]


def pack_check(call: Call, args: PackDraft) -> PackReport:
    # A caller who is limited to some projects must not name this machine's folders.
    loaded = call.host.load_pack(args.pack, draft=args.workflow, installed_only=call.caller.scope is not None)
    pack, budget = loaded.pack, _LIST_BYTES if call.paged else None
    explorers = [Explorer(pack, tree) for tree in pack.trees] if pack else []
    found = [finding for explorer in explorers for finding in findings(explorer)]
    found.sort(key=lambda finding: finding["severity"] != "fault")
    faults = fit((message for message, _, _ in loaded.faults), budget and _FAULT_BYTES)
    report: PackReport = {
        "name": loaded.name,
        "path": str(loaded.folder),
        "description": pack.workflow.description if pack else None,
        "roles": list(pack.roles) if pack else [],
        "nodes": len(pack.trees[0].blueprints) if pack else 0,
        "faults": faults,
        "faultNodes": [node for _, node, _ in loaded.faults[: len(faults)]],
        "faultCauses": [cause for _, _, cause in loaded.faults[: len(faults)]],
        "findings": fit(found, budget),
        "mostDispatches": {each.tree.root.edge: most_dispatches(each.knowledge, each.spans) for each in explorers},
    }
    if pack and pack.base_folders and args.workflow is not None and not call.paged:
        report["composed"] = pack.workflow.model_dump(by_alias=True, exclude_unset=True)
    return report
