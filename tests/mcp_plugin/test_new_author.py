"""A new author's first minutes, in a clean environment. It needs a package index."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import StdioServerParameters

from mcp_plugin.clients import MODERN, error_of, following, save
from support import eventually

CHECKOUT = Path(__file__).parents[2]
pytestmark = [pytest.mark.install, pytest.mark.timeout(600)]


def test_from_a_scaffold_to_the_contracts(tmp_path, original_environment):
    def run(*command, env=None):
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    def succeed(*command, env=None):
        done = run(*command, env=env)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    python, stretto = (str(tmp_path / "venv/bin" / name) for name in ("python", "stretto"))
    succeed(sys.executable, "-m", "venv", "venv")
    succeed(python, "-m", "pip", "install", "--quiet", CHECKOUT, env=original_environment)
    assert 'pip install -e "./hello[test]"' in succeed(stretto, "plugin", "new", "hello")
    succeed(python, "-m", "pip", "install", "--quiet", "-e", "./hello[test]", env=original_environment)
    succeed(python, "-m", "pytest", "hello")

    source = tmp_path / "hello/src/hello/__init__.py"
    edited = source.read_text().replace("hello_greet", "hello_welcome").replace("Hello,", "Welcome,")
    flags = ["serve", "--reload", "--groups", "admin"]
    server = StdioServerParameters(command=stretto, args=flags, env=dict(os.environ), cwd=tmp_path)
    with following(server, MODERN) as (assistant, changes):
        assert assistant.call("hello_greet", name="Ada") == {"text": "Hello, Ada!"}

        save(source, edited)
        changes.get(timeout=30)
        assert {"hello_greet", "hello_welcome"} & set(assistant.tools()) == {"hello_welcome"}
        assert assistant.call("hello_welcome", name="Ada") == {"text": "Welcome, Ada!"}

        save(source, edited + "def broken(:")
        assert "SyntaxError" in eventually(lambda: error_of(assistant, "hello"))
        assert assistant.call("hello_welcome", name="Ada") == {"text": "Welcome, Ada!"}

    assert run(stretto, "plugin", "test", "hello").returncode != 0
    save(source, edited)
    assert " passed" in succeed(stretto, "plugin", "test", "hello")
