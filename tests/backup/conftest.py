from contextlib import closing

import pytest

from cli.conftest import cli as cli
from support import approved, gate, seq, task


@pytest.fixture
def busy(bench):
    """A run that waits for a review, with a journal and the user's own files."""
    root = seq(task("write", outputs=["plan"]), gate(approved("plan")), "build")
    bench.start(root, artifacts={"plan": {"review": True}}, overrides={"roles": {"dev": {"model": "small"}}})
    bench.ok("write", plan="First 稿.")
    bench.engine.journal("memory", "p").append(("noted", {"text": "Use tabs."}))
    for name in ("models.json", "p/mcp.json", "skills/tidy/run.sh", "p/iter-1/artifacts/unmanaged.html"):
        (bench.data / name).parent.mkdir(parents=True, exist_ok=True)
        (bench.data / name).write_text("{}")
    (bench.data / "skills/tidy/run.sh").chmod(0o755)
    return bench


def stored(engine, url=None):
    """Everything in a store."""
    with closing(engine.open_store(url)) as store:
        return {
            name: (
                list(store.read(name, 1)),
                {digest: store.get_blob(name, digest) for digest in store.blob_digests(name)},
                store.slots(name),
            )
            for name in store.streams()
        }


def everything(engine):
    """The store, and the files beside it."""
    files = {
        path.relative_to(engine.data_dir).as_posix(): (path.read_bytes(), path.stat().st_mode & 0o100)
        for path in engine.data_dir.rglob("*")
        if path.is_file()
        and not path.name.startswith(("stretto.db", ".backup-"))
        and {".backups", ".cache"}.isdisjoint(path.parts)
    }
    return stored(engine), files
