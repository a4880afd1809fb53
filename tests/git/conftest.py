from cli.conftest import cli  # noqa: F401
from core.conftest import rig, suite  # noqa: F401
from git.changing import repo  # noqa: F401
