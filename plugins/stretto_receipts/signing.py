"""Signatures by `ssh-keygen -Y`, over the receipt's hash, so that line endings do not matter."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from stretto_hookspecs import StrettoError, decode_text

_NAMESPACE = ("-n", "stretto-receipt")


class BadSignature(Exception):
    """The argument says what is wrong with it."""


def sign(hash: str, key: Path) -> str:
    done = _keygen(hash, "sign", *_NAMESPACE, "-f", key.absolute())
    if done.returncode:
        cause = f"ssh-keygen cannot sign with {key}: {done.stderr.strip().rstrip('.')}."
        raise StrettoError("invalid_key", f"{cause} Give a private key, or a public one that ssh-agent holds.")
    return done.stdout


def signer_of(hash: str, signature: object, signers: Path | None) -> str:
    """Who signed, among the allowed `signers`. Without those, which key did."""
    with TemporaryDirectory() as folder:
        file = Path(folder, "signature")
        file.write_bytes(str(signature).encode(errors="replace"))
        intact = _keygen(hash, "check-novalidate", *_NAMESPACE, "-s", file)
        if intact.returncode:
            raise BadSignature("The signature was altered, or is not this receipt's.")
        key = intact.stdout.strip().rpartition(" with ")[2]
        if signers is None:
            return key
        # ssh-keygen would take a byte order mark for a part of the first name.
        allowed = Path(folder, "signers")
        allowed.write_bytes(decode_text(signers.read_bytes(), errors="replace").encode())
        for name in _keygen("", "find-principals", "-s", file, "-f", allowed).stdout.splitlines():
            if not _keygen(hash, "verify", *_NAMESPACE, "-s", file, "-f", allowed, "-I", name).returncode:
                return f"{name} ({key})"
    raise BadSignature(f"It was signed with {key}, which {signers} does not allow to sign receipts.")


def _keygen(message: str, *words: str | Path) -> subprocess.CompletedProcess[str]:
    argv = ["ssh-keygen", "-Y", *map(str, words)]
    try:
        return subprocess.run(argv, input=message, capture_output=True, encoding="utf-8", errors="replace")
    except FileNotFoundError:
        raise StrettoError("missing_program", "Signatures need ssh-keygen. Install OpenSSH 8.2 or later.") from None
