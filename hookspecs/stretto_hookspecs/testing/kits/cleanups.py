"""The contract of cleanups."""

from ... import Cleanup
from ..sandbox import files_in, write_files
from .base import Contract, Stage


class CleanupContract(Contract):
    """A cleanup copes with a kill just after its folder was made, and with another engine having been first."""

    hook = "stretto_cleanups"

    def test_it_removes_an_empty_folder(self, provider: Cleanup, stage: Stage) -> None:
        engine = stage.engine(installed=False)
        folder = provider.folder(engine.data_dir)
        folder.mkdir(parents=True)
        provider.run(engine, folder)
        assert not folder.exists(), "Every engine would call it again."

    def test_it_tolerates_a_folder_that_is_gone(self, provider: Cleanup, stage: Stage) -> None:
        engine = stage.engine(installed=False)
        folder = provider.folder(engine.data_dir)
        provider.run(engine, folder)
        assert not folder.exists(), "Every engine would call it again."

    def test_it_leaves_the_work_of_other_plugins(self, provider: Cleanup, stage: Stage) -> None:
        engine = stage.engine(installed=False)
        folder = write_files(provider.folder(engine.data_dir), {})
        other = write_files(folder.with_name("another-plugin"), {"half.draft": "Half"})
        provider.run(engine, folder)
        assert files_in(other) == {"half.draft": b"Half"}, "It removed another plugin's work. Keep to your `folder`."
