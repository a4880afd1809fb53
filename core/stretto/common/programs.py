"""Where programs are looked for."""

import os


def search_path(*first: str | None) -> str:
    """This process's PATH, behind the given ones, with each folder once."""
    paths = filter(None, (*first, os.environ.get("PATH", os.defpath)))
    return os.pathsep.join(dict.fromkeys(folder for path in paths for folder in path.split(os.pathsep) if folder))
