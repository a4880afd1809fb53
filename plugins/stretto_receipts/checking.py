"""Judges a receipt, and says what was and was not checked. It opens no store."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from stretto_hookspecs import Caller, Host

from . import document, signing
from .summary import Json
from .wording import (
    ENDINGS,
    cautions,
    code_review,
    command_of,
    count,
    latest_checks,
    one_line,
    rechecked_commands,
    tally,
)


@dataclass(frozen=True, kw_only=True)
class Demands:
    repo: Path | None
    signers: Path | None
    #: Kinds of caution that fail the check.
    refused: frozenset[str]
    any_size: bool


class Line(NamedTuple):
    status: Literal["ok", "FAILED", "note", "not checked"]
    text: str


def check(host: Host, path: Path, demands: Demands) -> Iterator[Line]:
    receipt = document.read(path, demands.any_size)
    try:
        summary = document.verify(receipt)
    except document.Altered as fault:
        yield Line("FAILED", f"The receipt was altered: {fault}. Export it again.")
        yield Line("not checked", "Anything else, since what it says cannot be trusted.")
        return
    chain = summary["chain"]
    yield Line("ok", f"Its hash, its summary and its chain of {count(chain['events'], 'event')} agree.")
    if chain["masked"]:
        masked = count(chain["masked"], "event")
        yield Line("note", f"Secrets were masked in {masked}, so that content is not what the store holds.")
    ending = f"{receipt['context']} of {receipt['project']} {ENDINGS.get(summary['status'], 'did not complete')}"
    yield (
        Line("ok", f"{ending}.")
        if summary["status"] == "completed"
        else Line("FAILED", f"The run did not complete: {ending}.")
    )
    yield _code(host, summary, path, demands.repo)
    for check in latest_checks(summary)["current"]:
        if check["tests"] and check["tests"]["perTest"]:
            mended = check["tests"]["redToGreen"]
            yield Line("ok", f"Tests: {tally(check)}." + (f" From red to green: {_some(mended)}." if mended else ""))
    if summary["code"]:
        is_approved, sentence = code_review(summary, None)
        yield Line("ok" if is_approved else "note", sentence)
    found = list(cautions(summary))
    for kind, sentence, names in found:
        yield Line("FAILED" if kind in demands.refused else "note", f"{sentence}: {_some(names)}.")
    for kind, absence in (("waivers", "Nothing was waived."), ("relayed", "Nothing was relayed or imported.")):
        if all(kind != other for other, _, _ in found):
            yield Line("ok", absence)
    if summary["base"] and receipt["formatVersion"] == 1:
        yield Line("not checked", f"The verdicts of {summary['base']}, which this patch mends. Export it again.")
    yield from _signature(receipt, demands.signers)


def _some(names: list[str]) -> str:
    shown = ", ".join(one_line(name, 200) for name in names[:5])
    return shown + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")


def _code(host: Host, summary: Json, path: Path, repo: Path | None) -> Line:
    if summary["source"] is None:
        cause = "No check passed in this run, so the receipt speaks for no code."
        return Line("FAILED", f"{cause} Leave out --repo.") if repo else Line("not checked", f"The code. {cause}")
    here, path = Path.cwd().resolve(), path.resolve()
    # Whoever checks a receipt that is committed beside the code must not get a pass for other code.
    folder = repo.resolve() if repo else here if (here / ".git").exists() and path.is_relative_to(here) else None
    if folder is None:
        return Line("not checked", "The code. Give --repo DIR to compare it with what the checks ran on.")

    def tree(*more: str) -> str:
        arguments: Json = {"folder": str(folder), "not_source": [*summary["source"]["notSource"], *more]}
        arguments["format"] = summary["source"]["treeFormat"]
        return str(host.call("source_hash", arguments, caller=Caller("engine"))["tree"])

    wanted, found = summary["source"]["tree"], tree()
    shipped = summary["recheck"] and summary["recheck"]["tree"]
    if found not in (wanted, shipped) and path.is_relative_to(folder):
        # Whatever its name, the receipt itself came after the checks.
        found = tree("/" + re.sub(r"([\\*?\[\] ])", r"\\\1", path.relative_to(folder).as_posix()))
    if found != wanted and found == shipped:
        results = [f"{one_line(command, 140)} ({result})" for command, result in rechecked_commands(summary)]
        return Line(
            "ok",
            f"The code in {folder} is another tree than the run checked, but these ran on it before it was "
            f"committed: {_some(results)}.",
        )
    if found != wanted:
        return Line(
            "FAILED",
            f"The code in {folder} is not the code that the last passing checks ran on: its tree is {found[:12]}, not "
            f"{str(wanted)[:12]}. Untracked files count too. Is --repo the project's folder, at the run's commit?",
        )
    passed = _some([command_of(check) for check in latest_checks(summary)["current"]])
    line = f"The code in {folder} is the code that the last passing checks ran on{passed and f': {passed}'}."
    left_out = _some(summary["source"]["notSource"])
    return Line("ok", line + (left_out and f" The run does not count as source: {left_out}."))


def _signature(receipt: Json, signers: Path | None) -> Iterator[Line]:
    if "signature" not in receipt:
        if signers:
            yield Line("FAILED", "It is not signed. Export it with --sign KEY.")
        else:
            yield Line("not checked", "Who made it. It is not signed, so anyone could have written it.")
        return
    try:
        signer = signing.signer_of(receipt["hash"], receipt["signature"], signers)
    except signing.BadSignature as fault:
        yield Line("FAILED", str(fault))
        return
    if signers:
        yield Line("ok", f"It was signed by {signer}.")
    else:
        yield Line(
            "not checked", f"Who made it. It is signed with {signer}; give --signers FILE to say whom you trust."
        )
