"""Writes the events that runners/events.py reads."""

# This runs in the project's Python, which may be as old as 2.7.
# mypy: ignore-errors
import json
import os
import time


class Report(object):
    def __init__(self, folder):
        path = os.path.join(folder, "%d-%d.jsonl" % (time.time() * 1e6, os.getpid()))
        # Tests replace such functions, and fork.
        self.write, self.dumps, self.getpid, self.pid = os.write, json.dumps, os.getpid, os.getpid()
        self.file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("STRETTO_REPORT_")}
        self.only = json.loads(self.hidden.get("STRETTO_REPORT_ONLY", "[]"))

    def wants(self, name):
        return not self.only or any(part in name for part in self.only)

    def emit(self, event, **fields):
        try:
            if self.getpid() == self.pid:
                self.write(self.file, (self.dumps(dict(fields, event=event)) + "\n").encode("ascii"))
        except Exception:
            pass

    def end(self, complete):
        self.emit("end", complete=bool(complete))
        os.environ.update(self.hidden)


def open_report(runner):
    """None inside another runner's run, or if the folder cannot be written."""
    try:
        return Report(os.environ["STRETTO_REPORT_" + runner])
    except (KeyError, EnvironmentError):
        return None
