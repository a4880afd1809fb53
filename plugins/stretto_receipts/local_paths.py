"""Keeps the machine's folders out of a receipt: they name its user, and mean nothing in a clone."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from .summary import Json

_ELSEWHERE = "…"
#: What lies under these is local, whether or not it is still there. "/api/users" in a request is not.
_ROOTS = frozenset(("home", "Users", "root", "tmp", "var", "private", "usr", "opt", "mnt", "nix", "Volumes"))
#: Where a path may begin: not inside a word or a URL, but after an option such as -I, a colour, or an escaped newline.
_START = r"(?:(?<![\w.~…/\\*-])|(?<=\B-[A-Za-z])|(?<=file://)|(?<=\[\dm)|(?<=[\[;]\d\dm)|(?<=\\[nt]))"
_NAME = r"""[^\s/\\:;,"'`<>|()\[\]{}\x00-\x1f]"""
_STEPS = rf"(?:[/\\]+{_NAME}+)"
_IS_ABSOLUTE = re.compile(r"/.|[A-Za-z]:[/\\]|\\\\")
#: The end of a log may begin in the middle of a path.
_CUT_PATH, _SHORTEST_CUT = re.compile(rf"\A{_NAME}*{_STEPS}+"), 500


def hide_paths(events: Sequence[Json], data_dir: Path) -> None:
    """A path in the run's folder, or the project's, becomes relative. Of any other only the last name is kept."""
    starts = [event["data"] for event in events if event["type"] == "run.started"]
    own = {start[key] for start in starts for key in ("folder", "origin") if _is_absolute(start.get(key))}
    hider = _Hider(own, {str(data_dir), os.path.expanduser("~"), *_programs(events)})  # noqa: PTH111 (it never raises)
    for event in events:
        event["data"], event["caller"] = hider.walk(event["data"]), hider.walk(event["caller"])


def hide_paths_in(text: str, folders: Sequence[str], data_dir: Path) -> str:
    return _Hider(set(filter(_is_absolute, folders)), {str(data_dir), os.path.expanduser("~")}).text(text)  # noqa: PTH111


def _is_absolute(value: object) -> bool:
    return isinstance(value, str) and _IS_ABSOLUTE.match(value) is not None


def _programs(events: Sequence[Json]) -> Iterator[str]:
    """The paths that the events name as such. Only so can one with a space in it be found in a text."""
    for event in events:
        data = event["data"]
        yield data.get("python") or ""
        for command in data["settings"]["commands"].values() if "settings" in data and "/" not in event["type"] else ():
            yield from (*command["argv"][:1], command["folder"], *command["path"].split(os.pathsep))
        if event["type"] == "effect.finished" and isinstance(argv := data["evidence"].get("argv"), list):
            yield from map(str, argv[:1])


class _Hider:
    def __init__(self, own: set[str], others: set[str]) -> None:
        self._own = own
        known = sorted(filter(_is_absolute, own | others), key=len, reverse=True)
        # One folder of a single name, such as /app, would take every route of that name with it.
        spellings = "|".join(re.escape(path) for path in known if path in own or len(_names(path)) > 1) or "(?!)"
        self._path = re.compile(
            rf"{_START}(?:(?P<known>{spellings})(?![\w-]|\.\w)(?P<rest>{_STEPS}*)"
            rf"|(?:[A-Za-z]:|\\(?=\\[\w.-]+\\)){_STEPS}+|(?P<guess>/{_NAME}+{_STEPS}+))"
        )
        self._exists = cache(os.path.lexists)
        self.text = cache(self._text)

    def walk(self, value: Any, key: str = "") -> Any:
        if isinstance(value, str):
            is_cut = key == "tail" and len(value) >= _SHORTEST_CUT
            value = self.text(value) if "/" in value or "\\" in value else value
            return _CUT_PATH.sub(lambda found: _last_name(found[0]), value) if is_cut else value
        if key == "notSource":  # A glob begins with a slash to match only at the top.
            return value
        if isinstance(value, dict):
            # A command's PATH is nothing but local folders.
            left_out = "path" if "argv" in value and "folder" in value else None
            return {self.walk(name): self.walk(inner, name) for name, inner in value.items() if name != left_out}
        return [self.walk(inner) for inner in value] if isinstance(value, list) else value

    def _text(self, text: str) -> str:
        return self._path.sub(self._shortened, text)

    def _shortened(self, found: re.Match[str]) -> str:
        if found["known"] in self._own:
            return found["rest"].lstrip("/\\") or "."
        if found["guess"]:
            top, second, *_ = _names(found["guess"])
            is_device = top == "dev" and second != "shm"
            if is_device or not (top in _ROOTS or self._exists(f"/{top}/{second}")):
                return found[0]
        return _last_name(found[0])


def _names(path: str) -> list[str]:
    return [name for name in re.split(r"[/\\]+", path) if name]


def _last_name(path: str) -> str:
    names = _names(path)
    is_home = path == os.path.expanduser("~") or (len(names) > 1 and names[-2] in ("home", "Users"))  # noqa: PTH111
    return _ELSEWHERE if is_home else f"{_ELSEWHERE}/{names[-1]}"
