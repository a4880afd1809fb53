"""A project's state in a file, so that opening it need not replay a long log. Any fault drops this cache."""

import copyreg
import gc
import io
import logging
import pickle
import sys
import zlib
from collections import Counter, OrderedDict, deque
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from ..common.files import replace_file
from ..machine import nodes, records
from ..machine.project import Project
from ..machine.run import Run
from ..packs.catalog import Pack
from ..packs.model import Blueprint

logger = logging.getLogger("stretto")

#: These refer to each other in long chains, on which pickle would recurse, so they are stored as columns.
_LINKED: dict[type[Any], tuple[str, ...]] = {
    kind: tuple(name for name in kind.__slots__ if name != "spec") for kind in (nodes.Node, records.Dispatch)
}
_PLAIN = (Project, Run, nodes.Block, Counter, OrderedDict, *(v for v in vars(records).values() if isinstance(v, type)))
#: All that a snapshot can make, so that a planted file runs no code.
_CLASSES = {
    kind.__name__: kind for kind in (*_LINKED, *_PLAIN) if kind.__module__.startswith(("stretto.", "collections"))
}


class Snapshot(NamedTuple):
    project: Project
    seq: int
    hash: bytes


def save(path: Path, snapshot: Snapshot) -> None:
    try:
        replace_file(path, _fingerprint() + zlib.compress(_encode(snapshot), 1))
    except (OSError, LookupError, RecursionError, pickle.PicklingError):
        logger.debug("No snapshot was saved", exc_info=True)


def load(path: Path, load_pack: Callable[[str], Pack]) -> Snapshot | None:
    # Decoding creates no garbage, and running the collector would double its time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        content = path.read_bytes()
        if content.startswith(_fingerprint()):
            return _decode(zlib.decompress(content.removeprefix(_fingerprint())), load_pack)
    except Exception:
        logger.debug("The snapshot was not used", exc_info=True)
    finally:
        if was_collecting:
            gc.enable()
    return None


@cache
def _fingerprint() -> bytes:
    """A hash of the code that derives state, so that another version's snapshot is not used."""
    sources = [Path(__file__), *sorted(Path(nodes.__file__).parent.rglob("*.py"))]
    return sha256(sys.version.encode() + b"".join(path.read_bytes() for path in sources)).digest()


def _in_pack(key: str, tree: int | None = None, index: int = 0) -> Any:
    """A placeholder for a pack or one of its blueprints in a snapshot. It is never called."""
    raise NotImplementedError


def _encode(snapshot: Snapshot) -> bytes:
    packs = {run.pack.digest: run.pack for run in snapshot.project.runs.values()}
    places = {
        blueprint: (key, number, index)
        for key, pack in packs.items()
        for number, tree in enumerate(pack.definition.trees)
        for index, blueprint in enumerate(tree.blueprints)
    }
    waiting: dict[type[Any], list[Any]] = {kind: [] for kind in _LINKED}

    def as_shell(item: object) -> Any:
        waiting[type(item)].append(item)
        return copyreg.__newobj__, (type(item),)  # type: ignore[attr-defined]

    def without(*names: str) -> Callable[[object], Any]:
        def reduce(item: object) -> Any:
            state = {name: value for name, value in vars(item).items() if name not in names}
            return copyreg.__newobj__, (type(item),), state  # type: ignore[attr-defined]

        return reduce

    out = io.BytesIO()
    pickler = pickle.Pickler(out, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = {
        **dict.fromkeys(_LINKED, as_shell),
        Project: without("load_pack"),
        Run: without("definition", "tree"),
        Pack: lambda pack: (_in_pack, (pack.digest,)),
        Blueprint: lambda blueprint: (_in_pack, places[blueprint]),
    }
    pickler.dump(tuple(snapshot))
    while kind := next((kind for kind, items in waiting.items() if items), None):
        items, waiting[kind] = waiting[kind], []
        pickler.dump((kind, items, [list(map(attrgetter(name), items)) for name in _LINKED[kind]]))
    pickler.dump(None)
    return out.getvalue()


def _decode(content: bytes, load_pack: Callable[[str], Pack]) -> Snapshot:
    def in_pack(key: str, tree: int | None = None, index: int = 0) -> Any:
        return load_pack(key) if tree is None else blueprints(key, tree)[index]

    @cache
    def blueprints(key: str, tree: int) -> list[Blueprint]:
        return load_pack(key).definition.trees[tree].blueprints

    class Reader(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            return in_pack if name == _in_pack.__name__ else _CLASSES[name]

    reader = Reader(io.BytesIO(content))
    snapshot = Snapshot(*reader.load())
    while batch := reader.load():
        kind, items, columns = batch
        for name, column in zip(_LINKED[kind], columns, strict=True):
            deque(map(getattr(kind, name).__set__, items, column), maxlen=0)
        for node in items if kind is nodes.Node else ():
            node.spec = node.blueprint.spec
    snapshot.project.load_pack = load_pack
    for run in snapshot.project.runs.values():
        run.use(run.pack)
    return snapshot
