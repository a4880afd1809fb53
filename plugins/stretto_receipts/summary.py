"""What a run's events say, for a reader.

A check derives it again and compares, so any change to its result needs a new format version.
"""

from collections.abc import Iterable
from math import fsum
from typing import Any

Json = dict[str, Any]

_LISTS = (
    *("revisions", "verdicts", "checks", "actions", "dispatches", "waivers", "relayedVerdicts", "importedVerdicts"),
    *("importedSteps", "keptAmendments", "rewinds", "confirmations", "settings"),
)


#: The lists of test ids in the evidence of a check that judges tests.
_TEST_LISTS = ("red", "redToGreen", "alreadyFailing", "flaky", "lost")
#: `stretto ship` ran the run's commands on a commit that is another tree than the run checked.
RECHECKED = "git/checked"
#: How the ids of the artifacts end in which an agent sums up its work.
_NOTES = ("note", "delivery")


def summarize(context: str, events: Iterable[Json], version: int) -> Json:
    story = (_Story, _SecondStory, _ThirdStory)[int(version) - 1]()
    for event in events:
        story.last = event
        story.events += 1
        if "data" in event:
            story.masked += bool(event.get("masked"))
            name = _TELLERS.get(event["type"], "") if event["context"] in (context, None) else "other_run"
            if tell := getattr(story, name, None):
                tell(event["data"])
    return story.summary()


class _Story:
    """Format 1."""

    #: The event that is being told.
    last: Json

    def __init__(self) -> None:
        self.run: Json = {}
        self.lists: dict[str, list[Json]] = {name: [] for name in _LISTS}
        self.events = self.masked = 0
        self._source: Json | None = None
        self._skipping: str | None = None
        self._effects: dict[str, Json] = {}
        self._requests: dict[str, Json] = {}
        self._dispatches: dict[str, Json] = {}

    def summary(self) -> Json:
        costs = [entry["costUsd"] for entry in self.lists["dispatches"] if entry["costUsd"] is not None]
        return {
            "status": self.run["status"],
            **self.run,
            "source": self._source,
            "costUsd": round(fsum(costs), 6) if costs else None,
            **self.lists,
            "chain": {"events": self.events, "head": self.last["hash"], "masked": self.masked},
        }

    def _add(self, name: str, facts: Json) -> Json:
        entry = {**facts, "attempt": len(self.lists["rewinds"]) + 1, "at": self.last["at"], "event": self.last["seq"]}
        self.lists[name].append(entry)
        return entry

    @property
    def _person(self) -> Json:
        return {"by": self.last["caller"].get("name"), "channel": self.last["caller"].get("channel")}

    def run_started(self, data: Json) -> None:
        self.run = {"status": "active", **_pick(data, "request", "workflow", "base"), "packs": [data["pack"]]}
        self.run |= {"imported": False, "startedAt": self.last["at"], "endedAt": None}
        self.settings_confirmed(data)

    def run_imported(self, data: Json) -> None:
        self.run["imported"] = True

    def run_pack_changed(self, data: Json) -> None:
        self.run["packs"].append(data["pack"])

    def run_ended(self, data: Json) -> None:
        self.run |= {"status": data["status"], "endedAt": self.last["at"]}

    def run_retried(self, data: Json) -> None:
        self.run |= {"status": "active", "endedAt": None}

    def run_rewound(self, data: Json) -> None:
        self._add("rewinds", {**_pick(data, "node", "comment"), **self._person})

    def run_decided(self, data: Json) -> None:
        if data["choice"] == "skip":
            self._add("waivers", {**_pick(data, "node", "comment"), **self._person})
            self._skipping = data["node"]

    def node_waived(self, data: Json) -> None:
        """An import waives, with nobody's decision, what the other tool had passed over."""
        if data["node"] != self._skipping:
            self._add("waivers", {"node": data["node"], "comment": None, "by": None, "channel": "imported"})
        self._skipping = None

    def gate_judged(self, data: Json) -> None:
        if "waived" in data:
            self.node_waived(data)

    def settings_confirmed(self, data: Json) -> None:
        settings = data["settings"]
        commands = {name: command["argv"] for name, command in settings["commands"].items()}
        self._add("settings", {**_pick(settings, "review", "approvals"), "commands": commands, **self._person})

    def node_imported(self, data: Json) -> None:
        if data["taken"]:
            self._add("importedSteps", _pick(data, "node"))

    def artifact_written(self, data: Json) -> None:
        origin = "imported" if data.get("imported") else "edited" if data.get("edited") else self.last["caller"]["kind"]
        self._add("revisions", {**_pick(data, "artifact", "revision", "sha256", "amendment"), "origin": origin})

    def artifact_judged(self, data: Json) -> None:
        verdict = _pick(data, "artifact", "revision", "verdict", "by", "channel", "comment")
        self._add("verdicts", verdict)
        if data["channel"] in ("relayed", "imported"):
            self._add(f"{data['channel']}Verdicts", verdict)
        if data["kept"]:
            self._add("keptAmendments", verdict)

    def request_opened(self, data: Json) -> None:
        self._requests[data["request"]] = data

    def request_closed(self, data: Json) -> None:
        if data["status"] in ("confirmed", "declined") and (asked := self._requests.get(data["request"])):
            self._add("confirmations", {**_pick(asked, "kind", "summary"), "status": data["status"], **self._person})

    def effect_requested(self, data: Json) -> None:
        self._effects[data["effect"]] = data

    def effect_finished(self, data: Json) -> None:
        asked = self._effects.pop(data["effect"])
        if asked["kind"] == "survey":
            return
        work = {"node": asked.get("subject") or asked["node"], "type": asked["provider"]}
        work |= {**_pick(data["evidence"], "argv", "exitCode", "seconds"), **_pick(data, "status", "tree")}
        if asked["kind"] == "action":
            self._add("actions", work)
            return
        is_negated = "negated" in asked
        self._add("checks", {**work, "params": asked["params"], "negated": is_negated})
        if data["status"] == "met" and not is_negated:
            self._source = {"tree": data["tree"], "notSource": data.get("notSource", [])}

    def dispatch_opened(self, data: Json) -> None:
        known = {"id": data["dispatch"], **_pick(data, "node", "role"), "status": "open"}
        unknown = dict.fromkeys(("agent", "model", "costUsd"))
        self._dispatches[data["dispatch"]] = self._add("dispatches", {**known, **unknown, "launches": []})

    def dispatch_imported(self, data: Json) -> None:
        self.dispatch_opened(data)
        self._dispatches[data["dispatch"]] |= {"status": data["status"], "imported": True}

    def dispatch_ended(self, data: Json) -> None:
        self._dispatches[data["dispatch"]]["status"] = data["status"]

    def agent_named(self, data: Json) -> None:
        """What an assistant says that it is counts only where the engine launched none."""
        dispatch = self._dispatches[data["dispatch"]]
        dispatch["agent"] = dispatch["agent"] or data.get("agentType")

    def agent_started(self, data: Json) -> None:
        self._dispatches[data["dispatch"]] |= _pick(data, "agent", "model")

    def agent_ended(self, data: Json) -> None:
        dispatch = self._dispatches[data["dispatch"]]
        dispatch["launches"].append(_pick(data, "agent", "model", "status", "usage"))
        if "cost_usd" in data["usage"]:
            dispatch["costUsd"] = round((dispatch["costUsd"] or 0) + data["usage"]["cost_usd"], 6)


class _SecondStory(_Story):
    """Format 2 adds each test's fate, the person's answers to checks, and the verdicts that a patch rests on."""

    def __init__(self) -> None:
        super().__init__()
        self.lists["baseVerdicts"] = []
        self._closing: str | None = None
        #: The hash of a finding → what the person said to it.
        self._answers: dict[str, str] = {}
        #: Node and clause → the latest check, with the event that it came from.
        self._latest: dict[tuple[str, str], tuple[Json, Json]] = {}
        self._amendments: set[tuple[str, int]] = set()
        self._standing: dict[str, Json] = {}

    def other_run(self, data: Json) -> None:
        """Of other runs, a receipt holds only the revisions and verdicts of a patch's iteration."""
        if self.last["type"] == "artifact.written" and data["amendment"]:
            self._amendments.add((data["artifact"], data["revision"]))
        if self.last["type"] != "artifact.judged":
            return
        if data["verdict"] == "rejected" and (data["artifact"], data["revision"]) in self._amendments:
            return  # The revision before it stands.
        facts = _pick(data, "artifact", "revision", "verdict", "by", "channel", "comment")
        entry = self._add("baseVerdicts", facts)
        if not self.run:
            # Of those from before the patch, only each artifact's last one counts.
            self._standing[data["artifact"]] = entry
            self.lists["baseVerdicts"] = list(self._standing.values())

    def settings_confirmed(self, data: Json) -> None:
        super().settings_confirmed(data)
        self.lists["settings"][-1]["notSource"] = data["settings"].get("notSource", [])

    def node_waiting(self, data: Json) -> None:
        if data["phase"] == "closing":
            self._closing = data["node"]

    def run_decided(self, data: Json) -> None:
        super().run_decided(data)
        if data["choice"] == "skip" and data["node"] == self._closing:
            self.lists["waivers"][-1]["what"] = "the last checks, on the final code"

    def request_closed(self, data: Json) -> None:
        super().request_closed(data)
        asked = self._requests.get(data["request"])
        if asked and asked["kind"] == "check" and data["status"] in ("confirmed", "declined"):
            self._answers[asked["data"]["detail"]] = "accepted" if data["status"] == "confirmed" else "declined"
            for check, finished in self._latest.values():
                if (check["status"], finished["log"]) == ("ask", asked["data"]["detail"]):
                    self._conclude(check, finished)

    def effect_finished(self, data: Json) -> None:
        asked, source = self._effects[data["effect"]], self._source
        if asked["kind"] in ("baseline", "setup"):
            return
        super().effect_finished(data)
        if asked["kind"] == "check":
            self._source, check = source, self.lists["checks"][-1]
            check |= self._findings(asked, data["evidence"])
            self._latest[check["node"], asked["clause"]] = check, data
            self._conclude(check, data)

    def _findings(self, asked: Json, evidence: Json) -> Json:
        return {"tests": _tests(evidence)}

    def _names_code(self, check: Json) -> bool:
        return not (check["negated"] or (check["type"] == "tests" and check["params"].get("expect") == "red"))

    def _conclude(self, check: Json, finished: Json) -> None:
        check["answer"] = self._answers.get(finished["log"]) if check["status"] == "ask" else None
        if not has_passed(check):
            return
        if check["tree"] and self._names_code(check):
            facts = {"notSource": finished.get("notSource", []), "treeFormat": finished.get("treeFormat", 1)}
            self._source = {"tree": check["tree"], **facts}
        for what in check["tests"]["waivers"] if check["tests"] else ():
            if all(waiver.get("what") != what for waiver in self.lists["waivers"]):
                self._add(
                    "waivers", {"node": check["node"], "what": what, **dict.fromkeys(("comment", "by", "channel"))}
                )


class _ThirdStory(_SecondStory):
    """Format 3 adds the change, the closing note, acceptance criteria, and the review of the code."""

    def __init__(self) -> None:
        super().__init__()
        self._change: Json | None = None
        self._closing_note: Json | None = None
        self._notes: dict[str, Json] = {}
        #: The latest artifact that is named as a note, and that no later task has outdated.
        self._note: Json = {}
        self._last_tree: str | None = None
        self._recheck: Json | None = None
        #: What `code_approved` last found; the code's latest revision, with its verdict; and each snapshot's trees.
        self._gate: Json | None = None
        self._shown: Json | None = None
        self._trees: dict[str | None, str | None] = {}

    def summary(self) -> Json:
        facts = {
            "change": self._change,
            "closing": self._closing_note,
            "code": self._review(),
            "recheck": self._recheck,
        }
        summary = super().summary()
        return {**{key: summary[key] for key in self.run}, **facts, "lastTree": self._last_tree, **summary}

    def _review(self) -> Json | None:
        if self._gate is None:
            return None
        gate, shown = self._gate, self._shown
        if shown:
            return {**shown, "tree": self._trees.get(shown["snapshot"]), **_pick(gate, "above", "lines")}
        is_small = None not in (gate["above"], gate["lines"]) and gate["lines"] <= gate["above"]
        status = "unchanged" if gate["files"] == 0 else "small" if is_small else "off"
        unknown = dict.fromkeys(("artifact", "revision", "snapshot", "by", "channel"))
        return {"status": status, **unknown, **_pick(gate, "tree", "above", "lines")}

    def run_started(self, data: Json) -> None:
        super().run_started(data)
        self.run |= _pick(data["position"] if isinstance(data.get("position"), dict) else {}, "branch", "baseCommit")
        self.run["workflowVersion"] = data.get("version")

    def run_retried(self, data: Json) -> None:
        super().run_retried(data)
        self._recheck = None

    def rechecked(self, data: Json) -> None:
        self._recheck = _pick(data, "tree", "commands", "edited")

    def agent_ended(self, data: Json) -> None:
        super().agent_ended(data)
        if data.get("unguarded"):
            self._dispatches[data["dispatch"]]["launches"][-1]["unguarded"] = True

    def source_changed(self, data: Json) -> None:
        self._change = _pick(data, "total", "added", "removed", "files")

    def source_change_lost(self, data: Json) -> None:
        self._change = None

    def dispatch_opened(self, data: Json) -> None:
        super().dispatch_opened(data)
        self._note = {}

    def dispatch_ended(self, data: Json) -> None:
        super().dispatch_ended(data)
        node = self._dispatches[data["dispatch"]]["node"]
        # A task that is redone may leave its note unchanged.
        written = self._notes[node] = self._note or self._notes.get(node, {})
        if data["status"] == "completed" and (data.get("note") or written):
            self._closing_note = {"node": node, "note": data.get("note"), **_pick(written, "artifact", "revision")}

    def artifact_written(self, data: Json) -> None:
        super().artifact_written(data)
        if "snapshot" in data:
            verdict = {"status": "pending", "by": None, "channel": None}
            self._shown = {**verdict, **_pick(data, "artifact", "revision", "snapshot")}
        elif data["artifact"].endswith(_NOTES):
            self._note = data

    def artifact_judged(self, data: Json) -> None:
        super().artifact_judged(data)
        if self._shown and all(self._shown[key] == data[key] for key in ("artifact", "revision")):
            self._shown |= {"status": data["verdict"], **_pick(data, "by", "channel")}

    def effect_finished(self, data: Json) -> None:
        asked, found = self._effects[data["effect"]], data["evidence"]
        if asked["kind"] != "baseline":
            self._last_tree = data["tree"] or self._last_tree
        if asked["provider"] != "code_approved" or asked["kind"] != "check":
            super().effect_finished(data)
        elif data["status"] == "met":  # It only shows the code to a person, and tests nothing.
            self._gate = {"tree": data["tree"], **_pick(asked["params"], "above"), **_pick(found, "files", "lines")}
            self._trees[found.get("snapshot") or data.get("commit")] = data["tree"]

    def _findings(self, asked: Json, evidence: Json) -> Json:
        return {"tests": _tests(evidence), "momentary": "momentary" in asked, "criteria": _criteria(evidence)}

    def _names_code(self, check: Json) -> bool:
        return not expects_failure(check)


def has_passed(check: Json) -> bool:
    return bool(check["status"] == "met" or check["answer"] == "accepted")


def expects_failure(check: Json) -> bool:
    """Such a check says nothing good of the code that it ran on."""
    return bool(check["negated"] or check["momentary"])


def _criteria(evidence: Json) -> list[Json]:
    given = evidence.get("criteria")
    return [
        {
            **{key: str(one.get(key) or "") for key in ("id", "text", "kind", "status")},
            "tests": list(map(str, one["tests"])) if isinstance(one.get("tests"), list) else [],
        }
        for one in (given if isinstance(given, list) else ())
        if isinstance(one, dict)
    ]


def _tests(evidence: Json) -> Json | None:
    """Any plugin writes evidence, so only what has the documented shape is taken."""
    if not isinstance(evidence.get("perTest"), bool):
        return None

    def each(key: str, kind: type) -> list[Any]:
        found = evidence.get(key)
        return [item for item in found if isinstance(item, kind)] if isinstance(found, list) else []

    counts = evidence["counts"] if isinstance(evidence.get("counts"), dict) else {}
    return {
        "perTest": evidence["perTest"],
        "counts": {key: counts[key] for key in ("passed", "failed", "skipped") if type(counts.get(key)) is int},
        "commands": [_pick(command, "name", "argv", "exitCode") for command in each("commands", dict)],
        **{key: each(key, str) for key in (*_TEST_LISTS, "waivers", "weaker")},
    }


def _pick(data: Json, *keys: str) -> Json:
    return {key: data.get(key) for key in keys}


#: Event type → the method that tells it.
_TELLERS = {
    "run.started": "run_started",
    "run.imported": "run_imported",
    "run.pack_changed": "run_pack_changed",
    "run.ended": "run_ended",
    "run.retried": "run_retried",
    "run.rewound": "run_rewound",
    "run.decided": "run_decided",
    "node.waived": "node_waived",
    "node.waiting": "node_waiting",
    "gate.judged": "gate_judged",
    RECHECKED: "rechecked",
    "source.changed": "source_changed",
    "source.change_lost": "source_change_lost",
    "settings.confirmed": "settings_confirmed",
    "node.imported": "node_imported",
    "artifact.written": "artifact_written",
    "artifact.judged": "artifact_judged",
    "request.opened": "request_opened",
    "request.closed": "request_closed",
    "effect.requested": "effect_requested",
    "effect.finished": "effect_finished",
    "dispatch.opened": "dispatch_opened",
    "dispatch.imported": "dispatch_imported",
    "dispatch.ended": "dispatch_ended",
    "dispatch.running": "agent_named",
    "session.linked": "agent_named",
    "agent.started": "agent_started",
    "agent.ended": "agent_ended",
}
