"""Pushes a shipped commit, never with force."""

from stretto_hookspecs import StrettoError

from .repository import Repository, said


def remote_for(repository: Repository, branch: str) -> str:
    """The one that `git push` would choose."""
    known = repository.text("remote").split()
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    for name in (*(repository.answer("config", key) for key in keys), "origin", *(known if len(known) == 1 else ())):
        if name in known:
            return str(name)
    advice = (
        "Choose one with `git config remote.pushDefault NAME`" if known else "Add one with `git remote add origin URL`"
    )
    raise StrettoError("cannot_ship", f"The repository has no remote to push to. {advice}, then ship again.")


def is_default_branch(repository: Repository, remote: str, branch: str) -> bool:
    default = repository.answer("symbolic-ref", "-q", f"refs/remotes/{remote}/HEAD")
    return default == f"refs/remotes/{remote}/{branch}" if default else branch in ("main", "master")


def push(repository: Repository, remote: str, branch: str, commit: str) -> None:
    ref = f"refs/heads/{branch}"
    is_tip = repository.commit_of(ref) == commit
    if not is_tip and repository.contains(f"refs/remotes/{remote}/{branch}", commit):
        return
    tracks = is_tip and not repository.answer("config", f"branch.{branch}.merge")
    # Later commits on the branch were not checked, and are the person's to push.
    ended = repository.run("push", *["--set-upstream"] * tracks, "--", remote, f"{ref if is_tip else commit}:{ref}")
    if ended.returncode:
        later = "" if is_tip else f"{branch} has later commits, such as a merge, which only `git push` sends. "
        raise StrettoError(
            "git_failed",
            f"The commit {commit[:10]} is on {branch}, but the push failed:\n{said(ended)}\n"
            f"{later}Mend that and ship again, or name a new branch.",
            {"options": ["branch"]},
        )
