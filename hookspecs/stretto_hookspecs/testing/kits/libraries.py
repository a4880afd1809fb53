"""The contract of pack libraries."""

from pathlib import Path

from ... import PackLibrary
from .base import NamedContract, Stage


class PackLibraryContract(NamedContract):
    """A library offers packs that load, keeps each in its folder while it is unchanged, and claims no other's."""

    hook = "stretto_pack_libraries"

    def test_its_packs_load_and_stay_where_they_are(self, provider: PackLibrary, stage: Stage) -> None:
        engine = stage.engine()
        folders = dict(provider.folders(engine))
        for name, folder in folders.items():
            assert isinstance(folder, Path) and folder.is_dir(), f"The pack {name} needs a folder, as a Path."
            assert list(engine.load_pack(folder).faults) == []
            assert provider.local_copy(engine, folder) in (None, folder)
        assert dict(provider.folders(engine)) == folders, "A new folder stands for a new version."

    def test_it_has_no_copy_of_a_foreign_folder(self, provider: PackLibrary, stage: Stage) -> None:
        assert provider.local_copy(stage.engine(), stage.root / "elsewhere" / "flow") is None
