"""Puts an agent's request for approval to the person, through the client's own form."""

import logging
import secrets
import shlex
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import anyio
from mcp.server import ServerRequestContext
from mcp.types import CallToolRequestParams, ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from stretto_hookspecs import Caller, StrettoError, harmless

from .callers import person_of
from .toolbox import Toolbox

logger = logging.getLogger("stretto")

APPROVE = "artifact_approve"
ANSWER_SECONDS = 40
_SHOWN_CHARACTERS = 8_000


@dataclass(frozen=True)
class _Subject:
    """All that an answer holds for, named as the arguments of a verdict."""

    project_name: str
    context: str
    artifact_id: str
    revision: int


class Approvals:
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
        #: A random token → its subject and deadline. The client holds only the token, so it has nothing to forge.
        self._asked: dict[str, tuple[_Subject, float]] = {}

    async def call(
        self, ctx: ServerRequestContext[Any], params: CallToolRequestParams, caller: Caller
    ) -> dict[str, Any] | InputRequiredResult:
        """`artifact_approve`, followed by a form if the agent has only asked and the client can show one."""
        arguments = params.arguments or {}
        result = await self._toolbox.call_tool(APPROVE, arguments, caller)
        if result["review"] != "pending" or not _has_forms(ctx) or not (person := person_of(ctx)):
            return result
        subject = _Subject(arguments["project_name"], result["context"], result["artifactId"], result["revision"])
        try:
            if not await self._toolbox.is_taken_for_person(person):
                return result
            if params.request_state is not None or params.input_responses is not None:
                answer = self._redeem(params, subject)
            elif ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
                return self._ask_for_retry(subject, await self._question(subject, caller))
            else:
                with anyio.fail_after(ANSWER_SECONDS):
                    form = await self._question(subject, caller)
                    answer = await ctx.session.elicit_form(form.message, form.requested_schema, ctx.request_id)
            if verdict := _verdict(answer):
                return await self._toolbox.call_operation(APPROVE, {**asdict(subject), **verdict}, person)
        except Exception as error:
            logger.warning("The form about %s gave no verdict: %r", subject.artifact_id, error)
        # The review may have moved on while the form was open.
        return await self._toolbox.call_tool(APPROVE, arguments, caller)

    async def _question(self, subject: _Subject, caller: Caller) -> ElicitRequestFormParams:
        query = {"project_name": subject.project_name, "context": subject.context, "artifact_id": subject.artifact_id}
        review = await self._toolbox.call_operation("review_read", query, caller, paged=False)
        if review["revision"] != subject.revision:
            raise StrettoError("stale_revision", f"Revision {review['revision']} has been written meanwhile.")
        return ElicitRequestFormParams(message=_describe(subject, review), requested_schema=_form(review))

    def _ask_for_retry(self, subject: _Subject, question: ElicitRequestFormParams) -> InputRequiredResult:
        now, token = time.monotonic(), secrets.token_urlsafe()
        self._asked = {key: entry for key, entry in self._asked.items() if entry[1] > now}
        self._asked[token] = subject, now + ANSWER_SECONDS
        return InputRequiredResult(input_requests={"verdict": ElicitRequest(params=question)}, request_state=token)

    def _redeem(self, params: CallToolRequestParams, subject: _Subject) -> object:
        """The answer that a retry carries, if it comes in time, for the first time, and about what was shown."""
        shown, deadline = self._asked.pop(params.request_state or "", (None, 0))
        is_valid = shown == subject and time.monotonic() < deadline
        return (params.input_responses or {}).get("verdict") if is_valid else None


def _has_forms(ctx: ServerRequestContext[Any]) -> bool:
    capabilities = ctx.session.client_capabilities
    modes = capabilities.elicitation if capabilities else None
    # Before there were modes, an empty capability meant forms.
    return modes is not None and (modes.form is not None or modes.url is None)


def _form(review: Mapping[str, Any]) -> dict[str, Any]:
    on_lines = " Begin a line with PATH:LINE to point at code." if review["format"] == "diff" else ""
    keep = {"type": "boolean", "title": "Keep the work that is done?", "description": "Approve, and redo nothing."}
    fields = {
        "approve": {"type": "boolean", "title": "Approve this revision?"},
        **({"keep": keep} if review["redo"] else {}),
        "comment": {
            "type": "string",
            "title": "Comment",
            "description": f"To reject it, say what must change.{on_lines}",
        },
    }
    return {"type": "object", "properties": fields, "required": ["approve"]}


def _describe(subject: _Subject, review: Mapping[str, Any]) -> str:
    words = shlex.join([subject.project_name, subject.artifact_id, "--context", subject.context])
    lines = [
        f'Do you approve revision {subject.revision} of "{subject.artifact_id}" '
        f"({subject.project_name}, {subject.context})?",
        f"Answer within {ANSWER_SECONDS} seconds, or take your time with `stretto approve {words}` in a terminal.",
    ]
    if review["amendment"]:
        nodes = ", ".join(review["redo"])
        redo = f" Approving it redoes {nodes} and what follows, unless you keep the work." if nodes else ""
        lines.append(f"It changes a document that the run already relies on.{redo}")
    for rejection in review["rejections"][:1]:
        lines.append(f"Revision {rejection['revision']} was rejected: {rejection['comment'].strip()[:1000]}")
    content, is_code = review["content"].replace("\r\n", "\n"), review["format"] == "diff"
    if is_code and review["previous"]:
        lines.append(f"For the run's whole change: `stretto review {words} --whole`.")
    place = f"`stretto review {words}`" if is_code else review["path"]
    if len(content) > _SHOWN_CHARACTERS:
        shown = content[:_SHOWN_CHARACTERS].rpartition("\n")[0] or content[:_SHOWN_CHARACTERS]
        total, count = len(content.splitlines()), len(shown.splitlines())
        lines.append(f"Only its beginning is shown here, {count:,} of {total:,} lines. Your answer is about all of it.")
        lines.append(f"The rest is in {place}")
        content = f"{shown}\n[Cut here. The rest is in {place}]"
    elif not is_code:
        lines.append(f"It is also in {place}")
    return harmless("\n".join([*lines, "", content]))


def _verdict(answer: object) -> dict[str, Any] | None:
    if not isinstance(answer, ElicitResult) or answer.action != "accept" or not answer.content:
        return None
    approve, comment = answer.content.get("approve"), answer.content.get("comment")
    comment = comment.strip() if isinstance(comment, str) else ""
    # An untouched checkbox also reads as "no", so a rejection takes a comment.
    if approve is True or (approve is False and comment):
        return {"approved": approve, "comment": comment or None, "keep": answer.content.get("keep") is True}
    return None
