"""Packs that are kept in the store, so that every machine of a team has them. Every engine loads this module."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from stretto_hookspecs import Operation, PackLibrary, hookimpl

if TYPE_CHECKING:
    from stretto_hookspecs import Finding, Host


class Uploads(PackLibrary):
    name = "uploads"

    def folders(self, host: Host) -> Mapping[str, Path]:
        from .storage import UploadedPacks

        return UploadedPacks(host).folders()

    def local_copy(self, host: Host, folder: Path) -> Path | None:
        from .storage import UploadedPacks

        return UploadedPacks(host).local_copy(folder)

    def verify(self, host: Host) -> Sequence[Finding]:
        from .storage import UploadedPacks

        return list(UploadedPacks(host).damage())


@hookimpl
def stretto_pack_libraries() -> list[PackLibrary]:
    return [Uploads()]


@hookimpl
def stretto_operations() -> list[Operation]:
    descriptions = {
        "pack_upload": "Keep a pack, with its roles and skills, in the store, for every engine that shares it.",
        "pack_remove": "Stop offering an uploaded pack. The runs that have started keep it.",
    }
    return [
        Operation.deferred(
            f"{__name__}.operations:{name}", name=name, description=text, access="person", group="admin", shared=True
        )
        for name, text in descriptions.items()
    ]
