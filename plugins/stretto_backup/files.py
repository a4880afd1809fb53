"""Which files of the data folder a backup holds."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from stretto_hookspecs import StrettoError, mask_secrets

_FOLDERS = (".workflows", ".confirmed", ".teams", "skills")
_SETTINGS = ("overrides.json", "mcp.json")
_RUN = re.compile(r"(iter|patch)-\d+")
_MADE_AGAIN = re.compile(r"\.git|\.venv|node_modules|__pycache__|\.\w+_cache|\.\w+\.tmp")
_CREDENTIALS = re.compile(r"\.env(\..*)?|\.netrc|id_(rsa|ecdsa|ed25519)|.*\.(pem|key|p12|pfx|jks)", re.DOTALL)
#: Stretto's own, which nobody expects in a backup.
_UNREMARKABLE = re.compile(r"\..*|stretto\.db.*|.*\.zip|worktrees")
#: Each value in these is judged by itself.
_SETTINGS_FILE = re.compile(
    r"[^/]+\.json|[^/]+/overrides\.json|(?:[^/.][^/]*|\.workflows/.+|skills/.+)/\.?mcp\.json", re.IGNORECASE
)
#: Files as a person or a task wrote them, with nothing masked.
_UNMASKED = re.compile(r"(?:\.workflows|\.teams|skills|[^/]+/[^/]+/(?:artifacts|set-aside))/.+")
_PIECE_BYTES = 2**20


def _is_kept(parts: list[str], projects: Collection[str], is_folder: bool) -> bool:
    """Only what is known to be Stretto's, since a restore removes files and the folder may hold others."""
    top, *below = parts
    if any(_MADE_AGAIN.fullmatch(part) for part in parts) or (not is_folder and _CREDENTIALS.fullmatch(parts[-1])):
        return False
    if not below:
        return top in _FOLDERS or top in projects if is_folder else top.endswith(".json") and top[0] != "."
    if top in _FOLDERS:
        return True
    is_in_run = bool(_RUN.fullmatch(below[0])) and below[1:2] != ["worktrees"]
    return top in projects and top[0] != "." and (is_in_run or "/".join(below) in _SETTINGS)


def is_restorable(path: str, projects: Collection[str]) -> bool:
    """Whether a backup could have held it, and it stays inside the data folder on every system."""
    parts = path.split("/")
    is_plain = all(part.strip(". ") for part in parts) and not re.search(r"[\x00-\x1f\\\ud800-\udfff]", path)
    has_drive = ":" in (path if os.name == "nt" else parts[0])
    return is_plain and not has_drive and _is_kept(parts, projects, False)


@dataclass
class Listing:
    #: Paths within the data folder.
    kept: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def add(self, data_dir: Path, path: str) -> None:
        is_unsafe = _UNMASKED.fullmatch(path) and not is_settings(path) and _holds_secret(data_dir / path)
        (self.left_out if is_unsafe else self.kept).append(path)


def is_settings(path: str) -> bool:
    return bool(_SETTINGS_FILE.fullmatch(path))


def list_files(data_dir: Path, projects: Collection[str]) -> Listing:
    found, folders = Listing(), [list[str]()]
    for parts in folders:
        for entry in _entries(data_dir.joinpath(*parts)):
            inner = [*parts, entry.name]
            path = "/".join(inner)
            if entry.is_dir(follow_symlinks=False) and _is_kept(inner, projects, True):
                folders.append(inner)
            elif entry.is_file(follow_symlinks=False) and is_restorable(path, projects):
                found.add(data_dir, path)
            elif _may_be_missed(entry.name):
                found.left_out.append(path)
    return found


def _holds_secret(path: Path) -> bool:
    with suppress(FileNotFoundError), path.open("rb") as file:
        last = b""
        while piece := file.read(_PIECE_BYTES):
            # The overlap is for a secret that lies across two pieces.
            text, last = (last + piece).decode(errors="replace"), piece[-(2**14) :]
            if mask_secrets(text) != text:
                return True
    return False


def _may_be_missed(name: str) -> bool:
    is_the_users = name in (".oauth", ".notifications", *_FOLDERS) or _CREDENTIALS.fullmatch(name)
    return bool(is_the_users) or not (_MADE_AGAIN.fullmatch(name) or _UNREMARKABLE.fullmatch(name))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except FileNotFoundError:  # A server has just removed it.
        return []


def check_way(data_dir: Path, paths: Iterable[str]) -> None:
    """Nothing is written through a link, which could lead anywhere."""
    for place in sorted({place for path in map(Path, paths) for place in (path, *path.parents[:-1])}):
        if (data_dir / place).is_symlink():
            raise StrettoError(
                "invalid_path",
                f"{data_dir / place} is a link, where the backup has files. Nothing changed. Move the link away.",
            )


def worktrees(data_dir: Path, project: str) -> list[str]:
    found = (data_dir / project).glob("*/worktrees/*")
    return [path.relative_to(data_dir).as_posix() for path in found if _RUN.fullmatch(path.parts[-3])]
