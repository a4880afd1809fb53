"""The files that mirror artifacts. The store holds the truth, so a file can always be written again."""

import logging
import shutil
import uuid
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from ..common.files import joined, make_private, replace_file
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


def write_later(
    tx: Transaction,
    run: Run,
    path: Path,
    text: str,
    saved: Collection[str] = (),
    then: Callable[[], None] = lambda: None,
) -> None:
    """Write a file once the transaction has committed. Content there that is not among `saved` is set aside."""

    def write() -> None:
        try:
            found = tx.ledger.file_hashes.of(str(path))
            if (found and found not in saved) or path.is_symlink():
                aside = tx.folder / run.id / "set-aside"
                aside.mkdir(parents=True, exist_ok=True)
                make_private(aside)  # It may get a secret, which is not masked here.
                tag = (found or uuid.uuid4().hex)[:8]
                shutil.copyfile(path, aside / f"{path.stem}.{tag}{path.suffix}", follow_symlinks=False)
            replace_file(path, text)
            then()
        except OSError as error:
            logger.warning("%s could not be written (%s). Its content is safe in the store.", path, error)

    tx.after_commit[path] = write


def last_written(tx: Transaction, run: Run, key: str) -> str | None:
    """The hash of the revision that the artifact's file was last known to hold."""
    try:
        return _record_of(tx, run, key).read_text(encoding="ascii", errors="replace")
    except OSError:
        return None


def record_written(tx: Transaction, run: Run, key: str, sha256: str) -> None:
    """From now on, an older revision in the file is a person's edit, and not the leftover of a crash."""
    if last_written(tx, run, key) != sha256:
        with suppress(OSError):
            _record_of(tx, run, key).parent.mkdir(parents=True, exist_ok=True)
            _record_of(tx, run, key).write_text(sha256, encoding="ascii")


def forget_written(tx: Transaction, run: Run, key: str) -> None:
    _record_of(tx, run, key).unlink(missing_ok=True)


def _record_of(tx: Transaction, run: Run, key: str) -> Path:
    return joined(tx.folder, run.id, ".written", key)
