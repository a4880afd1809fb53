"""Reads files of the source. Whatever is wrong with one is a refusal that names it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from stretto_hookspecs import StrettoError, count_json_values, decode_text

T = TypeVar("T")

# The same as Stretto's limits for an artifact and for a pack's file.
_TEXT_MIB = 16
FILE_MIB = 64
# A project is imported whole, so all that is read of it is in memory at once.
_TOTAL_MIB = 64
_TOTAL_VALUES = 500_000


@dataclass
class _Allowance:
    bytes: int = _TOTAL_MIB << 20
    values: int = _TOTAL_VALUES


_left = ContextVar[_Allowance]("left")


@contextmanager
def one_allowance() -> Iterator[None]:
    """The files that the block reads share the limits."""
    token = _left.set(_Allowance())
    try:
        yield
    finally:
        _left.reset(token)


def _past(path: Path, limit: str) -> StrettoError:
    return StrettoError(
        "too_large",
        f"With {path}, the project or workflow is past the limit of {limit}. "
        "Move that file or some old runs away, and import again.",
    )


def damaged(path: Path, cause: str) -> StrettoError:
    return StrettoError("damaged_file", f"{path} is damaged: {cause}. Mend it, or move it away, and import again.")


def older(path: Path, sign: str) -> StrettoError:
    return StrettoError(
        "older_format",
        f"{path} is from an older Harmonia ({sign}), whose format cannot be imported. "
        "Move it away to bring the rest, and import again.",
    )


def check_readable(path: Path, limit_mib: int = FILE_MIB) -> None:
    if not (path.is_file() and os.access(path, os.R_OK)):
        raise damaged(path, "it is not a file that can be read")
    if path.stat().st_size > limit_mib << 20:
        raise StrettoError(
            "too_large", f"{path} is larger than the limit of {limit_mib} MiB. Move it away, and import again."
        )


def read_text(path: Path) -> str:
    check_readable(path, _TEXT_MIB)
    left = _left.get(_Allowance())
    left.bytes -= path.stat().st_size
    if left.bytes < 0:
        raise _past(path, f"{_TOTAL_MIB} MiB of text")
    try:
        text = decode_text(path.read_bytes())
    except UnicodeDecodeError:
        raise damaged(path, "it is not UTF-8 text") from None
    if "\0" in text:
        raise damaged(path, "it holds NUL bytes")
    return text


def read_json(path: Path, missing: Any = None) -> Any:
    """`missing` stands for a file that Harmonia makes on first use."""
    if missing is not None and not os.path.lexists(path):
        return missing
    content, left = read_text(path).encode(), _left.get(_Allowance())
    left.values -= count_json_values(content, left.values)
    if left.values < 0:
        raise _past(path, f"{_TOTAL_VALUES:,} JSON values")
    try:
        return from_json(content, allow_inf_nan=False)
    except ValueError as error:
        raise damaged(path, f"it is not valid JSON ({error})") from None


def checked(path: Path, value: Any, shape: TypeAdapter[T], place: str = "") -> T:
    try:
        return shape.validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, [*filter(None, [place]), *first["loc"]]))[:200]
        cause = "Input should be an object" if first["type"] == "model_type" else first["msg"]
        raise damaged(path, f'at "{where}": {cause}' if where else cause) from None


def entries(folder: Path) -> list[Path]:
    """What is in a folder, if there is one, without hidden files."""
    if not os.path.lexists(folder):
        return []
    if not folder.is_dir():
        raise damaged(folder, "it is not a folder")
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def files_below(folder: Path) -> Iterator[Path]:
    """A link is listed, and never entered."""
    found = entries(folder)
    for path in found:
        if path.is_dir() and not path.is_symlink():
            found.extend(entries(path))
        else:
            yield path
