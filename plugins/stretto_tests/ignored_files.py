"""The ignored files that a run has written or begun to use. A clone will lack them."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from .checks import Check, NotEvidence, Project, Result
from .comparing import compare
from .ignored_uses import newly_used
from .records import History
from .references import CODE
from .reruns import Reruns


class IgnoredFiles:
    """Made before the checks run, and judged after them."""

    def __init__(self, project: Project, history: History, known_facts: Collection[str]) -> None:
        self._project, self._history = project, history
        self._used = {path for path in newly_used(project) if _fact(path) not in known_facts}
        #: Path → the time of its last change.
        self.times = self._look()
        #: Those that the checks write themselves, as they will in a clone.
        self.products: set[str] = set()

    def needed(self, results: Iterable[tuple[Check, Result]], reruns: Reruns) -> set[str]:
        before, self.times = self.times, self._look()
        self.products = {path for path, time in self.times.items() if before.get(path) != time} - self._history.products
        hidden = self.times.keys() - self.products - self._history.products
        # Data may be anybody's output. Where the code does not name it, the tests show whether it is needed.
        data = {path for path in hidden - self._used - self._history.hidden if not _is_code(path)}
        return hidden - data if data and not _tests_need(sorted(data), results, reruns) else hidden

    def facts(self, needed: Collection[str]) -> set[str]:
        """What a later run need not ask about again."""
        return {_fact(path) for path in self.times if path in needed or path in self._used or _is_code(path)}

    def _look(self) -> dict[str, int]:
        found, project = {}, self._project
        written = project.workspace.ignored_since("start") if project.workspace else ()
        for path in sorted({*written, *self._used, *(self._history.hidden - project.ids.keys())}):
            with suppress(OSError):
                found[path] = (project.root / path).stat().st_mtime_ns
        return found


def _fact(path: str) -> str:
    return f"ignored {path}"


def _is_code(path: str) -> bool:
    """Tests seldom read a migration or an interface's definition, and a clone still needs it."""
    return bool(CODE.fullmatch(path)) or path.endswith((".pyi", ".sql", ".proto", ".graphql"))


def _tests_need(paths: list[str], results: Iterable[tuple[Check, Result]], reruns: Reruns) -> bool:
    """Whether they do worse without those files, or that cannot be told."""
    try:
        for check, result in results:
            without = reruns.once(check, without=paths)
            # Some tests fail in any checkout.
            if _does_worse(without, result) and _does_worse(without, reruns.once(check, without=[])):
                return True
    except NotEvidence:
        return True
    return False


def _does_worse(result: Result, than: Result) -> bool:
    found = compare({test.id: test for test in than.suite.tests}, result.suite.tests)
    return bool(found.broken or found.lost) or (than.is_clean and not result.is_clean)
