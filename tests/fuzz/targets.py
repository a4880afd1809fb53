"""What is fuzzed, and what must hold for any input. An input is a few texts with SEPARATOR between them."""

import json
import os
import re
import shlex
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from assistants import guarding
from fuzz.outputs import OUTPUTS, SEPARATOR
from harmonia.generated import Folder, fingerprint
from stretto import StrettoError
from stretto.packs.references import fill, references_in
from stretto_harmonia.importer import Importer
from stretto_harmonia.report import as_text
from stretto_harmonia.workflows import Workflows
from stretto_hookspecs import name_fault
from stretto_shellwords import shell
from stretto_toolkit.places import Workspace
from stretto_toolkit.sources import Failure
from support import PERSON, Bench, each, seq, task


def texts(data, count):
    parts = [part.decode(errors="replace") for part in data.split(SEPARATOR, count - 1)]
    return parts + [""] * (count - len(parts))


@contextmanager
def may_be_refused():
    try:
        yield
    except StrettoError as error:
        if error.code == "internal":
            raise error.__cause__ or error from None


class Target:
    #: Valid inputs to start from, and words for the mutator.
    seeds, words = (), ()

    def __init__(self, folder):
        self.bench = Bench(folder)
        self.bench.reopen(store="memory:", installed=[], effects=False)

    @contextmanager
    def run_of(self, root, **keys):
        """Gives whether the pack loads. One that does must start."""
        is_loaded = False
        with may_be_refused():
            is_loaded = bool(self.bench.init(root, **keys))
        try:
            if is_loaded:
                self.bench.call("iteration_start", request="Build it.")
            yield is_loaded
        finally:
            if is_loaded:
                self.bench.person("project_unregister")


class References(Target):
    seeds = (
        ("Build ${item.title}, number ${index}, in ${run.dir}. $${HOME}", '{"parts": [{"title": "a"}]}', "plan.parts"),
        ("${plan.parts.0} ${ plan } ${report[0]}", '{"parts": [{"id": "a"}, {"needs": ["a"]}]}', "plan.parts"),
    )
    words = ("${", "$${", "}", "plan", "report", "item", "index", "run.", "[0]", ".0", "9" * 5000, "٣", "needs", "id")

    def check(self, data):
        brief, plan, source = texts(data, 3)
        asked = []
        filled = fill(brief, lambda reference: asked.append(reference) or "${inserted}")
        assert asked == list(references_in(brief)), "the checker and the filler find different references"
        assert filled.count("${inserted}") >= len(asked), "inserted text was scanned again"
        assert asked or "$${" in brief or filled == brief, "text without a reference was changed"
        assert fill("<${a}>", lambda reference: brief) == f"<{brief}>", "a value did not stay text"
        assert fill(brief.replace("${", "$${"), asked.remove) == brief, "$${ did not give a literal ${"
        root = seq(task("plan", outputs=["plan"]), each(source, task("build", brief=brief, outputs=["report"])))
        with self.run_of(root, artifacts={"plan": {"format": "json"}, "report": {}}) as is_loaded, may_be_refused():
            for ready in self.bench.ok("plan", plan=plan)["tasks"][:2] if is_loaded else ():
                self.bench.dispatch(ready["nodeId"])


class Paths(Target):
    seeds = (
        ("src/a.py", "{project}/docs/{context}", "src/**"),
        ("in/../out/x", "{global}", "!*.[a-h]"),
        ("名 字", "{global}", "a"),
    )
    words = (
        "../",
        "/",
        "\\",
        "~",
        "out/",
        "loop/../",
        "-",
        "{project}",
        "{global}",
        "{context}",
        "**",
        "[",
        "]",
        "!",
        "C:",
    )

    def __init__(self, folder):
        super().__init__(folder)
        source = self.bench.source
        (source / "src").mkdir(parents=True)
        for link, target in {"out": folder, "in": "src", "loop": "loop"}.items():
            (source / link).symlink_to(target)
        self.workspace = Workspace(SimpleNamespace(folder=source, host=self.bench.engine, project=None))

    def check(self, data):
        path, output, glob = texts(data, 3)
        if name_fault(path, " -_.") is None:
            for top in (PurePosixPath("/top"), PureWindowsPath("C:/top")):
                assert (top / path).parts == (*top.parts, path), "a name is not one part of a path"
        with suppress(Failure):
            place = self.workspace.locate(path)
            # Where the disk would take it, which need not be where the workspace believes that it is.
            assert Path(os.path.realpath(place)).is_relative_to(self.bench.source), "a path left the workspace"
        artifacts = {"site": {"unmanaged": True, "output": output}}
        roles = {"dev": f"---\nwrites: [{json.dumps(glob)}]\n---\nYou write."}
        with self.run_of(task("a", outputs=["site"]), artifacts=artifacts, roles=roles) as is_loaded:
            if is_loaded:
                policy = self.bench.engine.call("run_policy", {"project_name": "p"}, paged=False)
                folder = Path(os.path.normpath(policy["unmanaged"]["site"]))
                assert {self.bench.source, self.bench.data / "p"} & {folder, *folder.parents}, "an output is outside"
                for pattern, _ in policy["roles"]["dev"]["writePatterns"]:
                    re.compile(pattern)


class Schemas(Target):
    seeds = (
        (
            '{"minLength": 3, "sections": [{"heading": "## Goal", "required": true, "aliases": ["目标"]}], '
            '"jsonFields": [{"field": "a", "required": true, "type": "array", "minItems": 1}]}',
            "---\na: [1]\nb: &b {c: 2026-01-01}\n---\n## *Goal*\n```\n# No\n```\n",
            "md",
        ),
        ('{"htmlTags": ["body"], "guidance": "A page."}', "<body></body>", "html"),
        ('{"jsonFields": [{"field": "a", "required": true, "type": "number"}]}', '{"a": 1.5}', "json"),
        (
            '{"type": "object", "properties": {"a": {"$ref": "#/$defs/a"}, "b": {"pattern": "^b", "multipleOf": 0.1}}, '
            '"$defs": {"a": {"$id": "a", "items": {"enum": [1]}}}}',
            '{"a": [1], "b": "b"}',
            "json",
        ),
    )
    words = ("$ref", "$dynamicRef", "$id", "$schema", "#", "#/type", "patternProperties", "---\n", "!!binary ", "? ")
    words += ("!!set ", "!!omap ", "!!int ", "!!bool ", "!!timestamp ", "<<: ", "*b", '"\\ud800"', ".nan", "%YAML 1.")

    def check(self, data):
        schema, document, format = texts(data, 3)
        with suppress(ValueError, RecursionError):
            schema = json.loads(schema)
        artifacts = {"doc": {"format": format if format in ("json", "html") else "md"}}
        with self.run_of("a", artifacts=artifacts, schemas={"doc": schema}) as is_loaded:
            if is_loaded:
                assert "cannot be shown" not in self.bench.call("artifact_schema", artifact_id="doc")["requirements"]
                clean = document.replace("\r", "").lstrip("\ufeff")
                errors = self.errors(clean)
                assert errors == self.errors("\ufeff" + clean.replace("\n", "\r\n")), "a BOM and CRLF matter"
                for error in errors:
                    assert error["code"] != "validator_failed", " ".join(error["message"].split()[:3])

    def errors(self, document):
        with may_be_refused():
            try:
                self.bench.write("doc", document)
            except StrettoError as error:
                if error.code != "invalid_artifact":
                    raise
                return error.to_dict()["error"]["errors"]
        return []


class Guard(Target):
    seeds = (
        ("cd src && env X=1 pytest -q 2>&1 | tee $(echo a) # b", "src/a.py", '{"tool_name": "Bash", "tool_input": {}}'),
        (
            "bash -c 'cat <<E > \"a\"\n`date` $((1+2))\nE'",
            "file:///../a%20b",
            '{"hook_event_name": "PostToolUse", "tool_name": "mcp__stretto__project_status", '
            '"tool_input": {"project_name": "p"}, '
            '"tool_response": {"nextAction": {"reviews": []}, "context": "iter-1"}}',
        ),
        (
            "python -m stretto_cli status",
            "@~/a",
            '{"hook_event_name": "UserPromptSubmit", "prompt": "reject prd: No."}',
        ),
    )
    words = ("$(", "<<", "<<<", "eval ", "sh -c ", "sudo ", "find -exec ", "apply_patch ", "*** Add File: ", "rm ")
    words += ("..", "link/", "Stop", "SessionStart", "agent_type", "cwd", "workdir", "stretto ", "config ", "call ")

    def __init__(self, folder):
        super().__init__(folder)
        guarding.start(self.bench)
        (self.bench.source / "src").mkdir()
        (self.bench.source / "src" / "link").symlink_to(self.bench.data)
        self.chat = guarding.Chat(self.bench)
        self.chat.use()

    def check(self, data):
        script, path, event = texts(data, 3)
        words = script.split(" ")
        assert [found.words for found in shell.split(shlex.join(words))] == [words], "quoted words were misread"
        assert self.chat.run(f"echo {shlex.quote(script)}", "dev") is None, "quoted text was taken for a command"
        assert self.chat.run(f"git push\n{script}", "dev"), "what follows a denied command hid it"
        for reason in (self.chat.run(script, "tester"), written := self.chat.write(path, "dev")):
            # No file has a NUL in its name and no shell goes that deep, so there it is right to deny and say why.
            if reason and "guard failed" in reason:
                assert "null" in reason or "RecursionError" in reason, reason[:100]
        if written is None and path:
            real = Path(os.path.realpath(self.bench.source / path)) if path[0] not in "~@f" else Path()
            is_in_source, own = real.is_relative_to(self.bench.source), self.bench.source / "src"
            assert real.is_relative_to(own) or not is_in_source, "a write outside the role's files was allowed"
            assert not real.is_relative_to(self.bench.data), "a write to Stretto's data was allowed"
        try:
            event = dict(json.loads(event))
        except (ValueError, TypeError, RecursionError):
            return
        event.pop("name", None)
        json.dumps(self.chat.send("PreToolUse", **event))


class Harmonia(Target):
    """An input is the name of a file of a data folder, and what it holds instead. Dry runs play the whole import."""

    words = ("completed", "failed", "active", "design", "main", "gate", "plan", "iter-2", "0001-01-01T00:00:00Z", "..")

    def __init__(self, folder):
        super().__init__(folder)
        self.source = Folder(folder)
        self.source.workflow(schemas={"plan": {"minLength": 3, "sections": [{"heading": "# 计划"}]}})
        self.source.with_everything()
        top = self.source.path
        self.files = {path.relative_to(top).as_posix(): path for path in sorted(top.rglob("*")) if path.is_file()}
        self.seeds = [(name, path.read_text()) for name, path in self.files.items() if "iter-1" not in name]

    def check(self, data):
        name, _, content = data.partition(SEPARATOR)
        if not (path := self.files.get(name.decode(errors="replace"))):
            return
        original = path.read_bytes()
        path.write_bytes(content)
        try:
            before = fingerprint(self.source.path), fingerprint(self.bench.data)
            with may_be_refused():
                self.bring()
            assert before == (fingerprint(self.source.path), fingerprint(self.bench.data)), "a dry run wrote"
        finally:
            path.write_bytes(original)

    def bring(self):
        top, folder = self.source.path, self.source.tmp_path
        call = partial(self.bench.engine.call, caller=PERSON, paged=False)
        with TemporaryDirectory(dir=folder) as scratch:
            sources = {"flow": top / ".workflows" / "flow"}
            workflows = Workflows(call, sources, self.bench.data / ".workflows", Path(scratch), True)
            report = Importer(call, top, workflows, True).run({"p": folder / "sources" / "p"})
        as_text({"source": str(top), "dryRun": True, **report})
        for error in (item["error"] for item in report["projects"] + report["workflows"] if "error" in item):
            assert error["code"] not in ("internal", "invalid_arguments", "os_error"), error["message"][:100]


TARGETS = {"references": References, "paths": Paths, "schemas": Schemas, "guard": Guard, "harmonia": Harmonia}
TARGETS |= OUTPUTS


def seeds_of(target):
    return [SEPARATOR.join(text.encode() for text in seed) for seed in target.seeds]
