import json
import subprocess
import threading

import pytest

from loopback import Handler, Server
from support import STRETTO, eventually


class Webhook(Server):
    """A stand-in for a service. It answers with each of `statuses` in turn, then with 200; None hangs up."""

    def __init__(self):
        self.received, self.statuses, self.may_answer = [], [], threading.Event()
        self.may_answer.set()
        webhook = self

        class Receive(Handler):
            def do_POST(self):
                webhook.received.append({**json.loads(self.read_body()), "path": self.path})
                webhook.may_answer.wait()
                if status := webhook.statuses.pop(0) if webhook.statuses else 200:
                    self.send(status, f"You asked for {self.path}")

        super().__init__(Receive)
        self.url = f"{self.origin}/hook/path-secret?key=query-secret"

    @property
    def titles(self):
        return [message["title"] for message in self.received]


@pytest.fixture
def webhook():
    with Webhook() as webhook:
        yield webhook
        webhook.may_answer.set()


@pytest.fixture
def stretto(tmp_path):
    def run(*words, stdin="", status=0):
        done = subprocess.run([*STRETTO, *words], input=stdin, capture_output=True, text=True, cwd=tmp_path)
        assert status in (None, done.returncode), done
        return done.stdout + done.stderr

    yield run
    # Without an address, a sender that is still trying ends.
    for file in tmp_path.glob("data/.notifications/*.json"):
        file.unlink()
    for file in tmp_path.glob("data/.unfinished/notifications/*"):
        file.unlink(missing_ok=True)


@pytest.fixture
def sent(tmp_path):
    """Waits until nothing is left to send. The engines must have closed."""
    return lambda: eventually(lambda: not any(tmp_path.glob("data/.unfinished/notifications/*")), 90)
