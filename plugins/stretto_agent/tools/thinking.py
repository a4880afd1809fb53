"""The agent's plan, skills and memory."""

from stretto_hookspecs import ToolScope

from .. import memory
from ..history import Json
from ..results import ResultFiles
from ..skills import Shelf
from .definitions import Definitions, record, text, whole

tools = Definitions()

_STEP = record(
    ["title", "status"], title=text(maxLength=300), status=text(enum=["pending", "active", "done", "failed"])
)


@tools.add(steps={"type": "array", "items": _STEP, "maxItems": 50})
def update_plan(scope: ToolScope, steps: list[Json]) -> Json:
    """Set down your whole plan, with how far each step is. The person sees it."""
    return {"steps": steps}


@tools.add(read_only=True, name=text(), file=text("One of its files, to read in place of its instructions"))
def load_skill(scope: ToolScope, name: str, file: str | None = None) -> Json:
    """Get a skill's instructions. If it names allowedTools, any other change needs the person's approval."""
    skill = Shelf.of(scope.host.data_dir, [scope.pack_dir, *scope.base_dirs], scope.policy).find(name)
    loaded = {"name": skill.name, "allowedTools": skill.allowed_tools}
    if file:
        return {**loaded, "file": file, "content": skill.read(file)}
    return {**loaded, "folder": str(skill.folder), "files": skill.files(), "instructions": skill.body}


@tools.add(
    "project",
    key=text("A short name. A note of that name is replaced", pattern=r"\S", maxLength=60),
    text=text("Empty to forget it", maxLength=500),
)
def remember(scope: ToolScope, key: str, text: str) -> Json:
    """Keep a lasting fact about this project, which every later task and chat is shown. Never a secret."""
    assert scope.project
    memory.remember(scope.host, scope.project, key, text, scope.caller)
    return {"remembered" if text.strip() else "forgot": key}


@tools.add(read_only=True, id=text(), offset=whole(0))
def read_result(scope: ToolScope, id: str, offset: int = 0) -> Json:
    """Read on in a result that was too large to be shown whole."""
    return ResultFiles(scope.host.data_dir, scope.project, scope.context, scope.dispatch_id).read(id, int(offset))
