"""Work on a data folder that a kill can leave half done."""

from collections.abc import Callable
from pathlib import Path

from .operations import Host
from .records import record


@record
class Cleanup:
    """Finishes or undoes what a killed process left in `<data>/.unfinished/<name>/`.

    Make that folder before work that takes several steps, and remove it afterwards. An engine that finds it when it
    starts calls `run`, and does not start if that raises. The work may still be going on in another process.
    """

    #: The plugin's own, so that an engine which was opened without the plugin can load it for this.
    name: str
    #: Gets the engine and the folder.
    run: Callable[[Host, Path], None]

    def folder(self, data_dir: Path) -> Path:
        return data_dir / ".unfinished" / self.name
