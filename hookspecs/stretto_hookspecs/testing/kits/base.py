"""What all kits share: a sandbox for each test, and tests that exist only where their samples do."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import pytest

from ... import PackView
from ..sandbox import PROJECT, isolate, open_engine, write_files

T = TypeVar("T")
#: How long to wait for something that should take no time, before calling it hung.
PATIENCE_SECONDS = 30
#: What a pack's author might write where something else belongs.
ODD_VALUES: Sequence[Any] = (None, True, -1, 0.5, "", "${item.title}", [], [None], {}, {"": []})
ROLE_TASK = {"role": "writer", "outputs": ["note"]}


def needs(*samples: str) -> Callable[[T], T]:
    """The test is collected only in a class that sets these attributes."""

    def mark(test: T) -> T:
        vars(test)["needed_samples"] = samples
        return test

    return mark


def in_background(function: Callable[[], T]) -> Future[T]:
    """Run on a daemon thread which, unlike a pool's, cannot block exit if the plugin hangs."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def outcome_of(future: Future[T], if_hung: str) -> T:
    assert wait([future], PATIENCE_SECONDS).done, if_hung
    return future.result()


def assert_texts(texts: object, what: str) -> None:
    assert not isinstance(texts, str), f"{what} is one string, which would be read letter by letter. Give a list."
    assert isinstance(texts, Sequence | set | frozenset | Mapping), f"{what} must be a list."
    assert all(isinstance(text, str) and text.strip() for text in texts), f"{what} must hold only text, none empty."


class Stage:
    """One test's folders, and the engines that it opens in them."""

    def __init__(self, root: Path, files: Mapping[str, str], plugins: Sequence[object]) -> None:
        self.root = root
        self.home = root / "home"
        self.data_dir = root / "data"
        self.project_dir = write_files(root / "project", files)
        self.cleanup = ExitStack()
        self._plugins = plugins

    def engine(self, *plugins: object, installed: bool | Sequence[str] = True) -> Any:
        engine = open_engine(self.data_dir, plugins=[*self._plugins, *plugins], installed=installed)
        return self.cleanup.enter_context(engine)

    def start(self, engine: Any, task: Mapping[str, Any] = ROLE_TASK) -> Any:
        """Register the project, and start a run whose root is "draft": a task, unless it has another `type`."""
        root = {"type": "task", "id": "draft", **task}
        workflow = json.dumps({"name": PROJECT, "root": root, "artifacts": {"note": {"name": "Note"}}})
        files = {"workflow.json": workflow, "roles/writer.md": "You write notes."}
        engine.add_pack(write_files(self.root / "packs" / PROJECT, files))
        project = engine.project(PROJECT, self.project_dir, workflow=PROJECT)
        project.start("Write a note.")
        return project


class Contract:
    #: The hook whose providers it tests.
    hook: ClassVar[str]
    #: Relative path → text, put in the project's folder, which is also the working directory.
    files: ClassVar[Mapping[str, str]] = {}
    #: Plugins that the provider relies on and that are not installed.
    plugins: ClassVar[Sequence[object]] = ()
    _has_path: ClassVar[bool] = True
    _sampled_tests: ClassVar[Mapping[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        # Keep these tests separately: a class that lacks a sample hides the test, but a subclass may need it back.
        candidates = {**cls._sampled_tests, **vars(cls)}
        cls._sampled_tests = {name: test for name, test in candidates.items() if hasattr(test, "needed_samples")}
        for name, test in cls._sampled_tests.items():
            has_samples = all(getattr(cls, sample) is not None for sample in test.needed_samples)
            setattr(cls, name, test if has_samples else None)

    @classmethod
    def samples_for(cls, provider: Any) -> dict[str, Any]:
        """The samples that can be told from the provider alone, for a run that was given none."""
        return {}

    @classmethod
    def samples_in(cls, pack: PackView, provider: Any) -> dict[str, Any]:
        """Those that can be told from the way in which a pack uses it."""
        return {}

    @pytest.fixture(autouse=True)
    def stage(self, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Stage]:
        stage = Stage(tmp_path.resolve() / "stage", self.files, self.plugins)
        isolate(monkeypatch, stage.root)
        monkeypatch.chdir(stage.project_dir)
        if not self._has_path:
            monkeypatch.setenv("PATH", str(write_files(stage.root / "bin", {})))
        with stage.cleanup:
            yield stage


class NamedContract(Contract):
    def test_it_has_a_name_that_can_be_typed(self, provider: Any) -> None:
        name = getattr(provider, "name", None)
        assert isinstance(name, str) and name.isprintable() and name, "Give it a `name`."
        assert name == name.strip() and not name.startswith("-")
