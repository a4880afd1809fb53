"""From a clone on this machine to the project whose source is its remote."""

import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from stretto_hookspecs import StrettoError, is_url

_PLACE = re.compile(r"(?:\w+://)?(?:[^/]*@)?(?P<host>\[[^]]*\]|[^:/]*)(?::\d+(?=/))?[:/]+(?P<path>.*)", re.DOTALL)


class Clone(NamedTuple):
    project: str
    folder: Path


def name_for(url: str, sources: Mapping[str, str]) -> str:
    """That of the project which has this repository and branch already, or else the repository's own."""
    for project, source in sources.items():
        if source.partition("#")[2] == url.partition("#")[2] and _is_same_repository(source, url):
            return project
    return _place(url)[1].rpartition("/")[2]


def _is_same_repository(one: str, other: str) -> bool:
    """One person clones over SSH, and another over HTTPS."""
    return is_url(one) and is_url(other) and _place(one) == _place(other)


def source_of(folder: Path) -> str:
    if remote := remote_of(folder):
        return remote
    raise StrettoError(
        "invalid_path",
        f"A team's server reaches code through git, and {folder} has no remote. Add one with `git remote add origin "
        "URL`, or run `stretto init NAME URL`.",
    )


def remote_of(folder: Path) -> str | None:
    """The URL of `origin`, or else of the first remote."""
    remotes = _remotes(folder)
    return remotes.get("origin") or next(iter(remotes.values()), None)


def project_of(folder: Path, sources: Mapping[str, str]) -> Clone | None:
    """Of several projects of one repository, it is the one of the branch that is checked out, if any is."""
    urls = _remotes(folder).values() if any(map(is_url, sources.values())) else ()
    names = [name for name, source in sources.items() if any(_is_same_repository(source, url) for url in urls)]
    if len(names) > 1:
        branch = _git(folder, "branch", "--show-current")
        names = [name for name in names if sources[name].endswith(f"#{branch}")]
    return Clone(names[0], Path(_git(folder, "rev-parse", "--show-toplevel") or folder)) if len(names) == 1 else None


def _place(url: str) -> tuple[str, str]:
    match = _PLACE.fullmatch(url.partition("#")[0])
    host, path = (match["host"], match["path"]) if match else ("", url)
    return host.lower(), unquote(path).rstrip("/").removesuffix(".git").rstrip("/")


def _remotes(folder: Path) -> dict[str, str]:
    lines = (line.partition(" ") for line in _git(folder, "config", "--get-regexp", r"^remote\..*\.url$").splitlines())
    return {key.removeprefix("remote.").removesuffix(".url"): _as_shared(url) for key, _, url in lines}


def _as_shared(url: str) -> str:
    """A clone's URL may hold its owner's credentials, which must not leave this machine."""
    return Path(url).as_uri() if Path(url).is_absolute() else re.sub(r"^(https?://)[^/]*@", r"\1", url)


def _git(folder: Path, *words: str) -> str:
    try:
        done = subprocess.run(["git", "-C", folder, *words], capture_output=True, stdin=subprocess.DEVNULL)
    except (OSError, ValueError):  # Without git there are no clones.
        return ""
    return done.stdout.decode(errors="replace").strip()
