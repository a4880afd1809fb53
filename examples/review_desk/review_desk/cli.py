"""The `review-desk` command."""

import getpass
import socket
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path

import uvicorn

from .app import create_app


def main() -> None:
    parser = ArgumentParser(description="Serve the review desk on this machine.")
    parser.add_argument("folder", type=Path, help="where the desk keeps its data")
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free port (default: 8000)")
    args = parser.parse_args()
    config = uvicorn.Config(create_app(args.folder, reviewer=getpass.getuser()), log_level="warning")
    with socket.create_server(("127.0.0.1", args.port)) as listener, suppress(KeyboardInterrupt):
        print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
        uvicorn.Server(config).run([listener])
