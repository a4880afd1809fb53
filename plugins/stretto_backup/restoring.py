"""Puts an archive in the place of the present data, all of it or none."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from stretto_hookspecs import Host, StrettoError, save_file

from . import archive, files, streams, unfinished
from .exchange import STREAM, Exchange
from .settings import SettingsFile
from .streams import Damage, Snapshot, Verified

#: The stream whose slots list the journals of no project, and the one of those that holds a team's tokens.
_JOURNALS, _TOKEN_JOURNAL = "/", "team/tokens"
_TOKENS = _JOURNALS + _TOKEN_JOURNAL


def new_name(prefix: str) -> str:
    return f"{prefix}-{datetime.now():%Y%m%d-%H%M%S}-{uuid4().hex[:4]}.zip"


def restore(host: Host, backup: archive.Archive) -> Exchange:
    """`backup` has been verified."""
    data_dir, incoming = host.data_dir, backup.manifest.files
    with unfinished.working(host) as folder, _explaining_damage(), closing(host.open_store()) as store:
        files.check_way(data_dir, incoming)
        if (needed := sum(file.size for file in incoming.values())) > shutil.disk_usage(data_dir).free:
            cause = f"The backup's files take {needed // 2**20:,} MiB, more than is free in {data_dir}."
            raise StrettoError("too_large", f"{cause} Nothing changed. Make room.")
        # Only one whose store is lost is still here. Its files are in place, and this restore replaces the store.
        for earlier in (Exchange(data_dir, path) for path in folder.glob("*")):
            earlier.enter("committed")
            earlier.finish()
        exchange, source = Exchange(data_dir, folder / Path(new_name("before-restore")).stem), Verified(backup)
        backup.extract(exchange.new)
        # Without this mark, a store that has no commit could not be told from another store.
        with streams.locked(store, [STREAM]):
            exchange.mark(store, "begun")
            store.commit()
        # One lock covers both, so that no call can land between the safety backup and the restore.
        with streams.locked(store, backup.streams):
            present, draft = Snapshot(store), unfinished.draft_for(exchange.safety, folder)
            safety = archive.write(exchange.safety, draft, present, data_dir, as_it_is=True)
            leaving, coming = _hashes(safety.files), _hashes(incoming)
            for path in coming.keys() & safety.masked:
                old, new = _carry_secrets(path, data_dir, exchange.new)
                leaving[path], coming[path] = old or leaving[path], new
            orphans = list(_orphaned_worktrees(data_dir, present, backup))
            # The leases go too, so whoever is at work on the old state has its result refused.
            keeps_tokens = _has_later_tokens(present, backup)
            for name in store.streams():
                if not (keeps_tokens and name == _TOKENS):
                    store.drop(name)
            for stream in backup.streams.values():
                if not (keeps_tokens and stream.name == _TOKENS):
                    streams.copy(source, stream, store)
            if keeps_tokens:
                store.set_slot(_JOURNALS, _TOKEN_JOURNAL, present.streams[_JOURNALS].slots[_TOKEN_JOURNAL])
            exchange.mark(store, "committed")
            try:
                exchange.swap(leaving, coming, orphans)
            except BaseException:
                if exchange.phase == "moving":
                    exchange.undo()  # While servers are still shut out.
                raise
            store.commit()
            exchange.enter("committed")
    return exchange


def _carry_secrets(path: str, data_dir: Path, staged: Path) -> tuple[str | None, str]:
    """Returns the hashes of both files. The present one's is None if it alone has some secret, and so must be kept."""
    old, new = (data_dir / path).read_bytes(), (staged / path).read_bytes()
    present, saved = SettingsFile(path, old), SettingsFile(path, new)
    if (text := saved.filled_from(present)) != saved.text:
        save_file(staged / path, new := saved.encode(text), mode=(staged / path).stat().st_mode & 0o700)
    is_carried = text == present.text or all(secret in text for _, secret in present.hidden().originals)
    return sha256(old).hexdigest() if is_carried else None, sha256(new).hexdigest()


def _has_later_tokens(present: Snapshot, backup: archive.Archive) -> bool:
    """Whether the store's tokens have gone on from the backup's. Going back would let a revoked one in again."""
    if not present.streams.keys() >= {_JOURNALS, _TOKENS} or _TOKEN_JOURNAL not in present.streams[_JOURNALS].slots:
        return False
    try:
        heads = {row.hash.hex() for row in Verified(present).rows(present.streams[_TOKENS])}
    except Damage:
        return False
    return _TOKENS not in backup.streams or backup.streams[_TOKENS].head in heads


def _hashes(saved: Mapping[str, archive.SavedFile]) -> dict[str, str]:
    return {path: file.sha256 for path, file in saved.items()}


def _orphaned_worktrees(data_dir: Path, present: Snapshot, backup: archive.Archive) -> Iterator[str]:
    """Those of dispatches that the backup lacks. Their ids will be given out again, to tasks that must start afresh."""
    for project in (name for name in present.streams if name and "/" not in name):
        found = set(files.worktrees(data_dir, project))
        for row in backup.rows(backup.streams[project]) if found and project in backup.streams else ():
            if row.type == "dispatch.opened" and list(present.store.read(project, row.seq, 1)) == [row]:
                found.discard(f"{project}/{row.context}/worktrees/{json.loads(row.data)['dispatch']}")
        yield from found


@contextmanager
def _explaining_damage() -> Iterator[None]:
    try:
        yield
    except StrettoError as error:
        if error.code != "store_damaged":
            raise
        raise StrettoError(
            error.code,
            "The present store is damaged, and one that cannot be read cannot be replaced in use. Nothing changed. "
            "Stop every Stretto process, move the store away (for SQLite: stretto.db and each stretto.db-* beside "
            "it), and restore again. `stretto doctor` names the damage.",
            error.details,
        ) from None
