"""The contract of workspaces."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import pytest

from ... import Place, Span, StrettoError, Workspace, WorkspaceProvider, WorkspaceRequest, object_id
from ..sandbox import PROJECT, files_in, write_files
from .base import NamedContract, Stage, needs


class WorkspaceContract(NamedContract):
    """A workspace opens without any work, leaves other sources as they were, and loses nothing that has not landed."""

    hook = "stretto_workspaces"
    #: A method that turns a folder into a source in which tasks get places of their own.
    make_source: ClassVar[Callable[[Any, Path], None] | None] = None

    def test_opening_writes_nothing_and_runs_no_program(
        self, provider: WorkspaceProvider, stage: Stage, monkeypatch: pytest.MonkeyPatch
    ) -> None:
        request, plain = _plain_folder(stage)
        before = files_in(stage.root)
        monkeypatch.setattr(subprocess.Popen, "__init__", lambda *_, **__: pytest.fail("Most calls open a workspace."))
        assert isinstance(provider.open(request, plain), Workspace), "Return a Workspace, or `fallback`."
        assert files_in(stage.root) == before, "Most calls open a workspace."

    def test_a_plain_folder_keeps_its_files(self, provider: WorkspaceProvider, stage: Stage) -> None:
        folder = write_files(stage.root / "plain", {"a.py": "1", "docs/b.md": "2", ".gitignore": "*.log", "c.log": ""})
        workspace = provider.open(*_plain_folder(stage, folder))
        expected = {path: object_id(folder / path) for path in (".gitignore", "a.py", "docs/b.md")}
        assert workspace.folder == folder
        assert sorted(workspace.files(folder)) == sorted(expected), "Leave a source that is not yours to `fallback`."
        assert dict(workspace.hashes(folder)) == expected, "The same content must have the same hash everywhere."

    @needs("make_source")
    def test_a_change_reaches_the_folder_when_it_lands(self, provider: WorkspaceProvider, stage: Stage) -> None:
        _, _, place = self._work_in_a_place(provider, stage)
        assert list(place.inspect("draft", None, ())) == ["new.txt"]
        assert not (stage.project_dir / "new.txt").exists(), "The engine may still refuse what `inspect` found."
        assert not place.land().conflicts
        place.leave("landed")
        assert (stage.project_dir / "new.txt").read_text(encoding="utf-8") == "Work."

    @needs("make_source")
    def test_unlanded_work_is_never_discarded(self, provider: WorkspaceProvider, stage: Stage) -> None:
        workspace, value, place = self._work_in_a_place(provider, stage)
        place.leave("ended")
        workspace.discard([], [value], None)
        assert (place.folder / "new.txt").exists()
        moved = workspace.discard([], [value], stage.root / "rescued")
        assert any(b"Work." in files_in(path).values() for path in moved), "Move it, and return its new path."

    def test_a_change_between_snapshots_is_told_rightly_or_not_at_all(
        self, provider: WorkspaceProvider, stage: Stage
    ) -> None:
        workspace, _, _ = self._after_two_tasks(provider, stage)
        assert workspace.changes("start", "unknown") is None, "Give None for a snapshot that is not there."
        assert workspace.diff("unknown", "") is None, "Give None for a snapshot that is not there."
        if (changes := workspace.changes("start", "")) is not None:
            found = [(file.path, file.status, file.added, file.removed) for file in changes]
            assert found == [("a.py", "modified", 1, 1), ("b.py", "added", 1, 0)], "Caches are no change."
            patch = workspace.diff("start", "", ["b.py"]) or b""
            assert 0 <= patch.find(b"+second") < patch.find(b"+first"), "A diff begins with the files `first`."

    def test_a_share_holds_no_other_tasks_work(self, provider: WorkspaceProvider, stage: Stage) -> None:
        workspace, first, second = self._after_two_tasks(provider, stage)
        if share := workspace.share([first], [second], ""):
            assert [file.path for file in workspace.changes(share.old, share.new) or ()] == ["a.py"]

    def test_what_undoing_replaces_comes_back(self, provider: WorkspaceProvider, stage: Stage) -> None:
        workspace, first, second = self._after_two_tasks(provider, stage)
        before = files_in(stage.project_dir)
        try:
            replaced = workspace.undo([first], [second])
        except StrettoError:
            assert files_in(stage.project_dir) == before, "If it refuses, it changes nothing."
            return
        assert (stage.project_dir / "a.py").read_bytes() == b"old\n"
        assert (stage.project_dir / "b.py").exists(), "The work of `others` stays."
        assert replaced.copy is not None, "Keep what you replace."
        workspace.prune([])
        workspace.bring_back(replaced.copy)
        assert files_in(stage.project_dir) == before

    def _after_two_tasks(self, provider: WorkspaceProvider, stage: Stage) -> tuple[Workspace, Span, Span]:
        workspace = provider.open(*_plain_folder(stage))
        (stage.project_dir / "a.py").write_bytes(b"old\n")
        workspace.snapshot("start")
        for name, text in (("a", b"first\n"), ("b", b"second\n")):
            workspace.snapshot(f"{name}-before")
            (stage.project_dir / f"{name}.py").write_bytes(text)
            write_files(stage.project_dir, {f"__pycache__/{name}.pyc": name})
            workspace.snapshot(name)
        return workspace, Span(node="a", before="a-before", after="a"), Span(node="b", before="b-before", after="b")

    def _work_in_a_place(self, provider: WorkspaceProvider, stage: Stage) -> tuple[Workspace, Any, Place]:
        assert self.make_source
        self.make_source(stage.project_dir)
        workspace = provider.open(*_plain_folder(stage))
        value = json.loads(json.dumps(workspace.choose_place("dispatch-001", None, "own")))
        assert value is not None, "After `make_source`, a task that wishes for its own place must get one."
        place = workspace.place(value, "dispatch-001")
        place.prepare(None)
        write_files(place.folder, {"new.txt": "Work."})
        return workspace, value, place


def _plain_folder(stage: Stage, folder: Path | None = None) -> tuple[WorkspaceRequest, Workspace]:
    request = WorkspaceRequest(str(folder or stage.project_dir), stage.data_dir, PROJECT, "iter-1")
    [core] = stage.engine(installed=False).provided_by("core")["stretto_workspaces"]
    return request, core.open(request, None)
