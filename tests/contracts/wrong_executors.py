"""Deliberately wrong executors, which `test_kits.py` runs. `caught_by` has words from each test that must fail."""

import runpy
from dataclasses import replace
from types import SimpleNamespace

import pytest

from stretto_authoring.scaffolds import TEMPLATES
from stretto_hookspecs import testing

MemoryQueues = runpy.run_path(str(TEMPLATES / "kinds/executor/src/{{package}}/__init__.py.tmpl"))["MemoryQueues"]


def giving(queues):
    return pytest.fixture(lambda self: SimpleNamespace(name="wrong", open=lambda url: queues()), name="provider")


class OrderlessQueues(MemoryQueues):
    def worker(self, request):
        return super().worker(replace(request, perform=lambda attempt: request.perform(replace(attempt, order=1))))


class TestExecutorWhoseAttemptsHaveNoOrder(testing.ExecutorContract):
    provider = giving(OrderlessQueues)
    url = "wrong:"
    caught_by = ("order_rises",)


class DoublingQueues(MemoryQueues):
    def submit(self, ticket):
        self.cancel(ticket)
        super().submit(ticket)


class TestExecutorThatRestartsARunningTicket(testing.ExecutorContract):
    provider = giving(DoublingQueues)
    url = "wrong:"
    caught_by = ("running_ticket_changes_nothing",)
