"""The built-in workflows: `dev` for a feature, and `fix` for a bug."""

from pathlib import Path

from stretto_hookspecs import PackFolder, hookimpl


@hookimpl
def stretto_packs() -> list[PackFolder]:
    return [PackFolder(name=name, path=Path(__file__).with_name(name)) for name in ("dev", "fix")]
