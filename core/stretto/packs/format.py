"""The pack format. A model holds one level only; the loader walks the tree, so that depth costs no recursion."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StrictInt, model_validator
from pydantic.alias_generators import to_camel

from stretto_hookspecs import name_fault

from ..common.models import Model

FORMAT_VERSION = 1
#: The condition that has a person review the run's change.
CODE_APPROVED = "code_approved"

Count = Annotated[StrictInt, Field(ge=1)]
Label = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int | float) else value)]
Format = Literal["md", "json", "html"]


def _queue_name(name: str) -> str:
    if fault := name_fault(name, "-_."):
        raise ValueError(fault)
    return name


#: Which workers do a piece of work, where there is an executor.
Queue = Annotated[str, AfterValidator(_queue_name)]


def is_annotation(key: Any) -> bool:
    """Keys that are allowed anywhere."""
    return key in ("description", "name", "$schema") or str(key).startswith("x-")


class Spec(Model):
    model_config = ConfigDict(alias_generator=to_camel)

    name: Label | None = None
    description: Label | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_extensions(cls, raw: Any) -> Any:
        for key in raw if isinstance(raw, dict) else ():
            if key == "$schema" or key[:2] == "x-":
                return {key: value for key, value in raw.items() if key != "$schema" and key[:2] != "x-"}
        return raw


class Handler(Spec):
    goto: str
    max_retries: Annotated[StrictInt, Field(ge=0)]
    on_exhausted: str | None = None


class NodeHook(Spec):
    inject: list[str] = []
    actions: list[str] = []


class _Node(Spec):
    id: str
    on_failed: Handler | None = None
    # Factories, since pydantic would deep-copy a plain default for each of up to 100,000 nodes.
    needs: list[str] = Field(default_factory=list)


class Task(_Node):
    type: Literal["task"]
    role: str | None = None
    action: str | None = None
    params: dict[str, Any] = Field(default_factory=dict, alias="with")
    brief: str | None = None
    input_artifacts: list[str] = Field(default_factory=list)
    outputs: list[str] = Field(default_factory=list)
    timeout: Annotated[float, Field(gt=0)] | None = None
    queue: Queue | None = None
    before_dispatch: NodeHook | None = None
    after_complete: NodeHook | None = None
    #: It is skipped unless a jump leads to it, as for rework.
    on_demand: bool = False
    #: Where its agent may send the work, on finding fault with an earlier task's. Finished `each` items are kept.
    send_back: Handler | None = None


class _Group(_Node):
    children: list[Any] | None = None
    each: str | None = None
    body: Any = None
    allow_empty: bool = False

    @model_validator(mode="after")
    def _children_or_each(self) -> "_Group":
        if (self.children is None) == (self.each is None) or (self.each is None) != (self.body is None):
            raise ValueError('give either "children", or "each" with "body"')
        return self


class Sequence(_Group):
    type: Literal["sequence"]


class Parallel(_Group):
    type: Literal["parallel"]
    fail_strategy: Literal["fail-fast", "wait-all"]
    max_concurrency: Count | None = None
    min_completed: Annotated[StrictInt, Field(ge=0)] | None = None


class Gate(_Node):
    type: Literal["gate"]
    conditions: list[Any]
    on_pass: Any = Field(None, alias="pass")
    fail: Any = None


class Loop(_Node):
    type: Literal["loop"]
    body: dict[str, Any]
    max_iterations: Count
    until: list[Any] | None = None


NodeSpec = Task | Sequence | Parallel | Gate | Loop
NODE_TYPES: dict[str, type[NodeSpec]] = {
    "task": Task,
    "sequence": Sequence,
    "parallel": Parallel,
    "gate": Gate,
    "loop": Loop,
}


class ArtifactCondition(Spec):
    type: Literal["artifact_exists", "artifact_approved"]
    artifact: str


class FieldCondition(Spec):
    type: Literal["artifact_field"]
    artifact: str
    field: Annotated[str, Field(min_length=1)]
    operator: Literal["eq", "neq", "gt", "lt", "gte", "lte", "contains", "in"]
    value: Any


class AnyCondition(Spec):
    type: Literal["any"]
    conditions: Annotated[list[Any], Field(min_length=1)]


class NotCondition(Spec):
    type: Literal["not"]
    condition: dict[str, Any]


class PluginCondition(Spec):
    """Any other type. Its remaining keys are its provider's parameters."""

    model_config = ConfigDict(extra="allow")

    type: str
    recheck: bool = True
    queue: Queue | None = None

    @property
    def params(self) -> dict[str, Any]:
        return {**({} if self.name is None else {"name": self.name}), **(self.model_extra or {})}


ConditionSpec = ArtifactCondition | FieldCondition | AnyCondition | NotCondition | PluginCondition
CONDITION_TYPES: dict[str, type[ConditionSpec]] = {
    "artifact_exists": ArtifactCondition,
    "artifact_approved": ArtifactCondition,
    "artifact_field": FieldCondition,
    "any": AnyCondition,
    "not": NotCondition,
}


class Step(Spec):
    id: str
    format: Literal["md", "json"] = "md"


class ArtifactSpec(Spec):
    format: Format = "md"
    review: bool = False
    unmanaged: bool = False
    external: bool = False
    sealed: bool = False
    output: str = "{global}"
    #: Its path in the project, which may hold references.
    file: str | None = None
    #: Later tasks may edit it, which is then no amendment.
    living: bool = False
    steps: list[Step] = []

    @model_validator(mode="after")
    def _external_is_unmanaged(self) -> "ArtifactSpec":
        self.unmanaged = self.unmanaged or self.external
        return self

    @property
    def is_in_project(self) -> bool:
        return self.file is not None or self.output.startswith("{project}")


class Param(Spec):
    type: Literal["string", "integer", "number", "boolean", "array"] = "string"
    #: Without one, a run must be given the value.
    default: Any = None


class Change(Spec):
    """An edit of the tree that a pack inherits."""

    after: str | None = None
    before: str | None = None
    replace: str | None = None
    remove: str | None = None
    add: dict[str, Any] | None = None
    replacement: dict[str, Any] | None = Field(None, alias="with")
    #: By default the first of them that has the id.
    tree: Literal["root", "patchRoot", "floatingNodes"] | None = Field(None, alias="in")

    @model_validator(mode="after")
    def _is_one_edit(self) -> "Change":
        given = {
            key for key in self.model_fields_set - {"tree", "name", "description"} if getattr(self, key) is not None
        }
        if given not in ({"after", "add"}, {"before", "add"}, {"replace", "replacement"}, {"remove"}):
            raise ValueError('give "after" or "before" with "add", "replace" with "with", or "remove"')
        return self


class Composition(Spec):
    """The keys that say how a pack is put together. They are done with before the rest is parsed."""

    extends: str | None = None
    changes: list[Change] = []
    params: dict[str, Param] = {}
    #: "stretto", or a plugin's or a distribution's name → the versions that will do.
    requires: dict[str, Label] = {}


class Capability(Spec):
    id: str
    artifact: str | None = None


class ShellPolicy(Spec):
    allow: list[str] | None = None
    deny: list[str] = []


class Role(Spec):
    model: Label | None = None
    agent: str | None = None
    params: dict[str, Any] = Field({}, alias="with")
    session: Literal["none", "persistent", "optional"] = "none"
    #: Its tasks need a session that has not seen the rest of the run, so an assistant's main thread cannot do them.
    fresh: bool = False
    #: Only an explicit false limits the role to one dispatch at a time.
    parallel: bool | None = None
    capabilities: list[Capability] = []
    writes: list[str] | None = None
    shell: ShellPolicy | None = None
    tools: list[str] | None = None
    ask_first: list[str] = []
    skills: list[str] | None = None
    priority: float = 0
    queue: Queue | None = None
    #: The pack to run when the role is given a request of its own.
    workflow: str | None = None


class Workflow(Composition):
    format_version: Count = FORMAT_VERSION
    version: Label | None = None
    author: Label | None = None
    coordinator: str | None = None
    root: dict[str, Any]
    patch_root: dict[str, Any] | None = None
    #: Globs of files that no check depends on, such as docs.
    not_source: list[str] = []
    #: The larger workflows to which an agent may move a run that has outgrown this one.
    moves_up_to: list[str] = []
    #: Further ones for a patch, which may also become an iteration of this workflow.
    patch_moves_up_to: list[str] = []
    floating_nodes: list[Any] = []
    artifacts: dict[str, ArtifactSpec] = {}
