"""The Emulator program."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stretto_hookspecs import StrettoError, program_environment

from .hdc import Device, targets
from .session import Session, cannot_start
from .shapes import clip

_BOOT_SECONDS = 180
_STOP_SECONDS = 60
_POLL_SECONDS = 1.0
_FAILURE = re.compile(
    r"Invalid command|无效命令|please attach the correct parameter|\bfail(ed|ure)?\b|失败", re.IGNORECASE
)
_LICENCE = re.compile(r"licen[sc]e|agreement|协议", re.IGNORECASE)


@dataclass(frozen=True)
class Instance:
    name: str
    details: dict[str, Any]

    @property
    def is_running(self) -> bool:
        return str(self.details.get("isRunning")).lower() == "true"


def emulator(session: Session, *words: str, success: str = "", seconds: float = 120) -> str:
    ended = session.run(
        [session.toolchain.path("Emulator"), *words], seconds, on_output=lambda line: session.report(clip(line, 200))
    )
    # A listing may hold any word.
    is_listing = words[0] in ("-list", "-imageList") and json_list(ended.stdout) is not None
    if ended.exit_code != 0 or success not in ended.stdout or (_FAILURE.search(ended.stdout) and not is_listing):
        output = "it ran out of time." if ended.exit_code is None else ended.stdout
        raise failure(session, f"`Emulator {' '.join(words)}` failed", output)
    return ended.stdout


def licence_refusal(session: Session, cause: str) -> StrettoError:
    command = f'"{session.toolchain.path("Emulator")}" -license accept'
    message = f"{cause} The licence is a legal agreement, so ask the person to read it and then run: {command}"
    return StrettoError("needs_person", message)


def failure(session: Session, what: str, output: str) -> StrettoError:
    cause = f"{what}: {output.strip()[-600:] or 'it printed nothing.'}"
    if _LICENCE.search(output):
        return licence_refusal(session, cause)
    return StrettoError("emulator_failed", f"{cause} Try it in DevEco Studio's Device Manager, or update Studio.")


def json_list(output: str) -> list[dict[str, Any]] | None:
    """The JSON array in the output, which may have lines of a log around it."""
    if start := re.search(r"\[\s*[{\]]", output):
        try:
            return list(json.JSONDecoder().raw_decode(output, start.start())[0])
        except ValueError:
            return None
    return [] if output.strip() == "[Empty]" else None


def instances(session: Session) -> list[Instance]:
    try:
        entries = json_list(emulator(session, "-list", "-details"))
    except StrettoError as error:
        if error.code != "emulator_failed":
            raise
        entries = None
    if entries is None:  # An older Emulator gives only the names.
        names = filter(None, map(str.strip, emulator(session, "-list").splitlines()))
        entries = [{"name": name} for name in names if name != "[Empty]"]
    return [Instance(str(entry["name"]), entry) for entry in entries]


def running_device(session: Session, name: str) -> Device | None:
    for key, state in targets(session).items():
        try:
            if state == "Connected" and Device(session, key).param("ohos.qemu.hvd.name") == name:
                return Device(session, key, name)
        except StrettoError as error:  # It may be going up or down.
            if error.code != "device_unavailable":
                raise
    return None


def boot(session: Session, instance: Instance) -> Device:
    """Start it unless it is up, and return once it takes commands."""
    with session.alone(("emulator", instance.name), f"Waiting for {instance.name}"):
        session.report(f"Starting the emulator {instance.name}")
        log = session.new_folder("output") / "emulator.log"
        # `isRunning` lags, so only hdc is believed.
        process = None if running_device(session, instance.name) else _launch(session, instance, log)
        deadline = time.monotonic() + _BOOT_SECONDS
        while time.monotonic() < deadline:
            device = running_device(session, instance.name)
            if device and _has_booted(device):
                return device
            if process and process.returncode is not None and not device:
                output = log.read_text(encoding="utf-8", errors="replace")
                is_refused = process.returncode or _FAILURE.search(output) or _LICENCE.search(output)
                # One that is still coming up may turn a second start away.
                if is_refused and not instance.is_running:
                    raise failure(session, f"The emulator {instance.name} did not start", output)
            session.pause(_POLL_SECONDS)
    raise StrettoError(
        "emulator_failed",
        f"The emulator {instance.name} was not ready after {_BOOT_SECONDS} seconds. If its window is up, try again, "
        "after `hdc tconn 127.0.0.1:5555` if `hdc list targets` does not show it.",
    )


def _has_booted(device: Device) -> bool:
    try:
        return device.param("bootevent.boot.completed") == "true"
    except StrettoError as error:  # Its connection comes and goes while it boots.
        if error.code != "device_unavailable":
            raise
        return False


def shut_down(session: Session, name: str) -> None:
    """Return once hdc has lost it, since it cannot be started again or deleted before that."""
    emulator(session, "-stop", name)
    deadline = time.monotonic() + _STOP_SECONDS
    while running_device(session, name):
        if time.monotonic() > deadline:
            message = f"The emulator {name} is still up after {_STOP_SECONDS} seconds. Close its window."
            raise StrettoError("emulator_failed", message)
        session.pause(_POLL_SECONDS)


def _launch(session: Session, instance: Instance, log: Path) -> subprocess.Popen[bytes]:
    """Detached: the emulator is the person's, and stays up when the engine ends."""
    argv = [session.toolchain.path("Emulator"), "-start", instance.name]
    if path := instance.details.get("instancePath"):
        argv += ["-instancePath", str(Path(path).parent)]
    if path := instance.details.get("imageRoot"):
        argv += ["-imageRoot", str(path)]
    if _is_headless():
        argv.append("-noWindow")
    environment = {**program_environment(), **session.toolchain.environment()}
    with log.open("wb") as out:
        try:
            process = subprocess.Popen(
                argv,
                cwd=Path(argv[0]).parent,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
                start_new_session=True,
                # Windows has no sessions, and this keeps the terminal's Ctrl+C from it.
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError as error:
            raise cannot_start(argv[0], error) from None
    threading.Thread(target=process.wait, name="stretto-emulator", daemon=True).start()
    return process


def _is_headless() -> bool:
    return sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
