"""`stretto receipt`."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from uuid import uuid4

from stretto_hookspecs import Host, StrettoError, require_project, shell_caller

from .wording import ENDINGS, one_line

_FORMATS = ("json", "md", "html")
_OF_EXPORT = {"project": "PROJECT", "context": "--context", "output": "-o", "format": "--format", "sign": "--sign"}
_OF_CHECK = {
    "repo": "--repo",
    "signers": "--signers",
    "no_waivers": "--no-waivers",
    "no_relayed": "--no-relayed",
    "any_size": "--any-size",
}


def configure(parser: ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [PROJECT] [--context RUN] [-o FILE] [--format json|md|html] [--sign KEY]\n"
        "       %(prog)s --check FILE [--repo DIR] [--signers FILE] [--no-waivers] [--no-relayed] [--any-size]"
    )
    parser.set_defaults(usage_error=parser.error)
    add = parser.add_argument_group("exporting").add_argument
    add("project", nargs="?", metavar="PROJECT", help="it may be left out inside the project's folder")
    add("--context", metavar="RUN", help="such as iter-2; by default the active or last run")
    add("-o", "--output", metavar="FILE", type=Path, help="as *.receipt.json it can be committed beside the code")
    add("--format", choices=_FORMATS, help="by default the one that FILE ends in, or json")
    add("--sign", metavar="KEY", type=Path, help="sign it with this SSH key")
    add = parser.add_argument_group("checking").add_argument
    add("--check", metavar="FILE", type=Path, help="exit 1 unless it is intact and its run completed")
    add("--repo", metavar="DIR", type=Path, help="the code to compare; by default a checkout here that holds FILE")
    add("--signers", metavar="FILE", type=Path, help="require a signature by a key in this allowed-signers file")
    add("--no-waivers", action="store_true", help="refuse a run in which a step was waived")
    add("--no-relayed", action="store_true", help="refuse a run with relayed or imported verdicts")
    add("--any-size", action="store_true", help="lift the limits on size, for a receipt that you trust")


def run(host: Host, args: Namespace) -> int:
    for key, option in (_OF_EXPORT if args.check else _OF_CHECK).items():
        if getattr(args, key):
            args.usage_error(f"{option} {'does not go' if args.check else 'goes only'} with --check")
    return _check(host, args) if args.check else _export(host, args)


def _check(host: Host, args: Namespace) -> int:
    from .checking import Demands, check

    if args.repo and not args.repo.is_dir():
        raise StrettoError("invalid_path", f"{args.repo} is not a folder. Give --repo the one that holds the code.")
    refused = frozenset(kind for kind in ("waivers", "relayed") if getattr(args, f"no_{kind}"))
    demands = Demands(repo=args.repo, signers=args.signers, refused=refused, any_size=args.any_size)
    lines = list(check(host, args.check, demands))
    _write("".join(f"{line.status:12} {one_line(line.text)}\n" for line in lines))
    return int(any(line.status == "FAILED" for line in lines))


def _export(host: Host, args: Namespace) -> int:
    from .exporting import Export
    from .signing import sign

    output: Path | None = None if args.output == Path("-") else args.output
    suffix = output.suffix[1:].lower() if output else ""
    format = args.format or (suffix if suffix in _FORMATS else "json")
    if args.sign and format != "json":
        args.usage_error("only the JSON form can be signed")
    caller = shell_caller(False)
    folders = host.call("project_folders", caller=caller, paged=False)["projects"]
    export = Export(
        lambda name, arguments: host.call(name, arguments, caller=caller, paged=False),
        host.data_dir,
        require_project(host, args.project),
        args.context,
    )
    receipt = export.receipt
    if args.sign:
        receipt["signature"] = sign(receipt["hash"], args.sign)
    text = export.render(format, None if format == "json" else export.present_tree())
    if output is None:
        _write(text)
        return 0
    _save(output, text)
    ending = ENDINGS[receipt["summary"]["status"]]
    _write(one_line(f"Wrote {output}, the receipt of {receipt['context']}, which {ending}.") + "\n")
    is_beside_code = output.resolve().is_relative_to(folders.get(receipt["project"], os.devnull))
    if is_beside_code and not output.name.endswith(f".receipt.{format}"):
        print(f"It now counts as source. Named *.receipt.{format}, it would not.", file=sys.stderr)
    return 0


def _write(text: str) -> None:
    """In UTF-8 whatever the locale, since it is often sent to a file."""
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def _save(path: Path, text: str) -> None:
    temporary = path.parent / f".{uuid4().hex}.receipt.json"
    try:
        if path.is_symlink() or (path.exists() and not path.is_file()):  # Such as a pipe, which must stay one.
            path.write_bytes(text.encode())
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary.write_bytes(text.encode())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise StrettoError("invalid_path", f"{path} cannot be written: {error.strerror}. Give another file.") from None
