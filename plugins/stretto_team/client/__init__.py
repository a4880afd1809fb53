"""The command line against a team's server, which STRETTO_URL names. Its parts are imported on use."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Mapping
    from pathlib import Path

    from stretto_hookspecs import Host


class TeamClient:
    """What the `stretto` command calls. `sources` maps each project's name to its folder or URL."""

    name = "team"

    def connect(self, local: Host, url: str) -> Host:
        from .host import RemoteHost

        return cast("Host", RemoteHost(local, url))

    def host_for(self, command: str, args: Namespace, local: Host, url: str) -> Host:
        """The server or this machine's engine, as the command needs. One that can use neither is refused."""
        from .commands import host_for

        return host_for(command, args, local, url)

    def project_of(self, folder: Path, sources: Mapping[str, str]) -> str | None:
        """The project of which the folder is a clone."""
        from .clones import project_of

        return clone.project if (clone := project_of(folder, sources)) else None

    def source_of(self, folder: Path) -> str:
        """The URL by which a server reaches the folder's code."""
        from .clones import source_of

        return source_of(folder)

    def name_for(self, url: str, sources: Mapping[str, str]) -> str:
        from .clones import name_for

        return name_for(url, sources)
