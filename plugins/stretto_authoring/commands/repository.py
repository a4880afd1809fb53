"""The packs in the repository that a command is typed in."""

from contextlib import suppress
from pathlib import Path

from stretto_hookspecs import Host, StrettoError

from .common import call

_PACKS = Path(".stretto", "workflows")


def packs_folder(host: Host) -> Path | None:
    """That of the nearest project above, or of a clone which has one and is not registered yet."""
    known = {}
    with suppress(StrettoError):  # A worker may not ask, and a team's server may be out of reach.
        known = call(host, "project_folders")
    tops = {Path(folder) for key in ("projects", "elsewhere") for folder in known.get(key, {}).values()}
    here = Path.cwd().resolve()
    for folder in (here, *here.parents):
        # In a home folder, `.stretto` is the data folder.
        if (folder in tops or (folder / _PACKS).is_dir()) and folder / _PACKS.parent != host.data_dir:
            return folder / _PACKS
    return None


def located(host: Host, given: str) -> str:
    """A name means the repository's pack as its files are now, confirmed or not, before any other."""
    is_name = given and Path(given).name == given and given != ".."
    folder = packs_folder(host) if is_name else None
    return str(folder / given) if folder and (folder / given).is_dir() else given
