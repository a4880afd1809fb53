"""Opening, making and saving packs. Only those in <data>/.workflows and a project's .stretto are ever written."""

import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from stretto_hookspecs import Call, StrettoError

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
    roles: dict[str, str] = Field({}, description="Role → the whole text of its file, for those to add or change")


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
            raise StrettoError("name_taken", f"{taken[0]} exists already. Choose another name.")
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
            raise StrettoError("read_only", f'"{args.pack}" is not in {home}. Make a copy there with pack_create.')
        files = PackFiles(folder)
        if files.version != args.version:
            raise StrettoError(
                "pack_changed", f"{folder} has changed since it was opened, so nothing was saved. Open it again."
            )
        for role in args.roles.keys() - files.roles.keys():
            _check_name("role", role)
            if role.casefold() in map(str.casefold, files.roles):
                raise StrettoError("name_taken", f'A role differs from "{role}" only in letter case. Choose another.')
        if args.workflow is not None:
            files.workflow_file.write(files.text_for(args.workflow))
        for role, text in args.roles.items():
            files.roles.get(role, TextFile(files.roles_folder / f"{role}.md")).write(text.replace("\r\n", "\n"))
        return _opened(call, folder, args.pack, args.project_name if shared else None)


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
    folders = {pack["name"]: Path(pack["path"]) for pack in call.call("pack_list")["packs"]}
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
