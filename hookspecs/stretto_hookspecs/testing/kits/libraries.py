"""The contract of pack libraries."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import pytest

from ... import PackLibrary
from ..sandbox import write_files
from .base import NamedContract, Stage


class PackLibraryContract(NamedContract):
    """A library offers packs that load, keeps each in its folder while it is unchanged, and claims no other's."""

    hook = "stretto_pack_libraries"
    #: A method `(provider, host, folder)` that puts the pack in that folder into the library.
    add_pack: ClassVar[Callable[[Any, Any, Any, Path], object] | None] = None

    def test_its_packs_load_and_stay_where_they_are(self, provider: PackLibrary, stage: Stage) -> None:
        engine = stage.engine()
        if self.add_pack:
            workflow = json.dumps({"root": {"type": "task", "id": "draft", "role": "writer"}})
            pack = write_files(stage.root / "flow", {"workflow.json": workflow, "roles/writer.md": "You write."})
            self.add_pack(provider, engine, pack)
            assert "flow" in provider.folders(engine), 'It does not offer the pack "flow", which was just added.'
        folders = dict(provider.folders(engine))
        if not folders:
            pytest.skip("It offers no pack. Give `add_pack`: a method that puts one into it.")
        for name, folder in folders.items():
            assert isinstance(folder, Path) and folder.is_dir(), f"The pack {name} needs a folder, as a Path."
            assert list(engine.load_pack(folder).faults) == []
            assert provider.local_copy(engine, folder) in (None, folder)
        assert dict(provider.folders(engine)) == folders, "A new folder stands for a new version."

    def test_it_has_no_copy_of_a_foreign_folder(self, provider: PackLibrary, stage: Stage) -> None:
        assert provider.local_copy(stage.engine(), stage.root / "elsewhere" / "flow") is None
