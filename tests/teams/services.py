"""A real PostgreSQL and a real Temporal on loopback, each in a temporary folder, and a proxy that can cut a line."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psutil
import psycopg

from support import eventually

ROOT = Path(__file__).parents[2]
_INITDB = shutil.which("initdb") or max(
    Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]), default=None
)
_TEMPORAL = shutil.which("temporal") or shutil.which("temporal", path=ROOT / ".clients" / "temporal" / "bin")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Service:
    #: Why it cannot be started here, if it cannot.
    absence = None

    def __init__(self):
        # Not under pytest's folder, which another user could not enter.
        self.folder = Path(tempfile.mkdtemp(prefix="stretto-service-"))
        self.port = free_port()
        self.process = None
        self._how = {"cwd": self.folder, "env": {"HOME": str(self.folder)}, "stdin": subprocess.DEVNULL}

    def __enter__(self):
        try:
            self._prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def _prepare(self):
        pass

    def start(self):
        log = self.folder / "log"
        with log.open("a") as output:
            self.process = psutil.Popen(self._command(), stdout=output, stderr=output, **self._how)

        def is_up():
            assert self.process.poll() is None, log.read_text()
            return self._answers()

        eventually(is_up, 90)

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.send_signal(self._stop_signal)
            self.process.wait(60)


class Postgres(Service):
    """`stop` is a crash: there is no checkpoint, so `start` recovers from the write-ahead log."""

    absence = None if _INITDB else "PostgreSQL is not installed (apt install postgresql)."
    password = "pg-s3cret"
    #: The kernel's cache outlives a crash of the server, so only a benchmark needs it.
    fsync = "off"
    _stop_signal = signal.SIGQUIT

    def _prepare(self):
        (self.folder / "password").write_text(self.password)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            user = pwd.getpwnam("nobody")
            self._how.update(user=user.pw_uid, group=user.pw_gid, extra_groups=[])
            for path in (self.folder, self.folder / "password"):
                os.chown(path, user.pw_uid, user.pw_gid)
        options = ["-Ustretto", "--pwfile=password", "--auth=scram-sha-256", "-EUTF8", "--no-locale", "--no-sync"]
        subprocess.run([_INITDB, "-Ddata", *options], check=True, stdout=subprocess.DEVNULL, **self._how)

    def _command(self):
        program = Path(_INITDB).resolve().with_name("postgres")
        return [program, "-Ddata", "-h127.0.0.1", f"-p{self.port}", "-k", "", "-N200", f"--fsync={self.fsync}"]

    def _answers(self):
        with suppress(psycopg.OperationalError):
            return self.sql("SELECT 1")

    def url(self, database="postgres"):
        return f"postgresql://stretto:{self.password}@127.0.0.1:{self.port}/{database}"

    def sql(self, statement, url=None):
        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, options=""):
        """The URL of an empty one."""
        name = f"test_{uuid4().hex}"
        self.sql(f"CREATE DATABASE {name} {options}")
        return self.url(name)


class Temporal(Service):
    """The development server. What it holds is lost when it stops."""

    absence = None if _TEMPORAL else "Temporal's CLI is neither on PATH nor in .clients/temporal (see docs/servers.md)."
    _stop_signal = signal.SIGKILL

    def _command(self):
        # A namespace is then usable as soon as it has been made.
        refresh = ["--dynamic-config-value", 'system.namespaceCacheRefreshInterval="1s"']
        return [_TEMPORAL, "server", "start-dev", "--headless", "--ip=127.0.0.1", f"--port={self.port}", *refresh]

    def _answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return self.cli("operator", "namespace", "describe", check=False)

    def cli(self, *words, namespace="default", check=True):
        command = [_TEMPORAL, *words, f"--address=127.0.0.1:{self.port}", f"--namespace={namespace}"]
        done = subprocess.run(command, capture_output=True, text=True, **self._how)
        assert not (check and done.returncode), done.stderr
        return "" if done.returncode else done.stdout

    def url(self, namespace="default"):
        return f"temporal://127.0.0.1:{self.port}/{namespace}"

    def new_namespace(self):
        """The URL of an empty one, so that no test's worker takes another's tickets."""
        name = f"test-{uuid4().hex}"
        self.cli("operator", "namespace", "create", namespace=name)
        eventually(lambda: self.cli("task-queue", "describe", "--task-queue=any", namespace=name, check=False), 60)
        return self.url(name)


class Proxy:
    """Forwards a loopback port. While `flowing` is cleared nothing passes, and neither side is told."""

    def __init__(self, target, tls=None):
        self._target, self._tls = target, tls
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.port = self._listener.getsockname()[1]
        self.flowing = threading.Event()
        self.flowing.set()
        #: While it is set, an answer of the server's is dropped, and its connection with it.
        self.loses_answers = False
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.flowing.set()
        _hang_up(*self._sockets)
        self._listener.close()

    def through(self, url):
        return url.replace(f":{self._target}/", f":{self.port}/")

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, client):
        try:
            client = self._tls.wrap_socket(client, server_side=True) if self._tls else client
            server = socket.create_connection(("127.0.0.1", self._target))
        except OSError:
            return client.close()
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._sockets.append(end)
        answers = threading.Thread(target=self._pump, args=(server, client, True), daemon=True)
        # Closed only once both pumps have ended: OpenSSL would write to whatever next took the descriptor's number.
        with client, server:
            answers.start()
            self._pump(client, server, False)
            return answers.join()

    def _pump(self, source, sink, is_answer):
        with suppress(OSError):
            while (data := source.recv(65536)) and not (is_answer and self.loses_answers):
                self.flowing.wait()
                sink.sendall(data)
        self.flowing.wait()
        _hang_up(source, sink)


def _hang_up(*sockets):
    for end in sockets:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
