"""Claude Code's versions report cost in different ways, and a budget holds with each."""

import pytest

from clients.claude_code import scripted
from support import seq, task

pytestmark = [pytest.mark.client, pytest.mark.parametrize("client", ["claude-code", "claude-older"])]

#: What Claude Code charges for one scripted reply.
REPLY_USD = 0.0006


def test_a_budget_holds_across_launches_that_resume_their_sessions(desk, client):
    roles = dict.fromkeys("ab", "---\nsession: persistent\n---\nYou work.")
    desk.start(seq(*(task(f"t{at}", role=role) for at, role in enumerate("aabaabab"))), roles=roles)
    with scripted(desk, lambda _: "Done."):
        ended = desk.stretto("run", "--agent", "claude-code", "--budget", str(5.5 * REPLY_USD), check=False)
    assert "budget" in ended.stdout + ended.stderr
    assert [launch["usage"]["cost_usd"] for launch in desk.launches()] == pytest.approx([REPLY_USD] * 6)
    assert [launch["status"] for launch in desk.launches()][:5] == ["completed"] * 5
