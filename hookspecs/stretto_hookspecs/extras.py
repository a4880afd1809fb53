"""How a person adds one of Stretto's extras, which depends on how they installed it."""

import json
import shlex
import sys
from pathlib import Path


def how_to_install(extra: str) -> str:
    """A sentence with the command that adds an extra of Stretto's to this installation."""
    from importlib.metadata import distributions  # Slow to import, and every command loads this module.

    records = (found.read_text("direct_url.json") for found in distributions(name="stretto"))
    origin = json.loads(next(filter(None, records), "{}"))
    if source := origin.get("url"):
        if vcs := origin.get("vcs_info"):
            source = "@".join(filter(None, (f"{vcs['vcs']}+{source}", vcs.get("requested_revision"))))
        wanted = shlex.quote(f"stretto[{extra}] @ {source}")
        if Path(sys.prefix, "pipx_metadata.json").exists():
            return f"Install it with `pipx install --force {wanted}`."
        if Path(sys.prefix, "uv-receipt.toml").exists():
            return f"Install it with `uv tool install {wanted}`, naming in the brackets every extra that you use."
        if "dir_info" not in origin:
            return f"Install it with `{shlex.quote(sys.executable)} -m pip install {wanted}`."
    return f'Install it with `pip install ".[{extra}]"` in Stretto\'s clone.'
