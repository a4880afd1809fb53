from cli.conftest import cli, spawn  # noqa: F401
from core.conftest import rig  # noqa: F401
