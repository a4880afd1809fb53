"""Gathers what a check finds, and puts it as a condition's result."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from stretto_hookspecs import ConditionResult, clip, listing, mask_secrets

from .checks import Check, Result

_LISTED_IDS = 200
#: The engine cuts a message at 4,000.
_MESSAGE_CHARACTERS = 3600
_LISTS = {
    "red": "red",
    "redToGreen": "red to green",
    "alreadyFailing": "already failing",
    "flaky": "flaky",
    "lost": "lost",
}


@dataclass
class Verdict:
    #: Why nothing could be judged, what goes back to the agent, and what the person is asked, each with its detail.
    obstacles: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    questions: list[tuple[str, str]] = field(default_factory=list)
    ids: dict[str, list[str]] = field(default_factory=lambda: {name: [] for name in _LISTS})
    #: Each waiver's key, with its sentence.
    waivers: dict[str, str] = field(default_factory=dict)
    weaker: list[str] = field(default_factory=list)
    results: list[tuple[Check, Result]] = field(default_factory=list)
    #: What has been left to the review of the code. It heads the summary.
    deferred: str = ""
    #: Further keys of the evidence.
    more: dict[str, Any] = field(default_factory=dict)

    def fail(self, heading: str, reasons: Mapping[str, str]) -> None:
        """Tell the rework of some tests, each with its message."""
        if reasons:
            shown = list(reasons.items())[:10]
            room = max(2400 // len(shown), 200)
            lines = [clip(f"{id}: {why}" if why else id, room).replace("\n", "\n    ") for id, why in shown]
            more = [f"and {len(reasons) - len(shown)} more"] if len(reasons) > len(shown) else []
            self.faults.append("\n  ".join([heading, *lines, *more]))

    def ask(self, sentence: str, names: Iterable[str] = (), diff: str = "") -> None:
        """An answer holds for the exact text, so that has all the names and nothing that varies between runs."""
        names = sorted(names)
        summary = f"{sentence}: {listing((clip(name) for name in names), 5)}." if names else sentence
        self.questions.append((summary, "".join([f"{sentence}\n", *(f"  {name}\n" for name in names), diff])))

    @property
    def status(self) -> Literal["met", "unmet", "blocked", "ask"]:
        return "blocked" if self.obstacles else "unmet" if self.faults else "ask" if self.questions else "met"

    @property
    def question(self) -> str | None:
        """The hash by which the engine knows the person's answer."""
        text = mask_secrets(self._asked).encode(errors="replace")
        return hashlib.sha256(text).hexdigest() if self.questions else None

    @property
    def _asked(self) -> str:
        return "\n".join(detail for _, detail in self.questions)

    def result(self) -> ConditionResult:
        status, evidence = self.status, self._evidence()
        parts = self.obstacles or self.faults or [summary for summary, _ in self.questions] or [evidence["summary"]]
        log = "\n".join(f"{check}\n{result.suite.log}" for check, result in self.results)
        return ConditionResult(
            status=status,
            message="\n".join(clip(part, _MESSAGE_CHARACTERS // len(parts)) for part in parts),
            log=self._asked if status == "ask" else log,
            evidence=evidence,
            quote_log=False,
        )

    def _evidence(self) -> dict[str, Any]:
        suites = [result.suite for check, result in self.results if not check.is_linter]
        counted = Counter(test.outcome for suite in suites for test in suite.tests)
        counts = {outcome: counted[outcome] for outcome in ("passed", "failed", "skipped")}
        per_test = bool(suites) and all(suite.has_results for suite in suites)
        parts = [self.deferred] if self.deferred else []
        if any(suite.has_results for suite in suites):
            parts.append(", ".join(f"{n} {outcome}" for outcome, n in counts.items() if n or outcome == "passed"))
        parts += [f"{len(ids)} {_LISTS[name]}" for name, ids in self.ids.items() if ids]
        cut = [
            f"{len(ids)} tests are {_LISTS[name]}, and only {_LISTED_IDS} are named."
            for name, ids in self.ids.items()
            if len(ids) > _LISTED_IDS
        ]
        for check, result in self.results:
            code = result.suite.exit_code
            ending = "did not finish" if code is None else "passed" if code == 0 else f"exited with {code}"
            if check.is_linter or not result.suite.has_results:
                parts.append(f"{check.name} {ending}" + ("" if check.is_linter else " (exit code only)"))
        return {
            **self.more,
            "summary": "; ".join(parts + ["waived"] * bool(self.waivers)) or "no check ran",
            "perTest": per_test,
            "counts": counts,
            "commands": [
                {"name": check.name, "argv": list(check.command.argv), "exitCode": result.suite.exit_code}
                for check, result in self.results
            ],
            **{name: [clip(id) for id in sorted(ids)[:_LISTED_IDS]] for name, ids in self.ids.items()},
            "waivers": list(self.waivers.values()),
            "weaker": [mask_secrets(clip(text, 500)) for text in dict.fromkeys(self.weaker + cut)],
        }
