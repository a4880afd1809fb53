"""Fills in templates, and writes the result as a new folder: whole, or not at all."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from stretto_hookspecs import StrettoError

#: Each file there ends in `.tmpl`, so that no tool takes it for code. `{{key}}` is replaced, in paths too.
TEMPLATES = Path(__file__).with_name("templates")


def shown(folder: Path) -> str:
    """As it would be typed here."""
    path = os.path.relpath(folder)
    return path if path.startswith("..") else f"./{path}"


def refuse_existing(folder: Path) -> None:
    if os.path.lexists(folder):
        raise StrettoError("name_taken", f"{shown(folder)} exists already. Choose another name, or move it away.")


@contextmanager
def new_folder(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True)
    try:
        yield
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def render(template: str, folder: Path, values: Mapping[str, str]) -> None:
    def fill(text: str) -> str:
        for key, value in values.items():
            text = text.replace("{{" + key + "}}", value)
        return text

    for source in (TEMPLATES / template).rglob("*.tmpl"):
        target = folder / fill(str(source.relative_to(TEMPLATES / template).with_suffix("")))
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(fill(source.read_text(encoding="utf-8")), encoding="utf-8")
