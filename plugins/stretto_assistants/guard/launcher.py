"""How a worker's guard asks the process that launched it, where it has no way into the store."""

from __future__ import annotations

import json
import os
from contextlib import closing
from http.client import HTTPConnection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import Json


def ask_launcher(operation: str, arguments: Json) -> Json | None:
    """None once the dispatch has ended, and its token with it."""
    headers = {"Authorization": f"Bearer {os.environ['STRETTO_TOKEN']}", "Content-Type": "application/json"}
    with closing(HTTPConnection(os.environ["STRETTO_URL"].removeprefix("http://"), timeout=60)) as connection:
        connection.request("POST", f"/api/{operation}", json.dumps(arguments), headers)
        response = connection.getresponse()
        reply: Json = json.load(response)
    if response.status not in (200, 401):
        raise RuntimeError(reply["error"]["message"])
    return reply if response.status == 200 else None
