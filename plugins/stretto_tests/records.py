"""What is remembered between checks, in the project's journals."""

import base64
import json
import zlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from stretto_hookspecs import CaseResult, Host, WorkRequest

from .checks import Check, Result
from .comparing import failure_kind
from .results import SuiteResult
from .watched import Content, Files, as_json, from_json

Accepted = Mapping[str, Collection[str]]

#: Of a stored test. Its message is cut down to its kind.
_KEPT = ("id", "file", "outcome", "group", "message")


def _stands(entry: Mapping[str, Any], accepted: Accepted) -> bool:
    """A check is recorded before its question is answered, and counts only once that has been confirmed."""
    return entry["question"] is None or entry["question"] in accepted.get(entry["context"], ())


def load_result(host: Host, project: str, number: int) -> Result:
    packed = base64.b64decode(host.journal("tests/results", project).read(number - 1, 1)[0].data["zlib"])
    suite, tests, findings, is_from_scratch = json.loads(zlib.decompress(packed))
    cases = [CaseResult(**dict(zip(_KEPT, test, strict=True))) for test in tests]
    return Result(replace(SuiteResult.from_json(suite), tests=cases), findings, is_from_scratch=is_from_scratch)


class Records:
    """What outlasts a run: results, and what has been checked or accepted."""

    def __init__(self, request: WorkRequest) -> None:
        self._request, self._context = request, request.context
        self._results = request.work.host.journal("tests/results", request.project)
        self._index = request.work.host.journal("tests/index", request.project)
        self._left = request.work.host.journal("tests/left", request.project)
        self._entries = list(self._index.read())

    def save(self, check: Check, result: Result, tree: str | None = None) -> int:
        """Returns its number. With the `tree` that it speaks for, a clean one may serve as a later baseline."""
        number = self.keep(result)
        self.note_time(check, result.suite.seconds, tree=tree if result.is_clean else None, result=number)
        return number

    def keep(self, result: Result) -> int:
        """Like `save`, for one that does not speak for the whole check."""
        suite = replace(result.suite, log="", tests=[]).to_json()
        tests = [[test.id, test.file, test.outcome, test.group, failure_kind(test)] for test in result.suite.tests]
        packed = zlib.compress(json.dumps([suite, tests, result.findings, result.is_from_scratch]).encode())
        return self._results.append(("tests/result", {"zlib": base64.b64encode(packed).decode()}))

    def load(self, number: int) -> Result:
        return load_result(self._request.work.host, self._request.project, number)

    def note_time(self, check: Check, seconds: float, **more: Any) -> None:
        self._index.append(("tests/ran", {"signature": check.signature, "seconds": seconds, **more}))

    def seconds(self, check: Check) -> float:
        """How long it took last time."""
        return next((float(run["seconds"]) for run in self._runs(check)), 0)

    def clean_result(self, check: Check, tree: str) -> int | None:
        return next((run["result"] for run in self._runs(check) if run.get("tree") == tree), None)

    def note_committed(self, check: Check, commit: str, result: Result) -> None:
        self._index.append(("tests/committed", {"of": [check.signature, commit], "result": self.save(check, result)}))

    def committed(self, check: Check, commit: str) -> Result | None:
        """Its last result on that commit, without any uncommitted work."""
        found = [event.data for event in self._entries if event.data.get("of") == [check.signature, commit]]
        return self.load(found[-1]["result"]) if found else None

    def note_checked(
        self,
        question: str | None,
        facts: Collection[str],
        waivers: Collection[str] | None,
        *,
        awaits_review: bool = False,
    ) -> None:
        entry = {"context": self._context, "question": question, "facts": sorted(facts), "awaitsReview": awaits_review}
        self._index.append(("tests/checked", {**entry, "waivers": None if waivers is None else sorted(waivers)}))

    def checked(self, accepted: Accepted) -> tuple[set[str], set[str]]:
        """The facts of all the checks that held, and the waivers that the last one still needed."""
        facts: set[str] = set()
        waivers: set[str] = set()
        for entry in (event.data for event in self._entries if event.type == "tests/checked"):
            stands = self._stands(entry, accepted)
            facts.update(entry["facts"] if stands else ())
            if entry["waivers"] is not None:
                waivers = set(entry["waivers"]) if stands else waivers & set(entry["waivers"])
        return facts, waivers

    def note_left(
        self,
        question: str | None,
        commit: str | None,
        files: Files,
        results: Mapping[str, list[int]],
        *,
        awaits_review: bool,
    ) -> None:
        """The tests that a check saw and the commit lacks, which git cannot show to have been changed later."""
        entry = {"context": self._context, "question": question, "commit": commit, "files": as_json(files)}
        self._left.append(("tests/left", {**entry, "results": results, "awaitsReview": awaits_review}))

    def last_left(self, commit: str | None) -> int:
        """The number of the last such entry; 0 if something has been committed since."""
        number, entry = next(self._left_here(self._left.last()), (0, {"commit": commit}))
        return number if entry["commit"] == commit else 0

    def _left_here(self, last: int) -> Iterator[tuple[int, Mapping[str, Any]]]:
        """Latest first. What a run left in another folder never lay in this one."""
        for number in range(last, 0, -1):
            entry = self._left.read(number - 1, 1)[0].data
            with self._request.work.host.view(self._request.project) as view:
                is_here = view.run(entry["context"]).folder == view.run(self._context).folder
            if is_here:
                yield number, entry

    def left(self, last: int, accepted: Accepted) -> tuple[dict[str, Content], Mapping[str, list[int]]]:
        """Those tests, and by signature the numbers of that check's results."""
        commits = set()
        for _, entry in self._left_here(last):
            commits.add(entry["commit"])
            if len(commits) > 1:
                break
            if self._stands(entry, accepted):
                return from_json(entry["files"]), entry.get("results", {})
        return {}, {}

    def _stands(self, entry: Mapping[str, Any], accepted: Accepted) -> bool:
        """What was left to the review of the code is settled once that run has completed."""
        if not (stands := _stands(entry, accepted)) or not entry.get("awaitsReview"):
            return stands
        with self._request.work.host.view(self._request.project) as view:
            return view.run(entry["context"]).status == "completed"

    def _runs(self, check: Check) -> list[Mapping[str, Any]]:
        return [event.data for event in reversed(self._entries) if event.data.get("signature") == check.signature]


@dataclass
class Progress:
    """What a run's gates have learnt of one check. Tests are as `CaseResult`s that passed, or have to."""

    passed: dict[str, CaseResult] = field(default_factory=dict)
    red: dict[str, CaseResult] = field(default_factory=dict)
    #: Files that were red as a whole, since they could not load or hung.
    red_files: set[str] = field(default_factory=set)
    #: The tests whose loss was accepted, and those that a change of the command may drop.
    dropped: set[str] = field(default_factory=set)
    optional: set[str] = field(default_factory=set)


class History:
    """A run's earlier gates. Of another run with the same baseline, only what the person accepted there counts."""

    def __init__(
        self, request: WorkRequest, origin: str, accepted: Accepted, *, is_red: bool, undone: Collection[int]
    ) -> None:
        """`undone` has the times at which the tasks began whose work a rewind took out. Their gates go with them."""
        self._journal = request.work.host.journal(f"tests/{origin}", request.project)
        self._context, self._node = request.context, request.node_id
        #: By signature: the number of a baseline that was taken late, or why there is none.
        self.baselines: dict[str, int | str] = {}
        gates: list[Mapping[str, Any]] = []
        self._failures: list[Mapping[str, Any]] = []
        for event in self._journal.read():
            if event.type == "tests/baseline":
                self.baselines[event.data["signature"]] = event.data["result"]
            elif event.type == "tests/gate":
                gates.append(event.data)
            elif event.type == "tests/failures":
                self._failures.append(event.data)
            else:
                gates = _without_red(gates, event.data["context"], event.data["node"])
        gates = [gate for gate in gates if gate["context"] != self._context or gate["at"] not in undone]
        if is_red and (kept := _without_red(gates, self._context, self._node)) != gates:
            self._journal.append(("tests/again", {"context": self._context, "node": self._node}))
            gates = kept
        own = [gate for gate in gates if gate["context"] == self._context]
        #: The last green gate's results can be used again, whatever the person said to its question.
        self.last: Mapping[str, Any] = next((gate for gate in reversed(own) if gate["results"]), {})
        self.products = {path for gate in own for path in gate["products"]}
        #: The ignored files that another run was asked about in vain. This one may have begun after they were written.
        self.hidden = {path for gate in gates if not _stands(gate, accepted) for path in gate["hidden"]}
        self._gates = [gate for gate in gates if _stands(gate, accepted)]
        self.facts = {fact for gate in self._gates for fact in gate["facts"]}
        self.weaker = [text for gate in self._gates if gate["context"] == self._context for text in gate["weaker"]]
        #: The edits of tests, and the lost tests, that the last gate left to a review of the code.
        self.unsettled: Mapping[str, Any] = self._gates[-1].get("unsettled", {}) if self._gates else {}
        #: What each of this run's red gates found of its acceptance criteria, also those that were reached again.
        self.criteria = [
            gate["criteria"] for gate in self._gates if gate["context"] == self._context and "criteria" in gate
        ]
        #: The watched files that have changed, as a gate last saw them (None: gone), and those that it pinned.
        self.seen: dict[str, Content | None] = {}
        self.pins: dict[str, Content | None] = {}
        #: When the last task before each pin began.
        self.pinned_at: dict[str, int] = {}
        for gate in self._gates:
            is_own, files = gate["context"] == self._context, from_json(gate["files"])
            pins = {path: files.get(path) for path in (*gate["edited"], *(gate["pinned"] if is_own else ()))}
            self.seen |= {path: files.get(path) for path in gate["changed"]} if is_own else pins
            self.pins |= pins
            self.pinned_at |= dict.fromkeys(pins, gate["at"])

    def progress(self, check: Check) -> Progress:
        found = Progress()
        for gate in self._gates:
            if not (learnt := gate["checks"].get(check.name)):
                continue
            is_same = learnt["signature"] == check.signature
            if gate["context"] == self._context:
                found.passed |= _cases(learnt["passed"]) if is_same else {}
                found.red |= (red := _cases(learnt["red"]))
                found.optional.update(() if is_same else red)
                found.red_files.update(learnt["redFiles"] if is_same else ())
                found.dropped -= {id for id, *_ in (*learnt["passed"], *learnt["red"])}
            found.dropped.update(learnt["dropped"])
        return found

    def note_failures(self, check: Check, ids: Collection[str], code: str | None) -> None:
        """Old tests that failed on that code. With None, the run has made them flaky."""
        if ids:
            self._journal.append(("tests/failures", {"check": check.name, "ids": sorted(ids), "code": code}))

    def failures(self, check: Check, code: str | None) -> set[str]:
        return {id for one in self._failures if (one["check"], one["code"]) == (check.name, code) for id in one["ids"]}

    def note_baseline(self, check: Check, result: int | str) -> None:
        self._journal.append(("tests/baseline", {"signature": check.signature, "result": result}))

    def note_gate(self, entry: Mapping[str, Any]) -> None:
        self._journal.append(("tests/gate", {"context": self._context, "node": self._node, **entry}))


def _without_red(gates: list[Mapping[str, Any]], context: str, node: str) -> list[Mapping[str, Any]]:
    """When a red gate is reached again, the work since is being done again. What the person accepted stays so."""
    places = (n for n, gate in enumerate(gates) if (gate["context"], gate["node"]) == (context, node))
    first = next(places, len(gates))
    return [gate if n < first or gate["context"] != context else _accepted_part(gate) for n, gate in enumerate(gates)]


def _accepted_part(gate: Mapping[str, Any]) -> Mapping[str, Any]:
    checks = {name: {**learnt, "passed": [], "red": [], "redFiles": []} for name, learnt in gate["checks"].items()}
    return {**gate, "checks": checks, "changed": gate["edited"], "pinned": [], "weaker": [], "results": {}}


def _cases(rows: list[list[Any]]) -> dict[str, CaseResult]:
    return {id: CaseResult(id=id, file=file, outcome="passed", group=group) for id, file, group in rows}


def rows(tests: Mapping[str, CaseResult]) -> list[list[Any]]:
    return [[id, test.file, test.group] for id, test in tests.items()]
