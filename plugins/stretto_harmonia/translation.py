"""Turns a Harmonia workflow into the files of a pack.

Harmonia ignores what it does not know. Stretto refuses that, or gives it a meaning of its own, so it is left out.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeGuard

from ruamel.yaml import YAML

from stretto_hookspecs import StrettoError

from . import UNPORTED
from .files import checked, damaged, entries, older, read_json, read_text
from .records import OBJECT

Json = dict[str, Any]

_NODE_KEYS = {
    "task": "role inputArtifacts timeout onFailed beforeDispatch afterComplete",
    "sequence": "children",
    "parallel": "children failStrategy onFailed",
    "gate": "conditions pass fail",
    "loop": "body maxIterations onFailed",
}
_CONDITION_KEYS = {
    "artifact_exists": "artifact",
    "artifact_approved": "artifact",
    "artifact_field": "artifact field operator value",
}
_HANDLER_KEYS = "goto maxRetries onExhausted"
_FRONT_MATTER_CHARACTERS = 100_000
_FRONT_MATTER = re.compile(r"\s*^---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_SCRIPTS = (".js", ".mjs", ".cjs", ".ts")


def _objects(value: Any) -> list[Json]:
    """Anything else is left where it is, for Stretto's loader to name."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def inner_nodes(node: Json) -> list[Json]:
    found = [inner for key in ("children", "body", "pass") for inner in _objects(node.get(key))]
    return found + [inner for inner in _objects(node.get("fail")) if "type" in inner]


def walk(top: Any) -> Iterator[Json]:
    nodes = _objects(top)
    for node in nodes:
        yield node
        nodes.extend(inner_nodes(node))


def _dump(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def _parse_front_matter(text: str) -> Any:
    """Aliases can repeat a value without end, so it is measured as it is spelled out too."""
    if len(text) > _FRONT_MATTER_CHARACTERS:
        raise OverflowError
    spelled = ""
    for piece in json.JSONEncoder(ensure_ascii=False, default=str).iterencode(YAML(typ="safe", pure=True).load(text)):
        if len(spelled := spelled + piece) > _FRONT_MATTER_CHARACTERS:
            raise OverflowError
    return json.loads(spelled)


class Translation:
    def __init__(self, folder: Path) -> None:
        #: A path in the pack → its text.
        self.files: dict[str, str] = {}
        self.notes: list[str] = []
        #: What its JavaScript did, and how to get that back.
        self.unported: list[str] = []
        self._folder = folder
        self._ignored: list[str] = []
        self._actions: list[str] = []
        path = folder / "workflow.json"
        if not path.exists():
            raise StrettoError("unknown_workflow", f"{folder} has no workflow.json.")
        self.workflow = checked(path, read_json(path), OBJECT)
        if "root" not in self.workflow:
            raise older(folder, 'its workflow.json has no "root"')
        self._scripts()
        self._workflow()
        self._roles()
        self._schemas()
        self._report()

    @property
    def artifacts(self) -> dict[str, Json]:
        declared = self.workflow.get("artifacts")
        return {id: spec for id, spec in declared.items() if isinstance(spec, dict)} if _is_map(declared) else {}

    def _keep(self, value: Any, keys: str, place: str) -> bool:
        """Leave out the other keys, in an object or in each of a list. Returns whether there were any."""
        known, before = {"name", "description", *keys.split()}, len(self._ignored)
        for item in _objects(value):
            for key in [key for key in item if key not in known and not key.startswith("x-")]:
                item[f"x-{key}"] = item.pop(key)
                self._ignored.append(f'"{key}" in {place}')
        return len(self._ignored) > before

    def _workflow(self) -> None:
        workflow = self.workflow
        self._keep(workflow, "version author coordinator root floatingNodes artifacts", "workflow.json")
        for node in (*walk(workflow["root"]), *walk(workflow.get("floatingNodes"))):
            self._node(node, f'node "{node.get("id")}"')
        for id, spec in self.artifacts.items():
            written = "" if spec.get("unmanaged") or spec.get("external") else "review steps"
            self._keep(spec, f"format unmanaged external output {written}", f'artifact "{id}"')
            self._keep(spec.get("steps"), "id format", f'a step of "{id}"')
            if isinstance(spec.get("output"), str):
                spec["output"] = spec["output"].replace("\\", "/")
        self.files["workflow.json"] = _dump(workflow)

    def _node(self, node: Json, place: str) -> None:
        self._keep(node, "type id " + self._keys_of(node, _NODE_KEYS, place), place)
        for handler in (*_objects(node.get("onFailed")), *_objects(node.get("fail"))):
            if handler is node.get("onFailed") or "type" not in handler:
                self._keep(handler, _HANDLER_KEYS, f"the handler of {place}")
        for condition in _objects(node.get("conditions")):
            within = f"a condition of {place}"
            self._keep(condition, "type " + self._keys_of(condition, _CONDITION_KEYS, within), within)
        if node.get("failStrategy", "wait-all") not in ("fail-fast", "wait-all"):
            self.notes.append(f'The unknown "failStrategy" of {place} is now "wait-all", as which it worked.')
            node["failStrategy"] = "wait-all"
        if node.get("timeout") in (0, None):
            node.pop("timeout", None)
        else:
            self.notes.append(f'The "timeout" of {place}, {node["timeout"]} seconds, is enforced here.')
        for key in ("beforeDispatch", "afterComplete"):
            for hook in _objects(node.get(key)):
                self._hook(hook, f"{key} of {place}")

    def _keys_of(self, item: Json, known: dict[str, str], place: str) -> str:
        # One of Stretto's own types, such as "command", must not come to life here.
        if (kind := str(item.get("type"))) not in known:
            raise damaged(self._folder / "workflow.json", f'{place} has the unknown type "{kind[:60]}"')
        return known[kind]

    def _hook(self, hook: Json, place: str) -> None:
        self._keep(hook, "inject actions", place)
        names, texts = hook.get("actions"), hook.get("inject", [])
        if not (names and isinstance(names, list) and isinstance(texts, list)):
            return
        hook["x-actions"] = hook.pop("actions")
        listed = ", ".join(f'"{name}"' for name in names)
        self._actions.append(f"{listed} ({place})")
        hook["inject"] = [
            *texts,
            f"(Under Harmonia, JavaScript ran here: {listed}. It has not been ported, so whatever it did or added "
            "is missing. Tell the person.)",
        ]

    def _roles(self) -> None:
        for path in entries(self._folder / "roles"):
            if path.suffix.lower() == ".md":
                self.files[f"roles/{path.stem}.md"] = self._role(path, read_text(path))

    def _role(self, path: Path, text: str) -> str:
        if not (match := _FRONT_MATTER.match(text)):
            return text
        try:
            settings = _parse_front_matter(match[1])
        except OverflowError:
            cause = f"The front matter of {path} is past the limit of {_FRONT_MATTER_CHARACTERS:,} characters."
            raise StrettoError("too_large", f"{cause} Shorten it, and import again.") from None
        except Exception:  # The parser has no one class for a value that it cannot build, such as `!!bool x`.
            raise damaged(path, "its front matter is not valid YAML") from None
        if not _is_map(settings):
            return text
        place, original = f"roles/{path.name}", _dump(settings)
        settings = {key: value for key, value in settings.items() if value is not None}
        self._keep(settings, "model agent session parallel capabilities", place)
        for capability in _objects(settings.get("capabilities")):
            link = "artifact" if str(capability.get("artifact")) in self.artifacts else ""
            self._keep(capability, f"id {link}", f"a capability of {place}")
        # JSON is YAML too.
        return text if _dump(settings) == original else f"---\n{_dump(settings)}---\n{text[match.end() :]}"

    def _schemas(self) -> None:
        subjects = {*self.artifacts}
        subjects |= {f"{id}.{step.get('id')}" for id, a in self.artifacts.items() for step in _objects(a.get("steps"))}
        for path in entries(self._folder / "schemas"):
            if path.suffix.lower() != ".json":
                continue
            place = f"schemas/{path.stem}.json"
            if path.stem not in subjects:
                self.notes.append(f"{place} is left out: the workflow has no such artifact or step.")
                continue
            try:
                schema = checked(path, read_json(path), OBJECT)
            except StrettoError as error:
                if error.code == "too_large":
                    raise
                self.notes.append(f"{place} is damaged, so it is left out. Harmonia checked nothing with it either.")
                continue
            self._keep(schema, "guidance minLength sections htmlTags jsonFields", place)
            self._keep(schema.get("sections"), "heading required aliases", place)
            self._keep(schema.get("jsonFields"), "field required type minItems", place)
            self.files[place] = _dump(schema)

    def _scripts(self) -> None:
        for folder in ("hooks", "tools"):
            for path in entries(self._folder / folder):
                if path.suffix.lower() in _SCRIPTS:
                    self.files[f"{UNPORTED}/{folder}/{path.name}"] = read_text(path)

    def _report(self) -> None:
        if self._ignored:
            ignored = "; ".join(dict.fromkeys(self._ignored))
            self.notes.append(f'These had no effect in Harmonia, and now start with "x-": {ignored}.')
        if any(name.startswith(f"{UNPORTED}/hooks/") for name in self.files):
            self.unported.append(
                "Its assistant hooks (hooks/index.js) are JavaScript, so what they forbade is allowed here. Give the "
                'roles "writes" and "shell" rules, and run `stretto setup`.'
            )
        if self._actions:
            self.unported.append(
                f"These actions are JavaScript, and do not run: {'; '.join(self._actions)}. Each task says so in their "
                'place. Write them as Actions in the pack\'s hooks.py, and rename "x-actions" to "actions".'
            )
        elif any(name.startswith(f"{UNPORTED}/tools/") for name in self.files):
            self.notes.append("No node uses the actions in tools/, so they are left out.")
            self.files = {name: text for name, text in self.files.items() if not name.startswith(f"{UNPORTED}/tools/")}


def _is_map(value: Any) -> TypeGuard[Json]:
    return isinstance(value, dict)
