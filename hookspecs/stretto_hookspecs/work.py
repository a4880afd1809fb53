"""Slow work that the engine has done outside its transactions: actions, gate conditions and agents."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from .assistants import FileChange, Installation, SetupRequest
from .records import record

if TYPE_CHECKING:
    from .operations import Host
    from .workspaces import Workspace


@record
class ProjectCommand:
    """A project's named command, with the folder and PATH that it was confirmed with."""

    argv: Sequence[str]
    folder: str
    path: str
    #: In seconds.
    timeout: float | None = None
    #: A glob, from its folder, of the JUnit XML files that it writes.
    junit: str | None = None


@record
class ProcessResult:
    #: None if the process was ended, for its timeout or because the work was cancelled.
    exit_code: int | None
    stdout: str
    #: Empty unless `split_output` was asked for.
    stderr: str
    seconds: float


@record
class Usage:
    """What an agent has used. What its program does not tell stays None."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


class Work(Protocol):
    """The services that the engine gives to one piece of work."""

    @property
    def host(self) -> "Host": ...

    @property
    def folder(self) -> Path | None:
        """The folder that it works in; None for an operation that no action or agent called."""

    @property
    def workspace(self) -> "Workspace | None":
        """That of its run, with the snapshots of the source."""

    def cancelled(self, wait: float = 0) -> bool:
        """Whether the result is no longer wanted, waiting up to `wait` seconds for that."""

    def run(
        self,
        argv: Sequence[str],
        *,
        cwd: Path | str,
        env: Mapping[str, str | None] | None = None,
        stdin: str = "",
        timeout: float | None = None,
        split_output: bool = False,
        on_output: Callable[[str], object] | None = None,
        cancelled: Callable[[], bool] | None = None,
    ) -> ProcessResult:
        """Run a program, without a shell, with `env` laid over the engine's environment (None removes).

        It inherits no credential of the store or the executor. An agent's program, which is one whose `env` names its
        dispatch in STRETTO_DISPATCH, gets what `stretto` needs to act as that dispatch's worker.

        In a worktree, the program is given that folder's code and environments in place of the project's; where that
        cannot be made sure of, it is not started.

        The program and its children are ended on timeout, on cancellation and, if this process dies, by the one that
        takes the work over. `on_output` gets each line of its stdout as it comes, and `cancelled` is one more reason to
        end it. Raises OSError if it cannot start.
        """

    def call(self, operation: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Call an operation of this project, unpaged: as the dispatch's worker for an agent, else as an agent."""

    def source_files(self) -> Mapping[str, str]:
        """The source tree: each tracked or unignored file's relative POSIX path, and its content hash."""

    def source_ids(self) -> Mapping[str, str]:
        """The files that a check speaks for, as `Workspace.hashes` gives them: no caches, and none of `notSource`."""


@record
class WorkRequest:
    project: str
    context: str
    #: Empty for a condition's baseline.
    node_id: str
    project_dir: Path
    #: The pack's own keys for this piece of work, with references filled in.
    params: Mapping[str, Any]
    commands: Mapping[str, ProjectCommand]
    work: Work


@record
class ActionRequest(WorkRequest):
    #: md, json or html; None if nothing is saved.
    output_format: str | None = None
    role: str | None = None
    retry_count: int = 0
    #: The nearest enclosing loop's round, from 0. A node hook sees the round that its task belongs to.
    loop_round: int | None = None


@record
class ConditionRequest(WorkRequest):
    #: What `Condition.baseline` returned when the run started.
    baseline: Any = None
    #: It stands under a `not`, where "unmet" opens the gate; so a check that proved nothing should say "blocked".
    negated: bool = False
    #: Run → the SHA-256 of each `log` that a person has confirmed there after an "ask", for all the project's runs.
    accepted: Mapping[str, Collection[str]] = field(default_factory=dict)
    #: A person will review this code anyway, so a question about the change can be left to that review.
    is_reviewed: bool = False


@record
class AgentRequest(WorkRequest):
    dispatch_id: str
    role: str
    prompt: str
    data_dir: Path
    #: The task as data: `request`, `brief`, `item`, `index`, `attempt`, `feedback`, `answers`, `inputs` (id, path,
    #: revision) and `outputs` (id, format, steps).
    task: Mapping[str, Any]
    model: str | None = None
    #: The agent's own id of a session to resume, and what has been recorded for that session so far.
    session: str | None = None
    session_usage: Usage = Usage()
    #: This launch's share of what is left of the run's budget, in US dollars.
    budget: float | None = None


@record
class ActionResult:
    #: "blocked" means that the work could not be tried: a person is asked, and no retry is spent.
    status: Literal["completed", "failed", "blocked"] = "completed"
    #: Text, or any JSON value, to save as the task's output.
    output: Any = None
    #: For a node hook: texts to add to the prompt or the reply.
    inject: Sequence[str] = ()
    message: str = ""
    log: str = ""
    #: Small JSON facts to record with the result.
    evidence: Mapping[str, Any] = field(default_factory=dict)
    #: With "blocked": the id of a request, such as an approval. The action runs again once a person has settled it.
    request: str | None = None


@record
class ConditionResult:
    #: "ask" has a person read `log` and say whether it is met; the same `log` is not asked about twice in a run.
    status: Literal["met", "unmet", "blocked", "ask"]
    message: str = ""
    log: str = ""
    #: Small JSON facts to record with the result. A status shows the text under `summary`. The review of the code
    #: begins with the paths under `reviewFirst`, and must take place if there is a text under `reviewQuestion`.
    #: Its reviewers are told the sentences under `weaker`. With `reported`, the check only read an agent's word, so
    #: its gate is not shown as verified.
    evidence: Mapping[str, Any] = field(default_factory=dict)
    #: False if `message` says all that the rework needs, so that it is not given the log's end as well.
    quote_log: bool = True


@record
class AgentResult:
    status: Literal["completed", "failed", "blocked"] = "completed"
    message: str = ""
    #: The transcript.
    log: str = ""
    session: str | None = None
    #: Of this launch alone. It is recorded even if the work was cancelled.
    usage: Usage = Usage()
    #: Whether its tool calls were judged by its role's rules; see `GuardWatch`. None leaves it to `Adapter.has_guard`.
    guarded: bool | None = None


class WorkProvider:
    """What actions, conditions and adapters share."""

    name: str
    #: The keys that a pack may give; None allows any.
    keys: Collection[str] | None = None

    def faults(self, params: Mapping[str, Any]) -> Sequence[str]:
        """What is wrong with `params` as a pack wrote them, before references are filled in."""
        return ()

    def needed_commands(self, params: Mapping[str, Any]) -> Sequence[str]:
        """Names of project commands that a person must have confirmed before this can run."""
        return ()

    def missing_commands(self, params: Mapping[str, Any], confirmed: Collection[str]) -> Sequence[str]:
        """Those of the needed commands that it still waits for."""
        return [name for name in self.needed_commands(params) if name not in confirmed]

    def can_do_without_commands(self, params: Mapping[str, Any]) -> bool:
        """If so, it waits for a missing command only while that has been proposed to the person."""
        return False

    def used_commands(self, params: Mapping[str, Any]) -> Sequence[str]:
        """Names, or globs such as `test-*`, of all project commands that it runs. By default the needed ones."""
        return self.needed_commands(params)

    def propose_commands(self, project_dir: Path) -> Mapping[str, ProjectCommand]:
        """Guesses by name, as `propose_command` makes one, for any provider's use.

        Every installed provider is asked. The person is offered those that the pack uses, and with them `setup`.
        """
        return {}

    def propose_command(self, name: str, project_dir: Path) -> ProjectCommand | None:
        """A guess at one of the needed commands, for a person to confirm. It must run none of the project's code.

        Its `path` holds only the folders to put in front of the PATH of the person who confirms it.
        """
        return None


class Action(WorkProvider, ABC):
    """A task that the engine does itself, or a node hook. It may be started again after a crash."""

    #: False if it reads and writes no source, so that no checkout need be made for it.
    needs_code: bool = True

    @abstractmethod
    def run(self, request: ActionRequest) -> ActionResult:
        """Do the work. An exception fails the task."""

    def recover(self, request: ActionRequest) -> ActionResult:
        """Called in place of `run` if a task's earlier try left no result, as in a crash. By default, `run`.

        If it is defined, an exception or the task's timeout in either method counts as "blocked", so that no
        failure handler repeats the work unasked.
        """
        return self.run(request)


class Condition(WorkProvider, ABC):
    """A gate condition type. If the source changes during a check, that is run again."""

    #: Have `baseline` run as pending work once the run has started, and not while the caller waits. Until it has ended,
    #: no check or action starts, nor any task that may write source.
    slow_baseline: bool = False

    @abstractmethod
    def check(self, request: ConditionRequest) -> ConditionResult:
        """Judge the condition. An exception counts as "blocked", so a crash never opens a gate."""

    def must_last(self, params: Mapping[str, Any]) -> bool:
        """False if it speaks of a moment, as a failing test does, and so is not checked again when the run ends."""
        return True

    def baseline(self, request: WorkRequest) -> Any:
        """A JSON value to keep from the start of each run that uses this condition type."""
        return None


class Adapter(WorkProvider, ABC):
    """Launches an agent for a dispatch."""

    #: Whether it holds its agents to their roles' rules; None if that depends on the program that it is given.
    #: Unless it does, `run` and receipts call them unguarded, and with False so does `doctor`.
    has_guard: bool | None = False

    @abstractmethod
    def launch(self, request: AgentRequest) -> AgentResult:
        """Return when the agent has ended. The engine reports the dispatch, unless the agent already has.

        `project_dir` may be a worktree. The operation `run_policy` gives what the role may do, and `agent_wiring` the
        commands of the guard and the MCP server.
        """

    def check_model(self, model: str, data_dir: Path) -> None:
        """Raise a StrettoError if it can tell, without a request to anybody, that it has no such model."""
        return

    def is_installed(self) -> bool:
        """Whether its assistant is on this machine, for `stretto setup` to pick it unasked. It must run nothing."""
        return False

    def plan_setup(self, request: SetupRequest) -> Sequence[FileChange] | None:
        """The files that must change to set its assistant up, or to undo that; None if it has nothing to set up.

        It writes nothing. A file that it cannot edit safely is a StrettoError. `file_changes` sees to both.
        """
        return None

    def installations(self, home: Path, project_dir: Path) -> Sequence[Installation] | None:
        """For `doctor`: what its setup has left in each scope. None if it installs no guard. It must run nothing."""
        return None
