"""The job that gets a run's own folder ready, where that is too slow for the caller who starts the run."""

from .context import SetupFailed
from .effects import EffectJob


class SetupJob(EffectJob):
    def _in_shared_folder(self) -> None:
        """If it fails, each later command tries again, and is blocked until that succeeds."""
        try:
            self._work.ready_place()
        except (SetupFailed, OSError) as error:
            self._block(str(error), getattr(error, "log", ""))
        # Ignored files that are older than the first snapshot count as the project's, and not as the run's.
        if not self.cancelled() and self._workspace.changes("start", "") == []:
            self._workspace.snapshot("start")

    def _in_borrowed_place(self) -> None:
        """A borrowed place is set up by whoever borrows it."""
