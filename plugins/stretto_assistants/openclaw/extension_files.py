"""The JavaScript plugin, as files to write and as an entry in the config."""

import json
from pathlib import Path
from typing import Any

from stretto_hookspecs import OWN_MARK

PLUGIN_ID = "stretto"
SETTINGS_FILE = "settings.json"
# Without that access, the plugin is shown neither prompts nor the end of a turn.
PLUGIN_ENTRY = {"enabled": True, "hooks": {"allowConversationAccess": True}}

_SOURCE = Path(__file__).with_name("extension")


def extension_files(guard: list[str], **settings: Any) -> dict[str, str]:
    """File name → text. The settings are `subagents` (name → prompt) and `transcript` (a file to append to)."""
    names = ("package.json", "openclaw.plugin.json", "index.js")
    settings = {"description": OWN_MARK, "guard": guard, **settings}
    return {
        **{name: (_SOURCE / name).read_text(encoding="utf-8") for name in names},
        SETTINGS_FILE: json.dumps(settings, indent=2) + "\n",
    }
