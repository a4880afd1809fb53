"""Copies of the packs in a repository that a person has confirmed. Only these are used, and only their code runs."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from stretto_hookspecs import EXECUTABLE, RECEIPTS, is_never_source

from ..common import limits
from ..common.documents import DocumentError
from ..common.files import replace_file
from ..common.hashing import canonical, digest

REPOSITORY = ".stretto"
PACKS = "workflows"
_COPIES = ".confirmed"
#: `pack new` writes it for editors. Its thousands of lines would bury what a person must read, so it is left out.
_EDITORS_SCHEMA = "workflow.schema.json"
#: What a pack says, as against what it runs. An author may edit these and still check the pack.
_DEFINITION = re.compile(r"workflow\.\w+|(roles|schemas)/[^/]+\.(md|json)|[^/]+\.md", re.IGNORECASE)

#: A path, with EXECUTABLE after a second slash for a program → the file's bytes, one character for each.
Files = Mapping[str, str]
_PROGRAM = f"//{EXECUTABLE}"


def path_in(key: str) -> str:
    return key.removesuffix(_PROGRAM)


def read_files(folder: Path) -> dict[str, str]:
    files: dict[str, str] = {}
    size, folders = 0, [folder] if os.path.lexists(folder) else []
    try:
        for path in folders:
            name = path.relative_to(folder).as_posix()
            if path.is_symlink() or not (path.is_dir() or path.is_file()):
                raise DocumentError(f"{path} is a link or a special file. Put the file itself there")
            if path.is_dir():
                folders += sorted(path.iterdir())
            elif not (is_never_source(name) or path.name == _EDITORS_SCHEMA or _is_receipt(name)):
                size += (status := path.stat()).st_size
                if size > limits.REPOSITORY_BYTES or len(files) >= limits.REPOSITORY_FILES:
                    most = f"{limits.REPOSITORY_FILES:,} files and {limits.REPOSITORY_BYTES >> 20} MiB"
                    raise DocumentError(f"{folder} is past its limit of {most}. Move the rest out of it")
                is_program = status.st_mode & 0o100 and os.name != "nt"
                files[name + _PROGRAM if is_program else name] = path.read_bytes().decode("latin-1")
    except OSError as error:
        raise DocumentError(f"{error.filename} cannot be read ({error.strerror}). Mend that") from None
    return files


def _is_receipt(name: str) -> bool:
    """`ship` adds one with each run. Nothing is taken from them, so they need no confirmation."""
    return name.startswith("receipts/") and name.endswith(RECEIPTS)


def copy_of(data_dir: Path, key: str) -> Path:
    return data_dir / _COPIES / key[:24]


def is_copy(data_dir: Path, folder: Path) -> bool:
    return folder.is_relative_to(data_dir / _COPIES)


def write_copy(data_dir: Path, key: str, files: Files) -> None:
    """The store has the content, so a copy that is missing is only written again."""
    copy = copy_of(data_dir, key)
    copy.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=".", dir=copy.parent))
    try:
        for name, content in files.items():
            replace_file(draft / path_in(name), content.encode("latin-1"))
            if name.endswith(_PROGRAM):
                (draft / path_in(name)).chmod(0o700)
        for pack in draft.glob(f"{PACKS}/*/"):
            replace_file(_marker(data_dir, pack), f"{copy.name}/{PACKS}/{pack.name}")
        draft.rename(copy)
    except OSError:
        if not copy.is_dir():  # Otherwise another process was first.
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def is_in_repository(folder: Path) -> bool:
    return (REPOSITORY, PACKS) in pairwise(part.lower() for part in folder.parts)


def located(path: Path) -> Path:
    """Its real path, unless that would follow a link out of a repository's packs and so make it the person's own."""
    plain = Path(os.path.abspath(path))  # noqa: PTH100
    return plain if is_in_repository(plain) and not is_in_repository(path.resolve()) else path.resolve()


def code_folder(data_dir: Path, folder: Path) -> Path | None:
    """Where a pack's code is run from. For one in a repository that is a confirmed copy, or None if there is none."""
    if not is_in_repository(real := located(folder)):
        return folder
    try:
        copy = data_dir / _COPIES / _marker(data_dir, real).read_text(encoding="utf-8")
    except (OSError, DocumentError):
        return None
    return copy if copy.is_dir() else None


def _marker(data_dir: Path, pack: Path) -> Path:
    code = {path_in(name): text for name, text in read_files(pack).items() if not _DEFINITION.fullmatch(path_in(name))}
    return data_dir / _COPIES / f"code-{digest(canonical(code))}"
