"""Keeps events and paged replies small."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from stretto_hookspecs import page_of_text, wire_size

from .shapes import Called, Results

#: A reply stays under 10,000 bytes, with what an interface adds.
REPLY_BYTES = 9_400
_KEPT_SECONDS = 7 * 86_400


def clip(text: str, size: int) -> str:
    """The start of a text, in about `size` bytes on the wire."""
    kept, rest = page_of_text(text, 0, size + len('""'))
    return text if rest is None else f"{kept}…"


def abridge(value: Any, size: int) -> Any:
    """The same shape in `size` bytes, with its longest texts and lists cut."""
    cut, limit = value, size
    while limit and wire_size(cut) > size:
        limit //= 2
        cut = _cut(value, limit)
    return cut


def _cut(value: Any, limit: int) -> Any:
    if isinstance(value, str):
        return clip(value, limit)
    if isinstance(value, list):
        return [_cut(item, limit) for item in value[: limit // 16]]
    if isinstance(value, dict):
        return {key[:100]: _cut(item, limit) for key, item in islice(value.items(), limit // 2)}
    return value


def save(data_dir: Path, whole: Any) -> str:
    """Put what is too large for a reply in a file that only this user can read, and clear old ones away."""
    folder = data_dir / ".tools"
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("result-*.json"):
        with suppress(FileNotFoundError):
            if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
                old.unlink()
    with NamedTemporaryFile("wb", dir=folder, prefix="result-", suffix=".json", delete=False) as file:
        file.write(json.dumps(whole, ensure_ascii=False, indent=1).encode(errors="replace"))
    return file.name


def fit_result(data_dir: Path, result: Called) -> Called:
    if wire_size(result) <= REPLY_BYTES:
        return result
    return {**_shortened(result, 3_000), "file": save(data_dir, result)}


def fit_results(data_dir: Path, results: list[Called]) -> Results:
    if wire_size(results) <= REPLY_BYTES:
        return {"results": results}
    reply = Results(results=[], file=save(data_dir, results))
    share = REPLY_BYTES // len(results)
    for result in results:
        short = result if wire_size(result) <= share else _shortened(result, max(share // 2 - 150, 20))
        if wire_size(reply) + wire_size(short) > REPLY_BYTES:
            break
        reply["results"].append(short)
    return reply


def _shortened(result: Called, size: int) -> Called:
    short = result.copy()
    if wire_size(data := result["data"]) > size:
        short["data"] = clip(json.dumps(data, ensure_ascii=False) if not isinstance(data, str) else data, size)
    short["error"] = result["error"] and clip(result["error"], size)
    if isinstance(edited := result.get("edited"), Mapping):
        short["edited"] = abridge(edited, size // 3)
    return short
