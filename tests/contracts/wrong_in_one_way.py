"""Stand-ins that each have one bug, of the kind that authors write. `says` has words from the message that they get.

Unless a comment says otherwise, a class gives only the samples that any author would, and the kit works the rest out.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from pydantic import BaseModel

import stretto_hookspecs as specs
from stretto_hookspecs import testing
from support import giving


def new(kind):
    return pytest.fixture(lambda self: kind(), name="provider")


class Agent(specs.Adapter):
    name = "agent"

    def start(self, request):
        return request.work.run(["agent"], cwd=request.project_dir, stdin=request.prompt)

    def succeeded(self, ran):
        return ran.exit_code == 0

    def launch(self, request):
        try:
            ran = self.start(request)
        except OSError as error:
            return specs.AgentResult(status="blocked", message=str(error))
        if not self.succeeded(ran):
            message = f"It ended with {ran.exit_code}. {ran.stderr.strip()[-500:]}"
            return specs.AgentResult(status="failed", message=message, log=ran.stdout)
        return specs.AgentResult(log=ran.stdout)


def agent(**methods):
    return new(type("Agent", (Agent,), methods))


class TestAdapterThatNeverSendsThePrompt(testing.AdapterContract):
    provider = agent(start=lambda self, request: request.work.run(["agent"], cwd=request.project_dir))
    caught_by, says = ("gets_the_prompt",), "without the whole of `request.prompt`"


class TestAdapterThatSendsOneLineOfThePrompt(TestAdapterThatNeverSendsThePrompt):
    provider = agent(
        start=lambda self, request: request.work.run(["agent", request.prompt.split("\n")[0]], cwd=request.project_dir)
    )


class TestAdapterInTheWrongFolder(testing.AdapterContract):
    provider = agent(start=lambda self, request: request.work.run(["agent"], cwd=".", stdin=request.prompt))
    caught_by, says = ("tasks_folder",), "Pass `cwd=request.project_dir`"


class TestAdapterThatCanNeverSucceed(testing.AdapterContract):
    provider = agent(succeeded=lambda self, ran: ran.exit_code == "0")
    caught_by, says = ("can_complete",), "It can never succeed"


class TestAdapterThatMisreadsItsTranscript(testing.AdapterContract):
    provider = agent(succeeded=lambda self, ran: ran.exit_code == 0 and json.loads(ran.stdout).get("success"))
    # Only its author knows what its program prints.
    success_output = '{"ok": true}'
    caught_by, says = ("can_complete",), "It can never succeed"


class TestAdapterThatTakesAFailureForSuccess(testing.AdapterContract):
    provider = agent(succeeded=lambda self, ran: ran.exit_code is not None and ran.exit_code >= 0)
    caught_by, says = ("cut_short",), "after its program's failure"


class Miswriter(Agent):
    def launch(self, request):
        result = super().launch(request)
        if result.status == "completed":
            request.work.call("artifact_write", {"id": "note", "content": result.log})
        return result


class TestAdapterThatMisnamesAnArgument(testing.AdapterContract):
    provider = new(Miswriter)
    caught_by, says = ("can_complete",), "Its call of artifact_write can never succeed"


class Green(specs.Light):
    name = "green"

    def show(self, request):
        (Path.home() / "light").write_text("#00FF00")

    def restore(self):
        (Path.home() / "light").unlink(missing_ok=True)


class TestLightThatShowsEveryStateAlike(testing.LightContract):
    provider = new(Green)
    caught_by, says = ("every_state_alike",), "It shows every state alike"


class Latched(specs.Light):
    name = "latched"
    colour = None

    def show(self, request):
        self.colour = self.colour or request.colour

    def restore(self):
        self.colour = None


class TestLightThatKeepsItsFirstColour(TestLightThatShowsEveryStateAlike):
    provider = new(Latched)

    def lamp(self, provider):
        return provider.colour


def note(host, text):
    with (host.data_dir / "diary").open("a") as diary:
        diary.write(text)


def tell_who_is_next(event, host):
    if event.type == "dispatch.ended":
        step = host.call("project_status", {"project_name": event.project})["nextAction"]
        note(host, step["reviews"][0]["artifact"] if step["type"] == "review" else step["type"])


class TestObserverThatCrashesOnAPendingReview(testing.ObserverContract):
    provider = giving(tell_who_is_next)
    caught_by, says = ("whole_run",), "It raised KeyError('artifact') on dispatch.ended"


class TestObserverThatCrashesOnARejection(testing.ObserverContract):
    provider = giving(lambda event, host: event.type == "node.reset" and note(host, event.data["reason"]))
    caught_by, says = ("whole_run",), "It raised KeyError('reason') on node.reset"


class TestObserverThatPrints(testing.ObserverContract):
    provider = giving(lambda event: print(event.type))
    caught_by, says = ("whole_run",), "to stdout, where MCP and `--json` are"


class TestObserverThatAwaitsAMisspeltType(testing.ObserverContract):
    provider = giving(lambda event, host: event.type == "run.end" and note(host, "Done."))
    caught_by, says = ("it_fires",), 'It never fires: no event has the type "run.end". Did you mean "run.ended"?'


class TestObserverWithASetOfMisspeltTypes(testing.ObserverContract):
    provider = giving(lambda event, host: event.type in {"run.completed", "run.failed"} and note(host, "Done."))
    caught_by, says = ("it_fires",), 'It never fires: no event has the type "run.completed"'


class TestObserverThatAwaitsAWrongStatus(testing.ObserverContract):
    provider = giving(lambda event, host: event.data.get("status") == "done" and note(host, "Done."))
    caught_by, says = ("it_fires",), "It never fired"

    # Without this, it could be waiting for something rare.
    def effect(self, host):
        return (host.data_dir / "diary").exists()


def stretto_on_event(event, host):
    note(host, event.type)


class TestObserverWithoutItsMark(testing.ObserverContract):
    provider = giving(stretto_on_event)
    caught_by, says = ("would_call_it",), "Mark it with @hookimpl"


class TestVetoThatCrashesOnAVerdict(testing.VetoContract):
    provider = giving(lambda request: request.arguments["reason"] if request.operation == "artifact_approve" else None)
    caught_by, says = ("each_call",), "would refuse artifact_approve"


class TestVetoThatPrints(testing.VetoContract):
    provider = giving(lambda request: print(request.operation))
    caught_by, says = ("each_call",), "to stdout"


def verdict(is_met):
    return specs.ConditionResult(status="met" if is_met else "unmet", message="Cover more.")


class Coverage(specs.Condition):
    name = "coverage"

    def report(self, request):
        return request.project_dir / request.params.get("report", "coverage.json")

    def check(self, request):
        return verdict(json.loads(self.report(request).read_text())["percent"] >= request.params["least"])


class Lenient(Coverage):
    def check(self, request):
        return super().check(request) if self.report(request).exists() else verdict(True)


class Covered(testing.ConditionContract):
    files = {"coverage.json": '{"percent": 85}'}
    params, unmet = {"least": 80}, {"least": 90}


class TestConditionThatIsMetWithoutItsReport(Covered):
    provider = new(Lenient)
    caught_by, says = ("missing_input",), "it is met although coverage.json is missing"


class TestConditionThatIsMetWithoutTheFileThatItNames(TestConditionThatIsMetWithoutItsReport):
    params, unmet = {"least": 80, "report": "coverage.json"}, None


class NoSecrets(specs.Condition):
    name = "no_secrets"

    def check(self, request):
        try:
            return verdict("KEY" not in request.work.call("artifact_read", {"artifact_id": "note"})["content"])
        except specs.StrettoError:
            return verdict(True)


class TestConditionThatIsMetWithoutItsArtifact(testing.ConditionContract):
    provider = new(NoSecrets)
    params = {}
    caught_by, says = ("missing_input",), "could not read an artifact"


class Cached(Coverage):
    answer = None

    def check(self, request):
        answer = super().check(request)
        self.answer = self.answer or answer
        return self.answer


class TestConditionThatKeepsItsFirstAnswer(Covered):
    provider = new(Cached)
    caught_by, says = ("judges_anew", "projects_folder"), "it must keep no earlier answer"


class Relative(Coverage):
    def report(self, request):
        return Path("coverage.json")


class TestConditionThatReadsTheWorkingDirectory(Covered):
    provider = new(Relative)
    caught_by, says = ("projects_folder",), "Build each path from `request.project_dir`"


def action(run):
    return new(type("Action", (specs.Action,), {"name": "action", "run": staticmethod(run)}))


class TestActionThatWritesInTheWorkingDirectory(testing.ActionContract):
    provider = action(lambda request: Path("VERSION").write_text("1.0") and specs.ActionResult())
    params = {}
    caught_by, says = ("projects_folder",), "Build each path from `request.project_dir`"


class TestActionWhoseJsonIsPython(testing.ActionContract):
    provider = action(lambda request: specs.ActionResult(output=str({"ok": True})))
    params, output_format = {}, "json"
    caught_by, says = ("completes",), "Its `output` is not JSON"


def build(request):
    try:
        code = request.work.run([sys.executable, "-S", "-c", ""], cwd=request.project_dir).exit_code
    except OSError as error:
        return specs.ActionResult(status="blocked", message=str(error))
    return specs.ActionResult(status="failed" if code is None or code > 0 else "completed", message="It ran.")


class TestActionThatOverlooksASignal(testing.ActionContract):
    provider = action(build)
    params = {}
    caught_by, says = ("crashed",), "died of a signal"


class Resentful(specs.Validator):
    name = "resentful"

    def __init__(self):
        self.found = {}

    def claims(self, schema):
        return "titled" in schema

    def validate(self, schema, document):
        if not document.text.startswith("#"):
            self.found["title"] = specs.Violation("title", "Give it a title.")
        return list(self.found.values())

    def describe(self, schema, format):
        return "A title."


class TestValidatorThatKeepsOldViolations(testing.ValidatorContract):
    provider = new(Resentful)
    schema = {"titled": True}
    valid, invalid = specs.Document(format="md", text="# A"), specs.Document(format="md", text="A")
    caught_by, says = ("mended_document",), "keeps the violations of an earlier document"


class Named(BaseModel):
    project_name: str


def find_project(call, arguments):
    listed = {entry["project"]: entry for entry in call.call("project_status", {})["projects"]}
    return Named(project_name=listed[arguments.project_name]["project"])


class TestOperationThatCrashesOnAnUnknownProject(testing.OperationContract):
    provider = giving(
        specs.Operation(name="find", description="Finds.", input=Named, result=Named, handler=find_project)
    )
    arguments = {"project_name": "sample"}
    caught_by, says = ("unknown_project",), "It crashes on an unknown project"


class Census(specs.Check):
    name = "census"

    def run(self, host):
        projects = host.call("project_status")["projects"]
        return [specs.Finding(subject=project["title"], status="ok", message="It is there.") for project in projects]


class TestCheckThatCrashesOnceThereIsAProject(testing.CheckContract):
    provider = new(Census)
    caught_by, says = ("run_is_open",), "once there was a project"


class TestCleanupThatRemovesEverybodysWork(testing.CleanupContract):
    provider = giving(specs.Cleanup(name="sweep", run=lambda host, folder: shutil.rmtree(folder.parent, True)))
    caught_by, says = ("other_plugins",), "It removed another plugin's work"


class Shelf(specs.PackLibrary):
    name = "shelf"

    def folders(self, host):
        return {path.parent.name: path.parent for path in (host.data_dir / "shelf").glob("*/workflow.yaml")}


class TestLibraryThatOverlooksJsonPacks(testing.PackLibraryContract):
    provider = new(Shelf)
    caught_by, says = ("packs_load",), "It does not offer the pack"

    # Only its author knows how a pack gets in.
    def add_pack(self, provider, host, folder):
        shutil.copytree(folder, host.data_dir / "shelf" / folder.name)


class Trusting(specs.Runner):
    name = "trusting"

    def collect(self, request, output):
        if "suite.py" not in request.argv:
            return None
        return specs.RunnerReport(tests=[specs.CaseResult(id=id, outcome="passed") for id in json.loads(output.log)])


class TestRunnerThatCrashesOnAKilledProgram(testing.RunnerContract):
    provider = new(Trusting)
    files = {"suite.py": "print('[\"adds\"]')"}
    argv = (sys.executable, "suite.py")
    caught_by, says = ("killed_at_once",), "when its program had left no report"


class Chat(specs.ModelApi):
    name = "chat"
    roles = ("system", "user", "assistant")
    quotes_the_endpoint = False

    def complete(self, request):
        if request.cancelled and request.cancelled(0):
            raise specs.StrettoError("cancelled", "It was cancelled.")
        if request.profile.key_env not in os.environ:
            raise specs.StrettoError("model_not_set_up", f"Set {request.profile.key_env}.")
        texts = [message.text for message in request.messages if message.role in self.roles]
        try:
            with urlopen(Request(request.profile.base_url, json.dumps(texts).encode())) as reply:
                return specs.ModelReply(message=specs.Message(role="assistant", text=reply.read().decode()))
        except HTTPError as refusal:
            with refusal:
                why = refusal.read().decode() if self.quotes_the_endpoint else refusal.reason
            raise specs.StrettoError("model_refused", why) from None
        except OSError:
            raise specs.StrettoError("model_unavailable", "Nobody answered.") from None


class TestModelApiThatDropsTheSystemMessage(testing.ModelContract):
    provider = new(type("Chat", (Chat,), {"roles": ("user", "assistant")}))
    caught_by, says = ("system_message",), "It drops the system message"


class TestModelApiThatPassesOnAQuotedKey(testing.ModelContract):
    provider = new(type("Chat", (Chat,), {"quotes_the_endpoint": True}))
    caught_by, says = ("out_of_a_refusal",), "and with that the key"
