"""One try at one address. A failure is told in fixed words, since a library's or a service's may quote the address."""

import os
from collections.abc import Callable

from stretto_hookspecs import StrettoError

from .addresses import DESKTOP, Target
from .messages import Message


class Undelivered(StrettoError):
    """The message surely has not arrived, and may if it is sent later."""


def sender_for(target: Target) -> Callable[[Message], None]:
    """It sets this process's variables, so only the sender and `stretto notify` call it."""
    # This process's own are the newer, where it has them.
    path = os.pathsep.join(filter(None, (target.variables.get("PATH"), os.environ.get("PATH"))))
    os.environ.update({**target.variables, **os.environ, "PATH": path})
    if target.url == DESKTOP:
        from .desktop import show

        return show
    from .services import Service

    return Service(target.url).send
