"""The desktop's own notifications. The text is an argument or a variable, and never part of a script."""

import os
import shutil
import subprocess
import sys

from stretto_hookspecs import StrettoError

from .messages import Message

_PATIENCE_SECONDS = 30
_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
_POWERSHELL = (
    "$ErrorActionPreference = 'Stop'; "
    "$manager = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, "
    "ContentType = WindowsRuntime]; "
    "$toast = $manager::GetTemplateContent('ToastText02'); $lines = $toast.GetElementsByTagName('text'); "
    "$lines.Item(0).InnerText = $env:STRETTO_TITLE; $lines.Item(1).InnerText = $env:STRETTO_BODY; "
    # A toast needs the id of an installed app, and this is PowerShell's.
    r"$manager::CreateToastNotifier('{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe')"
    ".Show([Windows.UI.Notifications.ToastNotification]::new($toast))"
)


def program() -> str:
    name = {"darwin": "osascript", "win32": "powershell"}.get(sys.platform, "notify-send")
    if path := shutil.which(name):
        return path
    how = "Install libnotify-bin or libnotify." if name == "notify-send" else "Put it on PATH."
    raise StrettoError("notification_failed", f"The desktop's notifications need {name}, which was not found. {how}")


def show(message: Message) -> None:
    words = {
        "darwin": ["-e", _APPLESCRIPT, "--", message.title, message.body],
        "win32": ["-NoProfile", "-NonInteractive", "-Command", _POWERSHELL],
    }.get(sys.platform, ["--app-name=Stretto", "--", message.title, message.body])
    env = {**os.environ, "STRETTO_TITLE": message.title, "STRETTO_BODY": message.body}
    path, nothing = program(), subprocess.DEVNULL
    try:
        status = subprocess.call(
            [path, *words], env=env, stdin=nothing, stdout=nothing, stderr=nothing, timeout=_PATIENCE_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise StrettoError("notification_failed", f"{path} did not end within {_PATIENCE_SECONDS} seconds.") from None
    except OSError as error:
        raise StrettoError("notification_failed", f"{path} cannot be run ({error.strerror}).") from None
    if status:
        raise StrettoError("notification_failed", f"{path} ended with status {status}. Is a desktop session open?")
