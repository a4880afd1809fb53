"""Skills in the SKILL.md format. Their files are read each time that they are needed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any

from stretto_hookspecs import StrettoError, decode_text

_MOST_BYTES = 2**20
#: The format allows 1,024, but published skills have more. Every prompt holds it, so it is cut somewhere.
_DESCRIPTION_CHARACTERS = 4096
_LISTED_FILES = 100
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*")
_TOOL = re.compile(r"[^\s,(]+(?:\([^)]*\))?")


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    allowed_tools: tuple[str, ...] | None
    body: str
    folder: Path

    def files(self) -> list[str]:
        paths = (path.relative_to(self.folder).as_posix() for path in self.folder.rglob("*") if path.is_file())
        shown = (path for path in paths if path.lower() != "skill.md" and "/." not in f"/{path}")
        return sorted(shown)[:_LISTED_FILES]

    def read(self, name: str) -> str:
        try:
            # It is looked for first, since resolving gives up at a loop of links and leaves the rest as written.
            path = self.folder / name
            if not (path.is_file() and path.resolve().is_relative_to(self.folder.resolve())):
                raise ValueError(f"the skill has no such file. Its files: {', '.join(self.files()) or 'none'}")
            return _read_text(path)
        except (OSError, ValueError) as error:
            raise StrettoError("not_found", f'"{name}" cannot be read: {error}.') from None


@dataclass(frozen=True)
class Shelf:
    """Folders of skills, of which an earlier one wins, and the globs that limit them."""

    source: str
    folders: Sequence[Path]
    allowed: Sequence[str] | None = None

    @classmethod
    def of(cls, data_dir: Path, packs: Sequence[Path | str | None], policy: Mapping[str, Any] | None) -> "Shelf":
        """A role has only its pack's skills, so that a run does not depend on whose machine it is on."""
        if policy is None:
            return cls("local", [data_dir / "skills"])
        return cls("pack", [Path(pack, "skills") for pack in packs if pack], policy.get("skills"))

    def read(self) -> tuple[list[Skill], list[str]]:
        """The skills, and why any was left out."""
        skills, faults = [], []
        named = {path.name.lower(): path for shelf in reversed(self.folders) for path in sorted(shelf.glob("[!.]*/"))}
        for _, folder in sorted(named.items()):
            if self.allowed is None or any(fnmatchcase(folder.name.lower(), glob) for glob in self.allowed):
                path = next(folder.glob("[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]"), folder / "SKILL.md")
                try:
                    skills.append(_parse(_read_text(path), folder))
                except OSError as error:
                    faults.append(f"{path}: it cannot be read ({error.strerror}).")
                except ValueError as error:
                    faults.append(f"{path}: {error}.")
        return skills, faults

    def find(self, name: str) -> Skill:
        skills, faults = self.read()
        for skill in skills:
            if skill.name == name.lower():
                return skill
        names = ", ".join(skill.name for skill in skills) or "none"
        raise StrettoError("unknown_skill", " ".join([f'There is no skill "{name}" here. Skills: {names}.', *faults]))


def packs_of(scope: Mapping[str, Any]) -> list[str | None]:
    """From what `work_scope` gives."""
    return [scope.get("packDir"), *scope.get("baseDirs", ())]


def _read_text(path: Path) -> str:
    if path.stat().st_size > _MOST_BYTES:
        raise ValueError("it is past the limit of 1 MiB")
    try:
        return decode_text(path.read_bytes())
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text") from None


@lru_cache(maxsize=256)
def _parse(text: str, folder: Path) -> Skill:
    from ruamel.yaml import YAML

    if not (match := _FRONT_MATTER.match(text)):
        raise ValueError("it must begin with `name` and `description` between two lines of ---")
    try:
        # The base loader leaves every scalar a text, so a skill may be called 2048.
        head = YAML(typ="base").load(match[1])
    except Exception as error:  # The parser's errors have no one class.
        mark = getattr(error, "problem_mark", None)
        place = f" at line {len(text[: match.start(1)].splitlines()) + mark.line + 1}" if mark else ""
        raise ValueError(f"its front matter is not valid YAML{place}: {getattr(error, 'problem', error)}") from None
    name, description, tools = (
        head.get(key) if isinstance(head, dict) else None for key in ("name", "description", "allowed-tools")
    )
    if not (isinstance(name, str) and _NAME.fullmatch(name.lower()) and name.lower() == folder.name.lower()):
        raise ValueError("`name` must be the folder's name: up to 64 letters, digits and single inner hyphens")
    if not (isinstance(description, str) and description.strip()):
        raise ValueError("`description` must be a text that says when to use the skill")
    if isinstance(tools, list) and all(isinstance(tool, str) for tool in tools):
        tools = " ".join(tools)
    if not isinstance(tools, str | None):
        raise ValueError("`allowed-tools` must be names of tools, with spaces between them")
    allowed = None if tools is None else tuple(_TOOL.findall(tools))
    description = " ".join(description.split())[:_DESCRIPTION_CHARACTERS]
    return Skill(name.lower(), description, allowed, text[match.end() :].strip(), folder)
