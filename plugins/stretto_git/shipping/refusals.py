"""A refusal's words fit every interface. Its `options` are the arguments of `run_ship` that lead on."""

from collections import Counter
from collections.abc import Sequence

from stretto_hookspecs import StrettoError


def cannot_ship(message: str, *options: str, paths: Sequence[str] = ()) -> StrettoError:
    return StrettoError("cannot_ship", message, _ways_on(options, paths))


def not_as_checked(reason: str, message: str, *options: str, paths: Sequence[str] = ()) -> StrettoError:
    return StrettoError("not_as_checked", message, {"reason": reason, **_ways_on(options, paths)})


def _ways_on(options: Sequence[str], paths: Sequence[str]) -> dict[str, list[str]]:
    """`paths` are the files that `include` could take."""
    return {"options": [*["include"] * bool(paths), *options], "paths": list(paths)}


def folded(paths: list[str]) -> list[str]:
    """A folder with many, such as an unignored environment, would push the other files off the screen."""
    tops = Counter(path.partition("/")[0] for path in paths)
    lines = (f"{top}/ ({tops[top]:,} files)" if tops[top := path.partition("/")[0]] > 10 else path for path in paths)
    return list(dict.fromkeys(lines))
