"""The operation `run_ship`."""

from pathlib import Path, PurePosixPath
from typing import Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from stretto_hookspecs import Call, StrettoError, listing

from .. import run_worktrees
from . import pushing
from .committing import Commit, finish, message_for, scratch_folder
from .pull_requests import Proposal, open_pull_request
from .rechecking import obstacle
from .refusals import cannot_ship, not_as_checked
from .repository import Repository
from .runs import CompletedRun, Json, other_unshipped
from .selection import Selection


class ShipOrder(BaseModel):
    model_config = ConfigDict(extra="forbid")

    project_name: str
    context: str | None = None
    branch: str | None = Field(None, description="A branch to make and switch to; by default the folder's")
    message: str | None = Field(None, pattern=r"^[^\x00]*[^\x00\s][^\x00]*$", description="By default the request")
    push: bool = False
    pr: bool = Field(False, description="Push, and open a pull request")
    include: list[str] = Field([], description="Files and folders, from the project's, to commit as they are")
    without_edits: bool = Field(False, description="Commit the run's files as checked, though edited since")
    unchecked: bool = Field(False, description="Commit it even if it is not the code that was checked")
    receipt: bool = Field(True, description="Commit the run's receipt too")
    dry_run: bool = Field(False, description="Only say what would be committed")
    plan: str | None = Field(None, description="A dry run's `plan`; it refuses if the commit would now differ")


class ShippedFile(TypedDict):
    path: str
    status: Literal["added", "modified", "deleted"]


class PullRequest(TypedDict):
    #: None if none was opened; `title` and `body` are then the text to paste.
    url: str | None
    title: NotRequired[str]
    body: NotRequired[str]
    problem: NotRequired[str]


class Shipment(TypedDict):
    context: str
    branch: str
    #: None in a dry run, unless it was made before.
    commit: str | None
    #: What this call commits, and what stays uncommitted.
    files: list[ShippedFile]
    leftOut: list[str]
    #: Whether the commit is the tree that the `run` checked, was checked `again`, was not, or nothing ever was.
    checked: Literal["run", "again", "no", "never"]
    #: Of a dry run that would commit: the value for `plan`, the message, and the commits that the run made itself.
    plan: NotRequired[str]
    message: NotRequired[str]
    runCommits: NotRequired[list[str]]
    #: Of a dry run of another tree than the run checked: why it is one, and why it cannot be checked, if so.
    difference: NotRequired[str]
    uncheckable: NotRequired[str]
    #: Of a dry run that would push: the person's commits from before the run that the remote is not known to have.
    alsoPushed: NotRequired[list[str]]
    #: The remote that has it, or in a dry run will.
    remote: str | None
    pullRequest: NotRequired[PullRequest]
    notes: list[str]


def run_ship(call: Call, args: ShipOrder) -> Shipment:
    run = CompletedRun(call, args.project_name, args.context)
    if run.folder is None:
        return _ship_remote(run, args)
    if run.home is None:
        raise StrettoError("cannot_ship", f"{run.folder} is gone. Put it back, then ship again.")
    repository = Repository(run.home)
    if args.branch is not None:
        repository.check_name(args.branch)
    with scratch_folder(repository) as scratch:
        notes: list[str] = []
        finish(run, repository, scratch, notes)
        shipment = _shipped_before(run, repository)
        branch = args.branch or (shipment["branch"] if shipment else repository.branch)
        if branch is None:
            raise cannot_ship(f"No branch is checked out in {run.folder}. Name a new branch.", "branch")
        remote = pushing.remote_for(repository, branch) if args.push or args.pr else None
        if args.pr and remote and pushing.is_default_branch(repository, remote, branch):
            raise cannot_ship(f"A pull request needs another branch than {branch}. Name a new one.", "branch")
        result = Shipment(
            context=run.context,
            branch=branch,
            commit=None,
            files=[],
            leftOut=[],
            checked="run",
            remote=remote,
            notes=notes,
        )
        if shipment:
            result["notes"].append(f"{run.context} was committed before.")
            shipment = shipment if args.dry_run else _put_on(run, repository, shipment, branch)
        else:
            shipment = _commit(run, repository, scratch, args, result)
    if shipment:
        result["commit"], result["checked"] = shipment["commit"], shipment["checked"]
    if args.dry_run and remote and (base := repository.fork_point(run.status.get("baseCommit"))):
        result["alsoPushed"] = repository.log(base, "--not", f"--remotes={remote}")
    if args.dry_run or not shipment:
        return result
    if remote:
        pushing.push(repository, remote, branch, shipment["commit"])
        run.record("git/shipped", shipment := {**shipment, "remote": remote})
    if remote and args.pr:
        result["pullRequest"] = _propose(run, shipment, _proposal(run, repository, shipment, args), repository.top)
    if run.home == run.folder and not run.shares_folder() and run_worktrees.clear_if_shipped(run.request):
        result["notes"].append(f"The run's worktree was removed. Its branch stays, in {run.origin}.")
    return result


def _shipped_before(run: CompletedRun, repository: Repository) -> Json | None:
    """A commit that the person has since undone or rewritten does not count."""
    for shipment in run.recorded("git/shipped")[-1:]:
        ref, commit = f"refs/heads/{shipment['branch']}", shipment["commit"]
        if repository.contains(ref, commit):
            return shipment
        if run.home != run.folder or not repository.commit_of(ref):
            message = f"{run.context} was shipped as {commit[:10]}, which is no longer on {shipment['branch']}."
            raise StrettoError("cannot_ship", f"{message} Carry on with git.")
    if run.home != run.folder:
        raise StrettoError("cannot_ship", f"{run.folder} is gone. `stretto diff` gives the change as a patch.")
    return None


def _put_on(run: CompletedRun, repository: Repository, shipment: Json, branch: str) -> Json:
    if branch == shipment["branch"]:
        return shipment
    if not repository.contains(f"refs/heads/{branch}", shipment["commit"]):
        repository.output("branch", "--", branch, shipment["commit"])
    moved = {key: shipment[key] for key in ("commit", "tree", "checked")} | {"branch": branch}
    run.record("git/shipped", moved)
    return moved


def _commit(run: CompletedRun, repository: Repository, scratch: Path, args: ShipOrder, result: Shipment) -> Json | None:
    repository.check_at_rest()
    branch, include = result["branch"], [PurePosixPath(path).as_posix() for path in args.include]
    if repository.commit_of(f"refs/heads/{branch}") not in (None, repository.commit_of("HEAD")):
        raise cannot_ship(f"The branch {branch} is at another commit than the run's code. Name a new one.", "branch")
    selection = Selection(run, repository, scratch, include, args.without_edits)
    known = {
        ".",
        *selection.present,
        *selection.earlier,
        *selection.edited,
        *selection.changes,
        *selection.committed_beside,
    }
    for given in include:
        if given not in known and not any(f"{path}/".startswith(f"{given}/") for path in known):
            raise StrettoError("invalid_path", f"{given} is none of the project's source files. Include only those.")
    base = run.status.get("baseCommit")
    _check_commits(selection)
    _check_order(run, selection)
    own = repository.log(f"{base}..HEAD" if base else "HEAD")
    if not (selection.changes or own):
        advice = f" You can include your own work: {listing(left)}." if (left := selection.left_out) else ""
        raise cannot_ship(f"{run.context} changed no file, so there is nothing to ship.{advice}", paths=left)
    commit, before = Commit(run, repository, scratch, selection), repository.files(selection.head)
    message = args.message or message_for(run, list(selection.changes))
    has_receipt = args.receipt and "receipt_get" in run.call.host.operations
    for path, id in {**selection.changes, **({run.receipt_path: "new"} if has_receipt else {})}.items():
        result["files"].append(
            {"path": path, "status": "deleted" if id is None else "modified" if path in before else "added"}
        )
    result["leftOut"] = selection.left_out
    if args.dry_run:
        result["checked"] = (
            "never" if not run.verified_tree else "run" if commit.source_hash == run.verified_tree else "no"
        )
        result["plan"], result["message"], result["runCommits"] = commit.tree, message, own
        if result["checked"] == "no":
            result["difference"] = commit.difference()
            if why := obstacle(run):
                result["uncheckable"] = why
        return None
    if args.plan not in (None, commit.tree):
        raise StrettoError("cannot_ship", "The files changed after they were shown. Nothing was committed. Ship again.")
    shipment = commit.make(branch, message, with_receipt=args.receipt, unchecked=args.unchecked)
    result["notes"] += commit.notes
    return shipment


def _check_commits(selection: Selection) -> None:
    swept = [path for path in selection.committed_beside if not selection.is_included(path)]
    if paths := swept or selection.removed_secrets():
        before = selection.history.before_unpublished()
        reset = before and f"undo the run's commits with `git reset {before[:10]}`, which keeps the files"
        raise not_as_checked(
            "committed",
            f"A commit that is not pushed yet took along {'' if swept else 'a secret in '}{listing(paths)}, which the "
            "run's diff does not show. Nothing was changed. Include that to keep it, or "
            f"{reset or 'take it out of that commit with git'}.",
            paths=paths,
        )


def _check_order(run: CompletedRun, selection: Selection) -> None:
    """The run's change of a file that an earlier run added would be left behind for good."""
    others = other_unshipped(run.call.host, run.call.caller, run.project, run.context) if selection.stranded else []
    for other in (other for other in others if other["dir"] == run.status["dir"]):
        added = {file["path"] for file in other.get("changes", {}).get("files", ()) if file["status"] != "modified"}
        if paths := [path for path in selection.stranded if path in added]:
            raise not_as_checked(
                "tangled",
                f"{run.context} changed {listing(paths)}, which {other['context']} added and has not shipped. Nothing "
                f"was committed. Ship {other['context']} first, or include a file to commit it whole.",
                paths=paths,
            )


def _proposal(run: CompletedRun, repository: Repository, shipment: Json, args: ShipOrder) -> Proposal:
    branch, commit, remote = shipment["branch"], shipment["commit"], shipment["remote"]
    title, _, rest = (
        (args.message or repository.text("log", "-1", "--no-show-signature", "--format=%B", commit))
        .strip()
        .partition("\n")
    )
    is_fork = remote != "upstream" and "upstream" in repository.text("remote").split()
    base = Repository(Path(run.origin)).branch if run.origin else run.status.get("branch")
    started_at = run.status.get("baseCommit")
    known = f"refs/remotes/{'upstream' if is_fork else remote}/{base}"
    has_base = base != branch and bool(started_at and repository.commit_of(known))
    has_base = has_base and (not run.origin or repository.contains(f"refs/heads/{base}", str(started_at)))
    url = repository.answer("config", f"remote.{remote}.pushurl") or repository.answer("config", f"remote.{remote}.url")
    body = run.receipt("md", shipment["tree"]) or rest.strip()
    return Proposal(title, body, branch, commit, base if has_base else None, url or "", is_fork=is_fork)


def _propose(run: CompletedRun, shipment: Json, proposal: Proposal, folder: Path) -> PullRequest:
    if url := shipment.get("pullRequest"):
        return {"url": url}
    url, problem = open_pull_request(proposal, folder)
    if url:
        run.record("git/shipped", {**shipment, "pullRequest": url})
        return {"url": url}
    text = PullRequest(url=None, title=proposal.title, body=proposal.body)
    return {**text, "problem": problem} if problem else text


def _ship_remote(run: CompletedRun, args: ShipOrder) -> Shipment:
    (url, _, base), branch, commit = run.source.partition("#"), run.status["branch"], run.status["commit"]
    if commit is None:
        raise StrettoError("cannot_ship", f"{run.context} made no commit, so there is nothing to ship.")
    if args.branch not in (None, branch) or args.include:
        message = f"{run.context} is on the branch {branch} of {url} already. Name no other, and include no files."
        raise StrettoError("cannot_ship", message)
    tree = run.ask("source_hash")["tree"]
    result = Shipment(
        context=run.context,
        branch=branch,
        commit=commit,
        files=[],
        leftOut=[],
        checked="never" if not run.verified_tree else "run" if tree == run.verified_tree else "no",
        remote=url,
        notes=[f"{run.context} is on its branch already, so there is nothing to commit or push."],
    )
    if args.dry_run:
        return result
    shipment = {"branch": branch, "commit": commit, "tree": tree, "checked": result["checked"]}
    run.record("git/shipped", shipment := {**shipment, **(run.recorded("git/shipped") or [{}])[-1]})
    if args.pr:
        title, _, rest = (args.message or message_for(run, [])).strip().partition("\n")
        proposal = Proposal(
            title, run.receipt("md") or rest.strip(), branch, commit, base or None, url, is_elsewhere=True
        )
        result["pullRequest"] = _propose(run, shipment, proposal, run.call.data_dir)
    return result
