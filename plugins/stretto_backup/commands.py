"""`stretto backup`, `stretto restore` and `stretto migrate`."""

import os
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PureWindowsPath

from stretto_hookspecs import Host, StrettoError, add_yes_option, harmless, make_sure, shell_person

from . import archive, files, migrating, restoring, settings, streams, unfinished
from .streams import Damage, Snapshot
from .urls import MASK, StoreUrl


def configure_backup(parser: ArgumentParser) -> None:
    where = "a new file, or a folder for it; by default .backups in the data folder"
    one = parser.add_mutually_exclusive_group()
    one.add_argument("file", nargs="?", type=Path, metavar="FILE", help=where)
    one.add_argument("-o", "--output", type=Path, metavar="FILE", help="the same, as an option")


def backup(host: Host, args: Namespace) -> int:
    if os.environ.get("STRETTO_DISPATCH"):
        raise StrettoError("forbidden", "A worker reads only what its task may read. Ask the person for a backup.")
    given: Path | None = args.file or args.output
    path = (
        given if given and not given.is_dir() else (given or host.data_dir / ".backups") / restoring.new_name("stretto")
    )
    with closing(host.open_store()) as store, unfinished.working(host) as folder, _reading_the_store():
        if os.path.lexists(path):
            raise StrettoError("invalid_path", f"{path} exists, and was left as it is. Give a new name, or a folder.")
        snapshot = Snapshot.take(store)
        written = archive.write(path, unfinished.draft_for(path, folder), snapshot, host.data_dir)
    _say(f"Saved {_contents(streams.projects(snapshot), written.events, written.files)} in {path}")
    if left_out := written.listing.left_out:
        _say(f"Left out, as credentials, links or not Stretto's: {_some(left_out)}.")
    if written.masked:
        _say(f"Saved without the secrets that are written in them: {_some(written.masked)}.")
    if logged := [path for path in written.masked if path.endswith("/overrides.json")]:
        _say(f"The log is saved whole, with whatever has been in force of {_some(logged)}. Change such a secret.")
    return 0


def configure_restore(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="an archive that `stretto backup` made")
    parser.add_argument("--dry-run", action="store_true", help="verify it, and change nothing")
    parser.add_argument("--any-size", action="store_true", help="lift the limits on size, for a backup of your own")
    add_yes_option(parser)


def restore(host: Host, args: Namespace) -> int:
    if not args.dry_run:
        shell_person(args.yes)
    with archive.opened(args.file, args.any_size) as saved:
        manifest, projects = saved.manifest, streams.projects(saved)
        contents = _contents(projects, saved.verify(), manifest.files)
        _say(f"The backup of {manifest.createdAt.astimezone():%Y-%m-%d %H:%M} is sound. It has {contents}.")
        if args.dry_run:
            return 0
        if not args.yes:
            make_sure(f"Replace every project, pack and setting in {host.data_dir} with these?")
        done = restoring.restore(host, saved)
    _say(f"Restored. What it replaced is in {done.safety}")
    if done.aside.exists():
        _say(f"Later tasks' worktrees, settings with secrets, and other files in the way are in {done.aside}")
    _name_what_is_missing(host.data_dir, manifest)
    # A path from any system has an anchor, and a git URL has none.
    folders = {name: source for name, source in projects.items() if PureWindowsPath(source).anchor}
    if gone := [f"{name} ({folder})" for name, folder in folders.items() if not os.path.isdir(folder)]:  # noqa: PTH112
        _say(f"A backup holds no source code, and these projects' folders are missing: {_some(gone)}.")
    if manifest.dataDir != str(host.data_dir) and os.path.isdir(manifest.dataDir):  # noqa: PTH112
        _say(f"It was made in {manifest.dataDir}. While that exists, open runs use their packs' scripts there.")
    return 0


def _name_what_is_missing(data_dir: Path, manifest: archive.Manifest) -> None:
    for path in filter(files.is_settings, manifest.files):
        if names := settings.left_out(settings.SettingsFile(path, (data_dir / path).read_bytes()).text):
            _say(f"The backup left secrets out. In {data_dir / path}, set these again: {', '.join(names)}.")
    if missing := [path for path in manifest.leftOut if not os.path.lexists(data_dir / path)]:
        _say(f"The backup left these out, and they are not here: {_some(missing)}.")


def configure_migrate(parser: ArgumentParser) -> None:
    parser.add_argument("--to", required=True, metavar="URL", help="postgresql://USER@HOST/DATABASE, or sqlite:FILE")


def migrate(host: Host, args: Namespace) -> int:
    shell_person(yes=True)  # It only adds to the target, so a script need not say so.
    url = StoreUrl(args.to)
    # Someone who has set the variable first still means the data folder's own store.
    origin = "sqlite:" if os.environ.get("STRETTO_STORE") == url.text else None
    with _hiding(url), closing(host.open_store(origin)) as store, _reading_the_store():
        snapshot = Snapshot.take(store)
        if not snapshot.streams:
            raise StrettoError("unknown_project", f"The store of {host.data_dir} is empty. Is that the data folder?")
        with closing(host.open_store(url.text)) as target:
            done = migrating.migrate(snapshot, target)
        has_moved = Snapshot.take(store).streams != snapshot.streams
    _say(f"Copied {_count(done.copied, 'new event')} to {url}")
    _say(f"Read back {_count(done.verified, 'event')} and their contents, which match their hashes.")
    _say(f"Projects: {_some(streams.projects(snapshot))}. The source is unchanged.")
    if done.ahead:
        _say(f"These have gone on in the target, and were left as they are there: {_some(done.ahead)}.")
    if done.different:
        _say(f"The target has its own journals of these names, so they were not copied: {_some(done.different)}.")
    if has_moved:
        _say("The source was written to meanwhile. Stop its servers, and migrate again to bring the rest.")
        return 1
    _say("Next, stop the servers that use the old store, and start everything with:")
    _say(
        f"  STRETTO_STORE={shlex.quote(str(url))}" + (f"   (with the password for {MASK})" if MASK in str(url) else "")
    )
    _say(f"Keep {host.data_dir}: packs, settings and artifact files stay there.")
    return 0


@contextmanager
def _reading_the_store() -> Iterator[None]:
    try:
        yield
    except Damage as damage:
        raise StrettoError(
            "store_damaged",
            f"Nothing was copied, since {damage}. If a project was just unregistered or restored, try again. "
            "Otherwise the store is damaged: see `stretto doctor`.",
        ) from None


@contextmanager
def _hiding(url: StoreUrl) -> Iterator[None]:
    try:
        yield
    except StrettoError as error:
        raise StrettoError(error.code, url.hide(error.message)) from None
    except Exception as error:  # A driver's traceback may quote the URL.
        cause = url.hide(f"{type(error).__name__}: {error}")
        raise StrettoError("store_unavailable", f"The migration failed ({cause}). The source is unchanged.") from None


def _say(text: str) -> None:
    """An archive's names are outside text, so control characters are spelled out."""
    print(harmless(text).replace("\n", "\\n"), flush=True)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _some(names: Collection[str]) -> str:
    return ", ".join(list(names)[:12]) + (f" and {len(names) - 12:,} more" if len(names) > 12 else "") or "none"


def _contents(projects: Collection[str], events: int, files: Collection[str]) -> str:
    named = _count(len(projects), "project") + (f" ({_some(projects)})" if projects else "")
    return f"{named}, {_count(events, 'event')} and {_count(len(files), 'file')}"
