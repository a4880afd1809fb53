"""Where notifications go. Each address is a private file, outside the store, so no event or backup holds it."""

import json
import os
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from stretto_hookspecs import Finding, StrettoError, decode_text, save_file

from . import FOLDER, OUTBOX

DESKTOP = "desktop"
NAME = r"\w[\w-]{0,39}"
#: How a program reaches the desktop or the network. An assistant starts its MCP servers without these.
_SESSION = r"PATH|DBUS_SESSION_BUS_ADDRESS|XDG_RUNTIME_DIR|DISPLAY|(?i:(https?|all|no)_proxy)|REQUESTS_CA_BUNDLE"


def session_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if re.fullmatch(_SESSION, name)}


@dataclass(frozen=True)
class Target:
    #: Such as "Slack". It is all that is ever shown of the URL.
    service: str
    url: str = field(repr=False)
    #: Those of the terminal in which it was set.
    variables: dict[str, str] = field(repr=False)


class Address:
    def __init__(self, data_dir: Path, name: str) -> None:
        self.name, self._outbox = name, OUTBOX.folder(data_dir)
        self._file, self._failure, self.lock = (
            data_dir / FOLDER / f"{name}.{suffix}" for suffix in ("json", "failure", "lock")
        )

    @property
    def is_set(self) -> bool:
        return self._file.is_file()

    def was_set_by(self, moment: float) -> bool:
        try:
            return self._file.stat().st_mtime <= moment
        except OSError:
            return False

    def read(self) -> Target:
        try:
            target = Target(**json.loads(decode_text(self._file.read_bytes())))
            if all(isinstance(text, str) for text in (target.service, target.url, *target.variables.values())):
                return target
        except (OSError, ValueError, TypeError, AttributeError):
            pass  # The error might quote the file.
        raise StrettoError("invalid_config", f"Its file cannot be read. Run `stretto notify set {self.name}` again.")

    def set(self, target: Target) -> None:
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        save_file(self._file, json.dumps(asdict(target)).encode(), mode=0o600)
        self._outbox.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.note(None)

    def remove(self) -> None:
        self._file.unlink()
        self.note(None)

    def note(self, failure: str | None) -> None:
        """How the last try went."""
        if failure is None:
            self._failure.unlink(missing_ok=True)
        elif self.is_set:
            save_file(self._failure, failure.encode(), mode=0o600)

    def status(self) -> tuple[str, str | None]:
        """Its service, and what is wrong with it."""
        try:
            service = self.read().service
        except StrettoError as error:
            return "unknown", error.message
        try:
            return service, decode_text(self._failure.read_bytes())
        except FileNotFoundError:
            return service, None


def addresses(data_dir: Path) -> dict[str, Address]:
    names = sorted(path.stem for path in (data_dir / FOLDER).glob("*.json"))
    return {name: Address(data_dir, name) for name in names if re.fullmatch(NAME, name)}


def findings(data_dir: Path) -> list[Finding]:
    found = []
    for name, address in addresses(data_dir).items():
        service, failure = address.status()
        message = f"{failure} Try it with `stretto notify test {name}`." if failure else f"{service}, no failure."
        found.append(Finding(subject=f"notify {name}", status="warning" if failure else "ok", message=message))
    return found
