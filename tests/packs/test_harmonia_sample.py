import shutil

import pytest

from support import SAMPLES

SAMPLE = SAMPLES / "harmonia-dev"
pytestmark = pytest.mark.skipif(not SAMPLE.is_dir(), reason="Harmonia's dev pack is not on this machine")


def document(*headings):
    return "".join(f"## {heading}\n{'Some words. ' * 6}\n" for heading in headings)


def test_harmonias_dev_pack_loads_unchanged_and_runs_to_its_end(bench):
    pack = shutil.copytree(SAMPLE, bench.data / ".workflows" / "dev")
    pack.chmod(0o755)
    (pack / "roles").mkdir()
    for role in ("coordinator", "architect", "developer", "tester"):
        (pack / "roles" / f"{role}.md").write_text(f"You are the {role}.")
    bench.call("project_init", project_dir=str(bench.source))
    bench.call("iteration_start", request="Build it.")

    def steps(artifact, contents):
        names = bench.call("artifact_schema", artifact_id=artifact)["steps"]
        for step, content in zip(names, contents, strict=True):
            bench.write(artifact, content, step=step)

    clarify = bench.dispatch("clarify", "coordinator")
    prd = document("项目概述", "功能需求", "Non-Functional Requirements", "验收标准", "约束与假设")
    steps("prd", [{"features": ["a"], "constraints": [], "priorities": {}, "scope": "all"}, {}, prd, prd])
    bench.write("user-stories", document("User Stories"))
    assert bench.report(clarify)["nextAction"]["type"] == "review"
    bench.approve("prd")

    design = bench.dispatch("design", "architect")
    steps("tech-design", [{}, {"endpoints": ["/"], "dataModels": [], "errorCodes": []}, "Draft.", "Final."])
    steps("task-breakdown", [{}, {}, "Detailed.", "Final."])
    bench.report(design)

    report = document("Test Scope", "Test Results", "Issues", "Coverage")
    for result, following in (("fail", "develop"), ("pass", "deliver")):
        bench.ok("develop", "developer")
        bench.ok("test", "tester", **{"test-report": f"---\nresult: {result}\n---\n{report}"})
        assert bench.ready() == [following]
    assert bench.ok("deliver", "coordinator", retrospective="It went well.")["type"] == "completed"
