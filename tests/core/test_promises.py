"""The five promises, held against a careless agent and a fickle person on random trees."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from random_packs import ARTIFACTS, trees
from stretto import Engine, StrettoError
from support import PERSON, Bench, task

choices = st.integers(0, 1000)
artifacts = st.sampled_from(list(ARTIFACTS))


def pick(items, choice):
    return items[choice % len(items)] if items else None


def specs_of(node):
    yield node
    for inner in [*node.get("children", ()), *(node.get(key) for key in ("body", "pass", "fail"))]:
        if inner and "type" in inner:
            yield from specs_of(inner)


class Promises(RuleBasedStateMachine):
    bench = None

    @initialize(tree=trees())
    def start(self, tree):
        self.folder = tempfile.TemporaryDirectory()
        self.bench = Bench(Path(self.folder.name))
        self.bench.start(tree, artifacts=ARTIFACTS, floatingNodes=[task("help")])
        self.specs = {spec["id"]: spec for spec in specs_of(tree)} | {"help": task("help")}
        self.dispatches = {}
        self.drafts = 0
        self.approved_by_person = set()
        self.log, self.checked = [], 0
        self.observe()

    def observe(self):
        self.status = self.bench.status()
        self.action = self.status["nextAction"]
        query = {"project_name": "p", "after": len(self.log), "limit": 10_000}
        self.log += self.bench.engine.call("event_list", query, paged=False)["events"]

    def spec(self, node_id):
        return self.specs[node_id.partition("[")[0]]

    def attempt(self, operation, caller=None, **arguments):
        """The result, or None for a refusal, which must change nothing and name the next step."""
        before = len(self.log)
        try:
            return self.bench.call(operation, caller, **arguments)
        except StrettoError as error:
            assert error.code != "internal", error.__cause__
            self.observe()
            assert len(self.log) == before, error.message
            assert error.next_action == self.action
            return None
        finally:
            self.observe()

    def draft(self, ok=True):
        self.drafts += 1
        return json.dumps({"ok": ok, "items": ["a", "b"], "draft": self.drafts})

    def dispatch(self, node_id):
        ready, running = (
            self.action["tasks"],
            {entry["nodeId"]: entry["dispatchId"] for entry in self.action["running"]},
        )
        result = self.attempt("role_dispatch", role="dev", node_id=node_id)
        if len(ready) < 20:
            assert (result is not None) == (node_id in running or {"nodeId": node_id, "role": "dev"} in ready)
        if result:
            assert result["dispatchId"] == running.get(node_id, result["dispatchId"])
            assert self.dispatches.setdefault(result["dispatchId"], node_id) == node_id
        return result and result["dispatchId"]

    def report(self, dispatch_id, status):
        node_id, before = self.dispatches[dispatch_id], len(self.log)
        was_open = any(node.get("dispatchId") == dispatch_id for node in self.status["nodes"])
        started = max(e["seq"] for e in self.log if e["type"] == "node.started" and e["data"]["node"] == node_id)
        writes = ("artifact.written", "artifact.reaffirmed")
        written = {event["data"]["artifact"] for event in self.log[started:] if event["type"] in writes}
        result = self.attempt("dispatch_report", dispatch_id=dispatch_id, status=status)
        if was_open:
            is_done = status != "completed" or set(self.spec(node_id).get("outputs", ())) <= written
            assert (result is not None) == is_done
        else:
            assert len(self.log) == before

    def finish(self, node_id, ok=True):
        if dispatch_id := self.dispatch(node_id):
            for output in self.spec(node_id).get("outputs", ()):
                self.attempt("artifact_write", artifact_id=output, content=self.draft(ok))
            self.report(dispatch_id, "completed")

    def judge(self, review, approve, keep=False):
        verdict = {"artifact_id": review["artifactId"], "revision": review["revision"], "keep": keep}
        if approve:
            self.approved_by_person.add((review["artifactId"], review["revision"]))
        assert self.attempt("artifact_approve", PERSON, approved=approve, **verdict)

    @rule(choice=choices, ok=st.booleans(), times=st.integers(1, 4))
    def work(self, choice, ok, times):
        for _ in range(times):
            if entry := pick(self.action["tasks"] + self.action["running"], choice):
                self.finish(entry["nodeId"], ok)

    @rule(choice=choices)
    def fail_a_task(self, choice):
        entry = pick(self.action["tasks"] + self.action["running"], choice)
        if entry and entry["nodeId"] != "first":
            self.report(self.dispatch(entry["nodeId"]), "failed")

    @rule(choice=choices)
    def dispatch_anything(self, choice):
        self.dispatch(pick(self.status["nodes"], choice)["id"])

    @rule(choice=choices, status=st.sampled_from(["completed", "completed", "cancelled", "running"]))
    def report_anything(self, choice, status):
        if dispatch_id := pick(list(self.dispatches), choice):
            self.report(dispatch_id, status)

    @rule(artifact=artifacts, ok=st.booleans(), through_file=st.booleans())
    def change_anything(self, artifact, ok, through_file):
        path = self.bench.file(f"{artifact}.json")
        if through_file and path.exists() and self.status["status"] == "active":
            path.write_text(self.draft(ok))
            self.observe()
        else:
            self.attempt("artifact_write", artifact_id=artifact, content=self.draft(ok))

    @rule(artifact=artifacts)
    def approve_own_work(self, artifact):
        before = len(self.log)
        self.attempt("artifact_approve", artifact_id=artifact, approved=True)
        assert len(self.log) == before

    @rule(choice=choices)
    def end_a_loop(self, choice):
        if node := pick([node for node in self.status["nodes"] if node["type"] == "loop"], choice):
            self.attempt("loop_done", node_id=node["id"])

    @rule(choice=choices, approve=st.sampled_from([True, True, False]), keep=st.booleans())
    def review(self, choice, approve, keep):
        if review := pick(self.action["reviews"], choice):
            self.judge(review, approve, keep)

    @rule(choice=st.sampled_from(["retry", "skip"]))
    def decide(self, choice):
        self.attempt("run_decide", PERSON, choice=choice)

    @rule(choice=choices)
    def pause_for_a_moment(self, choice):
        if self.attempt("run_pause", PERSON):
            self.dispatch_anything(choice)
            self.report_anything(choice, "completed")
            self.attempt("run_resume", PERSON)

    @rule()
    def restart(self):
        self.bench.reopen()
        assert self.bench.status() == self.status

    @invariant()
    def no_step_is_skipped(self):
        path, children = [], {}
        for node in self.status["nodes"]:
            path[node["depth"] :] = [node]
            if node["depth"]:
                children.setdefault(path[-2]["id"], []).append(node)
                assert node["status"] != "active" or path[-2]["status"] == "active"
        for node in self.status["nodes"]:
            self.check_children(node, children.get(node["id"], []))

    def check_children(self, node, children):
        spec = self.spec(node["id"])
        done = [child["id"] for child in children if child["status"] == "completed" or child.get("waived")]
        reached = [child for child in children if child["status"] not in ("pending", "skipped")]
        for child in reached:
            before = children[: children.index(child)] if node["type"] == "sequence" else []
            needs = [
                other for other in children if other["id"].partition("[")[0] in self.spec(child["id"]).get("needs", ())
            ]
            assert all(other["id"] in done for other in before + needs)
        assert sum(child["status"] == "active" for child in children) <= spec.get("maxConcurrency", len(children))
        if node["type"] == "gate":
            assert all(child["id"].partition("[")[0] == spec[node["branch"]]["id"] for child in reached)
        elif node["status"] == "completed":
            assert len(done) >= spec.get("minCompleted", len(children))

    @invariant()
    def only_a_person_approves_and_only_a_dispatch_completes(self):
        for index in range(self.checked, len(self.log)):
            type, data = self.log[index]["type"], self.log[index]["data"]
            if type == "node.completed" and self.spec(data["node"])["type"] == "task":
                ended = self.log[index - 1]["data"]
                assert (self.dispatches[ended["dispatch"]], ended["status"]) == (data["node"], "completed")
            if type == "artifact.judged":
                assert self.log[index]["caller"]["kind"] == "person"
        self.checked = len(self.log)
        revisions = {entry["id"]: entry["revision"] for entry in self.status["artifacts"]}
        for node in self.status["nodes"] if self.status["status"] == "completed" else ():
            conditions = self.spec(node["id"]).get("conditions", ())
            if node.get("branch") == "pass" and any(c["type"] == "artifact_approved" for c in conditions):
                judged = [e["data"] for e in self.log if e["type"] == "gate.judged" and e["data"]["node"] == node["id"]]
                assert judged[-1].get("waived") or ("spec", revisions["spec"]) in self.approved_by_person

    @invariant()
    def the_next_step_is_named(self):
        assert self.action["instructions"]
        assert self.action["type"] != "wait" or self.action["running"]

    def teardown(self):
        if self.bench:
            with self.folder, self.bench:
                self.follow_next_action_to_the_end()
                with Engine(self.bench.data) as other:
                    assert other.call("project_status", {"project_name": "p"}, paged=False) == self.status

    def follow_next_action_to_the_end(self):
        for _ in range(2000):
            kind = self.action["type"]
            if kind in ("completed", "failed"):
                self.no_step_is_skipped()
                self.only_a_person_approves_and_only_a_dispatch_completes()
                return
            if self.action["reviews"]:
                self.judge(self.action["reviews"][0], approve=True, keep=True)
            elif kind == "decide":
                assert self.attempt("run_decide", PERSON, choice="skip")
            else:
                self.finish((self.action["tasks"] + self.action["running"])[0]["nodeId"])
        raise AssertionError("following nextAction never ended the run")


@pytest.mark.parametrize("trees", [15, pytest.param(60, marks=[pytest.mark.slow, pytest.mark.exhaustive])])
def test_the_promises_hold_on_random_trees(trees):
    limits = settings(
        max_examples=trees,
        stateful_step_count=40,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(20)(Promises), settings=limits)
