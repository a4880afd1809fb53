"""Further runs of a check, which settle what its first one left open. A later gate on the same code has them again."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import count
from typing import Any

from . import baseline
from .checks import Check, Project, Result, digest
from .records import Records


class Reruns:
    def __init__(
        self, project: Project, records: Records, taken: Mapping[str, Any], known: Mapping[str, list[int]]
    ) -> None:
        self._project, self._records, self._baseline, self._known = project, records, taken, known
        self._ran: dict[str, list[Result]] = {}

    def of(
        self, check: Check, only: Sequence[str] = (), *, at_start: bool = False, without: Sequence[str] | None = None
    ) -> Generator[Result]:
        """As many as are wanted. The run's start and code `without` some files take a checkout, so close it.

        Raises NotEvidence.
        """
        key = digest([check.signature, only, at_start, without])
        known, ran = self._known.get(key, []), self._ran.setdefault(key, [])
        with ExitStack() as stack:
            place = None
            for n in count():
                if n < len(known):
                    yield self._records.load(known[n])
                    continue
                if n == len(known) + len(ran):
                    if at_start and place is None:
                        place = stack.enter_context(baseline.checkout(check, self._baseline, self._project))
                    elif without is not None and place is None:
                        lacking = dict.fromkeys(without)
                        place = stack.enter_context(self._project.scratch([check], lacking, at_start=False))
                    ran.append(self._project.run(check, place, only=only))
                yield ran[n - len(known)]

    def once(
        self, check: Check, only: Sequence[str] = (), *, at_start: bool = False, without: Sequence[str] | None = None
    ) -> Result:
        with closing(self.of(check, only, at_start=at_start, without=without)) as results:
            return next(results)

    def save(self) -> dict[str, list[int]]:
        return {key: [*self._known.get(key, []), *map(self._records.keep, ran)] for key, ran in self._ran.items()}
