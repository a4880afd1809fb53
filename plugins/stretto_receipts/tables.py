"""A summary as tables, which Markdown and HTML both draw."""

import json
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from .summary import Json, expects_failure
from .wording import command_of, count, latest_checks, one_line, subject_of, tally, tests_in


class Cell(NamedTuple):
    text: str
    #: "text", "code", "hash" and "list", which has a name on each line, come from outside. The others are our words.
    kind: Literal["text", "code", "hash", "list", "plain", "good", "bad", "caution"] = "plain"
    is_long: bool = False


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[Cell]]


_CHANGES = ("added", "modified", "deleted", "renamed")
_HEARSAY = ("relayed", "imported")
_TONES: dict[str, Cell] = {
    "met": Cell("passed", "good"),
    "unmet": Cell("failed", "bad"),
    "ask": Cell("asked a person", "caution"),
    **{word: Cell(word, "good") for word in ("completed", "passed", "approved", "confirmed", "accepted")},
    **{word: Cell(word, "bad") for word in ("failed", "rejected", "declined")},
    **{word: Cell(word, "caution") for word in ("blocked", "cancelled", "open", "relayed", "imported")},
    "manual": Cell("for a person to try", "caution"),
    "unproven": Cell("not proved", "bad"),
}


def _text(value: object, kind: Literal["text", "code", "hash"] = "text") -> Cell:
    return Cell("" if value is None else str(value), kind)


def _field(key: str, kind: Literal["text", "code", "hash"] = "text") -> Callable[[Json], Cell]:
    return lambda entry: _text(entry[key], kind)


def _word(key: str) -> Callable[[Json], Cell]:
    return lambda entry: _TONES.get(entry[key]) or _text(entry[key])


def outcome(check: Json) -> Cell:
    if check["answer"]:
        return _TONES[check["answer"]]
    if check["momentary"] and check["tests"] and not check["negated"] and check["status"] in ("met", "unmet"):
        unmet = "red, but sent back" if check["tests"]["red"] else "not red"
        return Cell("red, as required", "good") if check["status"] == "met" else Cell(unmet, "bad")
    if check["negated"] and check["status"] in ("met", "unmet"):
        return (
            Cell("failed, as required", "good") if check["status"] == "unmet" else Cell("passed, but must not", "bad")
        )
    return _word("status")(check)


def _money(amount: float | None) -> str:
    return "" if amount is None else f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


def moment(at: str) -> str:
    return at[:19].replace("T", " ")


def _overrides(settings: Json) -> Cell:
    keys = ["review", "approvals", "commands", *(["notSource"] if settings["notSource"] else [])]
    return _text(json.dumps({key: settings[key] for key in keys}, ensure_ascii=False), "code")


_Columns = dict[str, Callable[[Json], Cell]]
_STEP: _Columns = {"Step": _field("node", "code")}
_PERSON: _Columns = {"By": _field("by"), "Channel": _word("channel")}
_COMMENT: _Columns = {"Comment": _field("comment")}
_REVISION: _Columns = {"Artifact": _field("artifact", "code"), "Revision": lambda entry: Cell(str(entry["revision"]))}
_VERDICT: _Columns = {**_REVISION, "Verdict": _word("verdict"), **_PERSON, **_COMMENT}
_WORK: _Columns = {
    **_STEP,
    "What ran": lambda work: _text(command_of(work), "code"),
    "Exit": _field("exitCode", "code"),
    "Source tree": _field("tree", "hash"),
}
_DISPATCH: _Columns = {
    **_STEP,
    "Role": _field("role"),
    "Agent": _field("agent"),
    "Model": _field("model"),
    "Cost": lambda entry: Cell(_money(entry["costUsd"])),
    "Reported": lambda entry: _TONES["imported"] if entry.get("imported") else _word("status")(entry),
}
_WRITING: _Columns = {
    **_REVISION,
    "SHA-256": _field("sha256", "hash"),
    "From": _word("origin"),
    "Amendment": lambda entry: Cell("yes" if entry["amendment"] else ""),
}
#: The summary's key, a title and the columns.
_TABLES: list[tuple[str, str, _Columns]] = [
    ("checks", "Checks that the engine ran", {**_WORK, "Tests": lambda check: Cell(tally(check)), "Result": outcome}),
    ("verdicts", "Verdicts", _VERDICT),
    ("baseVerdicts", "Verdicts of the iteration that it mends", _VERDICT),
    ("waivers", "Waivers", {**_STEP, "Waived": lambda entry: _text(entry.get("what")), **_PERSON, **_COMMENT}),
    ("keptAmendments", "Kept amendments", {**_REVISION, **_PERSON, **_COMMENT}),
    ("rewinds", "Rewinds", {**_STEP, **_PERSON, **_COMMENT}),
    ("confirmations", "Confirmations", {"Asked": _field("summary"), "Answer": _word("status"), **_PERSON}),
    ("actions", "Work that the engine did", {**_WORK, "Result": _word("status")}),
    ("dispatches", "Work that agents reported", _DISPATCH),
    ("revisions", "Artifact revisions", _WRITING),
    ("settings", "Settings", {"In force": _overrides, "By": _field("by")}),
]


_FATES = {
    "redToGreen": Cell("from red to green", "good"),
    "alreadyFailing": Cell("already failing", "caution"),
    "flaky": Cell("flaky", "caution"),
    "lost": Cell("no longer runs", "caution"),
}


def changed_files(summary: Json) -> Table | None:
    rows = [
        [
            _text(f"{file['was']} → {file['path']}" if file.get("was") else file["path"], "code"),
            Cell(file["status"]) if file["status"] in _CHANGES else _text(file["status"]),
            Cell(f"+{file['added']:,} -{file['removed']:,}"),
        ]
        for file in (summary["change"] or {"files": []})["files"]
    ]
    return Table("Changed files", ["File", "Change", "Lines"], rows) if rows else None


def criteria(summary: Json) -> Table | None:
    """As the last check that judged them has them. One that expects failure has them only half way."""
    judged = [check for check in summary["checks"] if check["criteria"] and not expects_failure(check)]
    rows = [
        [
            Cell(f"{one['id']}: {one['text']}" if one["text"] else one["id"], "text", is_long=True),
            _text(one["kind"]),
            Cell("\n".join(map(one_line, one["tests"])), "list"),
            _TONES.get(one["status"]) or _text(one["status"]),
        ]
        for one in (judged[-1]["criteria"] if judged else ())
    ]
    return Table("Acceptance criteria", ["Criterion", "Kind", "Tests", "Result"], rows) if rows else None


def test_fates(summary: Json) -> Table | None:
    rows = [[_text(id, "code"), fate] for key, fate in _FATES.items() for id in tests_in(summary, key)]
    return Table("Tests", ["Test", "In this run"], rows) if rows else None


def tables(summary: Json) -> Iterator[Table]:
    """The run's history."""
    attempt: _Columns = {"Attempt": lambda entry: Cell(str(entry["attempt"]))} if summary["rewinds"] else {}
    for key, title, own in _TABLES:
        columns: _Columns = {**attempt, **own, "When (UTC)": lambda entry: Cell(moment(entry["at"]))}
        cells = {name: [draw(entry) for entry in summary[key]] for name, draw in columns.items()}
        filled = {name: column for name, column in cells.items() if any(cell.text for cell in column)}
        if filled:
            yield Table(title, list(filled), list(map(list, zip(*filled.values(), strict=True))))


def figures(summary: Json, tree: str | None) -> list[tuple[str, str]]:
    """The headline: each figure, and what it counts."""
    by_people = [v for v in summary["verdicts"] if v["verdict"] == "approved" and v["channel"] not in _HEARSAY]
    subject = subject_of(summary, summary["source"]["tree"], tree) if summary["source"] else ""
    counted = [
        (len(latest_checks(summary)["current"]), "check", f" passed {subject}".rstrip()),
        (len(by_people), "approval", " by a person"),
        (len(summary["waivers"]), "waiver", ""),
        (len(summary["dispatches"]), "dispatch", ""),
    ]
    found = [(f"{number:,}", count(number, noun).partition(" ")[2] + rest) for number, noun, rest in counted]
    return found if summary["costUsd"] is None else [*found, (_money(summary["costUsd"]), "recorded cost")]


def hashes(receipt: Json) -> list[tuple[str, Cell]]:
    summary = receipt["summary"]
    source = summary["source"] or {"tree": None, "notSource": []}
    return [
        ("Source tree", _text(source["tree"], "code") if source["tree"] else Cell("none: no check passed", "caution")),
        *([("Not counted as source", _text(" ".join(source["notSource"]), "code"))] if source["notSource"] else []),
        ("Pack", _text(summary["packs"][-1], "code")),
        (f"Chain of {count(summary['chain']['events'], 'event')}", _text(summary["chain"]["head"], "code")),
        ("Receipt", _text(receipt["hash"], "code")),
    ]
