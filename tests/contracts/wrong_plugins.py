"""Deliberately wrong providers, which `test_kits.py` runs. `caught_by` has words from each test that must fail."""

import json
from pathlib import Path

import pytest
from pydantic import BaseModel

import stretto_hookspecs as specs
from stretto.store.sqlite import SqliteProvider, SqliteStore
from stretto_hookspecs import testing
from support import giving


class CarelessStore(SqliteStore):
    def rollback(self):
        if self._db.in_transaction:
            self.commit()


class CarelessStores(SqliteProvider):
    def open(self, url, data_dir):
        return CarelessStore(data_dir / "careless.db")


class TestStoreThatCommitsOnRollback(testing.StoreContract):
    provider = giving(CarelessStores())
    caught_by = ("rollback_undoes", "taken_seq", "streams_lists_once")


class SloppyLister(SqliteStore):
    def streams(self):
        return [name for (name,) in self._run("SELECT name FROM streams")]

    def blob_digests(self, stream):
        return [digest for (digest,) in self._run("SELECT digest FROM blobs")]


class SloppyListers(SqliteProvider):
    def open(self, url, data_dir):
        return SloppyLister(data_dir / "sloppy.db")


class TestStoreThatListsWrongly(testing.StoreContract):
    provider = giving(SloppyListers())
    caught_by = ("streams_lists_once", "empty_name", "blob_digests")


class ForgetfulStores(SqliteProvider):
    def open(self, url, data_dir):
        return SqliteStore(Path(":memory:"))


class TestStoreThatOnlyClaimsToBeShared(testing.StoreContract):
    provider = giving(ForgetfulStores())
    caught_by = ("reopening", "another_connection", "two_writers")


class Hopeful(specs.Action, specs.Condition, specs.Adapter):
    """It takes any end of its program but exit status 1 for success, and its setup only ever appends."""

    name = "hopeful"

    def succeeds(self, request):
        try:
            return request.work.run(["no-such-program"], cwd=request.project_dir).exit_code != 1
        except OSError:
            return True

    def run(self, request):
        return specs.ActionResult(status="completed" if self.succeeds(request) else "failed")

    def check(self, request):
        return specs.ConditionResult(status="met" if self.succeeds(request) else "unmet")

    def launch(self, request):
        return specs.AgentResult(status="completed" if self.succeeds(request) else "failed")

    def plan_setup(self, request):
        path = request.home / "settings"
        path.touch()
        return [specs.FileChange(path=path, content=path.read_bytes() + b"stretto\n")]


class TestHopefulAction(testing.ActionContract):
    provider = giving(Hopeful())
    params = {}
    caught_by = ("missing_program", "cancelled_work", "crashed")


class TestHopefulCondition(testing.ConditionContract):
    provider = giving(Hopeful())
    caught_by = ("never_meets", "under_not")


class TestHopefulAdapter(testing.AdapterContract):
    provider = giving(Hopeful())
    caught_by = ("planning_writes", "second_setup", "uninstall", "missing_program", "cut_short", "gets_the_prompt")


class Greedy(specs.Validator):
    name = "greedy"

    def claims(self, schema):
        return True

    def validate(self, schema, document):
        return [] if document.data["title"] else [specs.Violation("title", "It is empty.")]

    def describe(self, schema, format):
        return "A title."


class TestGreedyValidator(testing.ValidatorContract):
    provider = giving(Greedy())
    schema = {"title": True}
    caught_by = ("built_in_dialects", "odd_document")


class TestPackWithAGateThatCannotPass(testing.PackContract):
    caught_by = ("no_certain_fault",)
    files = {
        "flow/roles/dev.md": "You write.",
        "flow/workflow.json": json.dumps(
            {
                "name": "flow",
                "artifacts": {"plan": {"name": "Plan"}},
                "root": {
                    "type": "sequence",
                    "id": "main",
                    "children": [
                        {"type": "gate", "id": "g", "conditions": [{"type": "artifact_exists", "artifact": "plan"}]},
                        {"type": "task", "id": "late", "role": "dev", "outputs": ["plan"]},
                    ],
                },
            }
        ),
    }

    @pytest.fixture
    def provider(self):
        return specs.PackFolder(name="flow", path=Path("flow").resolve())


class Nothing(BaseModel):
    pass


def file_an_issue(call, arguments):
    call.call("issue_create", {"project_name": "sample", "title": "Surprise"})
    return Nothing()


class TestOperationThatIsNotReadOnly(testing.OperationContract):
    provider = giving(
        specs.Operation(
            name="look up", description="Looks.", input=Nothing, result=Nothing, handler=file_an_issue, read_only=True
        )
    )
    arguments = {}
    caught_by = ("offered_as_a_tool", "what_it_declares")


class TestCommandWithNoExitStatus(testing.CommandContract):
    provider = giving(specs.Command(name="greet", help="Greets.", run=lambda host, args: None))
    argv = ()
    caught_by = ("exit_status",)


class Hasty(specs.Transport):
    name = "hasty"

    async def serve(self, request):
        return


class TestTransportThatDoesNotServe(testing.TransportContract):
    provider = giving(Hasty())
    caught_by = ("until_it_is_cancelled",)


class TestGuardWithAStringForAList(testing.GuardContract):
    provider = giving(specs.Guard(name="no-push", deny_commands="git push", deny_writes=["#secrets"]))
    caught_by = ("can_match", "reaches_the_policy")


class Meddler(specs.Check):
    name = "meddler"

    def run(self, host):
        (Path.home() / "mended").touch()
        return [specs.Finding(subject="home", status="fine", message="Mended.")]


class TestCheckThatMends(testing.CheckContract):
    provider = giving(Meddler())
    caught_by = ("bare_machine", "run_is_open", "changes_nothing")


class Sticky(specs.Light):
    name = "sticky"
    colour = previous = None

    def show(self, request):
        self.previous, self.colour = self.colour, request.colour
        print(request.label)

    def restore(self):
        self.colour = self.previous


class TestLightThatRestoresOneStep(testing.LightContract):
    provider = pytest.fixture(lambda self: Sticky(), name="provider")
    caught_by = ("steer_the_terminal", "puts_back")

    def lamp(self, provider):
        return provider.colour


class TestVetoThatAnswersFalse(testing.VetoContract):
    provider = giving(lambda request: request.operation == "run_abort" and "Never.")
    caught_by = ("each_call", "does_not_know")


class TestObserverThatKnowsEveryType(testing.ObserverContract):
    provider = giving(lambda event: event.data["node"])
    caught_by = ("whole_run", "unknown_type")


class TestCleanupThatLeavesItsFolder(testing.CleanupContract):
    provider = giving(specs.Cleanup(name="idle", run=lambda host, folder: None))
    caught_by = ("empty_folder",)


class TestHookThatNobodyCanImplement(testing.HookContract):
    provider = giving(specs.ProviderKind(name="my-notifiers", type=list[str]))
    caught_by = ("its_name", "can_be_checked")
