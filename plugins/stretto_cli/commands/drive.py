"""run: drive a run until it ends or cannot go on."""

import math
import time
from pathlib import Path

from stretto_hookspecs import Driver, StrettoError, agent_for_all

from .. import exits, spending
from ..interview import Interview
from ..progress import POLL_SECONDS, Progress
from ..session import Json, Session, UsageError
from ..steps import Need, needs, on_run, open_runs, show_next, show_ship, show_step
from ..terminal import Advice, Styled, one_line
from .starting import begin, check_place, is_in, show_folder, workflow_given
from .status import show_spending


def run(session: Session) -> int:
    args = session.args
    (request,) = session.take_project("[REQUEST]")
    if args.yes:
        session.require_person()
    if args.jobs < 1:
        raise UsageError("--jobs must be at least 1")
    if args.budget is not None and not 0 <= args.budget < math.inf:
        raise UsageError("--budget must be a number of US dollars from 0 up")
    if request is not None and args.context:
        raise UsageError("a REQUEST starts a new iteration, so it cannot go with --context")
    if request is None and (args.patch or args.worktree):
        raise UsageError("--patch and --worktree start a new run, which needs a REQUEST; --context names an open one")
    if args.patch and args.replaces:
        raise UsageError("work moves up to an iteration, so --replaces cannot go with --patch")
    check_place(session)
    agents = agent_for_all(session.host, args.agent, args.program)
    status = _open_run(session, request)
    if status["status"] != "active":
        show_next(session, status)
        return _outcome(status)
    session.context = status["context"]
    progress = Progress(session)
    try:
        with session.host.drive(
            session.project, context=session.context, agents=agents, jobs=args.jobs, budget=args.budget
        ) as driver:
            outcome = _follow(session, driver, progress)
    except KeyboardInterrupt:
        session.terminal.say("\nStopped. Nothing that was finished is lost. ", Advice(_carry_on(session)))
        outcome = exits.INTERRUPTED
    # Only now have the last agents ended, and told what they used.
    show_spending(session, session.call("project_status"))
    return outcome


def _open_run(session: Session, request: str | None) -> Json:
    """The status of the run to drive, which is started if need be."""
    args, here = session.args, session.folder_here()
    status = session.call("project_status")
    context, is_open = status["context"], status["status"] == "active"
    # From the project's own folder, the runs in its worktrees are in view too.
    is_meant = is_open and bool(args.context or is_in(status, here))
    if args.patch:
        begin(session, "patch_start", description=request)
    elif args.worktree or args.replaces or context is None or (request is not None and not is_meant):
        begin(session, "iteration_start", request=request, replaces=args.replaces)
    elif args.param and request is None:
        raise UsageError(f"{context} keeps the parameters that it started with; --param goes with a new REQUEST")
    elif not is_open:
        return status
    elif request is not None or (args.workflow and Path(str(workflow_given(session))).name != status["workflow"]):
        beside = ", start the other beside it with --worktree," if here else ","
        raise StrettoError(
            "run_open",
            f"{context} is not finished, so no other {'workflow' if request is None else 'request'} can start. "
            f"Carry on with `{on_run(session, status, 'run')}`{beside} or have a person end it with "
            f"`{on_run(session, status, 'abort')}`.",
        )
    elif not is_meant and len(runs := open_runs(status)) > 1:
        listed = "".join(f"\n  {run['context']}: {one_line(run['request'])}" for run in runs)
        raise StrettoError("no_run", f"No run is open in this folder. Name one with --context:{listed}")
    else:
        session.terminal.say("Carrying on with ", Styled(context, "bold"), f" of {session.project}.")
        show_folder(session, status)
        return status
    return session.call("project_status")


def _carry_on(session: Session, budget: str = "") -> str:
    """The options that started the run would start another."""
    args = session.args
    starters = [f"--{name}" for name in ("worktree", "patch", "replaces", "param") if getattr(args, name)]
    instead = f"with --context {session.context} in place of {', '.join(starters)} and the REQUEST"
    return f"To carry on, give the same `stretto run` again, {instead if starters else 'without a REQUEST'}{budget}."


def _follow(session: Session, driver: Driver, progress: Progress) -> int:
    interview = Interview(session) if session.can_ask else None
    announced: list[Need] = []
    may_have_more = True
    while True:
        is_idle = driver.wait(POLL_SECONDS)
        moved = progress.catch_up()
        if is_idle or (interview and (moved or may_have_more)):
            status = session.call("project_status")
            waiting = list(needs(session, status))
            moved = progress.catch_up() or moved
            if status["status"] != "active":
                return _finish(session, status)
            may_have_more = interview is not None and interview.ask_next(waiting)
            if may_have_more:
                continue
            # Unless the log stood still, the status may be of a later moment than the one at which nothing ran.
            if is_idle and not moved:
                if driver.problems:
                    return _give_up(session, status, driver, progress)
                if waiting and waiting != announced:
                    announced = waiting
                    _show_needs(session, status, waiting)
                if waiting and not session.args.wait:
                    return exits.NEEDS_PERSON
                time.sleep(POLL_SECONDS)
        progress.spin()


def _show_needs(session: Session, status: Json, waiting: list[Need]) -> None:
    session.terminal.say(f"\n{status['context']} is waiting for a person.")
    for need in waiting:
        show_step(session, need.summary, need.command, "yellow")
    if not session.args.wait:
        session.terminal.say(Advice(_carry_on(session)))


def _give_up(session: Session, status: Json, driver: Driver, progress: Progress) -> int:
    if spending.is_budget_spent(status):
        advice = _carry_on(session, " and with a larger --budget")
    elif progress.has_blocked_agent:
        advice = f"No retry was spent. Mend that, or wait if it is a quota. {_carry_on(session)}"
    else:
        run = on_run(session, status, "run")
        advice = f"To give every role that has none an agent: `{run} --agent NAME`, or `{run} -- PROGRAM ARGS...`."
    for problem in driver.problems:
        session.terminal.complain(one_line(problem, 1000))
    session.terminal.complain(f"{status['context']} stays open. {advice}")
    return exits.FAILED


def _finish(session: Session, status: Json) -> int:
    if status["status"] == "completed":
        show_ship(session, status)
    else:
        session.terminal.say()
        show_next(session, status)
    return _outcome(status)


def _outcome(status: Json) -> int:
    return exits.OK if status["status"] == "completed" else exits.FAILED
