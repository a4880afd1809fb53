import getpass

import anyio
import pytest
from mcp.types import ElicitResult, ErrorData

from mcp_plugin.clients import MODERN, both_generations, connect, serve, serve_raw
from stretto_mcp import approvals
from stretto_mcp.server import build_server
from stretto_mcp.toolbox import Toolbox
from support import approved, gate, seq

ASK = {"project_name": "p", "artifact_id": "plan", "approved": True}
YES = ElicitResult(action="accept", content={"approve": True})
NO_VERDICTS = [
    ElicitResult(action="decline", content={"approve": True}),
    ElicitResult(action="cancel"),
    ElicitResult(action="accept"),
    ElicitResult(action="accept", content={}),
    ElicitResult(action="accept", content={"approve": "yes"}),
    ElicitResult(action="accept", content={"approve": False, "comment": " "}),
]


class StandInPerson:
    def __init__(self):
        self.answer = YES
        self.seen = []
        self.meanwhile = lambda: None

    async def fill_in(self, context, params):
        self.seen.append(params.message)
        self.meanwhile()
        return self.answer


@pytest.fixture(autouse=True)
def plan_under_review(bench):
    artifacts = {name: {"format": "md", "review": True} for name in ("plan", "other")}
    bench.start(seq("a", gate(approved("plan")), "b"), artifacts=artifacts)
    bench.ok("a", plan="The first plan.", other="Something else.")


def verdicts(bench):
    judged = [event["data"] for event in bench.events("artifact.judged")]
    return [(data["revision"], data["verdict"], data["channel"], data["by"], data["comment"]) for data in judged]


@both_generations
def test_only_an_explicit_answer_on_the_shown_revision_is_a_verdict(bench, version):
    person = StandInPerson()
    with serve(version, elicitation_callback=person.fill_in) as assistant:
        for person.answer in NO_VERDICTS:
            result = assistant.call("artifact_approve", **ASK)
            assert result["review"] == "pending"
            assert "stretto approve p plan" in result["message"]
        assert len(person.seen) == len(NO_VERDICTS)
        assert 'revision 1 of "plan"' in person.seen[0]
        assert person.seen[0].endswith("The first plan.")

        person.answer, person.meanwhile = YES, lambda: bench.write("plan", "Swapped \x1b[2Jin.\n" * 2000)
        result = assistant.call("artifact_approve", **ASK)
        assert (result["review"], result["revision"]) == ("pending", 2)
        assert verdicts(bench) == []

        person.meanwhile = lambda: None
        assert assistant.call("artifact_approve", **ASK)["nextAction"]["tasks"] == [{"nodeId": "b", "role": "dev"}]
        assert "Only its beginning" in person.seen[-1]
        assert "\x1b" not in person.seen[-1]

        bench.write("plan", "A late change.")
        person.answer = ElicitResult(action="accept", content={"approve": False, "comment": "Too late."})
        assert assistant.call("artifact_approve", **ASK)["review"] == "rejected"
        assert "redoes gate" in person.seen[-1]

    user = getpass.getuser()
    assert verdicts(bench) == [
        (2, "approved", "elicitation", user, None),
        (3, "rejected", "elicitation", user, "Too late."),
    ]


@both_generations
def test_a_late_answer_does_not_approve(bench, monkeypatch, version):
    monkeypatch.setattr(approvals, "ANSWER_SECONDS", 0.05)

    async def dawdle(context, params):
        await anyio.sleep(0.5)
        return YES

    with connect(build_server(Toolbox(bench.engine)), version, elicitation_callback=dawdle) as assistant:
        assert assistant.call("artifact_approve", **ASK)["review"] == "pending"
    assert verdicts(bench) == []


def test_the_form_for_an_amendment_offers_to_keep_the_work(bench):
    bench.approve("plan")
    bench.write("plan", "A late change.")

    async def keep(context, params):
        assert params.requested_schema["properties"]["keep"]["type"] == "boolean"
        return ElicitResult(action="accept", content={"approve": True, "keep": True})

    with connect(build_server(Toolbox(bench.engine)), MODERN, elicitation_callback=keep) as assistant:
        assert "keep" not in assistant.tools()["artifact_approve"].input_schema["properties"]
        assert assistant.call("artifact_approve", **ASK)["review"] == "approved"
    assert bench.events("artifact.judged")[-1]["data"]["kept"]


def test_a_client_whose_form_fails_gets_the_ordinary_reply(bench):
    person = StandInPerson()
    person.answer = ErrorData(code=-32603, message="No screen.")
    with connect(build_server(Toolbox(bench.engine)), "2025-11-25", elicitation_callback=person.fill_in) as assistant:
        assert assistant.call("artifact_approve", **ASK)["review"] == "pending"
    assert len(person.seen) == 1


def test_a_client_without_forms_is_not_asked():
    with serve_raw(MODERN, capabilities={"elicitation": {"url": {}}}) as client:
        assert client.call("artifact_approve", ASK)["structuredContent"]["review"] == "pending"


def test_the_state_of_a_retry_cannot_be_forged_moved_or_used_twice(bench):
    with serve_raw(MODERN, capabilities={"elicitation": {}}) as client:

        def ask():
            return client.call("artifact_approve", ASK)["requestState"]

        def retry(action="accept", arguments=ASK, **state):
            answers = {"verdict": {"action": action, "content": {"approve": True}}}
            reply = client.call("artifact_approve", arguments, inputResponses=answers, **state)
            return reply["structuredContent"]["review"]

        assert retry() == "pending"
        assert retry(requestState=ask() + "x") == "pending"
        assert retry(arguments={**ASK, "artifact_id": "other"}, requestState=ask()) == "pending"
        state = ask()
        assert retry("cancel", requestState=state) == "pending"
        assert retry(requestState=state) == "pending"
        state = ask()
        bench.write("plan", "The second plan.")
        assert retry(requestState=state) == "pending"
        assert verdicts(bench) == []
        assert retry(requestState=ask()) == "approved"
