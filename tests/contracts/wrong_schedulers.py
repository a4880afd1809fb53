"""A deliberately wrong scheduler and pack library, which `test_kits.py` runs."""

import pytest

from stretto_hookspecs import PackLibrary, SchedulerProvider, testing
from stretto_workers.scheduler import QueueScheduler


class Unstoppable(QueueScheduler):
    def stop_driving(self, project, context):
        pass


class UnstoppableProvider(SchedulerProvider):
    name = "wrong"

    def open(self, request):
        return Unstoppable(request)


class TestSchedulerThatNeverStops(testing.SchedulerContract):
    provider = pytest.fixture(lambda self: UnstoppableProvider(), name="provider")
    caught_by = ("until_it_is_stopped",)


class GreedyLibrary(PackLibrary):
    name = "wrong"

    def folders(self, host):
        return {"gone": host.data_dir / "gone"}

    def local_copy(self, host, folder):
        return folder


class TestLibraryThatClaimsEveryFolder(testing.PackLibraryContract):
    provider = pytest.fixture(lambda self: GreedyLibrary(), name="provider")
    caught_by = ("packs_load", "foreign_folder")
