"""Words for a summary's facts, shared by the check and by the forms that people read."""

import json
import re
import shlex
from collections.abc import Callable, Iterator

from stretto_hookspecs import Freshness

from .summary import Json, expects_failure, has_passed

#: What could move a cursor, break a line or reorder the text around it, and what has no UTF-8.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
ENDINGS = {"completed": "completed", "failed": "failed", "cancelled": "was aborted", "active": "is still open"}
STALE = "The code has changed since the last passing check"
_MOST_DOUBTS = 20
_RECHECKED_TESTS = {
    "passed": "passed",
    "failed": "failed as in the run",
    "skipped": "skipped",
    "absent": "not in the commit",
}
_UNREVIEWED = {
    "pending": "it was shown, and has no verdict",
    "unchanged": "no file had changed",
    "off": "that review was switched off",
}


def one_line(text: object, limit: int | None = None) -> str:
    line = _UNSAFE.sub(lambda found: " " if found[0].isspace() else "\ufffd", str(text)).strip()
    return line if limit is None or len(line) <= limit else f"{line[: limit - 1]}…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('ch') else 's'}"


def commands_of(work: Json, name: str = "", *, exact: bool = False) -> list[str]:
    """The project's commands that a check ran, or those of them whose names begin so; or else its own."""
    ran = [one for one in (work.get("tests") or {}).get("commands", ()) if isinstance(one["argv"], list)]
    named = [one for one in ran if (one["name"] == name if exact else str(one["name"]).startswith(name))]
    return [_command_line(one["argv"]) for one in named or ran] or [_own_command(work)]


def command_of(work: Json) -> str:
    return "; ".join(commands_of(work))


def _command_line(argv: list[object]) -> str:
    """A program whose local path was cut goes by its name."""
    return shlex.join(str(word) if at else str(word).removeprefix("…/") for at, word in enumerate(argv))


def _own_command(work: Json) -> str:
    if isinstance(work["argv"], list):
        return _command_line(work["argv"])
    return f"{work['type']} {json.dumps(work['params'], ensure_ascii=False)}" if work.get("params") else work["type"]


def tally(check: Json) -> str:
    """What is known of the single tests."""
    if (tests := check["tests"]) and tests["perTest"]:
        return ", ".join(f"{number:,} {outcome}" for outcome, number in tests["counts"].items())
    return "exit code only" if tests or check["exitCode"] is not None else ""


def subject_of(summary: Json, tree: str | None, present: str | None) -> str:
    """Which code something speaks of. `present` is the tree of the code that the reader has, if that is known."""
    if present is None:
        return "on the code as it was then"
    if tree == present:
        return "on this code"
    if _is_same_change(summary, tree, present):
        return "on this change, in a folder whose other files differed"
    return "on code that has changed since"


def freshness(summary: Json, present: str | None) -> Freshness:
    if not summary["source"]:
        return "unchecked"
    if present is None:
        return "unknown"
    return "current" if present in (summary["source"]["tree"], (summary["recheck"] or {}).get("tree")) else "stale"


def workflow_of(summary: Json) -> str:
    return " ".join(map(str, filter(None, (summary["workflow"], summary["workflowVersion"]))))


def _is_same_change(summary: Json, tree: str | None, present: str | None) -> bool:
    """Whether the reader has the run's change as it was, shipped without the other work that lay beside it."""
    recheck = summary["recheck"]
    return bool(recheck and recheck["tree"] == present and not recheck["edited"] and tree == summary["lastTree"])


def rechecked_commands(summary: Json) -> list[tuple[str, str]]:
    """Each with how it did."""
    return [(_command_line(command["argv"]), _recheck_result(command)) for command in summary["recheck"]["commands"]]


def _recheck_result(command: Json) -> str:
    way, counts = command.get("judgedBy"), command.get("counts")
    if way == "test" and isinstance(counts, dict):
        found = ((counts.get(key), key, words) for key, words in _RECHECKED_TESTS.items())
        return ", ".join(f"{n:,} {words}" for n, key, words in found if type(n) is int and (n or key == "passed"))
    if way == "finding":
        return "no new finding" if command.get("exitCode") else "no finding"
    return "fails, as was waived in the run" if way == "waiver" else "passed, by exit code only"


def change_size(summary: Json) -> str:
    if (change := summary["change"]) and change["total"]:
        return f"{count(change['total'], 'file')} changed, +{change['added']:,} -{change['removed']:,}"
    return "No changed file is recorded"


def code_review(summary: Json, present: str | None, quote: Callable[[str], str] = one_line) -> tuple[bool, str]:
    """Whether a person approved the very code, and a sentence that says who did or why nobody did."""
    code = summary["code"]
    if code is None:
        return False, "Nobody reviewed the code in this run."
    if code["status"] == "small":
        size = f"{count(code['lines'], 'line')} changed, and a review is asked for above {code['above']:,}"
        return False, f"Nobody reviewed the code: {size}."
    if code["status"] in _UNREVIEWED:
        return False, f"Nobody reviewed the code: {_UNREVIEWED[code['status']]}."
    is_relayed = code["channel"] == "relayed"
    who = quote(code["by"]) if code["by"] else "A person"
    who = f"An agent says that {who if code['by'] else 'a person'}" if is_relayed else who
    if code["status"] != "approved":
        return False, f"{who} rejected the code."
    if code["tree"] != present and _is_same_change(summary, code["tree"], present):
        return not is_relayed, f"{who} approved this very change."
    if code["tree"] is None or code["tree"] != (present or summary["lastTree"]):
        return False, f"{who} approved the code, but it has changed since."
    return not is_relayed, f"{who} approved {'this very code' if present else 'the code as the run left it'}."


def latest_checks(summary: Json) -> dict[str, list[Json]]:
    """Each check's last result, by what it says of the code that the receipt names."""
    latest = {
        json.dumps([check["type"], check["params"]], sort_keys=True): check
        for check in summary["checks"]
        if not expects_failure(check)
    }
    groups: dict[str, list[Json]] = {"current": [], "earlier": [], "unsteady": [], "unmet": []}
    for check in latest.values():
        if not has_passed(check):
            groups["unmet"].append(check)
        elif not check["tree"]:
            groups["unsteady"].append(check)
        else:
            groups["current" if check["tree"] == summary["source"]["tree"] else "earlier"].append(check)
    return groups


def tests_in(summary: Json, key: str) -> list[str]:
    """The texts under `key` in the last checks that passed. A test that was flaky once in the run stays so."""
    latest = latest_checks(summary)
    checks = summary["checks"] if key == "flaky" else [*latest["current"], *latest["earlier"]]
    return list(dict.fromkeys(id for check in checks if check["tests"] for id in check["tests"][key]))


def cautions(summary: Json) -> Iterator[tuple[str, str, list[str]]]:
    """What a reviewer should not miss: its kind, a sentence in our words, and the names that it is about."""

    def revisions(entries: list[Json], run: str = "") -> list[str]:
        return [f"{entry['artifact']} revision {entry['revision']}{run and f' of {run}'}" for entry in entries]

    def of_base(key: str, value: str) -> list[str]:
        return revisions([entry for entry in summary["baseVerdicts"] if entry[key] == value], summary["base"])

    def nodes(entries: list[Json]) -> list[str]:
        return [entry["node"] + (f" ({entry['what'].rstrip('.')})" if entry.get("what") else "") for entry in entries]

    checks = latest_checks(summary)
    overruled = {
        name: None
        for settings in summary["settings"]
        for name, is_on in (settings["review"] if isinstance(settings["review"], dict) else {}).items()
        if not is_on
    }
    is_all_off = any(settings["review"] is False for settings in summary["settings"])
    passed = [check for check in summary["checks"] if has_passed(check)]
    declared = [glob for settings in summary["settings"] for glob in settings["notSource"]]
    by_exit_code = [check for check in checks["current"] if check["tests"] and not check["tests"]["perTest"]]
    unguarded = [
        f"{entry['node']} ({launch['agent']})"
        for entry in summary["dispatches"]
        for launch in entry["launches"]
        if launch.get("unguarded")
    ]
    found = [
        ("waivers", "Waived", nodes(summary["waivers"])),
        (
            "relayed",
            "Verdicts that an agent relayed",
            revisions(summary["relayedVerdicts"]) + of_base("channel", "relayed"),
        ),
        (
            "relayed",
            "Verdicts that were imported",
            revisions(summary["importedVerdicts"]) + of_base("channel", "imported"),
        ),
        ("relayed", "Steps that were imported as done", nodes(summary["importedSteps"])),
        ("rejected", "The patch went ahead despite the rejection of", of_base("verdict", "rejected")),
        ("accepted", "The person accepted a finding at", nodes([check for check in passed if check["answer"]])),
        ("tests", "Judged by exit code only", [command_of(check) for check in by_exit_code]),
        ("tests", "Already failing before the run", tests_in(summary, "alreadyFailing")),
        ("tests", "Flaky", tests_in(summary, "flaky")),
        ("tests", "Tests that no longer run", tests_in(summary, "lost")),
        *(
            ("tests", "The evidence is weaker", [text.rstrip(".")])
            for text in tests_in(summary, "weaker")[:_MOST_DOUBTS]
        ),
        ("shipped", "Changed between the run's end and its commit", (summary["recheck"] or {"edited": []})["edited"]),
        ("source", "The person declared these not to be source", declared),
        ("unguarded", "Done by an agent that ran unguarded", unguarded),
        ("kept", "Amended without redoing the work that relied on it", revisions(summary["keptAmendments"])),
        ("earlier", "Passed on earlier code only", [command_of(check) for check in checks["earlier"]]),
        (
            "unsteady",
            "Passed while the code was changing, which proves nothing",
            [command_of(check) for check in checks["unsteady"]],
        ),
        ("unmet", "Did not pass when last run", [command_of(check) for check in checks["unmet"]]),
        ("review", "Review was switched off for", ["every artifact"] if is_all_off else sorted(overruled)),
        ("pack", "The pack was changed during the run, to", [pack[:12] for pack in summary["packs"][1:]]),
    ]
    return ((kind, sentence, list(dict.fromkeys(names))) for kind, sentence, names in found if names)
