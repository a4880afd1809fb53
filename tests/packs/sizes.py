"""Each size of work through a real MCP server, with a stand-in agent that makes only the calls that replies ask for."""

import json
import re
import sys
from dataclasses import dataclass, field

from mcp_plugin.clients import MODERN, serve
from stretto import Engine
from support import PERSON, git

#: The most calls of the main thread, and the most bytes of replies to any session.
TARGETS = {"patch": (2, 2500), "fix": (3, 5000), "dev": (10, 20_000)}

SLUG = 'def slug(title):\n    return title.lower().replace(" ", "-")\n'
CASE = "import unittest\n\nimport slugs\n\n\nclass Test(unittest.TestCase):\n"
OLD = CASE + '    def test_words(self):\n        assert slugs.slug("A b") == "a-b"\n'
SPACES = CASE + '    def test_spaces(self):\n        assert slugs.slug("A  b") == "a-b"\n'
LIMITS = (
    CASE
    + '    def test_cut(self):\n        assert slugs.slug("One two three", limit=9) == "one-two"\n\n'
    + '    def test_long_word(self):\n        assert slugs.slug("Wonderful", limit=3) == "won"\n'
)
LIMITED = """def slug(title, limit=None):
    whole = title.lower().replace(" ", "-")
    if limit is None or len(whole) <= limit:
        return whole
    return whole[: limit + 1].rpartition("-")[0] or whole[:limit]
"""
PRD = """---
criteria:
  AC1:
    kind: new
    text: 'slug("One two three", limit=9) gives "one-two": it is cut after a whole word.'
  AC2:
    kind: new
    text: A first word that is longer than the limit is cut at the limit.
  AC3:
    kind: kept
    text: Without a limit, slugs are as before.
  AC4:
    kind: manual
    text: The README shows how to give a limit.
---
## Goal
Authors want slugs that fit a column of fixed width.
## Assumptions
The limit counts characters, not bytes.
"""
DESIGN = "slugs.py: `slug(title, limit=None)` cuts at the last hyphen within the limit.\nREADME.md: one example.\n"
TASKS = {
    "tasks": [{"title": "Add the limit", "details": "Give slug() its limit in slugs.py, and show it in README.md."}]
}
PROOF = {
    "AC1": ["test_limit.py::test_cut"],
    "AC2": ["test_limit.py::test_long_word"],
    "AC3": ["test_slugs.py::test_words"],
}
REVIEW = {"result": "pass", "findings": [], "manual": {"AC4": "I ran the README's example, and it gave one-two."}}
DELIVERY = '## Summary\nslug() takes a limit.\n## How to Try It\n`slug("One two three", limit=9)`\n'

#: How each size starts, and for each task the files and the outputs that it writes.
WORK = {
    "patch": (
        ("patch_start", {"description": "The README says 'slgus'."}),
        {"fix": ({"README.md": "Makes slugs.\n"}, {"fix-note": "Mended the typo."})},
    ),
    "fix": (
        ("iteration_start", {"workflow": "fix", "request": "Two spaces in a title give two hyphens."}),
        {
            "reproduce": ({"test_spaces.py": SPACES}, {"reproduction": "test_spaces.py::test_spaces gets a--b."}),
            "fix": (
                {"slugs.py": 'def slug(title):\n    return "-".join(title.lower().split())\n'},
                {"fix-note": "Each space became a hyphen. Now each run of spaces does."},
            ),
        },
    ),
    "dev": (
        ("iteration_start", {"workflow": "dev", "request": "Let me limit the length of a slug."}),
        {
            "clarify": ({}, {"prd": PRD}),
            "design": ({}, {"tech-design": DESIGN, "task-breakdown": TASKS}),
            "write-tests": ({"test_limit.py": LIMITS}, {"acceptance-tests": {"tests": PROOF}}),
            "build[0]": (
                {"slugs.py": LIMITED, "README.md": 'Makes slugs: `slug("One two three", limit=9)`.\n'},
                {"build-note": "Added the limit and the example, as designed."},
            ),
            "review": ({}, {"review-report": REVIEW}),
            "deliver": ({}, {"delivery": DELIVERY}),
        },
    ),
}


@dataclass
class Tally:
    calls: int = 0
    #: The text of each reply to any session, and the bytes of the same replies as JSON.
    texts: list = field(default_factory=list)
    json_bytes: int = 0

    @property
    def bytes(self):
        return sum(len(text.encode()) for text in self.texts)


def play(size, folder):
    """The data folder comes from the environment."""
    (start, arguments), tasks = WORK[size]
    tally = Tally()

    def put(files):
        for name, text in files.items():
            (folder / name).write_text(text)

    def call(tool, is_main=True, **arguments):
        reply = assistant.reply(tool, **{"project_name": "slugs", **arguments})
        assert not reply.is_error, reply.content[0].text
        tally.calls += is_main
        tally.texts.append(reply.content[0].text)
        tally.json_bytes += len(json.dumps(reply.structured_content, separators=(",", ":")))
        return reply.structured_content

    def do(task, is_main):
        if "artifact_read gives the diff" in task["prompt"]:
            call("artifact_read", is_main, artifact_id="code")
        files, outputs = tasks[task["nodeId"]]
        put(files)
        more = {"next": True} if is_main else {}
        return call(
            "dispatch_report", is_main, dispatch_id=task["dispatchId"], status="completed", outputs=outputs, **more
        )

    folder.mkdir()
    put({"slugs.py": SLUG, "test_slugs.py": OLD, "README.md": "Makes slgus.\n"})
    for words in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message", "Begin"]):
        git(folder, *words)
    with Engine(effects=False) as engine, serve(MODERN, cwd=folder) as assistant:

        def person(operation, **arguments):
            return engine.call(operation, {"project_name": "slugs", **arguments}, caller=PERSON)

        made = person("project_init", project_dir=str(folder), test_command=[sys.executable, "-B", "-m", "unittest"])
        person("request_confirm", request_id=made["proposals"][0]["requestId"])
        reply = call(start, next=True, **arguments)
        while (action := reply["nextAction"])["type"] != "completed":
            assert tally.calls < 30, action
            if "prompt" in reply.get("dispatch", ()):
                reply = do(reply["dispatch"], is_main=True)
                continue
            if "dispatch" in reply:
                do(call("role_dispatch", False, **json.loads(re.search("{.*}", action["instructions"])[0])), False)
            for review in action["reviews"]:
                person("artifact_approve", artifact_id=review["artifactId"], approved=True)
            assert "project_status with next: true" in action["instructions"], action
            reply = call("project_status", next=True)
    return tally
