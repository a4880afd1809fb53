"""Which cells of a workbook depend on which."""

from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from ..sources import Failure
from .references import Area, References, Resolver, bounds_of
from .workbooks import Cell, Workbook

_LIMIT_CELLS = 500_000
#: A column of running totals has as many links as the square of its length.
_LIMIT_STEPS = 2_000_000
_WIDE = 32


class Walk(NamedTuple):
    #: Each cell that was reached, nearest first, and those that it leads to.
    links: dict[Area, list[Area]]
    #: The cell from which each was first reached. The start is here only if it lies on a cycle.
    sources: dict[Area, Area]
    is_complete: bool


class Graph:
    def __init__(self, workbook: Workbook) -> None:
        self.resolver = Resolver(workbook)
        self.cells: dict[Area, Cell] = {}
        self.references: dict[Area, References] = {}
        for sheet in workbook.sheets:
            for row in workbook.rows(sheet):
                for cell in row:
                    self.cells[place := _at(sheet, cell.column, cell.row)] = cell
                    if cell.formula:
                        self.references[place] = self.resolver.resolve(cell.formula, place)
                if len(self.cells) > _LIMIT_CELLS:
                    raise Failure(f"{workbook.name} is past the limit of {_LIMIT_CELLS:,} cells. Split it.")
        #: Sheet → column → the rows that hold something, in order.
        self._rows: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for place in self.cells:
            self._rows[place.sheet][place.left].append(place.top)
        self._spread_arrays()
        self._users: dict[Area, list[Area]] = defaultdict(list)
        #: (sheet, column, or None for the wide ones) → the ranges there that some formula uses.
        self._ranges: dict[tuple[str, int | None], list[Area]] = defaultdict(list)
        for place, references in self.references.items():
            for area in references.areas:
                if not area.is_cell and area not in self._users:
                    for column in [None] if area.right - area.left > _WIDE else range(area.left, area.right + 1):
                        self._ranges[area.sheet, column].append(area)
                self._users[area].append(place)

    def _spread_arrays(self) -> None:
        """An array formula is stored in its first cell alone."""
        for place, cell in list(self.cells.items()):
            if cell.fills and (bounds := bounds_of(cell.fills)):
                for filled in self.inside(Area(place.sheet, *bounds)):
                    self.cells[filled] = self.cells[filled]._replace(formula=cell.formula)
                    self.references[filled] = self.references[place]

    def inside(self, area: Area) -> Iterator[Area]:
        """Its cells that hold something."""
        if area.is_cell:
            yield from [area] if area in self.cells else []
            return
        for column, rows in self._rows.get(area.sheet, {}).items():
            if area.left <= column <= area.right:
                within = rows[bisect_left(rows, area.top) : bisect_right(rows, area.bottom)]
                yield from (_at(area.sheet, column, row) for row in within)

    def precedents(self, cell: Area) -> Iterator[Area]:
        for area in self.references[cell].areas if cell in self.references else ():
            yield from self.inside(area)

    def dependants(self, cell: Area) -> Iterator[Area | None]:
        """None stands for a range that was looked at in vain, which is a step too."""
        yield from self._users.get(cell, ())
        for column in (cell.left, None):
            for area in self._ranges.get((cell.sheet, column), ()):
                is_inside = area.top <= cell.top <= area.bottom and area.left <= cell.left <= area.right
                yield from self._users[area] if is_inside else (None,)


def _at(sheet: str, column: int, row: int) -> Area:
    return Area(sheet, column, row, column, row)


def walk(start: Area, onward: Callable[[Area], Iterable[Area | None]]) -> Walk:
    links: dict[Area, list[Area]] = {}
    sources: dict[Area, Area] = {}
    waiting, steps = deque([start]), 0
    while waiting and steps < _LIMIT_STEPS:
        found = list(onward(cell := waiting.popleft()))
        steps += len(found)
        links[cell] = [other for other in dict.fromkeys(found) if other]
        for other in links[cell]:
            if other not in sources:
                sources[other] = cell
                waiting += [] if other == start else [other]
    return Walk(links, sources, not waiting)


def cycles_in(upstream: Walk, start: Area, most: int) -> list[list[Area]]:
    """Some cycles that the start depends on, its own first. Each cell uses the next, up to the first again."""
    cycles, links = [], dict(upstream.links)
    if start in upstream.sources:
        back = [start, upstream.sources[start]]
        while back[-1] != start:
            back.append(upstream.sources[back[-1]])
        cycles.append(back[::-1])
        del links[start]
    while len(cycles) < most:
        try:
            TopologicalSorter(links).prepare()
            break
        except CycleError as error:
            cycles.append(error.args[1][::-1])
            del links[error.args[1][0]]
    return cycles
