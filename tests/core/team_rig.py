"""A team in one process: engines with data folders of their own, on stand-ins for a networked store and an executor."""

import itertools
import queue
import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

from stretto import Engine, StrettoError
from stretto.store.sqlite import SqliteStore
from stretto_hookspecs import Attempt, Executor, Queues, StoreProvider, hookimpl
from support import PERSON, Bench, eventually, git


class StandInStore(StoreProvider):
    name, networked = "standin", True

    def open(self, url, data_dir):
        return SqliteStore(Path(url.partition(":")[2]))


class StandInQueues(Executor, Queues):
    name = "standin"

    def __init__(self):
        self.waiting, self.open_tickets, self.cancelled, self.seen = {}, {}, set(), []
        self._order = itertools.count(1)

    def open(self, url):
        return self

    def submit(self, ticket):
        if self.open_tickets.setdefault(ticket.id, ticket) is ticket:
            self.seen.append(ticket)
            self.attempt_again(ticket)

    def attempt_again(self, ticket):
        self.waiting.setdefault(ticket.queue, queue.Queue()).put(ticket)

    def cancel(self, ticket):
        self.cancelled.add(ticket.id)

    @contextmanager
    def worker(self, request):
        leaving = threading.Event()

        def work(tickets):
            while not leaving.is_set():
                try:
                    ticket = tickets.get(timeout=0.05)
                except queue.Empty:
                    continue
                stop = lambda ticket=ticket: leaving.is_set() or ticket.id in self.cancelled  # noqa: E731
                try:
                    request.perform(Attempt(ticket=ticket, order=next(self._order), cancelled=stop))
                except StrettoError:
                    tickets.put(ticket)

        queues = [self.waiting.setdefault(name, queue.Queue()) for name in request.queues]
        threads = [threading.Thread(target=work, args=[tickets]) for tickets in queues * request.jobs]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            leaving.set()
            for thread in threads:
                thread.join()

    def close(self):
        pass


class Team(Bench):
    """`engine` is the server. The project "p" is a remote one, and `source` is a person's clone of it."""

    def __init__(self, tmp_path):
        self.top, self.stack, self.queues = tmp_path, ExitStack(), StandInQueues()
        self.data, self.source, self.remote = tmp_path / "server", tmp_path / "source", tmp_path / "remote.git"
        git(tmp_path, "init", "--bare", "remote.git")
        git(tmp_path, "clone", "remote.git", "source")
        self.push("main", {"README": "hello\n", ".gitignore": "build/\n"})
        self.engine = self.machine("server")
        self.engine.start_effects()

    def __exit__(self, *exception):
        self.stack.close()

    @hookimpl
    def stretto_stores(self):
        return [StandInStore()]

    @hookimpl
    def stretto_executors(self):
        return [self.queues]

    def machine(self, name):
        urls = {"store": f"standin:{self.top}/shared.db", "executor": "standin:"}
        engine = Engine(self.top / name, **urls, plugins=[self], installed=["shell", "packs"], effects=False)
        return self.stack.enter_context(engine)

    def worker(self, name, *queues, jobs=2):
        self.stack.enter_context(self.machine(name).worker(queues or ["default"], jobs=jobs))

    def push(self, branch, files):
        for name, text in files.items():
            (self.source / name).write_text(text)
        git(self.source, "add", "--all")
        git(self.source, "commit", "-m", "By hand")
        git(self.source, "push", "origin", f"HEAD:refs/heads/{branch}")

    def upload(self, folder):
        files = {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}
        return self.engine.call("pack_upload", {"name": folder.name, "files": files}, caller=PERSON)

    def init(self, root, script="", **keys):
        from support import write_pack

        folder = write_pack(self.top / "flow", root, **keys)
        (folder / "agent.py").write_text(f"import os, pathlib, time\nnode = os.environ['STRETTO_NODE']\n{script}")
        self.upload(folder)
        return self.call("project_init", project_dir=self.remote.as_uri(), workflow="flow")

    def drive(self):
        agent = {"agent": "command", "with": {"run": ["${run.python}", "${run.pack}/agent.py"]}}
        return self.person("run_drive", agents={"*": agent})

    def idle(self):
        return eventually(lambda: (outlook := self.call("run_driver"))["idle"] and outlook, 60)

    def on_branch(self, path=""):
        branch = self.status()["branch"]
        return (
            git(self.remote, "show", f"{branch}:{path}")
            if path
            else git(self.remote, "ls-tree", "--name-only", branch).split()
        )


def python(code, **keys):
    return {"type": "command", "run": [sys.executable, "-c", code], **keys}
