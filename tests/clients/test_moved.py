"""An upgrade has moved Stretto, and the assistant's settings still name the old place."""

import sys
from pathlib import Path

import pytest

from clients import claude_code, codex
from clients.scripted_model import Use

pytestmark = pytest.mark.client


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_an_unrelated_session_works_on(desk, client):
    def script(seen):
        if seen.results:
            return "Done."
        return codex.shell(seen, "touch made") if client == "codex" else Use("Bash", {"command": "touch made"})

    with (codex if client == "codex" else claude_code).scripted(desk, script):
        desk.stretto("setup", "--agent", client, "--yes")
        names = [".codex/hooks.json", ".codex/config.toml", ".claude/settings.json", ".claude.json"]
        for path in filter(Path.exists, (desk.home / name for name in names)):
            path.write_text(path.read_text().replace(str(Path(sys.executable).parent), "/moved/bin"))
        if client == "codex":
            # The test's edit has changed the hooks' hashes, as a real move does not.
            codex.chat(desk, "Make it.", "--dangerously-bypass-hook-trust")
        else:
            claude_code.say(desk, "Make it.", "--allowedTools=Bash")
    assert (desk.source / "made").exists()
