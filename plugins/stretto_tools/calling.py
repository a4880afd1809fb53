"""The one way to a tool: rules, schema, approval, the call itself, and its audit event."""

import json
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

from stretto_hookspecs import Call, StrettoError, Tool, ToolRequest, ToolResult, ToolScope

from . import sizes
from .approvals import Declined, approved_arguments
from .arguments import check_json, checked
from .directory import CRASHES, Directory, Server, cause_of, suggest
from .masks import Mask, secrets_in
from .rules import Rules
from .scopes import PAGED_SECONDS, TimedWork, scope_of
from .shapes import Batch, Called, Calling, Invocation, OneCall, Results
from .skills import Skills
from .unanswered import Unanswered

_AT_ONCE = 32
_AUDITED_ARGUMENT_BYTES = 2_000
_AUDITED_ERROR_BYTES = 500
_RECALLED_ARGUMENT_BYTES = 300


def tool_call(call: Call, args: OneCall) -> Called:
    result = Passage(call, args, args).run()
    return sizes.fit_result(call.data_dir, result) if call.paged else result


def tool_batch(call: Call, args: Batch) -> Results:
    def run(passage: Passage) -> Called:
        try:
            return passage.run()
        except StrettoError as error:
            result = passage.reply(ToolResult(error=error.message, attempts=0))
            result["code"] = error.code
            if "requestId" in error.details:
                result["requestId"] = error.details["requestId"]
            return result

    passages = [Passage(call, args, invocation) for invocation in args.calls]
    with ThreadPoolExecutor(_AT_ONCE, "stretto-tool") as pool:
        results = list(pool.map(run, passages))
    return sizes.fit_results(call.data_dir, results) if call.paged else {"results": results}


class Passage:
    """One call's way over the bridge."""

    def __init__(self, call: Call, place: Calling, invocation: Invocation) -> None:
        self._call, self._place, self._invocation = call, place, invocation
        self._work = TimedWork(call.work, PAGED_SECONDS) if call.paged else call.work
        self._scope: ToolScope | None = None
        self._mask = Mask()
        #: Empty until they are known to be fit for the log.
        self._arguments: dict[str, Any] = {}
        self._is_edited = False
        self._started = time.perf_counter()

    def run(self) -> Called:
        self._started = time.perf_counter()
        try:
            result = self._cross()
            outcome = "success" if result.error is None else "failed"
        except Declined as verdict:
            result, outcome = ToolResult(error=str(verdict), attempts=0), "declined"
        except StrettoError as error:
            self._audit(self.reply(ToolResult(error=error.message, attempts=0)), error.code)
            raise StrettoError(error.code, self._mask.text(error.cause), error.details, then=error.then) from None
        except KeyboardInterrupt:
            self._audit(self.reply(ToolResult(error="It was interrupted, and may have run.")), "failed")
            raise
        reply = self.reply(result)
        self._audit(reply, outcome)
        return reply

    def _cross(self) -> ToolResult:
        self._scope = scope = scope_of(self._call, self._place, self._work)
        directory, rules = Directory(scope), Rules(scope, self._place.allow)
        self._mask = Mask(directory.secrets)
        self._take(self._invocation.arguments)
        name = self._invocation.tool
        server, tool_name = directory.locate(name)
        rules.check(server, tool_name)
        if server.state == "disabled":
            return ToolResult(error=f'The server "{server.name}" is disabled. {server.detail}'.strip(), attempts=0)
        try:
            tools = {server.full_name(tool.name): tool for tool in server.tools(scope)}
        except CRASHES as error:
            self._learn_secrets(server, scope)
            return ToolResult(error=f'The server "{server.name}" is not available: {cause_of(error)}', attempts=0)
        if name not in tools:
            hint = suggest(name, (other for other in tools if rules.allows(server, tools[other].name)))
            raise StrettoError("unknown_tool", f'There is no tool "{name}". {hint}', then="tool_list")
        tool = tools[name]
        self._check(name, tool)
        if scope.caller.kind == "person":
            return self._invoke(server, tool, scope)
        skills = Skills(scope, self._place.skills)
        asks = (
            tool.name in rules.asking(server, list(tools.values()))
            or skills.leave_out(server, tool, self._arguments)
            or (tool.needs_approval and not skills.approve(server, tool, self._arguments))
        )
        is_safe = tool.read_only or tool.idempotent or tool.name in server.always_allowed
        if is_safe or not (scope.project or scope.caller.session):
            if asks:
                self._get_approval(tool, scope)
            return self._invoke(server, tool, scope)
        return self._invoke_once(server, tool, scope, asks)

    def _invoke_once(self, server: Server, tool: Tool, scope: ToolScope, asks: bool) -> ToolResult:
        """For a tool that is not safe to repeat. Any arguments count, since a model words each try anew."""
        unanswered = Unanswered(scope, self._invocation.tool)
        if earlier := unanswered.earlier():
            shown = json.dumps(earlier[0]["arguments"], ensure_ascii=False)
            warning = f"An earlier call of this tool got no answer and may have run, with {shown}. Check that first."
            self._get_approval(tool, scope, warning)
            unanswered.forget(earlier)
        elif asks:
            self._get_approval(tool, scope)
        if self._invocation.repeatable:
            return self._invoke(server, tool, scope)
        unanswered.begin(sizes.abridge(self._mask.for_the_log().value(self._arguments), _RECALLED_ARGUMENT_BYTES))
        result = None
        try:
            result = self._invoke(server, tool, scope)
            return result
        finally:
            unanswered.end(is_answered=result is not None and not result.may_have_run)

    def _get_approval(self, tool: Tool, scope: ToolScope, warning: str | None = None) -> None:
        name = self._invocation.tool
        approved = approved_arguments(scope, name, self._arguments, self._mask.for_the_log(), warning)
        if approved != self._arguments:
            self._is_edited = True
            self._take(approved)
            self._check(f"{name}, as the person edited it", tool)

    def _check(self, name: str, tool: Tool) -> None:
        if (read := checked(name, tool, self._arguments, self._mask.text)) is not self._arguments:
            self._take(read)

    def _take(self, arguments: dict[str, Any]) -> None:
        check_json(arguments)
        self._mask = self._mask.including(secrets_in(arguments))
        self._arguments = arguments

    def _invoke(self, server: Server, tool: Tool, scope: ToolScope) -> ToolResult:
        if scope.work.cancelled():
            return ToolResult(error="It was not started, since the call was cancelled or out of time.", attempts=0)
        request = ToolRequest(
            scope=scope,
            server=server.name,
            tool=tool,
            arguments=self._arguments,
            timeout=self._invocation.timeout,
            repeatable=self._invocation.repeatable,
        )
        has_run = False
        try:
            result = server.source.call(request)
            has_run = True
            self._learn_secrets(server, scope)
            result = replace(result, data=self._mask.value(result.data), attempts=int(result.attempts))
        except CRASHES as crash:
            self._learn_secrets(server, scope)
            is_cut = isinstance(crash, TimeoutError | ConnectionError) and not isinstance(crash, ConnectionRefusedError)
            result = ToolResult(error=cause_of(crash), may_have_run=has_run or is_cut)
        error, is_safe = result.error, tool.read_only or tool.idempotent or request.repeatable
        if is_in_doubt := error is not None and result.may_have_run and not is_safe:
            error = f"{tool.name} may have run, so it was not repeated. Check before you call it again. {error}"
        if error is not None and isinstance(scope.work, TimedWork) and not scope.work.seconds_left:
            error += f" A paged call, as over MCP, has {PAGED_SECONDS:g} s. `stretto tools call` has no such limit."
        return replace(result, error=error, may_have_run=is_in_doubt)

    def _learn_secrets(self, server: Server, scope: ToolScope) -> None:
        """A source may come by a secret while it works, as when it renews a token."""
        with suppress(*CRASHES):
            self._mask = self._mask.including(server.source.secrets(scope))

    def reply(self, result: ToolResult) -> Called:
        reply = Called(
            tool=self._mask.text(self._invocation.tool),
            success=result.error is None,
            data=result.data,
            error=None if result.error is None else self._mask.text(str(result.error)) or "It gave no reason.",
            latencyMs=round((time.perf_counter() - self._started) * 1000, 3),
            attempts=result.attempts,
        )
        if result.may_have_run:
            reply["mayHaveRun"] = True
        if self._is_edited:
            reply["edited"] = self._mask.value(self._arguments)
        return reply

    def _audit(self, reply: Called, outcome: str) -> None:
        scope, call, mask = self._scope, self._call, self._mask.for_the_log()
        data: Mapping[str, Any] = {
            "tool": reply["tool"],
            "arguments": sizes.abridge(mask.value(self._arguments), _AUDITED_ARGUMENT_BYTES),
            "edited": self._is_edited,
            "outcome": outcome,
            "error": reply["error"] and sizes.clip(mask.text(reply["error"]), _AUDITED_ERROR_BYTES),
            "latencyMs": reply["latencyMs"],
            "attempts": reply["attempts"],
            "dispatch": scope.dispatch_id if scope else call.caller.dispatch,
            "role": scope.role if scope else None,
        }
        if project := scope.project if scope else self._place.project_name:
            try:
                context = scope.context if scope else None
                call.host.record(project, "tools/called", data, context=context, caller=call.caller)
                return
            except StrettoError as error:
                if error.code != "unknown_project":
                    raise
        call.host.journal("tools").append(("tools/called", data), caller=call.caller)
