"""A stand-in for an outside plugin with bad manners."""

import atexit
import subprocess
import sys
import threading
from pathlib import Path

from pydantic import BaseModel

from stretto_hookspecs import Operation, hookimpl

release = threading.Event()


class Nothing(BaseModel):
    pass


def chatter(call, args):
    print("printed")
    sys.__stdout__.write("buffered until the exit")
    atexit.register(print, "printed at the exit")
    subprocess.run([sys.executable, "-c", "import sys; print('a child read', sys.stdin.read())"], check=True)
    return {"read": sys.stdin.read()}


def flood(call, args):
    return {"count": 9000, "text": "漢" * 50_000, "rows": [{"row": number} for number in range(9000)]}


def oddities(call, args):
    return {"path": Path("a"), "ratio": float("nan"), "name": "\udc80"}


def crash(call, args):
    raise KeyboardInterrupt


def hang(call, args):
    release.wait()
    return {}


@hookimpl
def stretto_operations():
    return [
        Operation(name=handler.__name__, description="A stand-in.", input=Nothing, result=dict, handler=handler)
        for handler in (chatter, flood, oddities, crash, hang)
    ]
