import json

import pytest

from support import goto, seq, task


def program(code, **keys):
    return task("act", action="command", **{"with": {"run": ["${run.python}", "-c", code]}}, **keys)


def output_of(bench, code, format):
    bench.start(program(code, outputs=["out"]), artifacts={"out": {"format": format}})
    assert bench.settled()["type"] == "completed"
    return bench.read("out")["content"]


@pytest.mark.parametrize("format", ["md", "html"])
def test_a_text_output_is_stdout_alone(bench, format):
    assert output_of(bench, "import sys; print('<p>hi</p>'); print('noise', file=sys.stderr)", format) == "<p>hi</p>\n"


@pytest.mark.parametrize(
    ("printed", "saved"),
    [
        ('{"a": 1}', {"a": 1}),
        ("[1, 2]", [1, 2]),
        ("42", {"exitCode": 0, "stdout": "42\n", "stderr": "noise\n"}),
        ("all fine", {"exitCode": 0, "stdout": "all fine\n", "stderr": "noise\n"}),
    ],
)
def test_a_json_output_is_the_printed_document_or_a_record_of_the_run(bench, printed, saved):
    code = f"import sys; print({printed!r}); print('noise', file=sys.stderr)"
    assert json.loads(output_of(bench, code, "json")) == saved


def test_an_action_needs_no_output(bench):
    bench.start(program("open('ran', 'w')"))
    assert bench.settled()["type"] == "completed"
    assert (bench.source / "ran").exists()


def test_another_exit_code_fails_the_task_with_the_log(bench):
    failing = program("import sys; print('half'); sys.exit('it ' + 'broke')", outputs=["out"], onFailed=goto("work", 1))
    bench.start(seq("work", failing), artifacts={"out": {}})
    bench.ok("work")
    bench.settled()
    assert "half\nit broke" in bench.dispatch("work")["prompt"]
    assert bench.call("artifact_list")["artifacts"] == []


def test_a_program_that_cannot_start_waits_for_a_person(bench):
    bench.start(task("act", action="command", **{"with": {"run": ["./missing"]}}))
    assert bench.settled()["type"] == "decide"
    assert bench.statuses("act") == ["active"]
