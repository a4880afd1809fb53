"""A receipt's summary for a pull request: what changed and why, what proves it, and who approved."""

import re
import textwrap
from collections.abc import Iterator

from .summary import Json
from .tables import Cell, Table, changed_files, criteria, figures, hashes, outcome, tables, test_fates
from .wording import (
    ENDINGS,
    STALE,
    cautions,
    change_size,
    code_review,
    commands_of,
    freshness,
    latest_checks,
    one_line,
    rechecked_commands,
    subject_of,
    tally,
    workflow_of,
)

# Together they keep it within what a pull request's description may hold.
_MOST_ROWS = 20
_MOST_CHARACTERS = 120
_MOST_LINES = 40
_MOST_IN_ALL = 60_000
_WIDTH = 100
_MARKS = {"good": "✓ ", "bad": "✗ ", "caution": "⚠ "}


def render(receipt: Json, tree: str | None, closing_note: str) -> str:
    summary = receipt["summary"]
    blocks = [] if summary["status"] == "completed" else [f"**⚠ The run {ENDINGS[summary['status']]}.**"]
    blocks += [f"**⚠ {STALE}.**"] * (freshness(summary, tree) == "stale")
    blocks += _section("What changed", _change(summary))
    blocks += _section("Why", _reasons(summary["request"], closing_note))
    blocks += _section("Tests", _tests(summary, tree))
    blocks += _section("Other checks", _other_checks(summary, tree))
    blocks += _section("Who approved", _approvals(summary, tree))
    warnings = (f"- ⚠ {sentence}: {_some(names)}" for _, sentence, names in cautions(summary))
    blocks += _section("Worth a look", iter(["\n".join(warnings)]))
    run = f"{_code(receipt['context'])} of {_code(receipt['project'])} {ENDINGS[summary['status']]}"
    record = [
        f"Run {run}, by the workflow {_code(workflow_of(summary))}.",
        " · ".join(f"**{figure}** {label}" for figure, label in figures(summary, tree)),
        "\n".join(f"- {label}: {_cell(cell)}" for label, cell in hashes(receipt)),
    ]
    room = _MOST_IN_ALL - sum(map(len, [*blocks, *record]))
    for table in tables(summary):
        text = f"#### {table.title}\n\n{_table(table, last=True)}"
        if len(text) < room:
            record.append(text)
            room -= len(text)
    blocks.append("\n\n".join(["<details><summary>The whole run, and its hashes</summary>", *record, "</details>"]))
    blocks.append("Stretto wrote this summary. To check the receipt itself: `stretto receipt --check FILE --repo .`")
    return "\n\n".join(blocks) + "\n"


def _section(title: str, blocks: Iterator[str]) -> list[str]:
    found = list(filter(None, blocks))
    return [f"### {title}", *found] if found else []


def _change(summary: Json) -> Iterator[str]:
    branch = f", begun on the branch {_code(summary['branch'])}" if summary["branch"] else ""
    base = f", from commit {_code(summary['baseCommit'][:10])}" if summary["baseCommit"] else ""
    yield f"{change_size(summary)}{branch}{base}."
    if table := changed_files(summary):
        yield _table(table, total=summary["change"]["total"])


def _reasons(request: str, closing_note: str) -> Iterator[str]:
    yield _block(request)
    if closing_note.strip():
        yield "The agent's closing note:"
        yield _block(closing_note)


def _tests(summary: Json, tree: str | None) -> Iterator[str]:
    mark = "⚠" if freshness(summary, tree) == "stale" else "✓"
    passed = latest_checks(summary)["current"]
    lines = [
        f"- {mark} {_some(commands_of(check, 'test'))}: {tally(check)}, {subject_of(summary, check['tree'], tree)}."
        for check in passed
        if check["tests"]
    ]
    none = "No single test's result is recorded, only the checks below" if passed else "The final code passed no check"
    yield "\n".join(lines[:_MOST_ROWS]) or f"⚠ {none}."
    yield from (_table(table) for table in (criteria(summary), test_fates(summary)) if table)


def _other_checks(summary: Json, tree: str | None) -> Iterator[str]:
    lines = []
    if summary["recheck"] and summary["recheck"]["tree"] == tree:
        for command, result in rechecked_commands(summary):
            mark = "⚠" if result.startswith("fails") else "✓"
            lines.append(f"- {_code(command)} ran again on this code: {mark} {result}.")
    for check in latest_checks(summary)["current"]:
        subject = subject_of(summary, check["tree"], tree)
        if not check["tests"]:
            lines.append(f"- {_some(commands_of(check))}: {_cell(outcome(check))}, {subject}.")
        for command in check["tests"]["commands"] if check["tests"] else ():
            if str(command["name"]).startswith("lint") and (names := commands_of(check, command["name"], exact=True)):
                result = "✓ passed" if command["exitCode"] == 0 else f"⚠ exited with {_code(str(command['exitCode']))}"
                lines.append(f"- {_some(names)}: {result}, {subject}.")
    yield "\n".join(lines[:_MOST_ROWS])


def _approvals(summary: Json, tree: str | None) -> Iterator[str]:
    is_good, sentence = code_review(summary, tree, _code)
    lines = [f"- {'✓' if is_good else '⚠'} {sentence}"]
    for verdict in list({one["artifact"]: one for one in summary["verdicts"]}.values())[-_MOST_ROWS:]:
        if verdict["artifact"] != (summary["code"] or {}).get("artifact"):
            is_good = verdict["verdict"] == "approved" and verdict["channel"] not in ("relayed", "imported")
            by = f" by {_code(verdict['by'])}" if verdict["by"] else ""
            what = f"{_code(verdict['artifact'])}, revision {verdict['revision']}"
            lines.append(
                f"- {'✓' if is_good else '⚠'} {what}: {verdict['verdict']}{by} ({_code(str(verdict['channel']))})."
            )
    yield "\n".join(lines)


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str, limit: int = _MOST_CHARACTERS) -> str:
    """Only in code does a forge leave links, mentions and issue numbers alone."""
    line = one_line(text, limit)
    fence = _fence(line, 1)
    return f"{fence} {line} {fence}" if "`" in line else line and f"`{line}`"


def _block(text: str) -> str:
    """A forge does not wrap the lines of a code block."""
    shown = text.strip()[: _MOST_LINES * _WIDTH * 2].splitlines()
    lines = [part for line in shown for part in textwrap.wrap(one_line(line), _WIDTH, break_on_hyphens=False) or [""]]
    body = "\n".join([*lines[:_MOST_LINES], *["…"] * (len(lines) > _MOST_LINES)])
    return body and f"{_fence(body, 3)}text\n{body}\n{_fence(body, 3)}"


def _some(names: list[str]) -> str:
    return ", ".join(map(_code, names[:5])) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")


def _cell(cell: Cell) -> str:
    if cell.kind == "list":
        return _some(cell.text.splitlines())
    if cell.kind in ("text", "code", "hash"):
        return _code(cell.text[:12] if cell.kind == "hash" else cell.text, 300 if cell.is_long else _MOST_CHARACTERS)
    return _MARKS.get(cell.kind, "") + cell.text


def _table(table: Table, *, last: bool = False, total: int = 0) -> str:
    shown, total = table.rows[-_MOST_ROWS:] if last else table.rows[:_MOST_ROWS], total or len(table.rows)
    rows = [[_cell(cell).replace("|", "\\|") for cell in row] for row in shown]
    text = "\n".join(f"| {' | '.join(row)} |" for row in [table.columns, ["---"] * len(table.columns), *rows])
    if total > len(shown):
        text += f"\n\nThese are the {'last' if last else 'first'} {len(shown)} of {total:,}."
    return text
