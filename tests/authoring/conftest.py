from cli.conftest import cli, spawn  # noqa: F401
