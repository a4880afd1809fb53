"""`stretto import harmonia`."""

import json
import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_data_path

from stretto import Engine
from stretto_hookspecs import Host, StrettoError, shell_person

from .files import entries
from .importer import Importer
from .report import as_text
from .workflows import Workflows


def run(host: Host, args: Namespace) -> int:
    caller = shell_person(args.yes or args.dry_run)  # An import brings approvals.
    source = _source(args.folder, host.data_dir)
    moved, supplied = _pairs("--dir", args.dir), _pairs("--workflow", args.workflow)
    sources = {path.name: path for path in entries(source / ".workflows") if path.is_dir()} | supplied
    with _engine(host, args.dry_run) as engine, TemporaryDirectory(prefix="stretto-import-") as scratch:
        call = partial(engine.call, caller=caller, paged=False)
        workflows = Workflows(call, sources, host.data_dir / ".workflows", Path(scratch), args.dry_run)
        importer = Importer(call, source, workflows, args.dry_run)
        if unknown := sorted(moved.keys() - importer.entries.keys()):
            known = ", ".join(importer.entries) or "none"
            raise StrettoError("unknown_project", f'--dir: Harmonia has no project "{unknown[0]}". It has: {known}.')
        report = {"source": str(source), "dryRun": args.dry_run, **importer.run(moved)}
    print(json.dumps(report, indent=2) if args.json else as_text(report, getattr(args, "advice", str)))
    return int(any(item["status"] == "failed" for item in (*report["projects"], *report["workflows"])))


def _source(given: str | None, data_dir: Path) -> Path:
    usual = os.environ.get("HARMONIA_DATA_DIR") or user_data_path("harmonia", appauthor=False, roaming=True)
    source = _path(given or usual)
    if not ((source / "registry.json").exists() or (source / ".workflows").is_dir()):
        raise StrettoError(
            "not_found",
            f"{source} is not a Harmonia data folder: it has no registry.json. Give the folder that has one, as "
            "`stretto import harmonia DIR`.",
        )
    if source.is_relative_to(data_dir) or data_dir.is_relative_to(source):
        raise StrettoError(
            "invalid_path",
            f"Stretto's data folder, {data_dir}, overlaps {source}, which must stay as it is. Move one of them.",
        )
    return source


def _path(given: str | Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(given)))  # noqa: PTH111 (Path's raises for an unknown user)


def _pairs(option: str, words: list[str]) -> dict[str, Path]:
    pairs = {}
    for word in words:
        name, _, folder = word.partition("=")
        if not (name and folder) or name.startswith(".") or Path(name).name != name:
            raise StrettoError("invalid_arguments", f'{option} takes NAME=DIR, not "{word}".')
        pairs[name] = _path(folder)
    return pairs


@contextmanager
def _engine(host: Host, dry_run: bool) -> Iterator[Host | Engine]:
    """Opening a store makes it, so a dry run that finds none uses one in memory."""
    if dry_run and not (os.environ.get("STRETTO_STORE") or (host.data_dir / "stretto.db").exists()):
        with Engine(host.data_dir if host.data_dir.exists() else None, store="memory:", effects=False) as engine:
            yield engine
    else:
        yield host
