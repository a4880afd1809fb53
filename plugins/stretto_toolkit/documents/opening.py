"""Opens a document within the limits, and turns a library's complaints into a message."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from stretto_hookspecs import ToolScope, how_to_install

from ..places import Workspace
from ..sources import Failure

_FILE_MIB = 64
_UNPACKED_MIB = 256
_KINDS = {".pdf": "pdf", ".docx": "docx", ".xlsx": "xlsx", ".xlsm": "xlsx"}
#: How the formats before 2007 start, and the later ones when they have a password.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


class Document(NamedTuple):
    """One version of a file, so that what was read of it can be kept."""

    file: Path
    name: str
    kind: str
    version: tuple[int, ...]

    def content(self) -> BytesIO:
        content = self.file.read_bytes()
        if content.startswith(_COMPOUND_FILE):
            raise Failure(f"{self.name} has a password, or is in an old Office format. Save a plain copy of it.")
        if self.kind != "pdf":
            with ZipFile(BytesIO(content)) as archive:
                if sum(part.file_size for part in archive.infolist()) > _UNPACKED_MIB * 2**20:
                    raise Failure(f"{self.name} unpacks to more than the limit of {_UNPACKED_MIB} MiB. Split it.")
        return BytesIO(content)


def find(scope: ToolScope, path: str) -> Document:
    workspace = Workspace(scope)
    file = workspace.file(path, _FILE_MIB)
    if file.suffix.lower() not in _KINDS:
        raise Failure(
            f"{path} is not a .pdf, .docx, .xlsx or .xlsm file. Read text and CSV with read_file, and have other "
            "formats saved as one of these."
        )
    status = file.stat()
    version = (status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size)
    return Document(file, workspace.name_of(file), _KINDS[file.suffix.lower()], version)


@contextmanager
def explaining(document: Document) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise Failure(f'This needs the extra "documents" ({error}). {how_to_install("documents")}') from None
    except (Failure, PermissionError, MemoryError):
        raise
    except Exception as error:  # The libraries raise all sorts on a damaged file.
        if type(error).__name__ == "LimitReachedError":  # pypdf's, which may not be installed.
            raise Failure(f"Reading {document.name} takes more than the limit of its parser. Split it.") from None
        raise Failure(
            f"{document.name} is damaged, or is not a {document.kind.upper()} file ({type(error).__name__}: "
            f"{str(error)[:200]}). Open it and save it again."
        ) from None


def plain(value: Any) -> Any:
    """A cell's value as JSON holds it."""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value) if isinstance(value, timedelta) else value
