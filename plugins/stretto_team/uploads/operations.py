"""Uploading and removing packs. Nothing in an uploaded pack runs on a server: its work runs on workers."""

import re
import shutil
from collections.abc import Iterator

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from stretto_hookspecs import Call, LoadedPack, StrettoError, find_secrets, fit, name_fault, quoted, suggest

from .storage import UploadedPacks

MOST_BYTES = 16 * 2**20
MOST_FILES = 2000
_MOST_LEVELS = 20
#: Under a secret's name, a switch, a path or a variable is none.
_NO_SECRET = re.compile(r".{0,7}|[/~.].*|\$\{(?![^}]*:-[^}]).*")


class PackName(BaseModel, extra="forbid"):
    name: str


class Upload(PackName):
    files: dict[str, str] = Field(description="Path in the pack → text", min_length=1, max_length=MOST_FILES)


class Published(TypedDict):
    name: str
    #: The hash of its files, or None once it is removed.
    version: str | None


def pack_upload(call: Call, args: Upload) -> Published:
    packs = _packs(call, "pack_upload")
    _check_files(args)
    try:
        folder = packs.stage(args.name, args.files)
    except OSError as error:
        raise StrettoError("invalid_pack", f"The pack cannot be unpacked ({error.strerror}). Mend its paths.") from None
    if faults := list(_faults(call.host.load_pack(folder))):
        shutil.rmtree(folder, ignore_errors=True)
        raise StrettoError("invalid_pack", "\n- ".join(["The pack was not taken. Mend this:", *fit(faults, 4000)]))
    packs.publish(args.name, args.files)
    return {"name": args.name, "version": folder.parent.name}


def pack_remove(call: Call, args: PackName) -> Published:
    packs = _packs(call, "pack_remove")
    if args.name not in (known := packs.versions()):
        raise StrettoError("unknown_workflow", f"No pack {quoted(args.name)} was uploaded. {suggest(args.name, known)}")
    packs.remove(args.name)
    return {"name": args.name, "version": None}


def _packs(call: Call, operation: str) -> UploadedPacks:
    if not call.caller.reaches("*"):
        raise StrettoError("forbidden", f"{operation} needs a token for all projects. Ask its holder.")
    return UploadedPacks(call.host)


def _check_files(args: Upload) -> None:
    if fault := name_fault(args.name, " -_."):
        raise StrettoError("invalid_name", f"{quoted(args.name)} cannot be a pack's name: {fault}. Choose another.")
    if sum(map(len, args.files.values())) > MOST_BYTES:
        raise StrettoError("too_large", "A pack's files are at most 16 MiB together. Leave the large ones out.")
    for path in args.files:
        parts = path.split("/")
        faults = ["it is too deep"] if len(parts) > _MOST_LEVELS else [name_fault(part, " -_.+@()") for part in parts]
        if fault := next(filter(None, faults), None):
            raise StrettoError("invalid_path", f"{quoted(path, 300)} cannot be a path in a pack: {fault}. Rename it.")
        if parts[0].lower() == "hooks.py":
            raise StrettoError(
                "invalid_pack",
                "An uploaded pack cannot have hooks.py, which would run on the server. Have the server's operator "
                "install the pack as a plugin, or move that code into a script that a command runs.",
            )
        if parts[-1].lower() == "mcp.json" and (line := _line_of_secret(args.files[path])):
            raise StrettoError(
                "invalid_pack",
                f"Line {line} of {quoted(path, 300)} holds a secret, which would stay in the store and its backups. "
                "Write ${NAME} there, and set that variable on the workers.",
            )


def _line_of_secret(text: str) -> int | None:
    # As on a command line, so that an option is seen with its value.
    text = re.sub(r'(--[\w-]+)",(\s*)"([^"\n]*)"', lambda flag: f'{flag[1]} {flag[3]}"{flag[2]}', text)
    starts = (start for start, end in find_secrets(text, setting=True) if not _NO_SECRET.fullmatch(text, start, end))
    return next((text.count("\n", 0, start) + 1 for start in starts), None)


def _faults(loaded: LoadedPack) -> Iterator[str]:
    yield from (sentence for sentence, _, _ in loaded.faults)
    for spec in (node.spec for tree in (loaded.pack.trees if loaded.pack else ()) for node in tree.blueprints):
        if spec.type == "task" and any(hook and hook.actions for hook in (spec.before_dispatch, spec.after_complete)):
            cause = 'the "actions" of a node hook would run on the server'
            yield f'node {quoted(spec.id)}: {cause}. Use "inject", or a task.'
