"""Opening, making and saving packs. Only those in <data>/.workflows and a project's .stretto are ever written."""

import re
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from stretto_hookspecs import Call, StrettoError, listing

from .files import PackFiles, TextFile

# It becomes a file's name on any system.
_NAME = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)$)\w(?:[\w -]{0,62}[\w-])?", re.IGNORECASE)
_NEW_PACK = {
    "workflow.yaml": "root:\n  type: sequence\n  id: main\n  children: []\n",
    "roles/developer.md": "You are a careful software developer. Do what the task asks, and check your work.\n",
}


class PackName(BaseModel, extra="forbid"):
    pack: str
    project_name: str | None = Field(None, description="A pack in this project's .stretto wins over the others")


class NewPack(BaseModel, extra="forbid"):
    pack: str
    copy_of: str | None = Field(None, description="An installed pack to start from")


class PackEdit(PackName):
    version: str = Field(description="As pack_open or the last pack_save gave it")
    workflow: dict[str, Any] | None = None
    roles: dict[str, str | None] = Field({}, description="Role → the whole text of its file, or null to delete it")


class OwnPack(BaseModel, extra="forbid"):
    pack: str


class Renaming(OwnPack):
    to: str


class Deleted(TypedDict):
    #: Where its files were put.
    keptIn: str


class OpenPack(TypedDict):
    pack: str
    file: str
    editable: bool
    #: The project in whose .stretto it lies, if any. An edit there counts once it is confirmed.
    project: str | None
    #: Changes whenever the workflow's file or a role's does.
    version: str
    workflow: dict[str, Any]
    roles: dict[str, str]


def pack_open(call: Call, args: PackName) -> OpenPack:
    with _file_errors():
        shared = _shared_folder(call, args.project_name, args.pack)
        return _opened(call, shared or _folder_of(call, args.pack), args.pack, args.project_name if shared else None)


def pack_create(call: Call, args: NewPack) -> OpenPack:
    _check_name("pack", args.pack)
    source = None if args.copy_of is None else _folder_of(call, args.copy_of)
    with _writing(call) as home, TemporaryDirectory(prefix=".", dir=home) as scratch:
        if taken := [path for path in home.iterdir() if path.name.casefold() == args.pack.casefold()]:
            raise StrettoError("name_taken", f'You have a workflow "{taken[0].name}" already. Choose another name.')
        made = Path(scratch, args.pack)
        if source:
            shutil.copytree(source, made, ignore=shutil.ignore_patterns("__pycache__", ".*"))
            for path in (made, *made.rglob("*")):
                path.chmod(path.stat().st_mode | stat.S_IWUSR)
        else:
            made.mkdir()
            for name, text in _NEW_PACK.items():
                TextFile(made / name).write(text)
        return _opened(call, made.rename(home / args.pack), args.pack)


def pack_save(call: Call, args: PackEdit) -> OpenPack:
    with _writing(call) as home:
        shared = _shared_folder(call, args.project_name, args.pack)
        folder = shared or _folder_of(call, args.pack)
        if not shared and folder.parent != home:
            raise StrettoError("read_only", f'"{args.pack}" is installed, so it cannot be changed. Edit a copy.')
        files = PackFiles(folder)
        if files.version != args.version:
            raise StrettoError(
                "pack_changed", f'"{args.pack}" has changed since it was opened, so nothing was saved. Open it again.'
            )
        for role in args.roles.keys() - files.roles.keys():
            _check_name("role", role)
            if role.casefold() in map(str.casefold, files.roles):
                raise StrettoError("name_taken", f'A role differs from "{role}" only in letter case. Choose another.')
        if args.workflow is not None:
            files.workflow_file.write(files.text_for(args.workflow))
        for role, text in args.roles.items():
            if text is not None:
                files.roles.get(role, TextFile(files.roles_folder / f"{role}.md")).write(text.replace("\r\n", "\n"))
        # Last, so that a role that is being renamed always has a file.
        for role, file in files.roles.items():
            if args.roles.get(role, "") is None:
                file.path.unlink()
        return _opened(call, folder, args.pack, args.project_name if shared else None)


def pack_rename(call: Call, args: Renaming) -> OpenPack:
    _check_name("pack", args.to)
    with _writing(call) as home:
        folder, taken = _own_folder(call, home, args.pack), _installed(call)
        if args.to in taken or args.to.casefold() in map(str.casefold, taken.keys() - {args.pack}):
            raise StrettoError("name_taken", f'There is a workflow "{args.to}" already. Choose another name.')
        _check_not_extended(home, args.pack)
        users, renamed = _projects_of(call, args.pack), folder.rename(home / args.to)
        try:
            for project in users:
                call.call("project_update", {"project_name": project, "workflow": args.to})
        except StrettoError:  # It has faults, so the first project has refused it.
            renamed.rename(folder)
            raise
        return _opened(call, renamed, args.to)


def pack_delete(call: Call, args: OwnPack) -> Deleted:
    with _writing(call) as home:
        folder, users = _own_folder(call, home, args.pack), _projects_of(call, args.pack)
        (home / ".deleted").mkdir(exist_ok=True)
        kept = folder.rename(home / ".deleted" / f"{args.pack}-{time.time_ns() // 1_000_000}")
        try:
            if args.pack not in _installed(call):  # Otherwise the one that it hid takes its place.
                _check_not_extended(home, args.pack)
                if users:
                    raise StrettoError(
                        "pack_in_use", f"It is the workflow of {listing(users)}. Give them another first."
                    )
        except StrettoError:
            kept.rename(folder)
            raise
        return {"keptIn": str(kept)}


def _own_folder(call: Call, home: Path, name: str) -> Path:
    if (folder := _folder_of(call, name)).parent != home:
        raise StrettoError("read_only", f'"{name}" is installed, so it cannot be changed. Edit a copy.')
    return folder


def _installed(call: Call) -> dict[str, Path]:
    return {pack["name"]: Path(pack["path"]) for pack in call.call("pack_list")["packs"]}


def _projects_of(call: Call, pack: str) -> list[str]:
    projects = call.call("project_status")["projects"]
    named = (entry["project"] for entry in projects if entry["workflow"] == pack)
    return [project for project in named if not _shared_folder(call, project, pack)]


def _check_not_extended(home: Path, name: str) -> None:
    for other in home.glob("[!.]*/"):
        try:
            base = PackFiles(other).workflow().get("extends")
        except StrettoError:
            continue
        if base == name and other.name != name:
            raise StrettoError("pack_in_use", f'"{other.name}" extends it. Change that first.')


def _opened(call: Call, folder: Path, name: str, project: str | None = None) -> OpenPack:
    files = PackFiles(folder)
    return {
        "pack": name,
        "file": str(files.workflow_file.path),
        "editable": project is not None or folder.parent == call.data_dir / ".workflows",
        "project": project,
        "version": files.version,
        "workflow": files.workflow(),
        "roles": {role: file.text for role, file in files.roles.items()},
    }


def _shared_folder(call: Call, project: str | None, name: str) -> Path | None:
    source = call.call("project_folders")["projects"].get(project) if project else None
    if not (source and _NAME.fullmatch(name) and (folder := Path(source, ".stretto/workflows", name)).is_dir()):
        return None
    # A stranger's link could have any of the person's files read or written.
    if folder.resolve() != folder or any(path.is_symlink() for path in folder.rglob("*")):
        raise StrettoError("invalid_pack", f"{folder} is a link, or holds one. Put the files themselves there.")
    return folder


def _folder_of(call: Call, name: str) -> Path:
    # The person's own pack wins, and listing the others would load them all.
    if _NAME.fullmatch(name) and (own := call.data_dir / ".workflows" / name).is_dir():
        return own
    folders = _installed(call)
    if name not in folders:
        known = get_close_matches(name[:100], folders) or list(folders)[:10]
        raise StrettoError("unknown_workflow", f"There is no pack {name[:100]!r}. Try one of: {', '.join(known)}.")
    return folders[name]


def _check_name(kind: str, name: str) -> None:
    if not _NAME.fullmatch(name):
        raise StrettoError(
            "invalid_name",
            f"{name[:100]!r} cannot be a {kind}'s name. Use up to 64 letters, digits, spaces, - and _, "
            "starting with a letter or a digit.",
        )


@contextmanager
def _writing(call: Call) -> Iterator[Path]:
    home = call.data_dir / ".workflows"
    with _file_errors():
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(home / ".lock"):
            yield home


@contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        raise StrettoError("invalid_pack", f"The pack's files cannot be read or written: {error}.") from None
