"""The example packages, installed beside Stretto in a clean environment. It needs a package index."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from mcp import Client, StdioServerParameters

from support import eventually

CHECKOUT = Path(__file__).parents[2]
EXAMPLES = ("grant", "review_desk", "spec_driven", "status_file")


@pytest.mark.parametrize("name", EXAMPLES)
def test_no_example_asks_an_index_for_stretto(name):
    settings = tomllib.loads((CHECKOUT / "examples" / name / "pyproject.toml").read_text())
    project = settings["project"]
    wanted = [
        *settings["build-system"]["requires"],
        *project["dependencies"],
        *project["optional-dependencies"]["test"],
    ]
    assert [requirement for requirement in wanted if "stretto" in requirement.lower()] == []


@pytest.mark.install
@pytest.mark.timeout(600)
def test_the_examples_install_and_work(tmp_path, original_environment):
    programs = tmp_path / "venv/bin"

    def run(program, *arguments, env=None):
        command = [programs / program, *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    for name in EXAMPLES:
        shutil.copytree(CHECKOUT / "examples" / name, tmp_path / name)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    run("pip", "install", "--quiet", CHECKOUT, *(f"./{name}[test]" for name in EXAMPLES), env=original_environment)

    for name in EXAMPLES:
        run("pytest", name)
    for plugin in ("grant", "status-file", "lights"):
        run("python", "-m", "stretto_hookspecs.testing", plugin)
    run("stretto", "pack", "check", "spec-driven")
    use_the_pack(run, tmp_path)
    use_the_light(programs, tmp_path)
    use_the_desk(programs, tmp_path)


def use_the_pack(run, folder):
    def call(operation, **arguments):
        return json.loads(run("stretto", "call", operation, json.dumps({"project_name": "oaks", **arguments})))

    run("stretto", "pack", "check", "grant")
    call("project_init", project_dir=str(folder / "oaks"), workflow="grant")
    call("iteration_start", request="Trees for the square.")
    assert "a funder's call" in call("role_dispatch", role="researcher")["prompt"]


def use_the_light(programs, folder):
    """An assistant's server shows the run in the file, and takes the file away when it exits."""
    status = folder / "status.json"
    environment = {**os.environ, "STRETTO_LIGHTS": "file", "STRETTO_STATUS_FILE": str(status)}

    async def session():
        server = StdioServerParameters(command=str(programs / "stretto"), env=environment, cwd=folder)
        async with Client(server) as client:
            terms = {"funder": "the parks fund", "ceiling": 900, "wordLimit": 300, "criteria": ["Open to all"]}
            written = {"project_name": "oaks", "artifact_id": "terms", "content": json.dumps(terms)}
            assert not (await client.call_tool("artifact_write", written)).is_error
            return json.loads(eventually(lambda: status.exists() and status.read_text()))

    assert asyncio.run(session()) == {"state": "waiting", "colour": "#448AFF", "label": "oaks iter-1"}
    eventually(lambda: not status.exists())


def use_the_desk(programs, folder):
    command = [programs / "review-desk", folder / "desk", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            review_a_draft(server.stdout.readline().strip())
        finally:
            server.terminate()


def review_a_draft(address):
    def fetch(path="/", origin=address, **form):
        request = Request(address + path, urlencode(form).encode() or None, {"Origin": origin})
        with build_opener(ProxyHandler({})).open(request, timeout=30) as response:
            return response.read().decode()

    def page_with(text):
        return eventually(lambda: text in (page := fetch()) and page)

    fetch("/runs", request="<b>A new library.</b>")
    page = page_with("revision 1")
    assert "&lt;b&gt;A new library." in page
    form = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', page))
    with pytest.raises(HTTPError, match="403"):
        fetch("/verdicts", origin="null", approved="true", **form)
    fetch("/verdicts", approved="true", **form)
    assert "A new library." in page_with("The last run")
