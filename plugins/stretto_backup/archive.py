"""The backup's file format: a zip with a manifest, each stream's events, the blobs and the files."""

import json
import os
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from hashlib import sha256
from importlib.metadata import version
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import IO, Annotated, Any, Literal
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from pydantic import AwareDatetime, BaseModel, FailFast, TypeAdapter

from stretto_hookspecs import EventRow, StrettoError, count_json_values

from . import disk, files
from .files import Listing
from .settings import SettingsFile
from .streams import Damage, Snapshot, Source, Stream, Verified

FORMAT = "stretto-backup"
FORMAT_VERSION = 1
_MANIFEST = "manifest.json"
#: Each of these is held in memory, and a zip unpacks to a thousand times its size.
_LIST_MIB, _MANIFEST_MIB, _EVENT_MIB, _BLOB_MIB = 32, 64, 64, 256
_MANIFEST_VALUES = 2_000_000
_FIELDS = len(EventRow._fields)
_ROW = TypeAdapter(tuple[int, str, int, int, str, str, str, str, str])


@dataclass(frozen=True)
class SavedFile:
    sha256: str
    size: int
    executable: bool


class Manifest(BaseModel):
    format: Literal["stretto-backup"]
    formatVersion: Literal[1]
    strettoVersion: str
    createdAt: AwareDatetime
    dataDir: str
    streams: Annotated[list[Stream], FailFast()]
    files: Annotated[dict[str, SavedFile], FailFast()]
    leftOut: Annotated[list[str], FailFast()] = []


@dataclass(frozen=True)
class Written:
    events: int
    files: dict[str, SavedFile]
    listing: Listing
    #: The settings files that were saved without their secrets.
    masked: list[str]


def write(path: Path, draft: Path, snapshot: Snapshot, data_dir: Path, *, as_it_is: bool = False) -> Written:
    """It appears whole or not at all, and only its owner can read it. Damage is refused, unless `as_it_is`."""
    disk.make_folder(path.parent)
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as zip:
                events = _add_streams(zip, snapshot if as_it_is else Verified(snapshot))
                found = files.list_files(data_dir, {stream.project for stream in snapshot.streams.values()})
                settings = dict(_without_secrets(found.kept, data_dir))
                saved = dict(_add_files(zip, found.kept, settings, data_dir, snapshot))
                zip.writestr(_MANIFEST, _manifest(snapshot, saved, found.left_out, data_dir))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return Written(events, saved, found, [path for path, (_, had_secrets) in settings.items() if had_secrets])


def _add_streams(zip: ZipFile, source: Source) -> int:
    events, blobs = 0, set[str]()
    for number, stream in enumerate(source.streams.values()):
        with zip.open(f"events/{number}.jsonl", "w", force_zip64=True) as entry:
            for row in source.rows(stream):
                entry.write(json.dumps(row, default=bytes.hex).encode() + b"\n")
                events += 1
        for digest in stream.blobs:
            if digest not in blobs:
                blobs.add(digest)
                zip.writestr(f"blobs/{digest}", source.blob(stream, digest) or b"")
    return events


def _without_secrets(paths: list[str], data_dir: Path) -> Iterator[tuple[str, tuple[bytes, bool]]]:
    """What is saved of each settings file, and whether that lacks anything."""
    for path in filter(files.is_settings, paths):
        with suppress(FileNotFoundError):
            file = SettingsFile(path, content := (data_dir / path).read_bytes())
            hidden = file.hidden()
            yield path, (file.encode(hidden.text), True) if hidden.originals else (content, False)


def _add_files(
    zip: ZipFile, paths: list[str], settings: Mapping[str, tuple[bytes, bool]], data_dir: Path, snapshot: Snapshot
) -> Iterator[tuple[str, SavedFile]]:
    known = {name: set(stream.blobs) for name, stream in snapshot.streams.items()}
    for path in paths:
        try:
            file = (data_dir / path).open("rb")
        except FileNotFoundError:  # A server has just removed it.
            continue
        with file:
            project, digest = path.partition("/")[0], _pour(file, None)[0]
            # The copy of a revision that is newer than the snapshot would, after a restore, pass for a person's edit.
            is_copy = project in known and "/artifacts/" in path
            if is_copy and digest not in known[project] and snapshot.store.get_blob(project, digest) is not None:
                continue
            file.seek(0)
            with zip.open(f"files/{path}", "w", force_zip64=True) as entry:
                content = _pour(BytesIO(settings[path][0]) if path in settings else file, entry)
            yield path, SavedFile(*content, bool(os.fstat(file.fileno()).st_mode & 0o100))


def _pour(source: IO[bytes], target: IO[bytes] | None) -> tuple[str, int]:
    """The hash and the size of what went through."""
    digest, size = sha256(), 0
    while chunk := source.read(2**20):
        digest.update(chunk)
        size += len(chunk)
        if target:
            target.write(chunk)
    return digest.hexdigest(), size


def _manifest(snapshot: Snapshot, saved: Mapping[str, SavedFile], left_out: list[str], data_dir: Path) -> str:
    manifest = {
        "format": FORMAT,
        "formatVersion": FORMAT_VERSION,
        "strettoVersion": version("stretto"),
        "createdAt": datetime.now(UTC).isoformat(timespec="seconds"),
        "dataDir": str(data_dir),
        "streams": [asdict(stream) for stream in snapshot.streams.values()],
        "files": {path: asdict(file) for path, file in saved.items()},
        "leftOut": left_out,
    }
    return json.dumps(manifest, indent=1)


class Archive:
    """Use it inside `opened`, which turns any fault of the file into a refusal."""

    def __init__(self, zip: ZipFile, any_size: bool) -> None:
        self._zip, self._any_size = zip, any_size
        # zipfile unpacks the other methods in one piece, however large.
        if any(entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in zip.infolist()):
            raise Damage("it was packed again in another way")
        with _reading(_MANIFEST):
            content = self._read(_MANIFEST, _MANIFEST_MIB)
            if not any_size and count_json_values(content, _MANIFEST_VALUES) > _MANIFEST_VALUES:
                raise _too_large(_MANIFEST, f"{_MANIFEST_VALUES:,} values")
            raw = json.loads(content)
            _refuse_if_newer(raw)
            self.manifest = Manifest.model_validate(raw)
        self.streams = {stream.name: stream for stream in self.manifest.streams}
        self._numbers = {stream.name: number for number, stream in enumerate(self.manifest.streams)}

    def rows(self, stream: Stream) -> Iterator[EventRow]:
        name = f"events/{self._numbers[stream.name]}.jsonl"
        with _reading(name), self._zip.open(name) as entry:
            while line := entry.readline(-1 if self._any_size else (_EVENT_MIB << 20) + 1):
                if not self._any_size and len(line) > _EVENT_MIB << 20:
                    raise _too_large(f"An event in {name}", f"{_EVENT_MIB} MiB")
                if len(line) > 2**20 and count_json_values(line, _FIELDS) > _FIELDS:
                    raise Damage(f"{name} cannot be read")
                fields = _ROW.validate_json(line, strict=True)
                yield EventRow(*fields[:7], bytes.fromhex(fields[7]), bytes.fromhex(fields[8]))

    def blob(self, stream: Stream, digest: str) -> bytes:
        with _reading(f"blobs/{digest}"):
            return self._read(f"blobs/{digest}", _BLOB_MIB)

    def verify(self) -> int:
        """Returns the number of events."""
        projects = {stream.project for stream in self.streams.values()}
        for path, saved in self.manifest.files.items():
            if not files.is_restorable(path, projects):
                raise Damage(f"the path {path[:200]!r} is unsafe, or is none that a backup holds")
            with _reading(f"files/{path}"), self._zip.open(f"files/{path}") as entry:
                is_sound = self._zip.getinfo(f"files/{path}").file_size == saved.size
                if not is_sound or _pour(entry, None)[0] != saved.sha256:
                    raise Damage(f"files/{path} does not match its hash")
        return Verified(self).read_all(self.streams.values())

    def extract(self, folder: Path) -> None:
        disk.make_folder(folder)
        for path, saved in self.manifest.files.items():
            disk.make_folder((folder / path).parent)
            # A setting may hold a key, so nothing comes back readable by others.
            (folder / path).touch(0o700 if saved.executable else 0o600, exist_ok=False)
            with self._zip.open(f"files/{path}") as entry, (folder / path).open("wb") as file:
                _pour(entry, file)
                file.flush()
                os.fsync(file.fileno())

    def _read(self, name: str, limit_mib: int) -> bytes:
        size = self._zip.getinfo(name).file_size
        if size > limit_mib << 20 and not self._any_size:
            raise _too_large(name, f"{limit_mib} MiB")
        with self._zip.open(name) as entry:
            return entry.read(size + 1)  # The stated size may be false, and `read()` would unpack past it.


class _LimitedFile(BufferedReader):
    """zipfile has no limit for the list of contents, which it reads in one piece."""

    is_limited = True

    def read(self, size: int | None = -1, /) -> bytes:
        if self.is_limited and size and size > _LIST_MIB << 20:
            raise _too_large("The list of contents", f"{_LIST_MIB} MiB")
        return super().read(size)


def _too_large(part: str, limit: str) -> StrettoError:
    return StrettoError(
        "too_large",
        f"{part[:200]} of this backup is past the limit of {limit}. Nothing changed. "
        "If it is your own, and this machine has the memory, add --any-size.",
    )


@contextmanager
def opened(path: Path, any_size: bool) -> Iterator[Archive]:
    if not path.is_file():
        raise StrettoError("invalid_path", f"There is no file {path}. Give one that `stretto backup` made.")
    try:
        with _LimitedFile(path.open("rb", 0)) as file:
            file.is_limited = not any_size
            with _reading("its list of contents"):
                zip = ZipFile(file)
            file.is_limited = False
            yield Archive(zip, any_size)
    except Damage as damage:
        raise StrettoError(
            "invalid_backup", f"{path} is damaged, or is no backup: {damage}. Nothing changed. Use another backup."
        ) from None


@contextmanager
def _reading(part: str) -> Iterator[None]:
    try:
        yield
    except KeyError:
        raise Damage(f"{part} is missing") from None
    except (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise Damage(f"{part} cannot be read") from None


def _refuse_if_newer(manifest: Any) -> None:
    def numbers(release: object) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", str(release))[:3]]

    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise Damage(f"{_MANIFEST} is not Stretto's")
    # A newer Stretto may write events that this one cannot replay, in the same format of archive.
    made_by, ours = manifest["strettoVersion"], version("stretto")
    if numbers(manifest["formatVersion"]) > [FORMAT_VERSION] or numbers(made_by) > numbers(ours):
        cause = f"The backup was made by a newer Stretto ({made_by!r:.30}, format {manifest['formatVersion']!r:.10})"
        raise StrettoError("backup_newer", f"{cause} than this one ({ours}). Nothing changed. Upgrade Stretto.")
