"""The code of a run through MCP: a client's root, and a verdict on the diff."""

import pytest
from mcp.types import ElicitResult, ListRootsResult, Root

from http_server.rig import assistant_at, serving
from mcp_plugin.clients import LEGACY, MODERN, both_generations, connect
from stretto_mcp.server import build_server
from stretto_mcp.toolbox import Toolbox
from support import gate, git, goto, seq


@pytest.fixture
def repo(bench):
    bench.source.mkdir()
    git(bench.source, "init")
    git(bench.source, "commit", "--allow-empty", "-m", "Start")
    bench.start(seq("build", gate({"type": "code_approved"}, otherwise=goto("build", 3))))
    return bench


@both_generations
def test_a_root_in_a_worktree_means_that_worktree(repo, tmp_path, monkeypatch, version):
    for name in ("one", "two"):
        git(repo.source, "worktree", "add", str(tmp_path / name))

    async def list_roots(context):
        return ListRootsResult(roots=[Root(uri=(tmp_path / "one").as_uri())])

    with connect(build_server(Toolbox(repo.engine)), version, list_roots_callback=list_roots) as assistant:
        monkeypatch.chdir(tmp_path)
        assert assistant.call("iteration_start", project_name="p")["dir"] == str(tmp_path / "one")
        assert assistant.call("role_dispatch", project_name="p", role="dev")["context"] == "iter-2"
        monkeypatch.chdir(tmp_path / "two")
        assert assistant.call("iteration_start", project_name="p")["dir"] == str(tmp_path / "two")


def test_over_http_each_call_means_its_own_clients_worktree(repo, tmp_path):
    git(repo.source, "worktree", "add", str(tmp_path / "one"))

    async def list_roots(context):
        return ListRootsResult(roots=[Root(uri=(tmp_path / "one").as_uri())])

    with serving(repo.engine) as url:
        for number, way in enumerate([LEGACY, MODERN]):
            with assistant_at(url, way, list_roots_callback=list_roots) as inside, assistant_at(url, way) as outside:
                if number == 0:
                    inside.call("iteration_start", project_name="p")
                assert inside.call("role_dispatch", project_name="p", role="dev")["context"] == "iter-2"
                assert outside.call("role_dispatch", project_name="p", role="dev")["context"] == "iter-1"


@both_generations
def test_a_long_diff_is_cut_honestly_and_a_comment_names_a_line(repo, version):
    dispatch, forms = repo.dispatch("build"), []
    (repo.source / "long.py").write_text("".join(f"line {n}\n" for n in range(1, 3001)))
    repo.report(dispatch)
    repo.settled()

    async def fill_in(context, params):
        forms.append(params)
        return ElicitResult(action="accept", content={"approve": False, "comment": "long.py:7: why?"})

    with connect(build_server(Toolbox(repo.engine)), version, elicitation_callback=fill_in) as assistant:
        assert assistant.call("artifact_approve", project_name="p", artifact_id="code", approved=True)
    (form,) = forms
    assert "+line 1\n" in form.message and "+line 3000" not in form.message and " of 3,0" in form.message
    assert form.message.endswith("The rest is in `stretto review p code --context iter-1`]")
    assert "keep" not in form.requested_schema["properties"]
    assert "> 7 | line 7" in repo.dispatch("build")["prompt"]
