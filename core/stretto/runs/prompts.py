"""The prompt of a dispatch: all that an agent with no other context needs for its task."""

import json
import re
import shlex
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

from stretto_hookspecs import mask_secrets, wire_size

from ..artifacts import copies, validation
from ..machine.records import Dispatch, Request
from ..machine.run import Run
from ..registry.workspaces import command_folder, place_of, work_folder, workspace_of
from ..store.ledger import Transaction
from . import code, conditions
from .dispatches import optional_outputs, task_of
from .outputs import UNCHANGED
from .reading import local_paths, localised

_INLINE_BYTES = 2500


def role_prompt(prompt: str, override: dict[str, Any]) -> str:
    lines = [prompt]
    if capabilities := override.get("capabilities"):
        lines.append("\n## Enhanced Capabilities")
        for name, use in capabilities.items():
            server = f" of the server `{use['server']}`" if "server" in use else ""
            params = f" with {json.dumps(use['params'], ensure_ascii=False)}" if use.get("params") else ""
            lines.append(f"- {name}: use the {use['type']} `{use['tool']}`{server}{params}. {use.get('notes', '')}")
    return "\n".join(lines).strip()


def feedback(run: Run, dispatch: Dispatch) -> list[str]:
    """Why the task is being done again, or why it was escalated to."""
    node = dispatch.node
    reasons = [inner.why for inner in (node, *node.ancestors()) if inner.why]
    if node.blueprint.edge == "floatingNodes":
        for blocked in run.blocked.values():
            if blocked.block and blocked.block.floating == node.id:
                reasons.append(f'"{blocked.id}" has used up its retries. {blocked.block.why}')
    for key in run.outputs_of(node) if run.artifacts else ():
        revision = run.artifacts[key].current if key in run.artifacts else None
        if revision and revision.verdict == "rejected":
            reason = conditions.rejection(key, revision.number, revision.comment)
            if not any(reason in known for known in reasons):
                reasons.append(reason)
    lineage = {inner.id for inner in (node, *node.ancestors())} if run.advice else set()
    for advice in run.advice:
        if (dispatch.previous or advice.target in lineage) and not any(advice.text in known for known in reasons):
            reasons.append(f"The person says: {advice.text}")
    shown = code.current(run) if dispatch.previous and run.definition.roles[dispatch.role].writes != [] else None
    if shown and shown.verdict == "rejected" and not any(code.rejection(shown) in known for known in reasons):
        reasons.append(code.rejection(shown))
    return reasons


def briefs(tx: Transaction, run: Run, dispatch: Dispatch) -> list[str]:
    texts = list(filter(None, (dispatch.node.brief or task_of(dispatch.node).brief, dispatch.brief)))
    paths = local_paths(tx, run, work_folder(tx, run, dispatch) or Path()) if texts else {}
    return [localised(text, paths) for text in texts]


def build(tx: Transaction, run: Run, dispatch: Dispatch) -> str:
    node, spec, role = dispatch.node, task_of(dispatch.node), dispatch.role
    hook = spec.before_dispatch
    place = place_of(tx, run, dispatch)
    where = place.description if place else run.folder or workspace_of(tx, run).description
    injected = [*hook.inject, *(dispatch.injected or ())] if hook else []
    parts = [
        f"# Task {node.id} ({dispatch.id})\n"
        f'You are the {role} in the project "{tx.name}" ({run.id}). Its source is in {where}.',
        role_prompt(run.definition.source["roles"][role]["prompt"], run.settings["roles"].get(role, {})),
    ]
    if run.request:
        parts.append(f"## The user's request\n{run.request}")
    if brief := briefs(tx, run, dispatch) + injected:
        parts.append("## Brief\n" + "\n\n".join(brief))
    if node.indexes:
        item = json.dumps(node.item, ensure_ascii=False, sort_keys=True)
        parts.append(f"## Your item (index {node.indexes[-1]})\n{_fenced(item)}")
    if reasons := feedback(run, dispatch):
        title = "Why this was escalated" if node.blueprint.edge == "floatingNodes" else "Why this came back"
        title = "Why this is needed" if node.is_on_demand else title
        parts.append(f"## {title}\n" + "\n\n".join(reasons))
    if questions := _questions(dispatch):
        answers = (f"Q: {q.summary}\nA: {q.reply or '(not answered yet)'}" for q in questions)
        parts.append("## Your questions to the person\n" + "\n\n".join(answers))
    if dispatch.commands:
        note = "Type them as they are here, or they may test another folder's code."
        parts.append(f"## The project's commands\n{note}\n{tx.blob(dispatch.commands)}")
    elif commands := run.settings["commands"]:
        parts.append("## The project's commands")
        for name, command in sorted(commands.items()):
            folder = command_folder(
                run.origin or run.folder, place.folder if place else Path(run.folder or ""), command["folder"]
            )
            parts[-1] += "\n" + command_entry(name, shlex.join(command["argv"]), folder)
    if run.definition.artifacts:
        parts += _outputs(tx, run, dispatch)
    parts.append("\n".join(_finishing(run, dispatch)))
    if dispatch.inputs:
        parts.append("## Inputs\n" + "\n".join(_inputs(tx, run, dispatch)))
    return "\n\n".join(filter(None, parts))


def command_entry(name: str, line: str, folder: Path) -> str:
    return f"- {name}: `{mask_secrets(line)}`, run in {folder}"


def _questions(dispatch: Dispatch) -> list[Request]:
    return [request for request in dispatch.questions if request.kind == "question"]


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}\n{text.rstrip()}\n{fence}"


def _outputs(tx: Transaction, run: Run, dispatch: Dispatch) -> Iterator[str]:
    required = run.outputs_of(dispatch.node)
    keys = required or optional_outputs(run, dispatch.node)
    if keys:
        which = "each of these" if required else "those that the brief calls for"
        yield f"## Outputs\nGive {which} in dispatch_report's `outputs`, by id."
    for key in keys:
        spec = run.spec_of(key)
        title = f"### `{key}`{f': {spec.name}' if spec.name else ''}"
        if spec.unmanaged:
            yield f"{title}\nNot saved with artifact_write: put its files in {copies.folder_of(tx, run, key)}."
            continue
        facts = [spec.format, "a person reviews it" if run.needs_review(key) else None]
        if spec.sealed:
            facts.append("sealed: no other member sees it, and it is saved once")
        elif before := run.holder_of(key).artifacts.get(key):
            facts.append("artifact_read gives what was written before")
            if before is run.artifacts.get(key) and before.current and before.current.verdict != "rejected":
                facts.append(f'give "{UNCHANGED}" if that still holds')
        if spec.file:
            facts.append("the engine saves it in the project")
        if spec.steps:
            facts.append(f"give each step as {key}.STEP")
        yield f"{title} ({'; '.join(filter(None, facts))})\n{validation.requirements(run, key)}".rstrip()


def _finishing(run: Run, dispatch: Dispatch) -> Iterator[str]:
    yield (
        f'## Finishing\nCall dispatch_report with dispatch_id "{dispatch.id}" and status "completed", or "failed" with '
        "a note that says why. To ask the person something, or to say that this cannot be done honestly, give it "
        "`question` instead, and stop."
    )
    if back := task_of(dispatch.node).send_back:
        yield f'If the work of "{back.goto}" is wrong, give status "back" and a note that says what and why.'
    if run.definition.roles[dispatch.role].fresh:
        yield "Then stop: the next step is not yours."
    if writes := run.definition.roles[dispatch.role].writes:
        yield f"In the source, change only files that match: {', '.join(writes)}."
    elif writes is not None:
        yield "Change no file of the source."
    loop = dispatch.node.enclosing_loop()
    if loop and loop.spec.type == "loop":
        yield f'This is round {loop.round + 1} of at most {loop.spec.max_iterations} of the loop "{loop.id}".'
        if loop.spec.until is None:
            yield f'If no further round is needed, call loop_done with node_id "{loop.id}" before you report.'


def _inputs(tx: Transaction, run: Run, dispatch: Dispatch) -> Iterator[str]:
    room = _INLINE_BYTES
    if run.definition.code in dispatch.inputs:
        yield f"- `{run.definition.code}`: artifact_read gives the diff of all that this run has changed."
        yield from (f"  {doubt}" for doubt in code.doubts(run))
        if (shown := code.current(run)) and shown.verdict == "rejected" and shown.comment:
            yield f"  See whether this has been dealt with. {code.rejection(shown)}"
    for entry in input_files(tx, run, dispatch):
        key, holder = entry["id"], run.holder_of(entry["id"])
        if not entry["revision"]:
            yield f"- `{key}`: " + (f"in {entry['path']}" if entry["path"] else "has not been written")
            continue
        revision = holder.artifacts[key].revisions[entry["revision"] - 1]
        name = holder.spec_of(key).name
        line = f"- `{key}` ({f'{name}, ' if name else ''}{holder.id}, revision {revision.number}): {entry['path']}"
        line += " (you may edit that file)" if holder is run and run.spec_of(key).living else ""
        if revision.size <= room and (size := wire_size(text := tx.blob(revision.sha256))) <= room:
            room -= size
            yield f"{line}\n{_fenced(text)}"
        else:
            yield f"{line}\n  Read that file, or call artifact_read."


def input_files(tx: Transaction, run: Run, dispatch: Dispatch) -> Iterator[dict[str, Any]]:
    for key in (key for key in dispatch.inputs if key != run.definition.code):
        holder = run.holder_of(key)
        revision = holder.artifacts[key].current if key in holder.artifacts else None
        if revision:
            yield {"id": key, "revision": revision.number, "path": str(copies.path_of(tx, holder, key))}
        else:
            folder = str(copies.folder_of(tx, run, key)) if run.spec_of(key).unmanaged else None
            yield {"id": key, "revision": None, "path": folder}


def as_data(tx: Transaction, run: Run, dispatch: Dispatch) -> dict[str, Any]:
    """The same task, for an agent that is a program."""
    node, required = dispatch.node, run.outputs_of(dispatch.node)
    outputs = [
        {
            "id": key,
            "format": spec.format,
            "steps": [{"id": step.id, "format": step.format} for step in spec.steps],
            "required": bool(required),
        }
        for key in required or optional_outputs(run, node)
        if not (spec := run.spec_of(key)).unmanaged
    ]
    return {
        "request": run.request,
        "brief": "\n\n".join(briefs(tx, run, dispatch)),
        "item": deepcopy(node.item),
        "index": node.indexes[-1] if node.indexes else None,
        "attempt": dispatch.attempt,
        "feedback": feedback(run, dispatch),
        "answers": [{"question": question.summary, "answer": question.reply} for question in _questions(dispatch)],
        "inputs": list(input_files(tx, run, dispatch)),
        "outputs": outputs,
    }
