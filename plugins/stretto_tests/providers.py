"""The conditions and the action. Their work is imported only when it is done."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from stretto_hookspecs import Action, Condition

if TYPE_CHECKING:
    from collections.abc import Collection, Mapping, Sequence

    from stretto_hookspecs import ActionRequest, ActionResult, ConditionRequest, ConditionResult, WorkRequest

_SWITCHES = ("mayNotLoad", "mustChange", "mayLackCommand")


class Tests(Condition):
    name = "tests"
    keys = ("expect", *_SWITCHES, "criteria", "provedBy")
    slow_baseline = True

    def faults(self, params: Mapping[str, Any]) -> Sequence[str]:
        faults = [f'"{key}" must be true or false.' for key in _SWITCHES if type(params.get(key, True)) is not bool]
        if params.get("expect", "green") not in ("red", "green"):
            faults.append('"expect" must be "red" or "green".')
        else:
            expect = params.get("expect", "green")
            misplaced = ("mustChange", "mayLackCommand") if expect == "red" else ("mayNotLoad",)
            faults += [
                f'"{key}" does not go with "expect": "{expect}". Leave it out.' for key in misplaced if key in params
            ]
        if ("criteria" in params) != ("provedBy" in params):
            faults.append('"criteria" and "provedBy" go together.')
        return faults

    def needed_commands(self, params: Mapping[str, Any]) -> Sequence[str]:
        return ["test"]

    def used_commands(self, params: Mapping[str, Any]) -> Sequence[str]:
        return ["test", "test-*", "lint", "lint-*"]

    def missing_commands(self, params: Mapping[str, Any], confirmed: Collection[str]) -> Sequence[str]:
        return [] if any(name.partition("-")[0] == "test" for name in confirmed) else ["test"]

    def can_do_without_commands(self, params: Mapping[str, Any]) -> bool:
        return bool(params.get("mayLackCommand"))

    def must_last(self, params: Mapping[str, Any]) -> bool:
        return params.get("expect") != "red"

    def baseline(self, request: WorkRequest) -> Any:
        from .baseline import take

        return take(request)

    def check(self, request: ConditionRequest) -> ConditionResult:
        from .green import Green
        from .red import Red

        return (Red if request.params.get("expect") == "red" else Green)(request).judge()


class TestsSetUp(Condition):
    name = "tests_set_up"
    keys = ()

    def must_last(self, params: Mapping[str, Any]) -> bool:
        return False

    def check(self, request: ConditionRequest) -> ConditionResult:
        from stretto_hookspecs import ConditionResult

        # In this order, a proposal that is confirmed meanwhile is seen as one or the other.
        proposed = [one.get("command", "") for one in request.work.call("request_list")["requests"]]
        if Tests().missing_commands({}, [*proposed, *request.work.call("config_get")["inForce"]["commands"]]):
            return ConditionResult(status="unmet", message="The project has no test command, and none is proposed.")
        return ConditionResult(status="met", message="The project has a test command, or one is proposed.")


class CriteriaTried(Condition):
    name = "criteria_tried"
    keys = ("criteria", "tried")

    def faults(self, params: Mapping[str, Any]) -> Sequence[str]:
        return [f'"{key}" is missing.' for key in self.keys if key not in params]

    def must_last(self, params: Mapping[str, Any]) -> bool:
        return False

    def check(self, request: ConditionRequest) -> ConditionResult:
        from .criteria import check_tried

        return check_tried(request)


class TestsIntact(Condition):
    name = "tests_intact"
    keys = ()

    def baseline(self, request: WorkRequest) -> Any:
        from .watched import as_json, watched

        return as_json(watched(request.project_dir, request.work.source_files()))

    def check(self, request: ConditionRequest) -> ConditionResult:
        from .pinning import check_intact

        return check_intact(request)


class PinTests(Action):
    name = "pin_tests"
    keys = ()

    def run(self, request: ActionRequest) -> ActionResult:
        from .pinning import pin

        return pin(request)


class TestsAsPinned(Condition):
    name = "tests_as_pinned"
    keys = ("artifact",)

    def check(self, request: ConditionRequest) -> ConditionResult:
        from .pinning import check_pinned

        return check_pinned(request)
