"""pytest and unittest, reached through a folder on PYTHONPATH."""

from stretto_hookspecs import RunnerRequest, RunnerSetup

from .events import EventRunner
from .injecting import copy_reporters, in_front, variables


class Pytest(EventRunner):
    def prepare(self, request: RunnerRequest) -> RunnerSetup:
        # An entry point, since `-p` in PYTEST_ADDOPTS would break a command that replaces PYTHONPATH.
        copy_reporters(request, "_stretto_pytest.py", "_stretto_events.py")
        info = request.folder / "stretto_reporter-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_bytes(b"Metadata-Version: 2.1\nName: stretto-reporter\nVersion: 1\n")
        (info / "entry_points.txt").write_bytes(b"[pytest11]\nstretto_reporter = _stretto_pytest\n")
        return RunnerSetup(env=variables(request, "pytest") | in_front(request, "PYTHONPATH", request.folder))


class Unittest(EventRunner):
    def prepare(self, request: RunnerRequest) -> RunnerSetup:
        copy_reporters(request, "sitecustomize.py", "_stretto_unittest.py", "_stretto_events.py")
        return RunnerSetup(env=variables(request, "unittest") | in_front(request, "PYTHONPATH", request.folder))
