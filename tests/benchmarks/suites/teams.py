"""A real PostgreSQL and Temporal on loopback, with worker processes whose agents are stand-ins that wait."""

import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import psycopg
from figures import Figure, ratio

from support import Bench, par, seq
from teams.cluster import Cluster
from teams.services import Postgres, Temporal

CALLS = 400
RUNS, TASKS_A_RUN, WORKERS = 200, 3, 4
WAITING_TASKS, WAITING_SECONDS, JOBS = 32, 4, 2
# No task ends before every run has begun.
NOTE = """
echo "$STRETTO_PROJECT $STRETTO_NODE $MACHINE $$" >> "$TEAM/launches"
while [ -e "$TEAM/hold-all" ]; do sleep 0.5; done
"""


class DurablePostgres(Postgres):
    fsync = "on"


def calls_and_transactions(postgres, rounds):
    """The seconds of a dispatch or a report, and of BEGIN, one INSERT and COMMIT through psycopg, in turns."""
    url = postgres.new_database()
    with TemporaryDirectory() as folder, Bench(Path(folder)) as bench, psycopg.connect(url) as bare:
        bench.reopen(store=url)
        bench.init(seq(*(f"t{number}" for number in range(CALLS // 2))))
        bare.execute("CREATE TABLE bare (seq bigserial PRIMARY KEY, data text)")
        bare.commit()
        for _ in range(rounds + 1):
            bench.call("iteration_start")
            began = time.perf_counter()
            for number in range(CALLS // 2):
                action = bench.report(bench.dispatch(f"t{number}"))["nextAction"]
            between = time.perf_counter()
            assert action["type"] == "completed"
            for _ in range(CALLS):
                bare.execute("INSERT INTO bare (data) VALUES (%s)", ["x" * 100])
                bare.commit()
            yield (between - began) / CALLS, (time.perf_counter() - between) / CALLS


@contextmanager
def team_of(workers, jobs, postgres, temporal):
    """With an engine that queues the work, as a server does."""
    store, executor = postgres.new_database(), temporal.new_namespace()
    with TemporaryDirectory() as folder, Cluster(Path(folder), store, executor) as team:
        names = [f"worker{number}" for number in range(workers)]
        for name in names:
            team.worker(name, "--jobs", str(jobs))
        team.ready(*names)
        team.engine.start_effects()
        yield team


def start_runs(team, projects):
    for project in projects:
        team.call("project_init", project, project_dir=str(team.folder / project), workflow="flow")
        team.call("iteration_start", project)


def seconds_to_finish(team, projects, script):
    agents = {"dev": {"agent": "command", "with": {"run": ["sh", "-c", script]}}}
    began = time.perf_counter()
    release = team.hold("all")
    for project in projects:
        team.call("run_drive", project, agents=agents, jobs=WAITING_TASKS)
    release()
    for project in projects:
        while team.call("project_status", project)["status"] == "active" and time.perf_counter() < began + 900:
            time.sleep(0.05)
    return time.perf_counter() - began


def many_runs(postgres, temporal):
    projects, nodes = [f"p{number}" for number in range(RUNS)], [f"t{number}" for number in range(TASKS_A_RUN)]
    with team_of(WORKERS, 8, postgres, temporal) as team:
        team.upload(seq(par(*nodes[:-1]), nodes[-1]))
        start_runs(team, projects)
        parts = {
            "PostgreSQL": [postgres.process],
            "Temporal": [temporal.process],
            "workers": list(team.processes.values()),
            "queueing": [psutil.Process()],
        }
        before = {name: cpu_seconds(processes, name != "queueing") for name, processes in parts.items()}
        seconds = seconds_to_finish(team, projects, NOTE)
        tasks = len(projects) * len(nodes)
        spent = {name: cpu_seconds(processes, name != "queueing") - before[name] for name, processes in parts.items()}
        launches = Counter((launch.project, launch.node) for launch in team.launches())
        wrong = sum(launches[project, node] != 1 for project in projects for node in nodes)
        wrong += sum(team.call("project_status", project)["status"] != "completed" for project in projects)
        size = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
        [(stored,)] = postgres.sql(size, team.urls["STRETTO_STORE"])
    costs = ", ".join(f"{name} {cpu / tasks * 1000:.0f}" for name, cpu in spent.items())
    more = f"{tasks / seconds:.1f} tasks a second; {stored / tasks / 1000:.1f} kB a task; CPU ms a task: {costs}"
    return Figure(f"Teams: lost or doubled tasks of {RUNS} runs on {WORKERS} workers", wrong, 0, more)


def cpu_seconds(processes, with_children):
    family = [member for process in processes for member in [process, *(process.children() if with_children else [])]]
    return sum(sum(member.cpu_times()[: 4 if with_children else 2]) for member in family if member.is_running())


def waiting_tasks(workers, postgres, temporal):
    with team_of(workers, JOBS, postgres, temporal) as team:
        # A worker's first task also pays for imports and connections, so each slot has one beforehand.
        for project, tasks in (("warm-up", workers * JOBS), ("p", WAITING_TASKS)):
            team.upload(par(*(f"t{number}" for number in range(tasks))))
            start_runs(team, [project])
            seconds = seconds_to_finish(team, [project], f"{NOTE}sleep {WAITING_SECONDS}")
            assert team.call("project_status", project)["status"] == "completed"
            assert sum(launch.project == project for launch in team.launches()) == tasks
        return seconds


def measure(rounds):
    if absence := Postgres.absence or Temporal.absence:
        yield f"Teams: not measured. {absence}"
        return
    with DurablePostgres() as postgres:
        yield ratio("Teams: a call / a bare transaction", list(calls_and_transactions(postgres, rounds))[1:], 3)
        with Temporal() as temporal:
            yield many_runs(postgres, temporal)
            # One round, since it is mostly sleep.
            pair = [waiting_tasks(workers, postgres, temporal) for workers in (WORKERS, 1)]
            yield ratio("Teams: waiting tasks, 4 workers / 1 worker", [pair], 1 / 3.5)
