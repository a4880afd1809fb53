"""A refusal's words fit every interface. Its `options` are the arguments of `run_ship` that lead on."""

from collections.abc import Sequence

from stretto_hookspecs import StrettoError


def cannot_ship(message: str, *options: str, paths: Sequence[str] = ()) -> StrettoError:
    return StrettoError("cannot_ship", message, _ways_on(options, paths))


def not_as_checked(reason: str, message: str, *options: str, paths: Sequence[str] = ()) -> StrettoError:
    return StrettoError("not_as_checked", message, {"reason": reason, **_ways_on(options, paths)})


def _ways_on(options: Sequence[str], paths: Sequence[str]) -> dict[str, list[str]]:
    """`paths` are the files that `include` could take."""
    return {"options": [*["include"] * bool(paths), *options], "paths": list(paths)}
