"""A role's `writes`, held by comparing the source before and after its task, since hooks miss writes from a shell."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from stretto_hookspecs import StrettoError, clip, fit, glob_matcher, listing

from ..artifacts import copies
from ..artifacts.placing import file_of
from ..machine.records import Dispatch
from ..packs.references import MissingValue
from ..registry import requests
from ..store.scope import RunScope
from .dispatches import writable


def check(
    scope: RunScope, dispatch: Dispatch, in_folder: Mapping[str, str | None], in_own_place: Mapping[str, str | None]
) -> None:
    """Refuse to complete a task while files that it may not write have changed, and ask the person about them."""
    role = scope.run.definition.roles[dispatch.role]
    watch, writes = dispatch.watch, role.writes or []
    assert watch
    own = [
        glob_matcher(writes if role.writes is not None else ["**"]),
        glob_matcher(scope.run.settings.get("notSource", ())),
    ]
    anyones = [*own, *map(glob_matcher, watch.neighbours)]
    engines = _engine_files(scope, dispatch)
    strays = {
        path: content
        for changed, allowed in ((in_folder, anyones), (in_own_place, own))
        for path, content in sorted(changed.items())
        if watch.excused.get(path, "") != content
        and not path.startswith(engines)
        and (path.startswith("../") or not any(allows(path) for allows in allowed))
    }
    if not strays:
        return
    request = watch.request
    if request is None or request.data["files"] != strays or request.status == "withdrawn":
        if request and request.status == "open":
            requests.withdraw(scope.tx, request)
        summary = (
            f'Accept these changes, made during "{dispatch.node.id}" and outside what the {dispatch.role} may write: '
            f"{listing(strays, 50)}."
        )
        data = {"dispatch": dispatch.id, "files": strays}
        request = requests.open(scope.tx, "changes", summary, data, scope.run)
        scope.tx.keep()
    way_on = (
        f"The person has declined to accept them, so undo yours. {request.reply or ''}"
        if request.status == "declined"
        else "Undo those that you changed yourself, and report again. Never revert anyone else's work, such as the "
        f"person's edits or a pull: they accept those with {requests.how_to_settle(scope.tx.name, request)}."
    )
    raise StrettoError(
        "outside_writes",
        f'"{dispatch.node.id}" is not done: these files changed, and the {dispatch.role} may write '
        f"{clip(f'only {listing(writes)}' if writes else 'none', 400)}: {clip(listing(strays), 800)}. {way_on}",
        {"files": fit(strays, 1000), "requestId": request.id, "declined": request.status == "declined"},
    )


def _engine_files(scope: RunScope, dispatch: Dispatch) -> tuple[str, ...]:
    """How the paths start of the artifacts that packs keep in the source folder, and of the task's unmanaged ones."""
    starts = []
    for run in {scope.run, *scope.tx.project.open_in(scope.run.own_folder)}:
        own = writable(run, dispatch.node) if run is scope.run else []
        for key in {*run.artifacts, *own}:
            if run.spec_of(key).file and key not in run.diverted:
                with suppress(MissingValue):
                    starts.append((key in run.artifacts and run.artifacts[key].file) or file_of(scope.tx, run, key))
            elif run.spec_of(key).output.startswith("{project}") and run.folder and key not in run.diverted:
                folder = copies.folder_of(scope.tx, run, key).relative_to(run.folder)
                is_whole_folder = run.spec_of(key).unmanaged and folder != Path()
                starts.append(f"{folder.as_posix()}/" if is_whole_folder else f"{(folder / key).as_posix()}.")
    return tuple(starts)
