"""The contracts of vetoes and observers. Their `provider` is the hook's function."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import pytest

from ... import Caller, Event, OperationRequest, StrettoError, suggest
from ...event_types import NAMES
from ...events import is_heard
from ..sandbox import PERSON, PROJECT, files_in
from .base import Contract, Stage, needs
from .recording import Recording

Hook = Callable[..., object]


class _ListenerContract(Contract):
    def test_the_engine_would_call_it(self, provider: Hook) -> None:
        is_put_off = inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction
        assert not any(test(provider) for test in is_put_off), "Its body never runs: hooks are not awaited or iterated."
        # One of another name may be a helper which the real hook calls.
        if getattr(provider, "__name__", "") == self.hook:
            assert hasattr(provider, "stretto_impl"), "It never fires. Mark it with @hookimpl."


class VetoContract(_ListenerContract):
    """A veto answers every call with None or a reason. Anything else, and any crash, would refuse the call."""

    hook = "stretto_before_operation"
    #: A call that it lets through, and one that it refuses.
    allowed: ClassVar[OperationRequest | None] = None
    refused: ClassVar[OperationRequest | None] = None

    def test_it_answers_each_call_of_a_run_from_any_caller(
        self, provider: Hook, stage: Stage, capfd: pytest.CaptureFixture[str]
    ) -> None:
        recording = Recording(stage)
        list(recording.events())
        for request in recording.requests:
            for caller in (Caller(), PERSON, Caller.worker(PROJECT, "dispatch-1")):
                _reason(provider, replace(request, caller=caller))
        _assert_silent(capfd)

    def test_it_answers_an_operation_that_it_does_not_know(self, provider: Hook) -> None:
        _reason(provider, OperationRequest("of_another_plugin", {}, Caller()))

    @needs("allowed")
    def test_it_allows_the_sample(self, provider: Hook) -> None:
        assert self.allowed and _reason(provider, self.allowed) is None

    @needs("refused")
    def test_it_refuses_the_sample(self, provider: Hook) -> None:
        assert self.refused and _reason(provider, self.refused) is not None


class ObserverContract(_ListenerContract):
    """An observer acts on a run, takes every event, also of unknown types and keys, and leaves stdout alone."""

    hook = "stretto_on_event"
    #: A method that returns, as a value to compare, what the observer has done so far. It is given the engine.
    effect: ClassVar[Callable[[Any, Any], object] | None] = None

    @pytest.mark.parametrize("extra", [{}, {"addedLater": [None]}], ids=["as they are", "with unknown keys"])
    def test_it_hears_a_whole_run(
        self, provider: Hook, stage: Stage, capfd: pytest.CaptureFixture[str], extra: dict[str, Any]
    ) -> None:
        recording = Recording(stage)
        for event in recording.events():
            try:
                _tell(provider, replace(event, data={**event.data, **extra}), recording.engine)
            except Exception as error:
                raise AssertionError(f"It raised {error!r} on {event.type}, whose data is {event.data}.") from error
        _assert_silent(capfd)

    def test_it_tolerates_an_unknown_type(self, provider: Hook, stage: Stage) -> None:
        engine = stage.engine(installed=[])
        for context in (stage.start(engine).status()["context"], None):
            _tell(provider, Event(PROJECT, 1, "added.later", 1, 0.0, context, Caller(), {}), engine)

    def test_it_fires(self, provider: Hook, stage: Stage, tmp_path: Path) -> None:
        recording, awaited, has_fired = Recording(stage), set[str](), False

        def effect() -> object:
            return deepcopy(self.effect(recording.engine)) if self.effect else files_in(tmp_path)

        first = effect()
        for event in recording.events():
            # The engine writes files too, so without a sample only what changes during a call counts.
            before = effect()
            with suppress(Exception):  # Another test tells of a crash.
                watched = event if self.effect else replace(event, type=_noting_comparisons(event.type, awaited))
                _tell(provider, watched, recording.engine)
            has_fired = has_fired or effect() != before
        if self.effect:
            recording.engine.close()  # An observer may hold its work back until then.
            assert has_fired or effect() != first, "It never fired: `effect` is the same after two whole runs."
        elif not has_fired:
            names = sorted(awaited or _types_named_in(provider))
            if names and not any(name in NAMES.values() or "/" in name for name in names):
                pytest.fail(f'It never fires: no event has the type "{names[0]}". {suggest(names[0], NAMES.values())}')
            pytest.skip("It was not seen to do anything. Give `effect`: a method that returns what it has done.")


def _noting_comparisons(text: str, compared: set[str]) -> str:
    """The text, which adds to `compared` each text that it is compared with."""

    class Noting(str):
        __slots__ = ()
        __hash__ = str.__hash__

        def __eq__(self, other: object) -> bool:
            if isinstance(other, str):
                compared.add(str(other))
            return text == other

        def __ne__(self, other: object) -> bool:
            return not self == other

    return Noting(text)


def _types_named_in(observer: Hook) -> Iterator[str]:
    """Those in its sets and tables. A look-up there that finds nothing compares nothing."""
    if inspect.isfunction(observer):
        families = tuple({f"{name.partition('.')[0]}." for name in NAMES.values()})
        used = inspect.getclosurevars(observer)
        for value in (*observer.__code__.co_consts, *used.globals.values(), *used.nonlocals.values()):
            if isinstance(value, set | frozenset | dict):
                yield from (name for name in value if isinstance(name, str) and name.startswith(families))


def _assert_silent(capfd: pytest.CaptureFixture[str]) -> None:
    printed = capfd.readouterr().out
    assert not printed, f"It printed {printed[:80]!r} to stdout, where MCP and `--json` are. Use `logging` or stderr."


def _tell(observer: Hook, event: Event, host: object) -> None:
    if is_heard(observer, event.type):
        _call(observer, event=event, host=host)


def _call(hook: Hook, **offered: object) -> object:
    """As pluggy does, pass only the arguments that it asks for."""
    assert not inspect.iscoroutinefunction(hook), "Hooks are never awaited."
    return hook(*(offered[name] for name in inspect.signature(hook).parameters if name in offered))


def _reason(veto: Hook, request: OperationRequest) -> object:
    given = deepcopy(request)
    try:
        reason = _call(veto, request=given)
    except StrettoError as refusal:
        reason = refusal.message
    except Exception as error:
        raise AssertionError(f"It raised {error!r}, which would refuse {request.operation}.") from error
    assert reason is None or (isinstance(reason, str) and reason.strip()), f"{reason!r} would refuse {request}."
    assert given == request, "It changed the call's arguments."
    return reason
