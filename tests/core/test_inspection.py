"""What a program that edits a workflow is told."""

from support import PERSON, seq, task


def test_an_unsaved_workflow_is_checked_and_its_faults_name_their_nodes(bench):
    folder = bench.pack(task("a"))
    for wrong in (task("b", role="nobody"), task("b", colour="red"), {"type": "vote", "id": "b"}):
        report = bench.engine.call(
            "pack_check", {"pack": str(folder), "workflow": {"root": seq("a", wrong)}}, caller=PERSON
        )
        assert set(report["faultNodes"]) == {"b"}, report["faults"]
        for fault, cause in zip(report["faults"], report["faultCauses"], strict=True):
            assert fault.endswith((f'node "b": {cause}', f'(node "b"): {cause}'))
