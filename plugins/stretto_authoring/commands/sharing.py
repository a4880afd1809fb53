"""pack push and pack remove."""

from argparse import Namespace
from pathlib import Path

from stretto_hookspecs import Host, StrettoError, decode_text, make_sure, shell_person

from .common import call, say, say_json

_MOST_BYTES = 16 * 2**20
_MOST_FILES = 2000


def push(host: Host, args: Namespace) -> None:
    person = shell_person(args.yes)
    folder = Path(args.folder).expanduser().resolve()
    if not (folder.is_dir() and any(path.stem.lower() == "workflow" for path in folder.iterdir())):
        raise StrettoError("invalid_path", f"{folder} is not a pack's folder. Give the one that holds its workflow.")
    # Pushing loads it, which would run a repository's hooks.py from another folder.
    if any(".stretto" in map(str.lower, path.parts) for path in (folder, Path(args.folder).absolute())):
        call(host, "pack_read", person, pack=str(Path(args.folder).expanduser().absolute()))
    files = _read(folder)
    result = call(host, "pack_upload", person, name=folder.name, files=files)
    if args.json:
        say_json(result)
    else:
        version = f"version {result['version'][:12]}, {len(files)} files"
        say(f"Pushed {result['name']} ({version}). Open runs keep the version that they started with.")


def remove(host: Host, args: Namespace) -> None:
    person = shell_person(args.yes)
    if not args.yes:
        make_sure(f"Stop offering the pack {args.name}?")
    result = call(host, "pack_remove", person, name=args.name)
    if args.json:
        say_json(result)
    else:
        say(f"Removed {args.name}. The runs that have started keep it.")


def _read(pack: Path) -> dict[str, str]:
    """Hidden files stay here, since that is where secrets are kept."""
    files: dict[str, str] = {}
    folders, size = [pack], 0
    while folders:
        for path in sorted(folders.pop().iterdir()):
            if path.name.startswith(".") or path.name == "__pycache__":
                continue
            if path.is_symlink():
                raise StrettoError("invalid_pack", f"{path} is a link, which cannot be pushed. Copy what it leads to.")
            if path.is_dir():
                folders.append(path)
            elif path.is_file():
                size += path.stat().st_size
                if size > _MOST_BYTES or len(files) == _MOST_FILES:
                    limit = f"{_MOST_FILES:,} files and {_MOST_BYTES >> 20} MiB"
                    raise StrettoError("too_large", f"A pushed pack is at most {limit}. Leave some out.")
                files[path.relative_to(pack).as_posix()] = _text(path)
    return files


def _text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes())
    except UnicodeDecodeError:
        raise StrettoError("invalid_pack", f"{path} is not UTF-8 text. Save it as that, or move it out.") from None
