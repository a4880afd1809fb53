"""Stand-ins for outside plugins' routes and operations."""

import asyncio
import threading
from contextlib import asynccontextmanager
from pathlib import Path

from pydantic import BaseModel
from starlette.responses import JSONResponse, StreamingResponse

from stretto_hookspecs import Operation, Route
from stretto_hookspecs.testing.sandbox import plugin_of


class Echo(Route):
    """Tells what it was given, and keeps a record of its own life."""

    def __init__(self, name, path, public=False):
        self.name, self.path, self.public = name, path, public
        self.life = []

    @asynccontextmanager
    async def open(self, request):
        async def endless():
            yield "begun\n"
            await asyncio.Event().wait()

        async def app(scope, receive, send):
            if scope["path"].endswith("/crash"):
                raise ZeroDivisionError("a private detail")
            caller = scope["stretto.caller"]
            seen = {
                "route": self.name,
                "root": scope["root_path"],
                "caller": caller and caller.kind,
                "all": repr([scope["headers"], request]),
            }
            response = StreamingResponse(endless()) if scope["path"].endswith("/endless") else JSONResponse(seen)
            await response(scope, receive, send)

        self.life.append("opened")
        await asyncio.sleep(0.02)
        yield app
        self.life.append("closed")


class Broken(Route):
    name, path, public = "broken", "/broken", True
    attempts = 0

    def open(self, request):
        self.attempts += 1
        raise OSError("a private detail")


class Nothing(BaseModel):
    pass


class StandIns:
    def __init__(self):
        self.page, self.reports = Echo("page", "/", public=True), Echo("reports", "/reports")
        self.broken = Broken()
        self.entered, self.release = threading.Semaphore(0), threading.Event()
        operations = [
            Operation(name=handler.__name__, description="A stand-in.", input=Nothing, result=dict, handler=handler)
            for handler in (self.hang, self.oddities, self.interrupt)
        ]
        self.plugin = plugin_of(stretto_routes=[self.page, self.reports, self.broken], stretto_operations=operations)

    def hang(self, call, args):
        self.entered.release()
        return {"released": self.release.wait(30)}

    def oddities(self, call, args):
        return {"path": Path("a"), "ratio": float("nan"), "name": "\udc80"}

    def interrupt(self, call, args):
        raise KeyboardInterrupt
