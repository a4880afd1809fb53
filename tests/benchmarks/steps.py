"""One measurement of durable steps, in a process of its own: `python steps.py CASE SIZE WARM_UP` prints JSON."""

import json
import sqlite3
import sys
import tempfile
import time
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TypedDict

sys.path.insert(0, str(Path(__file__).parents[1]))


def bare_commits(folder, size, warm_up):
    """The floor: one insert and one update a commit, in WAL mode with synchronous=FULL."""
    db = sqlite3.connect(folder / "bare.db", isolation_level=None)
    db.execute("PRAGMA journal_mode=WAL")
    db.execute("PRAGMA synchronous=FULL")
    db.execute("CREATE TABLE events (seq INTEGER PRIMARY KEY, data TEXT)")
    db.execute("CREATE TABLE state (id INTEGER PRIMARY KEY, step INTEGER)")
    db.execute("INSERT INTO state VALUES (1, 0)")
    for count in (warm_up, size):
        started = time.perf_counter()
        for step in range(count):
            db.execute("BEGIN IMMEDIATE")
            db.execute("INSERT INTO events (data) VALUES (?)", ("x" * 100,))
            db.execute("UPDATE state SET step = ? WHERE id = 1", (step + 1,))
            db.execute("COMMIT")
    return {"seconds": (time.perf_counter() - started) / size}


def langgraph_chain(folder, size, warm_up):
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import END, START, StateGraph

    class State(TypedDict):
        count: int

    with SqliteSaver.from_conn_string(str(folder / "graph.db")) as saver:
        for count in (warm_up, size):
            graph, names = StateGraph(State), [f"t{index}" for index in range(count)]
            for name in names:
                graph.add_node(name, lambda state: {"count": state["count"] + 1})
            for before, after in pairwise([START, *names, END]):
                graph.add_edge(before, after)
            compiled = graph.compile(checkpointer=saver)
            config = {"configurable": {"thread_id": str(count)}, "recursion_limit": count + 10}
            started = time.perf_counter()
            assert compiled.invoke({"count": 0}, config, durability="sync") == {"count": count}
        return {"seconds": (time.perf_counter() - started) / size}


def stretto_tasks(folder, size, warm_up, fan_out):
    """Dispatch and report each task through `Engine.call`, after a warm-up run in the same store."""
    from support import Bench, par, seq

    shape = par if fan_out else seq
    with Bench(folder) as bench:
        call = bench.engine.call
        bench.init(shape(*(f"t{index}" for index in range(warm_up))))
        bench.pack(shape(*(f"t{index}" for index in range(size))), name="measured")
        seconds, stored_before, tasks = 0, 0, 0
        # A small tree is run several times, so that every figure rests on at least 1,000 tasks.
        for workflow in ["flow", *["measured"] * max(1, 1000 // size)]:
            action = bench.call("iteration_start", workflow=workflow)["nextAction"]
            started = time.perf_counter()
            while action["type"] == "dispatch":
                node = action["tasks"][0]["nodeId"]
                dispatch = call("role_dispatch", {"project_name": "p", "role": "dev", "node_id": node})["dispatchId"]
                report = {"project_name": "p", "dispatch_id": dispatch, "status": "completed"}
                action = call("dispatch_report", report)["nextAction"]
                tasks += 1
            seconds += time.perf_counter() - started
            assert action["type"] == "completed"
            if workflow == "flow":
                seconds, stored_before, tasks = 0, stored_bytes(bench.data), 0
        assert tasks == max(size, 1000)
        return {"seconds": seconds / tasks, "bytes": (stored_bytes(bench.data) - stored_before) / tasks}


def burr_chain(folder, size, warm_up):
    from burr.core import ApplicationBuilder, State, action
    from burr.core.persistence import SQLitePersister

    @action(reads=["count"], writes=["count"])
    def step(state: State) -> State:
        return state.update(count=state["count"] + 1)

    persister = SQLitePersister(db_path=str(folder / "burr.db"), table_name="state")
    persister.connection.execute("PRAGMA journal_mode=WAL")
    persister.connection.execute("PRAGMA synchronous=FULL")
    persister.initialize()
    for count in (warm_up, size):
        names = [f"t{index}" for index in range(count)]
        builder = ApplicationBuilder().with_actions(**dict.fromkeys(names, step)).with_transitions(*pairwise(names))
        builder = builder.with_state(count=0).with_entrypoint(names[0]).with_identifiers(app_id=str(count))
        application = builder.with_state_persister(persister).build()
        started = time.perf_counter()
        assert application.run(halt_after=names[-1:])[2]["count"] == count
    return {"seconds": (time.perf_counter() - started) / size}


def driven_tasks(folder, size, warm_up):
    """The engine launches an agent that does nothing for each task of a chain."""
    from stretto.store.sqlite import SqliteStore
    from stretto_hookspecs import Adapter, AgentResult
    from support import Bench, seq

    class Idle(Adapter):
        name = "idle"

        def launch(self, request):
            return AgentResult()

    def counted_commit(store):
        nonlocal commits, changes
        commits, changes = commits + (store._db.total_changes != changes), store._db.total_changes
        commit(store)

    commit, SqliteStore.commit, changes = SqliteStore.commit, counted_commit, 0
    with Bench(folder) as bench:
        for count in (warm_up, size):
            commits = 0
            bench.start(seq(*(f"t{index}" for index in range(count))))
            started = time.perf_counter()
            with bench.engine.drive("p", agents={"*": {"agent": Idle()}}) as driver:
                driver.wait()
            seconds = time.perf_counter() - started
            assert bench.status()["counts"] == {"completed": count + 1}
    return {"seconds": seconds / size, "commits": commits / size}


def stored_bytes(data):
    db = sqlite3.connect(data / "stretto.db")
    [(size,)] = db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    db.close()
    return size


CASES = {
    "commit": bare_commits,
    "langgraph": langgraph_chain,
    "burr": burr_chain,
    "driven": driven_tasks,
    "chain": partial(stretto_tasks, fan_out=False),
    "fan-out": partial(stretto_tasks, fan_out=True),
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        print(json.dumps(CASES[sys.argv[1]](Path(temporary), *map(int, sys.argv[2:]))))
