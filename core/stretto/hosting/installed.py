"""The entry points of the installed plugins, which take longer to find than the rest of an engine takes to open."""

import os
import sys
from functools import lru_cache
from importlib.metadata import EntryPoint, entry_points
from typing import NamedTuple

OWN = "stretto"


class Installed(NamedTuple):
    point: EntryPoint
    is_own: bool
    #: Others build on it, so it is loaded along with any list of names.
    is_base: bool


def installed_plugins(anew: bool = False) -> list[Installed]:
    """Stretto's own come first. The search is repeated only if a folder on the path has changed, or with `anew`."""
    if anew:
        _search.cache_clear()
    return _search(tuple((folder, _changed_at(folder)) for folder in sys.path))


def distribution_name(point: EntryPoint) -> str | None:
    return point.dist.name if point.dist else None


def _changed_at(folder: str) -> int | None:
    try:
        return os.stat(folder or ".").st_mtime_ns  # noqa: PTH116
    except OSError:
        return None


@lru_cache(maxsize=1)
def _search(state_of_path: object) -> list[Installed]:
    every = entry_points()
    points, base = every.select(group="stretto"), every.select(group="stretto.base").names
    # Reading a distribution's name parses all of its metadata, so that is done once, and only where it could be ours.
    candidates = {point.dist for point in points if point.module.startswith("stretto_")}
    own = [distribution for distribution in candidates if distribution and distribution.name == OWN]
    found = (Installed(point, point.dist in own, point.name in base) for point in points)
    return sorted(found, key=lambda plugin: (not plugin.is_own, plugin.point.name))
