"""Reads and writes one mcp.json."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stretto_hookspecs import StrettoError, decode_text, save_file

NAME = "mcp.json"
_LIMIT_BYTES = 256 * 2**10
_ROUTE_KEYS = ("command", "url", "serverUrl", "httpUrl", "type")


@dataclass(frozen=True)
class ConfigFile:
    path: Path
    document: dict[str, Any]
    #: False if it has comments or the like, which writing it back would lose.
    is_plain: bool = True

    @property
    def key(self) -> str:
        """VS Code's files say `servers`."""
        return "servers" if "servers" in self.document and "mcpServers" not in self.document else "mcpServers"

    @property
    def entries(self) -> dict[str, Any]:
        return self.document.get(self.key, {})  # type: ignore[no-any-return]


def read(path: Path) -> ConfigFile:
    """A missing or blank file has no entries."""
    try:
        if path.stat().st_size > _LIMIT_BYTES:
            raise _fault(path, "is past the limit of 256 KiB")
        document, is_plain = _parse(decode_text(path.read_bytes()).rstrip() or "{}")
    except (FileNotFoundError, NotADirectoryError):
        return ConfigFile(path, {})
    except OSError as error:
        raise _fault(path, f"cannot be read ({error.strerror})") from None
    except UnicodeDecodeError:
        raise _fault(path, "is not saved as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise _fault(path, f"is not valid JSON ({error})") from None
    file = ConfigFile(path, _wrapped(document), is_plain)
    if not (isinstance(document, dict) and isinstance(file.entries, dict)) or _is_misplaced(file):
        raise _fault(path, 'does not have the form {"mcpServers": {"NAME": {…}}}')
    return file


def _wrapped(document: Any) -> Any:
    """The `.mcp.json` of a Claude Code plugin has its servers at the top."""
    if not isinstance(document, dict) or {"mcpServers", "servers"} & document.keys():
        return document
    entries = {name: value for name, value in document.items() if isinstance(value, dict)}
    if not any(isinstance(entry.get(key), str) for entry in entries.values() for key in _ROUTE_KEYS):
        return document
    return {**{key: value for key, value in document.items() if key not in entries}, "mcpServers": entries}


def _is_misplaced(file: ConfigFile) -> bool:
    return file.key not in file.document and any(isinstance(value, dict) for value in file.document.values())


def _parse(text: str) -> tuple[Any, bool]:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats), True
    except json.JSONDecodeError as strict:
        import json5

        # Editors allow comments and trailing commas here. Their parser is slow, and its messages are worse.
        try:
            return json5.loads(text, allow_duplicate_keys=False), False
        except ValueError as lenient:
            has_comments = "//" in text.replace("://", "") or "/*" in text
            raise (ValueError(str(lenient).replace("<string>:", "line ")) if has_comments else strict) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f'"{key}" is given twice')
        found[key] = value
    return found


def write(file: ConfigFile, entries: dict[str, Any]) -> None:
    """Replace the file in one step. Only its owner can read the new one, since it may hold secrets."""
    if not file.is_plain:
        raise StrettoError(
            "invalid_config", f"{file.path} has comments or other extras that saving would lose. Edit it by hand."
        )
    content = (json.dumps({**file.document, file.key: entries}, ensure_ascii=False, indent=2) + "\n").encode()
    if len(content) > _LIMIT_BYTES:
        raise StrettoError("invalid_config", f"{file.path} would pass the limit of 256 KiB. Shorten the entry.")
    try:
        save_file(file.path, content, mode=0o600)
    except OSError as error:
        raise _fault(file.path, f"cannot be written ({error.strerror})") from None


def _fault(path: Path, cause: str) -> StrettoError:
    return StrettoError("invalid_config", f"{path} {cause}. Correct that; it needs no restart.")
