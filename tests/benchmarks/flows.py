"""Many concurrent flows with a review each, in a process of its own: `python flows.py ENGINE COUNT` prints JSON.

A flow drafts, waits for a verdict, and publishes. Each of the three awaits 10 ms.
"""

import asyncio
import json
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypedDict

WORKFLOW = {
    "artifacts": {"text": {"review": True}},
    "root": {
        "type": "sequence",
        "id": "main",
        "children": [
            {"type": "task", "id": "draft", "role": "writer", "outputs": ["text"]},
            {"type": "gate", "id": "approved", "conditions": [{"type": "artifact_approved", "artifact": "text"}]},
            {"type": "task", "id": "publish", "role": "publisher"},
        ],
    },
}


async def pause():
    await asyncio.sleep(0.01)


@asynccontextmanager
async def stretto(folder):
    from stretto import AsyncEngine, Engine, Verdict

    async def writer(task):
        await pause()
        return f"About {task.request}."

    async def publisher(task):
        await pause()

    async def reviewer(review):
        await pause()
        return Verdict(True, by="owner")

    async with AsyncEngine(Engine(folder / "data")) as host:
        pack = host.engine.define_pack("note", WORKFLOW, {"writer": "You write.", "publisher": "You publish."})
        project = await host.project("notes", folder / "notes", workflow=pack)

        async def flow(request):
            status = await project.run(request, roles={"writer": writer, "publisher": publisher}, reviewer=reviewer)
            return status["status"] == "completed"

        yield flow


@asynccontextmanager
async def langgraph(folder):
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
    from langgraph.graph import END, START, StateGraph
    from langgraph.types import Command, interrupt

    class State(TypedDict, total=False):
        request: str
        text: str
        approved: bool
        published: bool

    async def draft(state):
        await pause()
        return {"text": f"About {state['request']}."}

    async def review(state):
        return {"approved": interrupt(state["text"])}

    async def publish(state):
        await pause()
        return {"published": state["approved"]}

    graph = StateGraph(State).add_sequence([draft, review, publish]).add_edge(START, "draft").add_edge("publish", END)
    async with AsyncSqliteSaver.from_conn_string(str(folder / "graph.db")) as saver:
        compiled = graph.compile(checkpointer=saver)

        async def flow(request):
            config = {"configurable": {"thread_id": request}}
            await compiled.ainvoke({"request": request}, config, durability="sync")
            await pause()
            return (await compiled.ainvoke(Command(resume=True), config, durability="sync"))["published"]

        yield flow


async def measure(engine, count, folder):
    stalls = [0.0]

    async def heartbeat():
        while True:
            before = time.perf_counter()
            await asyncio.sleep(0.005)
            stalls.append(time.perf_counter() - before - 0.005)

    async with engine(folder) as flow:
        assert await flow("warming up")
        beating, started, flows = asyncio.create_task(heartbeat()), time.process_time(), []
        for index in range(count):
            flows.append(asyncio.create_task(flow(f"flow {index}")))
            await asyncio.sleep(0)  # As a server takes one request after another.
        assert all(await asyncio.gather(*flows))
        beating.cancel()
        return {"seconds": time.process_time() - started, "stall": max(stalls)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        engine = {"stretto": stretto, "langgraph": langgraph}[sys.argv[1]]
        print(json.dumps(asyncio.run(measure(engine, int(sys.argv[2]), Path(folder)))))
