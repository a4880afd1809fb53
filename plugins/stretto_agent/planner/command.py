"""`stretto plan`."""

import json
import shlex
import unicodedata
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import Any

from stretto_hookspecs import Host, StrettoError, require_project, shell_caller

from ..cli.asking import ask
from ..models import console
from .planning import steps_text

Json = dict[str, Any]
_NEEDS_PERSON = 3


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [PROJECT] [REQUEST] [options]"
    parser.epilog = "Inside a project's folder, PROJECT may be left out. Without REQUEST, it takes up the last plan."
    parser.add_argument("first", nargs="?", metavar="PROJECT")
    parser.add_argument("second", nargs="?", metavar="REQUEST", help="what you want done")
    parser.add_argument("--workflow", metavar="NAME", help="plan for this pack, instead of choosing one")
    parser.add_argument("--model", metavar="PROFILE", help="the model profile that plans")
    parser.add_argument("--answer", metavar="ID=TEXT", type=_answer, action="append", help="give a missing input")
    parser.add_argument("--revise", metavar="FEEDBACK", nargs="?", const="", help="plan again, or after a failed step")
    parser.add_argument("--start", action="store_true", help="start the run without asking")
    parser.add_argument("--json", action="store_true", help="ask nothing, and print the plan as JSON")


def _answer(word: str) -> tuple[str, str]:
    id, equals, text = word.partition("=")
    if not equals:
        raise ArgumentTypeError("write it as ID=TEXT")
    return id, text


def run(host: Host, args: Namespace) -> int:
    caller = shell_caller()
    project, request = _sort_words(host, args)
    can_ask = caller.kind == "person" and not args.json

    def call(operation: str, **arguments: Any) -> Json:
        if operation in ("plan_create", "plan_revise") and can_ask:
            console.remark("Planning…")
        return host.call(operation, {"project_name": project, **arguments}, caller=caller, paged=False)

    plan = _first_plan(call, args, request)
    while can_ask and plan["missingInputs"] and (answers := _interview(plan)):
        plan = call("plan_revise", answers=answers, model=args.model)
    if not args.json:
        _show(plan, project)
    is_ready = not (plan["missingInputs"] or plan["context"])
    if is_ready and (args.start or (can_ask and console.ask("Start the run? [y/N]").lower() in ("y", "yes"))):
        started = call("plan_start", revision=plan["revision"])
        plan["context"] = started["context"]
        for warning in started.get("warnings", ()):
            console.remark(warning)
    if args.json:
        print(json.dumps(plan, indent=2))
    else:
        console.say(getattr(args, "advice", str)(_next_step(plan, shlex.quote(project))))
    return _NEEDS_PERSON if plan["missingInputs"] else 0


def _sort_words(host: Host, args: Namespace) -> tuple[str, str | None]:
    """The project and the request. A lone word is the project if one has that name."""
    first = unicodedata.normalize("NFC", args.first or "")
    if args.second is not None or first in ask(host, "project_folders")["projects"]:
        return first, args.second
    return require_project(host), args.first


def _first_plan(call: Callable[..., Json], args: Namespace, request: str | None) -> Json:
    is_revision = args.answer or args.revise is not None
    if request is not None and is_revision:
        raise StrettoError("invalid_arguments", "--answer and --revise are about the last plan. Leave the request out.")
    if request is not None:
        return call("plan_create", request=request, workflow=args.workflow, model=args.model)
    if args.workflow:
        raise StrettoError("invalid_arguments", "--workflow goes with a request. Give one.")
    if is_revision:
        return call("plan_revise", answers=dict(args.answer or ()), feedback=args.revise or "", model=args.model)
    plan: Json | None = call("plan_read")["plan"]
    if plan is None:
        raise StrettoError("no_plan", 'The project has no plan yet. Make one with `stretto plan "REQUEST"`.')
    return plan


def _interview(plan: Json) -> dict[str, str]:
    console.remark("The plan needs to know more. Enter alone leaves a question for later.")
    typed = {missing["id"]: console.ask(missing["question"]) for missing in plan["missingInputs"]}
    return {id: text for id, text in typed.items() if text}


def _show(plan: Json, project: str) -> None:
    console.say(f"Plan {plan['revision']} of {project}, with the workflow {plan['workflow']}: {plan['summary']}")
    for line in steps_text([step | {"title": " ".join(step["title"].split())} for step in plan["steps"]]).split("\n"):
        console.say(f"  {line}")
    for answer in plan["answers"]:
        console.say(f"Given: {answer['question']} {answer['answer']}")
    for missing in plan["missingInputs"]:
        console.say(f"Missing ({missing['id']}): {missing['question']}")


def _next_step(plan: Json, project: str) -> str:
    if plan["context"]:
        return f"It was started as {plan['context']}. Drive it with `stretto run {project}`, or from your assistant."
    if plan["missingInputs"]:
        return f"Answer with `stretto plan {project} --answer {plan['missingInputs'][0]['id']}=TEXT`."
    return f"Start it with `stretto plan {project} --start`, or change it with `--revise FEEDBACK`."
