"""Explains one cell of a workbook. Nothing is calculated: values are those that the file holds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from stretto_hookspecs import ToolScope

from ..pages import Paging, clip, page_of_items, paging, room, size_of
from ..signatures import Offset, PathText
from ..sources import Failure
from .isolation import isolated
from .opening import Document, find
from .workbooks import Workbook

if TYPE_CHECKING:
    from .graph import Graph
    from .references import Area

_LISTED = 5
_CYCLE_CELLS = 12


def analyze_excel_formula(
    scope: ToolScope,
    path: PathText,
    cell: Annotated[str, Field(min_length=1, max_length=300, description="B7, 'Q1 Sales'!B7, or a defined name")],
    sheet: Annotated[str | None, Field(description="If cell names none. Default: the first")] = None,
    offset: Offset = 0,
) -> dict[str, Any]:
    document = find(scope, path)
    if document.kind != "xlsx":
        raise Failure(f"{path} is not a workbook. Read it with read_document.")
    [report] = isolated(scope.work.cancelled, _analyze, document, paging(scope), cell, sheet, offset)
    return dict(report)


def _analyze(document: Document, scope: Paging, cell: str, sheet: str | None, offset: int) -> Iterator[dict[str, Any]]:
    from .graph import Graph

    workbook = Workbook(document)
    home = workbook.sheet_named(sheet) if sheet else workbook.sheets[0]
    graph = Graph(workbook)
    yield _report(scope, graph, _locate(workbook, graph, cell.strip(), home), offset)


def _locate(workbook: Workbook, graph: Graph, text: str, home: str) -> Area:
    from .references import Area

    sheet, has_sheet, address = text.rpartition("!")
    if has_sheet:
        # People leave out the quotes that a formula needs.
        home = workbook.sheet_named(sheet[1:-1].replace("''", "'") if sheet.startswith("'") else sheet)
    found = graph.resolver.resolve(f"={address}", Area(home, 1, 1, 1, 1))
    if len(found.areas) != 1 or found.faults or not (place := next(iter(found.areas))).is_cell:
        raise Failure(f'"{text}" is not one cell. Give an address such as B7 or Sheet1!B7, or the name of one cell.')
    return place


def _report(scope: Paging, graph: Graph, place: Area, offset: int) -> dict[str, Any]:
    from .graph import cycles_in, walk
    from .references import References

    upstream, downstream = walk(place, graph.precedents), walk(place, graph.dependants)
    reached = list(dict.fromkeys([place, *upstream.sources]))
    errors = list(_errors(graph, reached))
    notes = [f"{one} {gap}." for one in reached if one in graph.references for gap in graph.references[one].gaps]
    own, cycles = graph.cells.get(place), cycles_in(upstream, place, 3)
    if own and own.is_error and cycles and not errors:
        errors = [{"cell": str(place), "error": own.value, "cause": "It depends on a cycle."}]
    if own and own.formula and own.value is None:
        notes.insert(0, "The file holds no value for this formula. A spreadsheet program adds one when it saves.")
    if not (upstream.is_complete and downstream.is_complete):
        notes.insert(
            0, "There are too many links to follow them all, so distant cells, errors and cycles may be missing."
        )
    report = {
        "formula": None,
        **_describe(scope, graph, place, room(scope) // 5),
        "inCycle": place in upstream.sources,
        "cycles": [_shown(cycle) for cycle in cycles],
        "errors": errors[:_LISTED],
        "notes": [clip(scope, note, 200) for note in notes[:_LISTED]],
        "counts": {"precedents": len(upstream.sources), "dependants": len(downstream.sources), "errors": len(errors)},
    }
    areas = graph.references.get(place, References()).areas
    precedents = (
        {**_describe(scope, graph, area, 200), **({"name": name} if name else {})} for area, name in areas.items()
    )
    dependants = (_describe(scope, graph, one, 200) for one in downstream.links[place])
    page = page_of_items(scope, "pairs", zip_longest(precedents, dependants), offset, size_of(scope, report))
    pairs = page.pop("pairs")
    lists = {key: [pair[at] for pair in pairs if pair[at]] for at, key in enumerate(("precedents", "dependants"))}
    return {**report, **lists, **page}


def _describe(scope: Paging, graph: Graph, area: Area, size: int) -> dict[str, Any]:
    if not area.is_cell:
        return {"range": str(area), "filledCells": sum(1 for _ in graph.inside(area))}
    cell = graph.cells.get(area)
    value = cell.value if cell else None
    formula = {"formula": clip(scope, cell.formula, size)} if cell and cell.formula else {}
    return {"cell": str(area), **formula, "value": clip(scope, value, size) if isinstance(value, str) else value}


def _errors(graph: Graph, cells: Sequence[Area]) -> Iterator[dict[str, Any]]:
    """Where errors begin, not the cells that only pass one on."""
    failing = {cell for cell in cells if cell in graph.cells and graph.cells[cell].is_error}
    for cell in cells:
        faults = graph.references[cell].faults if cell in graph.references else []
        if faults or (cell in failing and failing.isdisjoint(graph.precedents(cell))):
            found = graph.cells[cell]
            cause = "; ".join(dict.fromkeys(faults)) or (f"comes from {found.formula}" if found.formula else "holds it")
            yield {"cell": str(cell), "error": found.value if found.is_error else None, "cause": f"It {cause[:200]}."}


def _shown(cycle: Sequence[Area]) -> list[str]:
    names = [str(cell) for cell in islice(cycle, _CYCLE_CELLS)]
    return names if len(cycle) <= _CYCLE_CELLS else [*names[:-1], f"… {len(cycle) - _CYCLE_CELLS} more", names[0]]
