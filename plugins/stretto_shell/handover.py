"""Passes on what a role's program left behind: a question, output files, or its stdout."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from stretto_hookspecs import AgentRequest, StrettoError, decode_text

# No artifact has this extension, so no id can collide with it.
_QUESTION_FILE = "question.txt"
# The program has already reported, or asked its question, through Stretto.
_SPOKE_FOR_ITSELF = ("dispatch_ended", "question_open")


def hand_over(request: AgentRequest, folder: Path, stdout: str) -> None:
    """Raises StrettoError if something is refused."""
    if (folder / _QUESTION_FILE).is_file() and (question := _read(folder / _QUESTION_FILE).strip()):
        request.work.call("dispatch_report", {"dispatch_id": request.dispatch_id, "question": question})
        return
    outputs = request.task["outputs"]
    files = [(output["id"], step, path) for output in outputs for step, path in _files_of(output, folder)]
    for id, step, path in files:
        _write(request, id, _read(path), step)
    takes_stdout = len(outputs) == 1 and outputs[0]["required"] and not outputs[0]["steps"]
    if takes_stdout and not files and stdout.strip() and not _complete_as_it_is(request):
        _write(request, outputs[0]["id"], stdout)


def _files_of(output: Mapping[str, Any], folder: Path) -> Iterator[tuple[str | None, Path]]:
    """The output's files, each with its step, in the order in which they must be saved."""
    bare_id = output["id"].partition("[")[0]
    whole, steps = f"{bare_id}.{output['format']}", output["steps"]
    names: dict[str | None, list[str]] = {step["id"]: [f"{bare_id}.{step['id']}.{step['format']}"] for step in steps}
    # The last step's content is the artifact, so it may go by the artifact's name.
    names.setdefault(steps[-1]["id"] if steps else None, []).append(whole)
    for step, choices in names.items():
        if path := next((folder / name for name in choices if (folder / name).is_file()), None):
            yield step, path


def _complete_as_it_is(request: AgentRequest) -> bool:
    """False if the output is still missing. A revision number could not tell, as the same content keeps its number."""
    try:
        request.work.call("dispatch_report", {"dispatch_id": request.dispatch_id, "status": "completed"})
    except StrettoError as error:
        if error.code == "outputs_missing":
            return False
        if error.code not in _SPOKE_FOR_ITSELF:
            raise
    return True


def _write(request: AgentRequest, id: str, content: str, step: str | None = None) -> None:
    request.work.call("artifact_write", {"artifact_id": id, "content": content, "step": step})


def _read(path: Path) -> str:
    try:
        return decode_text(path.read_bytes())
    except (OSError, UnicodeDecodeError) as error:
        message = f"{path.name} in STRETTO_OUTPUTS cannot be read ({error}). Write it as UTF-8 text."
        raise StrettoError("invalid_artifact", message) from None
