"""Jest, Vitest, Mocha and `node --test`, behind `npm test`."""

import json

import pytest

from tests_plugin.suites import by_id, installed, on_path, outcomes

pytestmark = pytest.mark.slow
SCRIPTS = {
    "jest": "jest --bail -i",
    "vitest": "vitest --globals --bail 1",
    "mocha": "mocha --bail --timeout 0 *.test.js",
    "node": "node --test",
}
every_runner = pytest.mark.parametrize("runner", SCRIPTS)
TESTS = """
describe("cart", () => {
  it("fails", () => { throw new Error("1 is not 2"); });
  it("adds", () => {});
  it("adds", () => {});
  it.skip("later", () => {});
});
"""
OUTCOMES = {
    "a.test.js::cart > fails": "failed",
    "a.test.js::cart > adds": "passed",
    "a.test.js::cart > adds #2": "passed",
    "a.test.js::cart > later": "skipped",
}


def npm_test(sample, runner, files, script=None, **options):
    (sample.root / "node_modules").symlink_to(installed("js/node_modules"))
    head = 'const { describe, it } = require("node:test");' if runner == "node" else ""
    sample.write({name: head + text for name, text in files.items()})
    sample.write({"package.json": json.dumps({"scripts": {"test": script or SCRIPTS[runner]}})})
    return sample.run(on_path("npm"), "test", npm_config_update_notifier="false", **options)


@every_runner
def test_every_test_is_reported(sample, runner):
    result = npm_test(sample, runner, {"a.test.js": TESTS})
    assert outcomes(result) == OUTCOMES
    tests = by_id(result)
    assert "1 is not 2" in tests["a.test.js::cart > fails"].message and "1 is not 2" in result.log
    assert tests["a.test.js::cart > adds #2"].group == "a.test.js::cart > adds"
    assert (result.exit_code, result.runners, result.stopped) == (1, [runner], False)


@every_runner
def test_a_file_that_cannot_load_is_named(sample, runner):
    result = npm_test(sample, runner, {"a.test.js": 'it("a", () => {});', "b.test.js": 'require("./absent");'})
    (failure,) = result.load_failures
    assert failure.file == "b.test.js" and "absent" in failure.message
    assert result.stopped if runner == "mocha" else outcomes(result) == {"a.test.js::a": "passed"}


@every_runner
def test_a_test_that_exits_with_0_does_not_pass(sample, runner):
    result = npm_test(sample, runner, {"a.test.js": 'it("a", () => { process.exit(0); });'})
    assert outcomes(result) == {"a.test.js::a": "failed"} if runner == "vitest" else result.stopped and not result.tests


@every_runner
def test_a_timeout_names_the_test(sample, runner):
    hang = 'it("a", () => {}); it("hangs", () => new Promise((done) => setTimeout(done, 99000))'
    hang += ", 99000);" if runner in ("jest", "vitest") else ");"
    result = npm_test(sample, runner, {"a.test.js": hang}, timeout=10)
    assert result.timed_out and result.running == ["a.test.js::hangs"]


def test_one_script_runs_several_runners(sample):
    files = {f"{name}.test.js": 'it("a", () => {});' for name in ("j", "k", "m", "v")}
    script = "jest -w 2 j.test k.test && mocha --parallel -j 2 m.test.js && vitest run --globals v.test && echo done"
    result = npm_test(sample, "jest", files, script)
    assert outcomes(result) == {f"{name}::a": "passed" for name in files}
    assert (result.exit_code, result.stopped) == (0, False)


@pytest.mark.parametrize(
    ("runner", "script", "sign"),
    [
        ("node", "node --test --test-reporter=tap", "TAP version"),
        ("node", "node --test --test-reporter tap --test-reporter-destination stderr", "TAP version"),
        ("mocha", "mocha --reporter tap a.test.js", "not ok 1"),
        ("vitest", "vitest --globals --reporter=tap", "TAP version"),
        ("jest", "jest --reporters=./mine.js", "my own"),
    ],
)
def test_the_projects_reporter_stays(sample, runner, script, sign):
    sample.write({"mine.js": 'module.exports = class { onRunComplete() { console.log("my own"); } };'})
    result = npm_test(sample, runner, {"a.test.js": TESTS}, script)
    assert outcomes(result) == OUTCOMES and sign in result.log


def test_a_script_may_replace_node_options(sample):
    result = npm_test(sample, "jest", {"a.test.js": TESTS}, "NODE_OPTIONS=--experimental-vm-modules jest")
    assert outcomes(result) == OUTCOMES


def test_an_old_node_still_works(sample):
    sample.put_on_path(installed("old-node/bin/node").parent)
    result = sample.run("sh", "-c", "node --version && node -p '6 * 7'")
    assert result.log.startswith("v12.") and result.log.endswith("\n42\n") and result.exit_code == 0


@every_runner
def test_a_failed_hook_fails_the_tests_behind_it(sample, runner):
    hook = {"mocha": "before", "node": 'require("node:test").before'}.get(runner, "beforeAll")
    text = f'describe("s", () => {{ {hook}(() => {{ throw new Error("no database"); }}); it("a", () => {{}}); }});'
    result = npm_test(sample, runner, {"a.test.js": text})
    assert outcomes(result)["a.test.js::s > a"] == "failed" and "no database" in str(result.tests)


@every_runner
def test_only_the_named_tests_run(sample, runner):
    result = npm_test(sample, runner, {"a.test.js": TESTS.replace("fails", "fails (a+b)")}, only=["fails (a+b)"])
    assert {id for id, outcome in outcomes(result).items() if outcome != "skipped"} == {"a.test.js::cart > fails (a+b)"}


@pytest.mark.parametrize(
    ("runner", "script", "code"),
    [("jest", None, "it.failing"), ("vitest", None, "it.fails"), ("mocha", "mocha --dry-run a.test.js", "it")],
)
def test_a_broken_test_that_the_runner_calls_passed_is_skipped(sample, runner, script, code):
    result = npm_test(sample, runner, {"a.test.js": f'{code}("a", () => {{ throw new Error("no"); }});'}, script)
    assert (outcomes(result), result.exit_code) == ({"a.test.js::a": "skipped"}, 0)


def test_vitests_unhandled_errors_are_a_failure(sample):
    code = 'it("a", async () => { Promise.reject(new Error("lost")); await new Promise((done) => setTimeout(done)); });'
    result = npm_test(sample, "vitest", {"a.test.js": code})
    assert outcomes(result) == {"a.test.js::a": "passed", "Unhandled errors": "failed"}
    assert "lost" in by_id(result)["Unhandled errors"].message


def test_nodes_junit_report_has_tests_outside_any_suite(sample):
    sample.runners = [runner for runner in sample.runners if runner.fallback]
    script = "node --test --test-reporter=junit --test-reporter-destination=out.xml"
    code = 'it("a", () => { throw new Error("no"); }); describe("cart", () => { it("b", () => {}); });'
    result = npm_test(sample, "node", {"a.test.js": code}, script, junit="out.xml")
    assert sorted(outcomes(result).values()) == ["failed", "passed"]
