"""Points Claude Code at a scripted model."""

from contextlib import contextmanager

from clients import anthropic_protocol
from clients.scripted_model import ScriptedModel

_OFFLINE = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
)


@contextmanager
def scripted(desk, script=None):
    """The model that answers each `claude` that is started from this desk."""
    with ScriptedModel(anthropic_protocol, script) as model:
        desk.setenv("ANTHROPIC_BASE_URL", model.url)
        desk.setenv("ANTHROPIC_API_KEY", "dummy-key-for-tests")
        desk.setenv("CLAUDE_CODE_MAX_RETRIES", "0")
        for name in _OFFLINE:
            desk.setenv(name, "1")
        yield model
