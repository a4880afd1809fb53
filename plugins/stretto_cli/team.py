"""What the command line needs from the plugin "team", through the hook `stretto_team_clients` that it declares."""

import os
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol, cast

from stretto_hookspecs import Host, StrettoError


class TeamClient(Protocol):
    def connect(self, local: Host, url: str) -> Host: ...

    def host_for(self, command: str, args: Namespace, local: Host, url: str) -> Host: ...

    def project_of(self, folder: Path, sources: Mapping[str, str]) -> str | None: ...

    def source_of(self, folder: Path) -> str: ...

    def name_for(self, url: str, sources: Mapping[str, str]) -> str: ...


def server_url() -> str:
    """That of the team's server, or empty if the engine is this machine's."""
    return os.environ.get("STRETTO_URL", "").strip()


def team_client(host: Host) -> TeamClient:
    for client in host.providers("team_clients").values():
        return cast(TeamClient, client)
    raise StrettoError(
        "unknown_plugin", 'STRETTO_URL and projects at a URL need the plugin "team". Enable it, or unset STRETTO_URL.'
    )
