"""`stretto serve --groups harmonyos`, with the SDK's client."""

import json
import shutil
import time
from functools import partial

import psutil
import pytest
from mcp.types import ListRootsResult, Root

from harmonyos.stand_ins.shared import write
from harmonyos.studio import PAGE, page, write_project
from harmonyos.vision import PLAN
from mcp_plugin.clients import LEGACY, MODERN, both_generations, serve
from support import eventually

pytestmark = pytest.mark.slow
#: The names and arguments of the DevEco server.
MAIN = {
    "init_project_path": "project_path",
    "check_ets_files": "files",
    "check_cpp_files": "files",
    "project_sync": "product skip_ohpm_install log_path",
    "build_project": "module product buildMode clean enable_inspector_source_jump logPath",
    "start_app": "module target hvd ability",
    "get_app_ui_tree": "mode outputDirectory hvd",
    "perform_ui_action": "actionType x y text direction velocity stepLength key1 key2 key3 savePath hvd",
    "get_hilog_or_faultlog_recent": "hvd iscrashLog level tag domain bundleName keyword",
    "harmonyos_knowledge_search": "keywords maxCharSize offset",
}
ADDITIONAL = {
    "verify_ui": "testPlan bundleName freshStart",
    "get_ui_verification_log": "id maxLogSize searchKeywords offset",
    "save_ui_screenshot": "id dirname",
    "emulator_image_manager": "device_type os_version action downloaded",
    "emulator_management": "device_type os_version action name memory storage",
}


def served(version, root=None):
    async def list_roots(context):
        return ListRootsResult(roots=[Root(uri=root.as_uri()), Root(uri="file:///second")])

    return serve(version, "--groups", "harmonyos", list_roots_callback=list_roots if root else None)


def arguments_of(assistant):
    offered = assistant.tools().items()
    return {name: " ".join(tool.input_schema["properties"]) for name, tool in offered if name in MAIN | ADDITIONAL}


def finished(assistant, tool, **arguments):
    result = assistant.call(tool, **arguments)
    while result["status"] == "running":
        result = assistant.call("harmonyos_job", jobId=result["jobId"])
    return result


@both_generations
def test_from_a_mistake_to_a_verified_app_in_the_clients_root(version, studio, model, tmp_path, monkeypatch):
    root = write_project(tmp_path / "我的 app")
    monkeypatch.setenv("ADDITIONAL_TOOL_GROUPS", "ui_integration_test, emulator_manager")
    with served(version, root) as assistant:
        use = partial(finished, assistant)
        assert arguments_of(assistant) == MAIN | ADDITIONAL
        (root / PAGE).write_text(page(field="count: any = 0"))
        assert use("check_ets_files", files=[PAGE])["errorCount"] == 1
        assert use("build_project", module="entry@default", buildMode="debug")["errors"][0]["line"] == 4
        (root / PAGE).write_text(page())
        assert use("build_project", module="entry@default", build_mode="debug")["success"]
        [device] = use("start_app")["devices"]
        assert use("start_app", hvd=device["name"])["success"]
        assert use("verify_ui", testPlan=PLAN)["successPart"] == "Add counts up by one."
        assert use("get_hilog_or_faultlog_recent", is_crash_log=False, tag="Counter")["log"].endswith("is now 1")
        studio.fault("uiInput", "Invalid parameters.")
        assistant.refusal("device_error", "perform_ui_action", actionType="click", x=1, y=1)
        studio.device(crashes={"jscrash-com.example.counter-1-20260301090000": "在 at page\n" * 3000})
        assert "nextOffset" in use("get_hilog_or_faultlog_recent", iscrashLog=True)


def test_project_path_comes_before_the_root_and_the_other_groups_are_off(studio, project, tmp_path):
    with served(MODERN, write_project(tmp_path / "other")) as assistant:
        assert arguments_of(assistant) == MAIN
        assert finished(assistant, "build_project", module="entry")["packages"][0].startswith(str(project))


def test_a_root_that_is_no_project_gives_way_to_init_project_path(studio, tmp_path):
    root = write_project(tmp_path / "app")
    with served(LEGACY, tmp_path / "home") as assistant:
        assistant.refusal("missing_project", "project_sync")
        assistant.call("init_project_path", project_path=str(root))
        assert finished(assistant, "project_sync")["success"]


@pytest.mark.skipif(not shutil.which("clangd"), reason="needs clangd")
def test_the_pack_sends_a_cpp_error_back_and_then_passes(studio, model, project):
    native = "entry/src/main/cpp/init.cpp"
    write(project / "entry/src/main/cpp/CMakeLists.txt", "")
    change = {"summary": "A counter.", "module": "entry", "etsFiles": [PAGE], "cppFiles": [native]}
    with served(MODERN) as assistant:
        call = partial(assistant.call, project_name="app")

        def do(role, artifact, content):
            dispatch = call("role_dispatch", role=role)
            call("artifact_write", artifact_id=artifact, content=content)
            action = call("dispatch_report", dispatch_id=dispatch["dispatchId"], status="completed")["nextAction"]
            while action["type"] == "wait":
                action = call("project_status", wait=30)["nextAction"]
            return dispatch["prompt"], action["type"]

        call("project_init", project_dir=str(project), workflow="harmonyos")
        call("iteration_start", request="Add a counter.")
        do("tester", "test-plan", PLAN)
        write(project / native, "int step = undeclared_step;\n")
        do("developer", "change", json.dumps(change))
        write(project / native, "int step = 1;\n")
        told, ending = do("developer", "change", json.dumps(change))
    assert f"{native}:1:12: Use of undeclared identifier" in told
    assert ending == "completed"


@pytest.mark.timeout(240)
@pytest.mark.exhaustive
def test_a_build_sends_progress_and_outlasts_the_limit_of_a_call(studio, project):
    studio.set(held=["build"])
    heard = []

    async def on_progress(progress, total, message):
        heard.append(progress)

    with served(MODERN) as assistant:
        started = time.monotonic()
        build = partial(assistant.client.call_tool, "build_project", {"module": "entry"}, progress_callback=on_progress)
        job = assistant.portal.call(build).structured_content
        assert len(heard) > 1
        while time.monotonic() - started < 47:
            job = assistant.call("harmonyos_job", job_id=job["jobId"], wait=3)
        assert (job["status"], "success" in job, "PreBuild" in job["progress"]) == ("running", False, True)
        studio.set(held=[])
        assert finished(assistant, "harmonyos_job", jobId=job["jobId"])["packages"][0].endswith(".hap")

        # The next one is still running when the client leaves.
        studio.set(held=["build"])
        assistant.portal.start_task_soon(build)
        [hvigor] = eventually(lambda: [one for one in psutil.Process().children(True) if is_hvigor(one)])
    eventually(lambda: not is_hvigor(hvigor))


def is_hvigor(process):
    try:
        return "assembleHap" in process.cmdline()
    except psutil.Error:
        return False
