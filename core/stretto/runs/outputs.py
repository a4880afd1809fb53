"""The outputs that come with a report. Either the report is taken with all of them, or nothing is saved."""

from collections.abc import Mapping
from typing import NamedTuple

from stretto_hookspecs import StrettoError, listing, quoted

from .. import artifacts
from ..artifacts import validation
from ..common.hashing import digest
from ..machine.records import Dispatch
from ..machine.run import Run
from ..packs.references import base_id
from ..store.scope import RunScope
from . import dispatches

#: In place of an output's content: what was written before still holds.
UNCHANGED = "unchanged"


class Output(NamedTuple):
    key: str
    step: str | None
    content: str
    #: False for any step but the last.
    is_whole: bool


def resolve(run: Run, dispatch: Dispatch, given: Mapping[str, str]) -> list[Output]:
    """A step is named as id.step, and a bare id means the last step. They come back in the pack's order."""
    own = [key for key in dispatches.editable(run, dispatch.node) if not run.spec_of(key).unmanaged] if given else []
    found = []
    for name, content in given.items():
        id, _, step_id = name.partition(".")
        key = next((key for key in own if id in (key, base_id(key))), None)
        if key is None:
            message = (
                f"{quoted(name)} is not an output of {dispatch.id}. Nothing was saved. Its outputs: {listing(own)}."
            )
            raise StrettoError("unknown_artifact", message)
        steps = run.spec_of(key).steps
        step = artifacts.find_step(run, key, step_id) if step_id else steps[-1] if steps else None
        found.append(
            (
                (own.index(key), steps.index(step) if step else 0),
                Output(key, step.id if step else None, content, step in (None, *steps[-1:])),
            )
        )
    return [output for _, output in sorted(found, key=lambda pair: pair[0])]


def save(scope: RunScope, outputs: list[Output]) -> None:
    for key, step, content, is_whole in outputs:
        if scope.run.spec_of(key).sealed:
            artifacts.check_can_cast(scope.run, key, content, is_author=scope.tx.caller.dispatch is not None)
        if content.strip() == UNCHANGED and is_whole:
            artifacts.reaffirm(scope, key)
        else:
            artifacts.write(scope, key, content, step)


def are_saved(run: Run, outputs: list[Output]) -> bool:
    """Whether a report that comes again would add nothing."""
    for key, step, content, _ in outputs:
        artifact = run.artifacts.get(key)
        if artifact is None or artifact.current is None:
            return False
        saved = artifact.steps.get(step) if step else artifact.current.sha256
        if content.strip() != UNCHANGED and saved != digest(validation.prepare(key, content)):
            return False
    return True
