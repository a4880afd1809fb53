"""Takes stdin and stdout for the protocol alone."""

import os
import sys
from functools import cache
from typing import BinaryIO


@cache
def claim_streams() -> tuple[BinaryIO, BinaryIO]:
    """The real stdin and stdout. Everyone else, child processes too, now reads nothing and prints to stderr.

    Unlike the SDK's own claim this one is never given back, since what was printed may be flushed as late as the exit.
    """
    incoming, outgoing = os.dup(0), os.dup(1)
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    # A thread may still be blocked on one of these at the exit, and closing it would wait for that thread.
    return os.fdopen(incoming, "rb", closefd=False), os.fdopen(outgoing, "wb", closefd=False)
