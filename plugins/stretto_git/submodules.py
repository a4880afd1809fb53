"""The submodules of a mirror's checkout. A commit carries which commit each is at, and nothing of their content."""

from pathlib import Path

from .command import git, gitlinks


def declared(checkout: Path) -> list[str]:
    if not (checkout / ".gitmodules").is_file():
        return []
    found = git(checkout, "config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$", passing=(0, 1))
    paths = {entry.partition("\n")[2] for entry in found.split("\0")}
    return [path for path in gitlinks(checkout) if path in paths]


def checked_out(checkout: Path) -> list[str]:
    return [path for path in declared(checkout) if (checkout / path / ".git").exists()]


def register(checkout: Path, paths: list[str]) -> None:
    """This writes to the settings that all of a mirror's checkouts share."""
    for subcommand in ("init", "sync"):
        git(checkout, "submodule", "--quiet", subcommand, "--", *paths)


def update(checkout: Path, paths: list[str], url: str) -> None:
    # git takes no submodule from this machine's disk unasked. A project that is itself there may.
    allowing = ("-c", "protocol.file.allow=always") if url.startswith("file:") else ()
    git(checkout, *allowing, "submodule", "--quiet", "update", "--init", "--recursive", "--force", "--", *paths)
    for path in checked_out(checkout):
        git(checkout / path, "clean", "--quiet", "-d", "--force", "--force")


def edits(submodule: Path, since: str = "HEAD") -> str:
    options = ("--binary", "--no-ext-diff", "--no-color", "--submodule=diff", "--ignore-submodules=untracked")
    return git(submodule, "diff", *options, since, "--")


def is_unpushed(submodule: Path, known: str | None) -> bool:
    """Whether it is at a commit that other machines cannot fetch."""
    return bool(git(submodule, "rev-list", "-1", "HEAD", "--not", "--remotes", "--tags", *filter(None, [known]), "--"))
