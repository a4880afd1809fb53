"""One iteration or patch: its nodes and artifacts, with indexes of what is waiting for whom."""

from __future__ import annotations

from collections import Counter, OrderedDict
from typing import TYPE_CHECKING, Any

from stretto_hookspecs import event_types as events
from stretto_hookspecs import is_url
from stretto_hookspecs.event_types import Settings

from ..packs.references import base_id
from .nodes import Node, build, suffix
from .records import Advice, Artifact, Attempt, BuiltItem, Dispatch, Effect, Request, Session

if TYPE_CHECKING:
    from ..packs.catalog import Pack
    from ..packs.format import ArtifactSpec


class Run:
    def __init__(self, id: str, pack: Pack, started: events.RunStarted, base: Run | None, at: int) -> None:
        self.id = id
        self.kind: str = started["kind"]
        self.number: int = started["number"]
        self.request: str = started["request"]
        self.started_at = at
        #: The seq of the event that last ended it.
        self.end_seq = 0
        #: By type, the seq of the last event that a plugin recorded of it.
        self.recorded: dict[str, int] = {}
        self.move_to(started["folder"])
        #: The project's folder, if the run works in a folder of its own.
        self.origin: str | None = started.get("origin")
        #: That folder; None for the runs that work where the project is.
        self.own_folder = self.source if self.origin else None
        #: The workspace's value for where that folder stands, and the request to accept that it has left there.
        self.position: Any = started.get("position")
        self.displaced: Request | None = None
        #: The later runs in the same folder. Until they have ended, it writes no source.
        self.gives_way_to: list[str] = []
        self.change: events.SourceChanged | None = None
        self.last_snapshot = "start"
        #: By the id of the dispatch, the action or the rewind.
        self.attempts: dict[str, Attempt] = {}
        #: Where the workspace keeps versions: the one that the code is at, and the one of the last passing check.
        self.version: str | None = None
        self.verified_version: str | None = None
        #: The task whose landing made the version, until the workspace has given that version to other work.
        self.just_landed: Node | None = None
        #: The interpreter that `${run.python}` names in the log, where machines share that.
        self.python: str | None = started.get("python")
        #: While an executor drives it: `agents`, `jobs`, and `at` which time that began.
        self.driven: dict[str, Any] | None = None
        #: Why no agent can be launched for its tasks.
        self.parked: str | None = None
        self.issue: str | None = started["issue"]
        self.settings: Settings = started["settings"]
        #: Condition type → hash of its baseline.
        self.baselines: dict[str, str] = dict(started["baselines"])
        #: The effect that gets its own folder ready, before anything else.
        self.setting_up: dict[str, Effect] = {}
        #: Condition type → the work that is taking its baseline, or why that failed.
        self.taking_baselines: dict[str, Effect] = {}
        self.failed_baselines: dict[str, str] = {}
        #: The iteration whose artifacts a patch reads.
        self.base = base
        self.use(pack)
        #: The source tree that the last passing check ran on.
        self.verified_tree: str | None = None
        self.verified_format = 1
        self.paused = False
        self.budget: float | None = None
        #: Sums of what its agents have used, by the names of `Usage`, and how many launches told no cost.
        self.usage: dict[str, Any] = {}
        self.unpriced_launches = 0
        #: Node id → the place that holds changes of it which have not landed.
        self.places: dict[str, Any] = {}

        self.nodes: dict[str, Node] = {}
        self.root = self.add(build(self.tree.root, None, 0, (), None))
        self.floating = [self.add(build(blueprint, None, 0, (), None)) for blueprint in self.tree.floating]
        self.artifacts: dict[str, Artifact] = {}
        #: Artifact key → the request to write over a file in the project. Until it is granted, the copies go elsewhere.
        self.diverted: dict[str, Request] = {}
        self.dispatches: list[Dispatch] = []
        self.sessions: dict[tuple[str, str], Session] = {}
        self.effects_requested = 0
        self.advice: list[Advice] = []
        #: By the id of their `each`, until that has its items again.
        self.built: dict[str, list[BuiltItem]] = {}
        #: Hash of what a condition showed a person → their answer.
        self.answers: dict[str, Request] = {}

        # OrderedDict where the front is read often: a dict slows down there as its first keys are deleted.
        #: Role → its tasks that can be dispatched.
        self.ready: dict[str, OrderedDict[str, Node]] = {}
        self.running: OrderedDict[str, Dispatch] = OrderedDict()
        self.running_roles: Counter[str] = Counter()
        #: The same, leaving out the dispatches in places of their own.
        self.roles_in_folder: Counter[str] = Counter()
        self.reviews: OrderedDict[str, Artifact] = OrderedDict()
        self.amendments: dict[str, Artifact] = {}
        self.invalid_edits: dict[str, Artifact] = {}
        self.effects: OrderedDict[str, Effect] = OrderedDict()
        self.idle_sessions: dict[str, dict[str, Session]] = {}
        #: A heap of (deadline, dispatch id).
        self.deadlines: list[tuple[int, str]] = []
        #: Nodes that wait for the evaluator, those of them to look at again, and those that only a person can free.
        self.judging: dict[str, Node] = {}
        self.due: OrderedDict[str, Node] = OrderedDict()
        self.stuck: dict[str, Node] = {}
        self.blocked: dict[str, Node] = {}
        #: Artifact key → the nodes that rely on it.
        self.reliers: dict[str, dict[str, Node]] = {}
        #: Nodes that have proofs, and how often each check has been repeated since the tree was last hashed.
        self.provers: dict[str, Node] = {}
        self.rechecked: Counter[str] = Counter()

    def use(self, pack: Pack) -> None:
        self.pack = pack
        self.definition = pack.definition
        self.tree = self.definition.tree_for(self.kind)

    def add(self, nodes: list[Node]) -> Node:
        self.nodes.update((node.id, node) for node in nodes)
        return nodes[0]

    @property
    def is_open(self) -> bool:
        return self.root.status in ("pending", "active")

    @property
    def is_held(self) -> bool:
        """Whether nothing new may start."""
        return self.paused or bool(self.amendments or self.displaced)

    def move_to(self, source: str) -> None:
        self.source = source
        #: The folder that its tasks share; None if its code is elsewhere.
        self.folder = None if is_url(source) else source

    def is_role_busy(self, role: str, in_own_place: bool = False) -> bool:
        """Whether a task of the role must wait: for the role itself, a baseline, or the folder that it writes."""
        own = self.definition.roles[role]
        if self.setting_up or (own.parallel is False and self.running_roles[role] > 0):
            return True
        if (self.taking_baselines or self.gives_way_to) and own.writes != []:
            return True
        rivals = self.definition.rivals[role] if own.writes and not in_own_place else ()
        return bool(rivals) and any(self.roles_in_folder[rival] for rival in rivals)

    @property
    def not_source(self) -> list[str]:
        return [*self.definition.workflow.not_source, *self.settings.get("notSource", ())]

    def recorded_since_end(self) -> list[str]:
        return [] if self.is_open else [type for type, seq in self.recorded.items() if seq > self.end_seq]

    def next_effect_id(self) -> str:
        return f"{self.id}/effect-{self.effects_requested + 1}"

    def undecided(self) -> list[Node]:
        """The blocked nodes whose escalation has ended."""
        return [
            node for node in self.blocked.values() if node.block and self.nodes[node.block.floating].status != "active"
        ]

    def wake(self, key: str = "") -> None:
        """Have the evaluator look again at the waiting nodes that could be reading this artifact, or at all of them."""
        ending = key[len(base_id(key)) :]
        for node in self.judging.values():
            own = node.id[len(node.spec.id) :]
            if own.startswith(ending) or ending.startswith(own):
                self.due[node.id] = node

    def nearest(self, id: str, node: Node) -> Node:
        """The node that an id from the pack means at `node`."""
        ids = (id + suffix(node.indexes[:depth]) for depth in range(len(node.indexes) + 1))
        return next(self.nodes[id] for id in ids if id in self.nodes)

    @property
    def takes_snapshots(self) -> bool:
        return self.folder is not None and self.definition.works_on_source

    def writes_sealed(self, node: Node) -> bool:
        artifacts = self.definition.artifacts
        return node.spec.type == "task" and any(
            name in artifacts and artifacts[name].sealed for name in node.spec.outputs
        )

    def is_sealed(self, key: str) -> bool:
        """Whether it is still hidden from all but its author: until the parallel around its task has ended."""
        for task in self.producers_of(key) if self.spec_of(key).sealed else ():
            team = next((outer for outer in task.ancestors() if outer.spec.type == "parallel"), task)
            if team.status in ("pending", "active"):
                return True
        return False

    def spec_of(self, key: str) -> ArtifactSpec:
        return self.definition.artifacts[base_id(key)]

    def needs_review(self, key: str) -> bool:
        setting = self.settings["review"]
        return setting if isinstance(setting, bool) else setting.get(base_id(key), self.spec_of(key).review)

    @property
    def reviews_code(self) -> bool:
        return self.definition.code in self.definition.artifacts and self.needs_review(self.definition.code)

    def review_state(self, artifact: Artifact) -> str | None:
        """ "pending", "approved" or "rejected"; None where there is no revision, or none is asked for."""
        revision = artifact.current
        if revision is None:
            return None
        if revision.verdict is None and self.spec_of(artifact.key).living and self._has_passed_review(artifact.key):
            return None
        if revision.verdict == "approved" or revision.amendment or self.needs_review(artifact.key):
            return revision.verdict or "pending"
        return None

    def _has_passed_review(self, key: str) -> bool:
        return any(node.relies[key] for node in self.reliers.get(key, {}).values())

    def keys_of(self, name: str, node: Node | None = None) -> list[str] | None:
        """The artifacts that a bare id means at `node`: its own instance inside a body, and all of them outside.

        None if the instances are not known yet.
        """
        scope = () if "[" in name else self.definition.scope_of(self.tree, name)
        if not scope:
            return [name]
        shared = 0
        while node and shared < len(scope) and node.blueprint.scope[: shared + 1] == scope[: shared + 1]:
            shared += 1
        found = [node.indexes[:shared] if node else ()]
        for each_id in scope[shared:]:
            groups = [self.nodes[each_id + suffix(indexes)] for indexes in found]
            if not all(group.expanded for group in groups):
                return None
            found = [child.indexes for group in groups for child in group.children]
        return [name + suffix(indexes) for indexes in found]

    def outputs_of(self, node: Node) -> list[str]:
        names = node.spec.outputs if node.spec.type == "task" else ()
        return [key for name in names for key in self.keys_of(name, node) or ()]

    def producers_of(self, key: str) -> list[Node]:
        name = base_id(key)
        ids = (blueprint.spec.id + key[len(name) :] for blueprint in self.tree.producers.get(name, ()))
        return [self.nodes[id] for id in ids if id in self.nodes]

    def is_engine_output(self, key: str) -> bool:
        if key == self.definition.code:
            return True
        producers = self.tree.producers.get(base_id(key), ())
        return bool(producers) and all(task.spec.type == "task" and task.spec.action for task in producers)

    def is_being_produced(self, key: str) -> bool:
        return any(node.status == "active" and node.phase in (None, "judging") for node in self.producers_of(key))

    def holder_of(self, key: str) -> Run:
        """The run whose artifact is read under this key: a patch reads its iteration's until it has its own."""
        own = self.artifacts.get(key)
        if self.base and not (own and own.current) and key != self.definition.code:
            inherited = self.base.artifacts.get(key)
            if inherited and inherited.current:
                return self.base
        return self
