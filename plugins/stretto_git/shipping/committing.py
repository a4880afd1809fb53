"""Makes the commit from an index of its own, so that the person's holds what it held."""

import json
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from stretto_hookspecs import RECEIPTS, StrettoError, harmless, listing, mask_secrets, save_file

from ..snapshot_store import remove_folder
from .history import SHIPPED
from .rechecking import NotChecked, check_again
from .refusals import cannot_ship, folded, not_as_checked
from .repository import Repository, differing, object_of, said
from .runs import CompletedRun, Json
from .selection import Selection, source_files

#: A hook that changes the commit each time would go on for ever.
_ROUNDS = 3


@contextmanager
def scratch_folder(repository: Repository) -> Iterator[Path]:
    """It also keeps a second `ship` out of the folder."""
    lock, folder = FileLock(repository.git_folder / "stretto-ship.lock"), repository.git_folder / "stretto-ship"
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise StrettoError("cannot_ship", f"A run is being shipped in {repository.top}. Wait for that.") from None
    try:
        remove_folder(folder)
        folder.mkdir(mode=0o700)
        yield folder
    finally:
        remove_folder(folder)
        lock.release()


class Commit:
    """One that is about to be made."""

    def __init__(self, run: CompletedRun, repository: Repository, scratch: Path, selection: Selection) -> None:
        self._run, self._repository, self._selection, self._scratch = run, repository, selection, scratch
        self._index = scratch / "index"
        with suppress(FileNotFoundError):  # With the person's file times, git need not read every file again.
            shutil.copy2(repository.git_folder / "index", self._index)
        start = ("--reset", "-i", selection.head) if selection.head else ("--empty",)
        repository.output("read-tree", *start, index=self._index)
        repository.stage(selection.changes, self._index)
        self.tree = self._planned = self._write_tree()
        self.notes: list[str] = []

    @property
    def source_hash(self) -> str:
        return str(self._run.ask("source_hash", files=source_files(self._repository.folder, self.tree))["tree"])

    def _write_tree(self) -> str:
        return self._repository.text("write-tree", index=self._index)

    def make(self, branch: str, message: str, *, with_receipt: bool, unchecked: bool) -> Json:
        """Returns the shipment. If it raises, the branches and the index are as they were."""
        run, repository, head = self._run, self._repository, self._selection.head
        receipt, was_on = repository.folder / run.receipt_path, repository.branch
        kept, existed = (
            receipt.read_bytes() if receipt.is_file() else None,
            repository.commit_of(f"refs/heads/{branch}"),
        )
        try:
            for round in range(1, _ROUNDS + 1):
                shipment = {"branch": branch, "tree": self.source_hash}
                shipment["checked"] = self._judge(shipment["tree"], unchecked)
                if with_receipt and (text := run.receipt("json")):
                    self._add_receipt(receipt, text)
                if repository.branch != branch:
                    repository.output("switch", "--quiet", *([] if existed else ["--create"]), branch)
                if head and self.tree == repository.text("rev-parse", "HEAD^{tree}"):
                    run.record("git/shipped", shipment := {**shipment, "commit": head})
                    return shipment
                note: Json = {"project": run.project, "context": run.context, "parent": head, "gitTree": self.tree}
                note |= {"shipment": shipment, "theirs": self._selection.left_out, "ours": self._staged_by_run()}
                save_file(_journal(repository), json.dumps(note).encode())
                if self._commit(message, is_guarded=not (unchecked and round == _ROUNDS)):
                    return finish(run, repository, self._scratch, self.notes, is_made=True) or {}
            advice = "Nothing was committed. Go on unchecked to commit what it makes."
            message = f"A hook changes the commit each time that it runs. {advice}"
            raise not_as_checked("unchecked", message, "unchecked")
        except BaseException:
            if repository.commit_of("HEAD") == head:
                self._take_back(branch, was_on, bool(existed), receipt, kept)
            raise

    def _take_back(self, branch: str, was_on: str | None, existed: bool, receipt: Path, kept: bytes | None) -> None:
        repository, head = self._repository, self._selection.head
        _journal(repository).unlink(missing_ok=True)
        if repository.branch != was_on:
            words = (
                ("symbolic-ref", "HEAD", f"refs/heads/{was_on}")
                if was_on
                else ("update-ref", "--no-deref", "HEAD", str(head))
            )
            repository.run(*words)
            if head and not existed:
                repository.run("update-ref", "-d", f"refs/heads/{branch}", head)
        with suppress(OSError):
            if kept is not None:
                receipt.write_bytes(kept)
                return
            receipt.unlink()
            receipt.parent.rmdir()
            receipt.parent.parent.rmdir()

    def _add_receipt(self, file: Path, text: str) -> None:
        repository, path = self._repository, self._run.receipt_path
        try:
            if file.parent.resolve() != repository.folder.resolve() / Path(path).parent:
                raise OSError("it lies behind a link")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink(missing_ok=True)
            file.write_bytes(text.encode())
        except OSError as error:
            message = f"{file} cannot be written ({error}). Mend that, or leave the receipt out."
            raise cannot_ship(message, "receipt") from None
        repository.stage({path: repository.text("hash-object", "-w", "--", repository.prefix + path)}, self._index)
        self.tree = self._write_tree()

    def _staged_by_run(self) -> list[str]:
        """Of the commit's files, those that are staged just as the run left them."""
        staged, selection = self._repository.staged(), self._selection
        paths = (path for path in selection.changes if path not in selection.earlier)
        return [path for path in paths if selection.is_as_run_left_it(path, staged.get(path))]

    def _judge(self, tree: str, unchecked: bool) -> str:
        run, selection = self._run, self._selection
        if run.verified_tree in (None, tree):
            return "run" if run.verified_tree else "never"
        if any(check["tree"] == tree for check in run.recorded("git/checked")[-1:]):
            return "again"
        if unchecked:
            return "no"
        files, by_hook = source_files(self._repository.folder, self.tree), self._changed_by_hook()
        later = {path for path in selection.edited if not selection.is_as_run_left_it(path, files.get(path))}
        theirs = self._left_out_earlier()
        try:
            commands = check_again(run, self._repository, self._index, files, selection.present, [*theirs, *later])
        except NotChecked as why:
            choice = "Include that work too" if theirs and not by_hook else "Mend that"
            raise not_as_checked(
                "unchecked",
                f"The commit would not be the code that {run.context} checked. {self.difference()} {why}\n"
                f"Nothing was committed. {choice}, or go on unchecked to commit it as it is.",
                "unchecked",
                paths=[] if by_hook else theirs,
            ) from None
        run.record("git/checked", {"tree": tree, "commands": commands, "edited": sorted({*later, *by_hook})[:200]})
        return "again"

    def difference(self) -> str:
        """Why it is another tree than the run checked."""
        if by_hook := self._changed_by_hook():
            return f"A hook changed {listing(by_hook)}."
        if theirs := self._left_out_earlier():
            return f"It lacks the earlier, uncommitted work in {listing(folded(theirs))}."
        if later := sorted(self._selection.edited.difference(self._selection.left_out)):
            return f"It has changes from after the run, in {listing(later)}."
        return "It has files or commits that the run did not check."

    def _left_out_earlier(self) -> list[str]:
        return [path for path in self._selection.left_out if path in self._selection.earlier]

    def _changed_by_hook(self) -> list[str]:
        paths = self._repository.text("diff-tree", "-r", "-z", "--name-only", self._planned, self.tree).split("\0")
        return [path.removeprefix(self._repository.prefix) for path in paths if path and not path.endswith(RECEIPTS)]

    def _commit(self, message: str, is_guarded: bool) -> bool:
        """False if a hook changed the index. Git calls the editor after that hook, and stops if the editor fails."""
        (file := self._scratch / "message").write_bytes(message.encode(errors="replace"))
        editor = f'test "$(git write-tree)" = {self.tree} && :' if is_guarded else ":"
        words = ("commit", "--quiet", "--edit", "--no-status", "--cleanup=whitespace", f"--file={file}")
        ended = self._repository.run(*words, index=self._index, GIT_EDITOR=editor, GIT_REFLOG_ACTION=SHIPPED)
        if ended.returncode == 0:
            return True
        tried, self.tree = self.tree, self._write_tree()
        if self.tree == tried or b"git write-tree" not in ended.stderr:  # Git names the editor that failed.
            message = f"git made no commit:\n{said(ended)}\nMend that or change the message, and ship again."
            raise StrettoError("git_failed", message, {"options": ["message"]})
        changed, selection = self._changed_by_hook(), self._selection
        theirs, outside = [path for path in changed if path in selection.left_out], self._outside(tried)
        if theirs or outside:
            cause = f"A hook adds your uncommitted work in {listing([*theirs, *outside])} to the commit."
            raise not_as_checked(
                "hook", f"{cause} Nothing was committed. Stash that work, or include it.", paths=theirs
            )
        if changed:
            self.notes = [f"A hook changed {listing(changed)}."]
        return False

    def _outside(self, tried: str) -> list[str]:
        """What a hook staged outside the project's folder."""
        paths = self._repository.text("diff-tree", "-r", "-z", "--name-only", tried, self.tree).split("\0")[:-1]
        return [path for path in paths if not path.startswith(self._repository.prefix)]


def _journal(repository: Repository) -> Path:
    return repository.git_folder / "stretto-ship.json"


def finish(
    run: CompletedRun, repository: Repository, scratch: Path, notes: list[str], *, is_made: bool = False
) -> Json | None:
    """Once a commit is made, bring the person's index up to it and record it. A kill may have come between."""
    if not _journal(repository).exists():
        return None
    note = json.loads(_journal(repository).read_bytes())
    head, parent = repository.commit_of("HEAD"), note["parent"]
    is_ours = head != parent and repository.commit_of("HEAD^") == parent
    if head is None or not (is_made or (is_ours and repository.text("rev-parse", "HEAD^{tree}") == note["gitTree"])):
        _journal(repository).unlink()
        return None
    old, new, staged = repository.files(parent), repository.files(head), repository.staged()
    entries: dict[str, str | None] = {}
    for path in differing(old, new):
        is_clean, merged = repository.merge(old.get(path), new.get(path), staged.get(path), scratch)
        if path in note["ours"]:
            entries[path] = new.get(path)
        elif is_clean:
            entries[path] = merged
        elif path not in note["theirs"]:
            entries[path] = new.get(path)
            notes += _keep_staged(repository, path, staged.get(path))
    repository.stage(entries)
    repository.run("update-index", "-q", "--refresh")
    shipment = {**note["shipment"], "commit": head}
    is_this_run = (note["project"], note["context"]) == (run.project, run.context)
    if is_this_run:
        run.record("git/shipped", shipment)
    _journal(repository).unlink()
    return shipment if is_this_run else None


def _keep_staged(repository: Repository, path: str, id: str | None) -> list[str]:
    """Only the index may have had this version, and nothing tells whether the person or an agent put it there."""
    if id is None or id.startswith("commit:") or not (content := repository.content(id)):
        return []
    (folder := repository.git_folder_of_all / "stretto-staged").mkdir(mode=0o700, exist_ok=True)
    save_file(file := folder / object_of(id), content)
    return [f"Another version of {path} was staged. It is kept as {file}."]


def message_for(run: CompletedRun, changed: Sequence[str]) -> str:
    """The request, as the receipt has it: with no secret and no local path."""
    receipt = run.receipt("json")
    request = json.loads(receipt)["summary"]["request"] if receipt else mask_secrets(run.start["data"]["request"])
    first, _, rest = harmless(request).strip().partition("\n")
    if len(first) <= 72:
        return f"{first or f'Change {listing(changed, 2) or run.context}'}\n\n{rest.strip()}".strip()
    subject = textwrap.wrap(first, 71, break_on_hyphens=False)[0]
    return f"{subject}…\n\n{textwrap.fill(first, 72, break_on_hyphens=False, break_long_words=False)}\n{rest}".strip()
