"""Runs the tests with real assistants: `python scripts/dev.py clients [NAME…] [-- PYTEST ARGUMENTS]`.

It installs pinned copies from npm into `.clients/`, then runs pytest with an empty environment in a network namespace
that has only loopback. It needs Linux, npm and, for OpenClaw, micromamba.
"""

import fcntl
import json
import os
import platform
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / ".clients"
ARCH = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
TRIPLE = f"{platform.machine()}-unknown-linux-musl"

#: Name → its npm package at a pinned version, and a glob for its program under node_modules.
CLIENTS = {
    "claude-code": ("@anthropic-ai/claude-code@2.1.358", f"@anthropic-ai/claude-code-linux-{ARCH}/claude"),
    # It reports cost only as a session's total.
    "claude-older": ("@anthropic-ai/claude-code@2.1.300", f"@anthropic-ai/claude-code-linux-{ARCH}/claude"),
    "codex": ("@openai/codex@0.177.3", f"@openai/codex-linux-{ARCH}/vendor/{TRIPLE}/*/codex"),
    "gemini": ("@google/gemini-cli@0.72.0", "@google/gemini-cli/bundle/gemini.js"),
    "opencode-1": ("opencode-ai@1.19.5", f"opencode-linux-{ARCH}/bin/opencode"),
    "opencode-2": ("@opencode/cli@2.2.5", f"@opencode/cli-linux-{ARCH}/bin/opencode*"),
    "openclaw": ("openclaw@2026.9.6", "openclaw/openclaw.mjs"),
}
#: The clients that need a later Node.js than npm's own may be.
NODE = {"openclaw": "nodejs>=24.16,<25"}


def install(name):
    """The command that starts the pinned copy."""
    package, pattern = CLIENTS[name]
    folder = FOLDER / f"{name}-{package.rpartition('@')[2]}"
    if not (folder / "installed").exists():
        folder.mkdir(parents=True, exist_ok=True)
        if name in NODE:
            subprocess.run(
                ["micromamba", "create", "-qy", "-p", folder / "node", "-c", "conda-forge", NODE[name]], check=True
            )
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error"]
        subprocess.run(["npm", "install", "--prefix", folder, *options, package], check=True)
        (folder / "installed").touch()
    program = next((folder / "node_modules").glob(pattern))
    node = folder / "node/bin/node" if name in NODE else shutil.which("node")
    return [str(part) for part in ([node] if program.suffix in (".js", ".mjs") else []) + [program]]


def bring_up_loopback():
    set_flags, up_and_running = 0x8914, 0x41
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up_and_running))


def main(arguments):
    split = arguments.index("--") if "--" in arguments else len(arguments)
    names = arguments[:split] or list(CLIENTS)
    if unknown := set(names) - set(CLIENTS):
        sys.exit(f"Unknown: {', '.join(unknown)}. The clients are {', '.join(CLIENTS)}.")
    programs = json.dumps({name: install(name) for name in names})
    os.chdir(ROOT)
    namespace = ["unshare", "--net"] + ([] if os.geteuid() == 0 else ["--map-root-user"])
    inside = [sys.executable, __file__, "--inside", "-m", "client", "--clients", programs, *arguments[split + 1 :]]
    os.execvpe(namespace[0], [*namespace, *inside], {"PATH": os.defpath, "LANG": "C.UTF-8"})


if __name__ == "__main__":
    if sys.argv[1:2] == ["--inside"]:
        bring_up_loopback()
        os.execv(sys.executable, [sys.executable, "-m", "pytest", *sys.argv[2:]])
    main(sys.argv[1:])
