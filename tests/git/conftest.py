from core.conftest import rig, suite  # noqa: F401
