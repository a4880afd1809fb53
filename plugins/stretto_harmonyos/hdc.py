"""A device, through hdc. hdc exits with 0 whatever happens, so each command must show its own words of success."""

import re
import secrets
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from stretto_hookspecs import StrettoError, program_environment

from .session import Session, cannot_start
from .shapes import clip

_SECONDS = 60
_TRANSFER_SECONDS = 600
#: While the channel is being set up.
_RETRY_PAUSES = (0.8, 1.5, 2.5)
#: Only at the very start: further on it may be a line of some app's log.
_FAILURE = re.compile(r"\s*(\[Fail\]|\[E\d{6}\])")
_LOST = re.compile(r"\[E00(0002|0003|0004|1005)\]|connect-key|Device not found")
_RECONNECT = "Connect and unlock the device, accept its prompt for debugging, and try again."


def targets(session: Session) -> dict[str, str]:
    """Each device's key, and its state."""
    # The first call spawns the server that all of the person's tools share. `Work.run` would end it with the call.
    argv = [session.toolchain.path("hdc"), "list", "targets", "-v"]
    environment = {**program_environment(), **session.toolchain.environment()}
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as out:
        try:
            ended = subprocess.run(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
                env=environment,
                timeout=30,
                start_new_session=True,
            )
        except OSError as error:
            raise cannot_start(argv[0], error) from None
        except subprocess.TimeoutExpired:
            raise _silent("list targets") from None
        out.seek(0)
        output = out.read()
    if ended.returncode or _FAILURE.match(output):
        raise StrettoError("device_unavailable", f"hdc cannot list devices: {clip(output)} Try `hdc kill -r`.")
    rows = (line.split() for line in output.splitlines())
    return {row[0]: row[2] for row in rows if len(row) > 2 and row[1] in ("USB", "TCP", "UART", "BT")}


def _silent(what: str) -> StrettoError:
    return StrettoError("device_unavailable", f"hdc did not answer `{what}` in time. Reconnect, or try `hdc kill -r`.")


@dataclass(frozen=True)
class Device:
    session: Session
    key: str
    name: str = ""

    def __str__(self) -> str:
        return self.name or self.key

    def hdc(self, words: Sequence[str], success: str = "", seconds: float = _SECONDS) -> str:
        what = clip(" ".join(words).removeprefix("shell "), 120)
        for pause in (*_RETRY_PAUSES, None):
            argv = [self.session.toolchain.path("hdc"), "-t", self.key, *words]
            # Split, since only then is more than a megabyte of it kept.
            ended = self.session.run(argv, seconds, split_output=True)
            output = (ended.stdout + ended.stderr).replace("\r\n", "\n")
            if pause is None or not (_FAILURE.match(output) and "[E000004]" in output[:100]):
                break
            self.session.pause(pause)
        if ended.exit_code is None:
            raise _silent(what)
        if _FAILURE.match(output) and _LOST.search(output[:200]):
            raise StrettoError("device_unavailable", f"{self} cannot be reached: {clip(output, 200)} {_RECONNECT}")
        if ended.exit_code or _FAILURE.match(output) or not re.search(success, output, re.MULTILINE):
            cause = clip(output) or "it printed nothing."
            raise StrettoError("device_error", f"`{what}` failed on {self}: {cause}", {"output": cause})
        return output

    def shell(self, *words: object, success: str = "", seconds: float = _SECONDS) -> str:
        """As one quoted argument: hdc would put bare double quotes round each word that has a space."""
        return self.hdc(["shell", shlex.join(map(str, words))], success, seconds)

    def param(self, key: str) -> str:
        value = self.shell("param", "get", key).strip()
        # The answer for an unknown key is an error that names it.
        return "" if key in value or "errNum" in value else value

    def pids(self, bundle: str) -> list[str]:
        words = self.shell("pidof", bundle).split()
        return words if all(map(str.isdecimal, words)) else []

    def stop(self, bundle: str) -> None:
        """`aa force-stop` has no words of success to rely on, so the app's process must be seen to go."""
        said = self.shell("aa", "force-stop", bundle)
        for pause in (0, *_RETRY_PAUSES):
            self.session.pause(pause)
            if not self.pids(bundle):
                return
        raise StrettoError(
            "device_unavailable", f"{bundle} did not stop on {self}: {clip(said, 200)} Close it by hand."
        )

    def input(self, *words: object) -> None:
        self.shell("uitest", "uiInput", *words, success=r"^No Error\s*$")

    def screenshot(self, path: Path) -> None:
        if path.suffix.lower() == ".png":
            self._fetch(["uitest", "screenCap", "-p"], ".png", "ScreenCap saved to", path)
        else:
            self._fetch(["snapshot_display", "-f"], ".jpeg", "", path)

    def dump_layout(self, path: Path) -> None:
        self._fetch(["uitest", "dumpLayout", "-p"], ".json", "DumpLayout saved to", path)

    def _fetch(self, command: list[str], suffix: str, success: str, path: Path) -> None:
        """Have a command write a file, and bring it here. What is at `path` is replaced only by a whole one."""
        remote = _scratch() + suffix
        try:
            self.shell(*command, remote, success=success)
            with tempfile.TemporaryDirectory(prefix="stretto-") as folder:
                local = Path(folder, f"received{suffix}")
                self.hdc(["file", "recv", remote, str(local)], "FileTransfer finish", _TRANSFER_SECONDS)
                if not local.is_file() or not local.stat().st_size:
                    raise StrettoError("device_error", f"{self} sent an empty {suffix} file. {_RECONNECT}")
                path.write_bytes(local.read_bytes())
        finally:
            self._remove(remote)

    def install(self, packages: Sequence[Path]) -> None:
        success = "install bundle successfully"
        if len(packages) == 1:
            self.hdc(["install", "-r", str(packages[0])], success, _TRANSFER_SECONDS)
            return
        folder = _scratch()
        try:
            self.shell("mkdir", folder)
            for package in packages:
                words = ["file", "send", str(package), f"{folder}/{package.name}"]
                self.hdc(words, "FileTransfer finish", _TRANSFER_SECONDS)
            self.shell("bm", "install", "-p", folder, success=success, seconds=_TRANSFER_SECONDS)
        finally:
            self._remove(folder)

    def _remove(self, remote: str) -> None:
        with suppress(StrettoError):
            self.shell("rm", "-rf", remote)


def _scratch() -> str:
    return f"/data/local/tmp/stretto-{secrets.token_hex(6)}"
