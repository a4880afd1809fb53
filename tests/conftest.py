"""Every test gets a clean environment, with a temporary HOME and data folder."""

import gc
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from support import Bench

KEPT = ("PATH", "LANG", "LC_ALL", "TMPDIR", "TEMP", "SYSTEMROOT", "PYTEST_CURRENT_TEST")
#: For the tests that install packages, which need this machine's way to its package index.
ORIGINAL_ENVIRONMENT = dict(os.environ)
MEMORY = Path("/dev/shm")


@pytest.fixture
def tmp_path(request, tmp_path):
    if request.node.get_closest_marker("durability"):
        with TemporaryDirectory(ignore_cleanup_errors=True) as on_disk:
            yield Path(on_disk).resolve()
    else:
        yield tmp_path


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name not in KEPT:
            monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("USERPROFILE", str(tmp_path / "home"))
    monkeypatch.setenv("STRETTO_DATA_DIR", str(tmp_path / "data"))


@pytest.fixture
def original_environment():
    return dict(ORIGINAL_ENVIRONMENT)


@pytest.fixture
def bench(tmp_path):
    with Bench(tmp_path) as bench:
        yield bench


def pytest_addoption(parser):
    parser.addoption("--in-memory", action="store_true", help=f"keep temporary folders in {MEMORY}, if it is fit")
    parser.addoption("--clients", default="{}", help="set by tests/clients/run.py: the assistants that it installed")


def pytest_configure(config):
    # A container's is often tiny, or runs no programs.
    is_roomy = MEMORY.is_dir() and shutil.disk_usage(MEMORY).free > 2 * 2**30
    if config.getoption("--in-memory") and is_roomy and not os.statvfs(MEMORY).f_flag & os.ST_NOEXEC:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(MEMORY))


def pytest_collection_finish():
    # The modules and tests stay to the end, so looking through them for garbage is wasted time.
    gc.freeze()
    gc.set_threshold(20_000)
