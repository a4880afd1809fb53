"""`stretto ship`."""

import json
import os
import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TextIO

from stretto_hookspecs import (
    Host,
    StrettoError,
    add_yes_option,
    harmless,
    is_terminal,
    make_sure,
    require_project,
    shell_person,
)

from .refusals import folded, not_as_checked
from .runs import Json, other_unshipped, status_of

_LISTED_FILES, _ASKED_ONE_BY_ONE = 200, 10
#: How the arguments that a refusal offers are given here.
_FLAGS = {
    "context": "--context RUN",
    "branch": "--branch NAME",
    "message": "--message TEXT",
    "include": "--include PATH",
    "without_edits": "--without-edits",
    "unchecked": "--unchecked",
    "receipt": "--no-receipt",
}
_CHECKED = {
    "run": "It is the code that the run checked.",
    "again": "It is not the code that the run checked, so the run's checks ran again on it, and passed.",
    "no": "It is not the code that the run checked, so its receipt will not match it.",
    "never": "No check passed in this run.",
}


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("project", nargs="?", metavar="PROJECT", help="it may be left out inside the project's folder")
    add("--context", metavar="RUN", help="such as iter-2; by default this folder's run")
    add("--branch", metavar="NAME", help="make this branch and commit there")
    add("-m", "--message", metavar="TEXT", help="the commit's message; by default the request")
    add("--push", action="store_true", help="push the branch, never with force")
    add("--pr", action="store_true", help="push, and open a pull request with gh or glab")
    add(
        "--include", metavar="PATH", action="append", default=[], help="commit your own work in this file or folder too"
    )
    add("--without-edits", action="store_true", help="commit the run's files as checked, though edited since")
    add("--unchecked", action="store_true", help="commit it even if it is not the code that was checked")
    add("--no-receipt", action="store_true", help="leave the receipt out of the commit")
    add("--dry-run", action="store_true", help="only show what would be committed")
    add("--json", action="store_true", help="print the result as JSON")
    add_yes_option(parser)


def run(host: Host, args: Namespace) -> int:
    try:
        return _ship(host, args)
    except StrettoError as error:
        if flags := [_FLAGS[option] for option in error.details.get("options", ())]:
            error.message += f" For that, add {' or '.join(flags)}."
        raise


def _ship(host: Host, args: Namespace) -> int:
    caller, project = shell_person(args.yes or args.dry_run), require_project(host, args.project)
    order = {
        key: getattr(args, key) for key in ("context", "branch", "message", "push", "pr", "without_edits", "unchecked")
    }
    order |= {"project_name": project, "receipt": not args.no_receipt, "include": []}
    if args.include:
        status = status_of(host, caller, project, args.context)
        order["include"] = [_in_project(path, Path(status["dir"])) for path in args.include]
    can_ask, out = is_terminal(0) and not args.yes, sys.stderr if args.json else sys.stdout
    advice = getattr(args, "advice", str)
    while True:
        try:
            result = host.call("run_ship", {**order, "dry_run": True}, caller=caller, paged=False)
            waiting = other_unshipped(host, caller, project, result["context"])
            folder = status_of(host, caller, project, result["context"])["dir"] if waiting else ""
            for other in waiting:
                command = advice(shlex.join(["stretto", "ship", project, "--context", other["context"]]))
                _say(out, f"{other['context']} is not shipped yet, and takes a command of its own:", f"  {command}")
            _show_plan(result, waiting, folder, out)
            if args.dry_run:
                break
            if can_ask and ("plan" in result or args.push or args.pr):
                if "uncheckable" in result and not order["unchecked"]:
                    raise not_as_checked(
                        "unchecked", "Only checked code is committed unasked.", paths=result["leftOut"]
                    )
                make_sure(_question(result, order))
            result = host.call("run_ship", {**order, "plan": result.get("plan")}, caller=caller, paged=False)
            _show_result(result, out, is_json=args.json)
            break
        except StrettoError as error:
            if not (can_ask and error.code == "not_as_checked"):
                raise
            _ask(error, order)
    if args.json:
        print(harmless(json.dumps(result, indent=2), as_json=True))
    return int("problem" in result.get("pullRequest", {}))


def _in_project(given: str, folder: Path) -> str:
    """From the current folder if that is inside the run's, and else from the run's."""
    here = Path.cwd().resolve()
    path = Path(os.path.normpath((here if here.is_relative_to(folder) else folder) / given))
    return Path(os.path.relpath(path, folder)).as_posix()


def _say(out: TextIO, *lines: str) -> None:
    text = "".join(f"{harmless(line)}\n" for line in lines)
    out.write(text.encode(out.encoding, "backslashreplace").decode(out.encoding))
    out.flush()


def _listed(lines: list[str]) -> list[str]:
    more = [f"and {len(lines) - _LISTED_FILES:,} more"] * (len(lines) > _LISTED_FILES)
    return ["  " + line.replace("\n", "\\n") for line in [*lines[:_LISTED_FILES], *more]]


def _show_plan(plan: Json, waiting: list[Json], folder: str, out: TextIO) -> None:
    if earlier := plan.get("alsoPushed"):
        _say(out, f"The push takes your earlier commits to {plan['remote']} too:", *_listed(earlier))
    if "plan" not in plan:
        return
    _say(out, f"To commit on {plan['branch']}, from {plan['context']}: {plan['message'].splitlines()[0]}")
    _say(out, *_listed([f"{file['status']:9}{file['path']}" for file in plan["files"]]))
    owners = {
        file["path"]: f" (changed by {run['context']})"
        for run in waiting
        if run["dir"] == folder
        for file in run.get("changes", {}).get("files", ())
    }
    for title, lines in (
        ("Commits since the run began:", plan["runCommits"]),
        ("Stays uncommitted:", [f"{line}{owners.get(line, '')}" for line in folded(plan["leftOut"])]),
    ):
        if lines:
            _say(out, title, *_listed(lines))
    if plan["checked"] != "no":
        _say(out, _CHECKED[plan["checked"]])
        return
    _say(out, f"This is another tree than the run checked. {plan['difference']}")
    if "uncheckable" in plan:
        _say(out, f"It cannot be checked again. {plan['uncheckable']}")


def _question(plan: Json, order: Json) -> str:
    steps = ["commit"] * ("plan" in plan)
    steps += [f"push {plan['branch']} to {plan['remote']}"] * (order["push"] or order["pr"])
    steps += ["open a pull request"] * order["pr"]
    if plan["checked"] == "no" and "plan" in plan and not order["unchecked"]:
        steps.insert(0, "check it")
    text = ", then ".join(steps)
    return f"{text[0].upper()}{text[1:]}?"


def _show_result(result: Json, out: TextIO, is_json: bool) -> None:
    pushed = f", and on {result['remote']}" if result["remote"] else ""
    _say(out, f"{result['context']} is commit {result['commit'][:10]} on {result['branch']}{pushed}.")
    _say(out, *[_CHECKED[result["checked"]]] * (result["checked"] in ("again", "no")), *result["notes"])
    if not (pull_request := result.get("pullRequest")):
        return
    if pull_request["url"]:
        _say(out, f"Pull request: {pull_request['url']}")
    elif not is_json:
        _say(out, pull_request.get("problem", "Neither gh nor glab is installed for this remote."))
        _say(out, "Open the pull request with this text:", "", pull_request["title"], "", pull_request["body"])


def _agrees(question: str) -> bool:
    try:
        make_sure(question)
    except StrettoError:
        return False
    return True


def _ask(error: StrettoError, order: Json) -> None:
    """Put the answers in `order`, or refuse."""
    reason, paths = error.details["reason"], error.details["paths"]
    _say(sys.stderr, error.message)
    if reason == "edited" and _agrees("Commit what was checked, and leave those edits uncommitted?"):
        order["without_edits"] = True
    elif chosen := _chosen(paths, reason):
        order["include"] += chosen
    elif reason == "unchecked" and not order["unchecked"]:
        make_sure("Commit it unchecked?")
        order["unchecked"] = True
    else:
        raise StrettoError("not_confirmed", "That was not a yes, so nothing was committed.")


def _chosen(paths: list[str], reason: str) -> list[str]:
    verb = {"committed": "Keep", "undone": "Undo that change in"}.get(reason, "Include all of")
    if len(paths) <= _ASKED_ONE_BY_ONE:
        return [path for path in paths if _agrees(f"{verb} {path}?")]
    _say(sys.stderr, *(f"  {path}" for path in paths))
    return paths if _agrees(f"{verb} these {len(paths):,} files?") else []
