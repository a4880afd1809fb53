"""The contract of cleanups."""

from ... import Cleanup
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
