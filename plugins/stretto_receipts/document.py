"""The receipt's file format: how it is sealed, written, read and verified."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path
from typing import Any

from stretto_hookspecs import EventRow, StrettoError, count_json_values

from .summary import Json, summarize

FORMAT = "stretto-receipt"
FORMAT_VERSION = 3
_MOST_MIB = 64
_MOST_VALUES = 2_500_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_canonical = json.JSONEncoder(separators=(",", ":"), sort_keys=True, allow_nan=False).encode


class Altered(Exception):
    """The receipt does not agree with itself. The argument says where."""


def seal(project: str, context: str, events: list[Json]) -> Json:
    receipt = {"format": FORMAT, "formatVersion": FORMAT_VERSION, "project": project, "context": context}
    receipt |= {"summary": summarize(context, events, FORMAT_VERSION), "events": events}
    return {**receipt, "hash": _hash_of(receipt)}


def _hash_of(receipt: Json) -> str:
    return _digest({key: value for key, value in receipt.items() if key not in ("hash", "signature")})


def _digest(value: Any) -> str:
    return sha256(_canonical(value).encode()).hexdigest()


def to_text(receipt: Json) -> str:
    """The summary is indented, to be read. Events come last, one a line."""
    head = json.dumps({key: value for key, value in receipt.items() if key != "events"}, ensure_ascii=False, indent=2)
    events = ",\n    ".join(map(json.JSONEncoder(ensure_ascii=False).encode, receipt["events"]))
    text = f'{head[:-2]},\n  "events": [\n    {events}\n  ]\n}}\n'
    # Half of a surrogate pair has no UTF-8, and this gives its JSON escape.
    return text.encode(errors="backslashreplace").decode()


def excess(content: bytes) -> str | None:
    """The limit that a receipt is past."""
    # In the form that is hashed, a DEL takes six bytes. No other character grows by more than three times.
    if len(content) + 5 * content.count(b"\x7f") > _MOST_MIB << 20:
        return f"{_MOST_MIB} MiB"
    return f"{_MOST_VALUES:,} values" if count_json_values(content, _MOST_VALUES) > _MOST_VALUES else None


def read(path: Path, any_size: bool = False) -> Json:
    try:
        with path.open("rb") as file:
            content = file.read(-1 if any_size else (_MOST_MIB << 20) + 1)
        if not any_size and (limit := excess(content)):
            raise StrettoError(
                "too_large",
                f"{path} is past the limit of {limit} for a receipt. "
                "If you trust it, and this machine has the memory, add --any-size.",
            )
        receipt = json.loads(content, object_pairs_hook=_without_repeats)
    except OSError as error:
        raise StrettoError("invalid_path", f"{path} cannot be read: {error.strerror}. Give a receipt's file.") from None
    except (ValueError, RecursionError) as error:
        raise _no_receipt(path, str(error)) from None
    if not isinstance(receipt, dict) or receipt.get("format") != FORMAT:
        raise _no_receipt(path, f'its "format" is not "{FORMAT}"')
    version = receipt.get("formatVersion")
    if isinstance(version, int) and version > FORMAT_VERSION:
        cause = f"{path} has format {version}, and this Stretto reads up to {FORMAT_VERSION}."
        raise StrettoError("receipt_newer", f"{cause} Upgrade Stretto.")
    if version not in range(1, FORMAT_VERSION + 1):
        raise _no_receipt(path, 'it has no valid "formatVersion"')
    return receipt


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """A reader of the file would see the first of two values, and the check only the second."""
    found = dict(pairs)
    if len(found) != len(pairs):
        raise ValueError("an object has the same key twice")
    return found


def _no_receipt(path: Path, cause: str) -> StrettoError:
    return StrettoError(
        "invalid_receipt",
        f"{path} was altered, or is no receipt: {cause}. Only the JSON form, from `stretto receipt`, can be checked.",
    )


def verify(receipt: Json) -> Json:
    """Returns its summary in the newest format, by which a receipt of any format is judged."""
    try:
        context, events, version = receipt["context"], receipt["events"], receipt["formatVersion"]
        if version < 3:
            _verify_nothing_taken_out(context, events, _base_of(context, events) if version > 1 else None)
            verify_log(events)
        else:
            _verify_own_chain(context, events)
        derived, stated = summarize(context, events, version), receipt["summary"]
        for key in {**derived, **stated}:
            if _canonical(derived.get(key)) != _canonical(stated.get(key)):
                raise Altered(f'"{key}" in its summary is not what its events say')
        if _hash_of(receipt) != receipt["hash"]:
            raise Altered("its content does not match its hash")
        return derived if version == FORMAT_VERSION else summarize(context, events, FORMAT_VERSION)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError) as error:
        raise Altered(f"a part is missing or malformed ({type(error).__name__}: {str(error)[:100]})") from None


def verify_log(events: Iterable[Mapping[str, Any]]) -> None:
    """A project's chain from its first event on, as the store has it and as formats 1 and 2 do."""
    link = bytes(32)
    for seq, event in enumerate(events, 1):
        link = _link(link, seq, event)
        if event["seq"] != seq or link.hex() != event["hash"]:
            raise Altered(f"event {seq} does not match the hash chain")
        if "data" in event and not event.get("masked") and _digest(event["data"]) != event["digest"]:
            raise Altered(f"the content of event {seq} does not match its digest")


def _verify_nothing_taken_out(context: str, events: Iterable[Json], base: str | None) -> None:
    has_started = False
    for event in events:
        has_started = has_started or event["context"] == context
        if "data" not in event and _is_evidence(event, context, base, has_started):
            raise Altered(f"the content of event {event['seq']}, which bears on this run, was taken out")


def _verify_own_chain(context: str, events: Sequence[Json]) -> None:
    link, last = bytes(32), 0
    for event in events:
        seq = event["seq"]
        link = _link(link, seq, event)
        if seq <= last or link.hex() != event["hash"]:
            raise Altered(f"event {seq} does not match the hash chain")
        if "data" not in event:
            raise Altered(f"the content of event {seq}, which bears on this run, was taken out")
        if _digest(event["data"]) != event["digest"]:
            raise Altered(f"the content of event {seq} does not match its digest")
        last = seq
    if sum(1 for _ in evidence(context, events)) != len(events):
        raise Altered("it holds events that do not bear on this run")


def evidence(context: str, events: Sequence[Json]) -> Iterator[Json]:
    """Those of a project's events that bear on one run."""
    base, has_started = _base_of(context, events), False
    for event in events:
        has_started = has_started or event["context"] == context
        if _is_evidence(event, context, base, has_started):
            yield event


def chain_anew(events: Iterable[Json]) -> None:
    """The store's hashes cover other runs too, and a secret or a path could be guessed against them."""
    link = bytes(32)
    for event in events:
        event["digest"] = _digest(event["data"])
        link = _link(link, event["seq"], event)
        event["hash"] = link.hex()


def _link(previous: bytes, seq: int, event: Mapping[str, Any]) -> bytes:
    at = (datetime.fromisoformat(event["at"]) - _EPOCH) // timedelta(milliseconds=1)
    header = (seq, event["type"], event["version"], at, event["context"] or "", _canonical(event["caller"]))
    return EventRow(*header, "", bytes.fromhex(event["digest"]), b"").link(previous)


def _base_of(context: str, events: Sequence[Json]) -> str | None:
    """The iteration that a patch mends."""
    starts = (event for event in events if (event["type"], event["context"]) == ("run.started", context))
    return next((event.get("data", {}).get("base") for event in starts), None)


def _is_evidence(event: Mapping[str, Any], context: str, base: str | None, has_started: bool) -> bool:
    """A run's story includes the settings that change under it, and a patch's the verdicts of its iteration."""
    if base and event["context"] == base:
        return event["type"] in ("artifact.written", "artifact.judged")
    return bool(event["context"] == context or (has_started and event["type"] == "settings.confirmed"))
