"""The files that mirror artifacts. The store holds the truth, so a file can always be written again."""

import logging
import shutil
import uuid
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from stretto_hookspecs import Workspace

from ..common.files import joined, make_private, replace_file
from ..common.hashing import digest
from ..machine.run import Run
from ..packs.format import Step
from ..store.ledger import Transaction

logger = logging.getLogger("stretto")


def folder_of(tx: Transaction, run: Run, key: str) -> Path:
    top, _, below = run.spec_of(key).output.partition("/")
    project = run.folder if top == "{project}" and key not in run.diverted else None
    return joined(project or joined(tx.folder, run.id, "artifacts"), below.replace("{context}", run.id).lstrip("/"))


def path_of(tx: Transaction, run: Run, key: str) -> Path:
    artifact = run.artifacts.get(key)
    if artifact and artifact.file and run.folder and key not in run.diverted:
        return Path(run.folder, artifact.file)
    return joined(folder_of(tx, run, key), f"{key}.{run.spec_of(key).format}")


def step_path(tx: Transaction, run: Run, key: str, step: Step) -> Path:
    return folder_of(tx, run, key) / f"{key}.{step.id}.{step.format}"


def unmanaged_file(tx: Transaction, run: Run, key: str) -> Path | None:
    folder = folder_of(tx, run, key)
    paths = (folder / f"{key}.{extension}" for extension in (run.spec_of(key).format, "md", "html", "json"))
    return next((path for path in paths if path.is_file() and not path.is_symlink()), None)


def hash_of(tx: Transaction, path: Path) -> str | None:
    try:
        return tx.ledger.file_hashes.of(str(path))
    except OSError:
        return None


def write_revision(tx: Transaction, run: Run, key: str, text: str, saved: Collection[str]) -> None:
    """Write the current revision's file after the commit. Content there that is not among `saved` is set aside."""
    path, sha256 = path_of(tx, run, key), _current_hash(run, key)

    def write(now: Run) -> None:
        stands = (path_of(tx, now, key), _current_hash(now, key)) == (path, sha256)
        if sha256 and stands and _write(tx, now, path, text, saved):
            _record(tx, now, key, sha256)

    _later(tx, run, path, write)


def write_step(tx: Transaction, run: Run, key: str, step: Step, text: str, saved: Collection[str] = ()) -> None:
    path = step_path(tx, run, key, step)

    def write(now: Run) -> None:
        if key in now.artifacts and now.artifacts[key].steps.get(step.id) == digest(text):
            _write(tx, now, path, text, saved)

    _later(tx, run, path, write)


def write_log(tx: Transaction, run: Run, path: Path, text: str) -> None:
    _later(tx, run, path, lambda now: _write(tx, now, path, text))


def is_to_be_written(tx: Transaction, path: Path) -> bool:
    return path in tx.copies


def reach_source(tx: Transaction, run: Run) -> bool:
    """Whether the transaction writes a file into the run's source folder, which may hold the data folder."""
    paths = [path for path in tx.copies if isinstance(path, Path) and not path.is_relative_to(tx.folder / run.id)]
    return any(run.folder and path.is_relative_to(run.folder) for path in paths)


def complete_snapshot(tx: Transaction, run: Run, workspace: Workspace, label: str) -> None:
    """A snapshot that was taken before the commit lacks those files, so it is taken again once they are there."""
    if reach_source(tx, run):
        _later(tx, run, (run.id, "snapshot", label), lambda _: workspace.snapshot(label))


def leave(tx: Transaction, run: Run, key: str) -> None:
    """The artifact is about to move. Its file is removed, unless that holds anything which the store does not."""
    artifact, old, sha256 = run.artifacts.get(key), path_of(tx, run, key), _current_hash(run, key)
    has_file = sha256 and artifact and artifact.file and key not in run.diverted

    def remove(now: Run) -> None:
        forget_written(tx, now, key)
        if has_file and path_of(tx, now, key) != old and hash_of(tx, old) == sha256:
            with suppress(OSError):
                old.unlink()

    _later(tx, run, (run.id, key, old), remove)


def _later(tx: Transaction, run: Run, slot: object, action: Callable[[Run], object]) -> None:
    """`action` gets the run as it is then, since another process may have overtaken this one."""
    tx.copies[slot] = lambda: action(tx.project.runs[run.id]) if run.id in tx.project.runs else None


def _write(tx: Transaction, run: Run, path: Path, text: str, saved: Collection[str] = ()) -> bool:
    if tx.project.erased and tx.is_erased(digest(text.encode(errors="replace"))):
        return False
    try:
        found = tx.ledger.file_hashes.of(str(path))
        if (found and found not in saved) or path.is_symlink():
            aside = tx.folder / run.id / "set-aside"
            aside.mkdir(parents=True, exist_ok=True)
            make_private(aside)  # It may get a secret, which is not masked here.
            tag = (found or uuid.uuid4().hex)[:8]
            shutil.copyfile(path, aside / f"{path.stem}.{tag}{path.suffix}", follow_symlinks=False)
        replace_file(path, text)
    except OSError as error:
        logger.warning("%s could not be written (%s). Its content is safe in the store.", path, error)
        return False
    return True


def _current_hash(run: Run, key: str) -> str | None:
    artifact = run.artifacts.get(key)
    return artifact.current.sha256 if artifact and artifact.current else None


def last_written(tx: Transaction, run: Run, key: str) -> str | None:
    """The hash of the revision that the artifact's file was last known to hold."""
    try:
        return _record_of(tx, run, key).read_text(encoding="ascii", errors="replace")
    except OSError:
        return None


def record_written(tx: Transaction, run: Run, key: str, sha256: str) -> None:
    """Once this commits, an older revision in the file is a person's edit, and not the leftover of a crash."""

    def record(now: Run) -> None:
        if _current_hash(now, key) == sha256:
            _record(tx, now, key, sha256)

    if last_written(tx, run, key) != sha256:
        _later(tx, run, (run.id, key), record)


def _record(tx: Transaction, run: Run, key: str, sha256: str) -> None:
    if last_written(tx, run, key) != sha256:
        with suppress(OSError):
            _record_of(tx, run, key).parent.mkdir(parents=True, exist_ok=True)
            _record_of(tx, run, key).write_text(sha256, encoding="ascii")


def forget_written(tx: Transaction, run: Run, key: str) -> None:
    _record_of(tx, run, key).unlink(missing_ok=True)


def _record_of(tx: Transaction, run: Run, key: str) -> Path:
    return joined(tx.folder, run.id, ".written", key)
