"""The contract of adapters."""

import subprocess
import sys
from dataclasses import replace
from typing import Any, ClassVar

import pytest

from ... import Adapter, AgentRequest, AgentResult, FileChange, PackView, SetupRequest, StrettoError, Subagent
from ..sandbox import files_in, write_files
from .base import Stage
from .launches import Launch
from .requests import Trouble, capture_agent_request
from .work import WorkContract, is_literal, usable


class AdapterContract(WorkContract):
    """An adapter gives its agent the prompt and the folder, tells success from trouble, and can undo its setup.

    No assistant is started: PATH is empty, and `request.work.run` is a stand-in. `files` are put in HOME too.
    """

    hook = "stretto_adapters"
    _has_path = False
    #: What its program prints when the agent has done the task. By default a line of plain text.
    success_output: ClassVar[str | None] = None

    @classmethod
    def samples_in(cls, pack: PackView, provider: Adapter) -> dict[str, Any]:
        uses = [role.params for role in pack.roles.values() if role.agent == provider.name]
        return {"_uses": list(filter(is_literal, uses))}

    @pytest.fixture
    def work_request(self, stage: Stage) -> AgentRequest:
        return replace(capture_agent_request(stage), params=self._params)

    @pytest.fixture(params=["user", "project"])
    def setup_request(self, request: pytest.FixtureRequest, provider: Adapter, stage: Stage) -> SetupRequest:
        if type(provider).plan_setup is Adapter.plan_setup:
            pytest.skip("It has nothing to set up.")
        write_files(stage.home, self.files)
        return SetupRequest(
            scope=request.param,
            home=stage.home,
            project_dir=stage.project_dir,
            data_dir=stage.data_dir,
            roles={"writer": "Writes notes."},
            guard=[sys.executable, str(stage.root / "guard.py"), provider.name, str(stage.data_dir)],
            server=["stretto", "serve"],
            variables=["STRETTO_TOKEN"],
            instructions="Use Stretto when asked to.",
            subagents=[Subagent(name="stretto-writer", description="Writes notes.", prompt="Do your task.")],
        )

    def test_looking_for_its_assistant_runs_nothing(self, provider: Adapter, monkeypatch: pytest.MonkeyPatch) -> None:
        def refuse(*args: Any, **keys: Any) -> None:
            pytest.fail("`is_installed` started a program. Use `shutil.which`.")

        monkeypatch.setattr(subprocess.Popen, "__init__", refuse)
        assert isinstance(provider.is_installed(), bool)

    def test_planning_writes_nothing(self, provider: Adapter, setup_request: SetupRequest, stage: Stage) -> None:
        before = files_in(stage.root)
        _plan(provider, setup_request)
        _plan(provider, replace(setup_request, uninstall=True))
        assert files_in(stage.root) == before

    def test_a_second_setup_changes_nothing(self, provider: Adapter, setup_request: SetupRequest, stage: Stage) -> None:
        _carry_out(provider, setup_request, stage)
        once = files_in(stage.root)
        _carry_out(provider, setup_request, stage)
        assert files_in(stage.root) == once

    def test_uninstall_leaves_what_was_there(
        self, provider: Adapter, setup_request: SetupRequest, stage: Stage
    ) -> None:
        before = files_in(stage.root)
        _carry_out(provider, setup_request, stage)
        installed = files_in(stage.root)
        for _ in range(2):
            _carry_out(provider, replace(setup_request, uninstall=True), stage)
            after = files_in(stage.root)
            assert {name: after.get(name) for name in before} == before
            # A plan cannot know who made a file, so it may leave a bare one. `stretto setup` knows, and removes it.
            for name in after.keys() - before.keys():
                assert after[name] != installed.get(name) and b"stretto" not in after[name].lower(), f"{name} is left."

    def test_a_missing_program_is_blocked(self, provider: Adapter, work_request: AgentRequest) -> None:
        result = usable(self._suffer("missing", work_request, provider.launch), AgentResult)
        assert result.status == "blocked", "No retry can mend a missing program, so none should be spent."

    @pytest.mark.parametrize("trouble", ["failure", "crash", "cancellation"])
    def test_an_agent_that_was_cut_short_has_not_completed(
        self, provider: Adapter, work_request: AgentRequest, trouble: Trouble
    ) -> None:
        result = usable(self._suffer(trouble, work_request, provider.launch), AgentResult)
        assert result.status != "completed", f'It said "completed" after its program\'s {trouble}. See `exit_code`.'

    def test_its_agent_gets_the_prompt_in_the_tasks_folder_and_can_complete(
        self, provider: Adapter, work_request: AgentRequest, stage: Stage, monkeypatch: pytest.MonkeyPatch
    ) -> None:
        launch = Launch(provider, work_request, self.success_output, stage, monkeypatch)
        crash = launch.wait()
        if not launch.programs:
            assert self.success_output is None, f"It ran no program: {crash or launch.result().message}"
            pytest.skip("It ran no program through `request.work.run`. Give `params` with which it does.")
        if launch.agent:
            assert launch.is_in_folder(launch.agent), (
                f"Its agent works in {launch.agent.cwd}, and the task in {launch.folder}. "
                "Pass `cwd=request.project_dir`, which may be a worktree."
            )
        for operation, refusal in launch.refusals:
            is_miscalled = refusal.code in ("unknown_operation", "invalid_arguments")
            assert not is_miscalled, f"Its call of {operation} can never succeed: {refusal.message}"
        result = None if crash else usable(launch.result(), AgentResult)
        has_completed = result is not None and result.status == "completed"
        if not has_completed and self.success_output is None and (crash or launch.may_have_read_output):
            pytest.skip("Plain text does not complete it. Give `success_output`: what its program prints on success.")
        assert launch.agent, (
            f"It ran {launch.programs[-1].argv[0]} without the whole of `request.prompt`. "
            "Pass that as `stdin`, as an argument, or in a file that the program is told of."
        )
        result = launch.result()
        assert has_completed, f'It can never succeed: after exit code 0 it said "{result.status}": {result.message}'


def _plan(adapter: Adapter, request: SetupRequest) -> list[FileChange]:
    try:
        return list(adapter.plan_setup(request) or ())
    except StrettoError as error:
        if request.scope == "user":
            raise
        pytest.skip(f"It refuses the project scope: {error}")


def _carry_out(adapter: Adapter, request: SetupRequest, stage: Stage) -> None:
    for change in _plan(adapter, request):
        assert change.path.resolve().is_relative_to(stage.root), "It must keep to the folders of the request."
        if change.content is None:
            change.path.unlink(missing_ok=True)
        else:
            change.path.parent.mkdir(parents=True, exist_ok=True)
            change.path.write_bytes(change.content)
