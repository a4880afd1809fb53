"""Shows a text that is longer than the screen in the person's pager."""

import os
import shlex
import subprocess
from contextlib import suppress


def page(text: str, screen: int, encoding: str) -> bool:
    """False if it fits on the terminal `screen`, or no pager has shown it."""
    try:
        size, pager = os.get_terminal_size(screen), shlex.split(os.environ.get("PAGER", "less"))
        if not pager or not size.lines or text.count("\n") < size.lines - 2 or os.environ.get("TERM") == "dumb":
            return False
        # -X leaves the last page in view above the question that follows, and -K lets Ctrl-C end the pager too.
        environment = {**os.environ, "LESS": f"-FRXK {os.environ.get('LESS', '')}"}
        process = subprocess.Popen(pager, stdin=subprocess.PIPE, stdout=screen, env=environment)
    except (OSError, ValueError):
        return False
    try:
        process.communicate(text.encode(encoding, errors="backslashreplace"))
    finally:
        # Only the pager can put the terminal's modes back, so it is never killed.
        with suppress(OSError):
            assert process.stdin
            process.stdin.close()
        process.wait()
    return process.returncode == 0
