"""A bench that holds every reply to the rules that all replies share, and helpers for tests of the core."""

import json
import sys
from functools import cache

from pydantic import TypeAdapter

from stretto import Caller, Engine, StrettoError
from support import Bench, eventually, refusal

DOC = {"doc": {}}
REVIEWED = {"prd": {"review": True}}
DATA = {"data": {"format": "json"}}

_adapter = cache(TypeAdapter)


class Rig(Bench):
    """Each reply must have its declared type, stay under 10,000 bytes and never tell an agent of `--yes`."""

    def __init__(self, tmp_path):
        super().__init__(tmp_path)
        self.tmp = tmp_path
        self.plugins = ()

    def reopen(self, **keys):
        self.plugins = keys.setdefault("plugins", self.plugins)
        super().reopen(**keys)

    def call(self, operation, caller=None, **arguments):
        try:
            result = super().call(operation, caller, **arguments)
        except StrettoError as error:
            _check_reply(error.to_dict())
            assert error.code != "internal", error.message
            assert "Traceback" not in error.message
            raise
        _check_reply(result)
        _adapter(self.engine.operations[operation].result).validate_python(result, strict=True, extra="forbid")
        return result

    def refused(self, code, action, *args, **keys):
        """The refusal, which must have changed nothing."""
        before = self._stored()
        error = refusal(code, action, *args, **keys)
        assert self._stored() == before
        return error

    def _stored(self):
        return _head(self.engine), {path: path.read_bytes() for path in (self.data / "p").rglob("*") if path.is_file()}

    def prompt(self, id, role="dev"):
        arguments = {"project_name": "p", "role": role, "node_id": id}
        return self.engine.call("role_dispatch", arguments, paged=False)["prompt"]

    def requests(self):
        return self.call("request_list")["requests"]

    def confirm(self, confirmed=True, **arguments):
        """Settle the only open request."""
        [request] = self.requests()
        return self.person("request_confirm", request_id=request["id"], confirmed=confirmed, **arguments)

    def worker(self, dispatch):
        return Caller.worker("p", dispatch["dispatchId"])

    def check_replay(self):
        """A new engine, which has only the stored log, must see what this one sees."""
        if "p" not in [entry["project"] for entry in self.engine.call("project_status", paged=False)["projects"]]:
            return
        with Engine(self.data, plugins=self.plugins, effects=False) as other:
            views = []

            def is_at_rest():
                head = _head(self.engine)
                views[:] = _view(self.engine), _view(other)
                return head == _head(self.engine)

            eventually(is_at_rest)
        assert views[0] == views[1]


def _check_reply(reply):
    text = json.dumps(reply)
    assert len(text) < 10_000, f"the reply has {len(text):,} bytes"
    assert "--yes" not in text


def _head(engine):
    return engine.call("event_list", {"project_name": "p", "limit": 0})["head"]


def _view(engine):
    def read(operation, **arguments):
        return engine.call(operation, {"project_name": "p", **arguments}, paged=False)

    runs = [read("project_status", context=context) for context in read("project_status").get("contexts", ())]
    return runs, read("issue_list"), read("request_list")


def ids(action, key="tasks"):
    """The node ids in one of a next action's lists."""
    return [entry["nodeId"] for entry in action[key]]


def python(code, *arguments):
    return [sys.executable, "-I", "-S", "-c", code, *map(str, arguments)]


def command(code, *arguments, **keys):
    return {"type": "command", "run": python(code, *arguments), **keys}


def negation(condition):
    return {"type": "not", "condition": condition}


def either(*conditions):
    return {"type": "any", "conditions": list(conditions)}


class Suite:
    """A real program in the place of a project's tests: it passes while `code.txt` starts with "good"."""

    _CODE = (
        "import sys; open(sys.argv[1], 'a').write('x'); text = open('code.txt').read(); "
        "print('the code is', text); sys.exit(not text.startswith('good'))"
    )

    def __init__(self, rig):
        self._source = rig.source
        self._tally = rig.tmp / "tally"
        self._tally.touch()
        self.argv = python(self._CODE, self._tally)
        self.condition = {"type": "command", "run": self.argv}
        self.set_code("good")

    def set_code(self, text):
        self._source.mkdir(exist_ok=True)
        (self._source / "code.txt").write_text(text)

    @property
    def runs(self):
        return len(self._tally.read_text())
