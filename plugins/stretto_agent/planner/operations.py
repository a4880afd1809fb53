"""A project's plan: made, revised, read and started. Each revision is an entry in the project's journal "planner"."""

import json
from datetime import UTC, datetime
from typing import Any, cast

from stretto_hookspecs import Call, Journal, StrettoError, wire_size

from ..profiles import Model, choose
from .asking import Outcome
from .planning import Answer, Proposal, answers_text, packs_on_offer, propose, steps_text
from .shapes import MOST_ANSWERS, Creation, InProject, LastPlan, Plan, Revision, Start, Started

_REPLY_BYTES = 9000


def plan_create(call: Call, args: Creation) -> Plan:
    status = call.call("project_status", {"project_name": args.project_name})
    model, packs = choose(call.host, args.model), packs_on_offer(call.host, args.workflow)
    outcome = propose(call, model, packs=packs, status=status, request=args.request)
    before, seq = _last(call, args)
    kept: dict[str, Any] = {"request": args.request, "answers": [], "context": None, "pinned": args.workflow}
    return _save(call, args, kept | _proposed(outcome, model, before), seq)


def plan_revise(call: Call, args: Revision) -> Plan:
    status = call.call("project_status", {"project_name": args.project_name})
    plan, seq = _existing(call, args)
    context = plan["context"]
    if call.caller.dispatch and context != status["context"]:
        raise StrettoError("no_plan", f"{status['context']} was not started from a plan. Go on with the task.")
    if not (args.answers or args.feedback.strip() or context):
        raise StrettoError(
            "invalid_arguments", "Nothing has changed since the plan was made. Give answers or feedback."
        )
    answers = plan["answers"] + _answers(plan, args.answers)
    since = {
        "The last plan": f"Workflow: {plan['workflow']}. {plan['summary']}\n{steps_text(plan['steps'])}",
        "Still unanswered": "\n".join(
            f"- {missing['id']}: {missing['question']}"
            for missing in plan["missingInputs"]
            if missing["id"] not in args.answers
        ),
        "The run has started; plan what is left, and do not repeat what failed": _progress(call, args, context),
        "Feedback on the last plan": args.feedback.strip(),
    }
    model = choose(call.host, args.model or plan["model"])
    packs = packs_on_offer(call.host, plan["workflow"] if context else plan["pinned"])
    may_ask = not context and len(answers) < MOST_ANSWERS
    outcome = propose(
        call, model, packs=packs, status=status, request=plan["request"], answers=answers, since=since, may_ask=may_ask
    )
    return _save(call, args, plan | {"answers": answers} | _proposed(outcome, model, plan), seq)


def plan_read(call: Call, args: InProject) -> LastPlan:
    plan, _ = _last(call, args)
    return {"plan": _shown(call, plan) if plan else None}


def plan_start(call: Call, args: Start) -> Started:
    plan, _ = _existing(call, args)
    if args.revision not in (None, plan["revision"]):
        raise StrettoError("stale_revision", f"The plan is now at revision {plan['revision']}. Read it, then start it.")
    if plan["context"]:
        raise StrettoError("plan_started", f"The plan was started as {plan['context']}. Go on with that, or plan anew.")
    if plan["missingInputs"]:
        ids = ", ".join(missing["id"] for missing in plan["missingInputs"])
        how = "Ask the user, and give the answers with plan_revise or `stretto plan --answer ID=TEXT`."
        raise StrettoError("inputs_missing", f"The plan lacks these inputs: {ids}. {how}")
    parts = [
        plan["request"],
        plan["answers"] and f"The user's answers:\n{answers_text(plan['answers'])}",
        f"The plan: {plan['summary']}\n{steps_text(plan['steps'])}",
    ]
    start = {
        "project_name": args.project_name,
        "workflow": plan["workflow"],
        "request": "\n\n".join(filter(None, parts)),
    }
    started = call.host.call("iteration_start", start, caller=call.caller, paged=call.paged)
    _journal(call, args).append(("plan", plan | {"context": started["context"]}), caller=call.caller)
    _announce(call, args, "planner/started", plan | {"context": started["context"]})
    return cast(Started, started)


def _answers(plan: dict[str, Any], given: dict[str, str]) -> list[Answer]:
    questions = {missing["id"]: missing["question"] for missing in plan["missingInputs"]}
    for unknown in given.keys() - questions.keys():
        message = (
            f"The plan asks for no input {json.dumps(unknown[:80])}. It asks for: {', '.join(questions) or 'none'}."
        )
        raise StrettoError("invalid_arguments", message)
    return [Answer(question=questions[id], answer=text) for id, text in given.items()]


def _progress(call: Call, args: InProject, context: str | None) -> str:
    if context is None:
        return ""
    nodes = call.host.call("run_graph", {"project_name": args.project_name, "context": context}, paged=False)["nodes"]
    told = [node for node in nodes if "lastFailure" in node or (node["type"] == "task" and not node.get("floating"))]
    told.sort(key=lambda node: "lastFailure" not in node)
    return "\n".join(
        f"- {node['id']}: {node['status']}"
        + (f"; it last failed: {node['lastFailure']}" if "lastFailure" in node else "")
        for node in told[:40]
    )


def _proposed(outcome: Outcome[Proposal], model: Model, before: dict[str, Any]) -> dict[str, Any]:
    proposal = outcome.made
    return {
        "revision": before.get("revision", 0) + 1,
        "at": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "summary": proposal.summary,
        "workflow": proposal.workflow,
        "steps": [{"title": step.title, "role": step.role or None} for step in proposal.steps],
        "missingInputs": [missing.model_dump() for missing in proposal.missing_inputs],
        "model": model.name,
        "usage": outcome.usage,
    }


def _journal(call: Call, args: InProject) -> Journal:
    return call.host.journal("planner", args.project_name)


def _last(call: Call, args: InProject) -> tuple[dict[str, Any], int]:
    """The last plan, empty if there is none, and the journal's last seq."""
    journal = _journal(call, args)
    if seq := journal.last():
        return dict(journal.read(seq - 1, 1)[0].data), seq
    call.call("project_status", {"project_name": args.project_name})  # It refuses a project that does not exist.
    return {}, 0


def _existing(call: Call, args: InProject) -> tuple[dict[str, Any], int]:
    plan, seq = _last(call, args)
    if not plan:
        raise StrettoError("no_plan", "The project has no plan.", then="plan_create")
    return plan, seq


def _save(call: Call, args: InProject, plan: dict[str, Any], after: int) -> Plan:
    try:
        _journal(call, args).append(("plan", plan), after=after, caller=call.caller)
    except StrettoError as error:
        if error.code != "journal_conflict":
            raise
        raise StrettoError("stale_revision", "The plan was changed meanwhile. Read it, and revise that.") from None
    _announce(call, args, "planner/planned", plan)
    return _shown(call, plan)


def _announce(call: Call, args: InProject, type: str, plan: dict[str, Any]) -> None:
    facts = {key: plan[key] for key in ("revision", "workflow", "model", "usage")}
    call.host.record(args.project_name, type, facts, context=plan["context"], caller=call.caller)


def _shown(call: Call, stored: dict[str, Any]) -> Plan:
    plan = {key: value for key, value in stored.items() if key != "pinned"}
    longest = 2000
    while call.paged and longest and wire_size(plan) > _REPLY_BYTES:
        plan = _clipped(plan, longest) | {"truncated": True}
        longest = longest * 2 // 3
    return cast(Plan, plan)


def _clipped(value: Any, longest: int, key: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _clipped(inner, longest, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [_clipped(inner, longest) for inner in value]
    is_prose = key in ("request", "summary", "title", "question", "answer")
    return value[:longest] + "…" if is_prose and len(value) > longest else value
