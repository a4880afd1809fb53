"""Sound stand-ins that a kit could take for wrong ones, since they give it no hint. `test_kits.py` runs them."""

import json
import re
import socket
import tempfile
from pathlib import Path

import stretto_hookspecs as specs
from contracts.wrong_in_one_way import Agent, Coverage, Covered, agent, new, verdict
from stretto_hookspecs import testing
from support import giving


class SoundAdapter(testing.AdapterContract):
    caught_by = ()


class Containerised(Agent):
    def start(self, request):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "task.json").write_text(json.dumps({"prompt": request.prompt}))
            argv = ["container", f"--volume={request.project_dir}:/work", f"--volume={folder}:/task"]
            return request.work.run(argv, cwd=Path.home())


class TestAdapterThatMountsItsFolderAndItsPrompt(SoundAdapter):
    provider = new(Containerised)


class TestAdapterThatLooksForAWord(SoundAdapter):
    provider = agent(succeeded=lambda self, ran: "FINISHED" in ran.stdout.strip())


class TestAdapterThatLooksInBothStreams(SoundAdapter):
    provider = agent(succeeded=lambda self, ran: "FINISHED" in f"{ran.stderr}{ran.stdout}")


class TestAdapterThatMatchesAPattern(SoundAdapter):
    provider = agent(succeeded=lambda self, ran: re.search(r"turns: \d", ran.stdout))


class TestAdapterThatParsesJson(SoundAdapter):
    provider = agent(succeeded=lambda self, ran: ran.exit_code == 0 and json.loads(ran.stdout)["ok"])


class TestAdapterThatExpectsAFile(SoundAdapter):
    provider = agent(succeeded=lambda self, ran: (Path.home() / "answer").exists())


class TestConditionThatNeedsItsReport(Covered):
    provider = new(Coverage)
    caught_by = ()


class NoWord(specs.Condition):
    name = "no_word"

    def check(self, request):
        paths = [path for path in request.project_dir.glob("test_*.py") if path.name != request.params.get("except")]
        return verdict(not any(request.params["word"] in path.read_text() for path in paths))


class TestConditionThatSearchesAllFiles(testing.ConditionContract):
    provider = new(NoWord)
    files = {"test_a.py": "# TODO", "test_b.py": ""}
    params, unmet = {"word": "TODO", "except": "test_a.py"}, {"word": "TODO"}
    caught_by = ()


class NoFile(specs.Condition):
    name = "no_file"

    def check(self, request):
        return verdict(not (request.project_dir / request.params["path"]).exists())


class TestConditionThatWantsAFileGone(testing.ConditionContract):
    provider = new(NoFile)
    files = {"debug.log": "Noise."}
    params, unmet = {"path": "core.dump"}, {"path": "debug.log"}
    caught_by = ()


class Remote(specs.Light):
    name = "remote"

    def show(self, request):
        (Path.home() / "lamp.lock").touch()
        socket.socket().close()

    def restore(self):
        (Path.home() / "lamp.lock").unlink(missing_ok=True)


class TestLightWithALockFileAndALampElsewhere(testing.LightContract):
    provider = new(Remote)
    caught_by = ()


class TestObserverOfSomethingRare(testing.ObserverContract):
    provider = giving(lambda event: event.type in ("worktree.conflicted", "audit/flagged") and Path("seen").touch())
    caught_by = ()
