"""Who wrote which tests during a run, read from the snapshots that follow its tasks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from stretto_hookspecs import DispatchView

from .checks import Project
from .watched import Content, content_of, is_watchable


def dispatches_of(project: Project) -> list[DispatchView]:
    """Oldest first."""
    with project.work.host.view(project.request.project) as view:
        run = view.run(project.request.context)
        found = [each for node in run.nodes() for each in run.dispatches(node.id)]
    return sorted(found, key=lambda dispatch: dispatch.opened_at)


def overwritten(
    project: Project, dispatches: Sequence[DispatchView], pinned_at: Mapping[str, int]
) -> Iterator[tuple[str, Content]]:
    """Each version of a test file that one role wrote and another has changed since. A later pin replaces it."""
    turns = [list(turn) for _, turn in groupby(dispatches, key=lambda dispatch: dispatch.role)]
    workspace, previous = project.workspace, project.start
    if len(turns) < 2 or workspace is None or previous is None:
        return
    writers: dict[str, list[DispatchView]] = defaultdict(list)
    for turn in turns:
        snapshots = ((each, workspace.kept(each.id)) for each in reversed(turn) if each.status == "completed")
        last, kept = (turn[-1], project.present) if turn is turns[-1] else next(snapshots, (turn[-1], None))
        if kept is not None:
            for path in {path for path, _ in kept.items() ^ previous.items() if is_watchable(path)}:
                writers[path].append(last)
            previous = kept
    for path, written in writers.items():
        for index, each in enumerate(written):
            is_changed = any(later.role != each.role for later in written[index:])
            is_open = is_changed and each.opened_at > pinned_at.get(path, 0)
            if is_open and project.is_source(path) and (content := content_of(path, workspace.read(each.id, path))):
                yield path, content
