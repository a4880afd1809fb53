"""One launch of an adapter whose program succeeds, and what can be seen of it from outside."""

import re
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from ... import Adapter, AgentRequest, AgentResult, ProcessResult
from ..sandbox import files_in, write_files
from .base import Stage, in_background, outcome_of
from .requests import Program, StandInWork, refusals_to

# Letters and digits, so that they outlast any quoting.
_FIRST_WORD, _LAST_WORD = "PromptBegins7f3a", "PromptEnds7f3a"
# With a version, for an adapter that asks for one first.
_PLAIN_OUTPUT = "The stand-in 1.0.0 has done the task.\n"


def _names(text: str, folder: Path) -> bool:
    return bool(re.search(re.escape(str(folder)) + r"""/?($|[:,\s'"])""", text))


class Launch:
    """The task's folder is neither the project's nor the working directory, as for a task in a worktree."""

    def __init__(
        self, adapter: Adapter, request: AgentRequest, output: str | None, stage: Stage, patch: pytest.MonkeyPatch
    ) -> None:
        self._stage = stage
        self._output = _PLAIN_OUTPUT if output is None else output
        self._is_plain = output is None
        self.folder = Path(shutil.copytree(stage.project_dir, stage.root / "worktree"))
        #: The program that was given the whole prompt.
        self.agent: Program | None = None
        #: Whether the adapter did anything, after a program had ended, by which it might have judged the output.
        self.may_have_read_output = False
        patch.setattr(tempfile, "tempdir", str(write_files(stage.root / "tmp", {})))
        patch.setattr(shutil, "which", lambda name, *more, **keys: str(stage.root / "bin" / name))
        work = StandInWork(request.work, self._succeed, self.folder)
        self.programs, self.refusals = work.programs, refusals_to(work, patch)
        prompt = f"{_FIRST_WORD}\n\n{request.prompt}\n\n{_LAST_WORD}"
        request = replace(request, prompt=prompt, project_dir=self.folder, work=work)
        self._launching = in_background(lambda: self._launch(adapter, request))

    def wait(self) -> BaseException | None:
        """What the adapter raised, if anything."""
        try:
            self.result()
        except Exception as error:
            if not self._launching.done():
                raise
            return error
        return None

    def result(self) -> AgentResult:
        return outcome_of(self._launching, "It did not return, although its program had ended.")

    def is_in_folder(self, program: Program) -> bool:
        """A program may also be told its folder, as by `--cd` or a container's `--volume`."""
        return program.cwd.is_relative_to(self.folder) or _names("\n".join([*program.argv, program.stdin]), self.folder)

    def _launch(self, adapter: Adapter, request: AgentRequest) -> AgentResult:
        try:
            return adapter.launch(request)
        finally:
            sys.setprofile(None)

    def _succeed(self, program: Program) -> ProcessResult:
        if any(_FIRST_WORD in text and _LAST_WORD in text for text in self._given_to(program)):
            self.agent = program
        if program.on_output:
            self.may_have_read_output = True
            for line in self._output.splitlines():
                program.on_output(line)
        if not self._is_plain:
            return ProcessResult(exit_code=0, stdout=self._output, stderr="", seconds=0)
        # Once it is part of another text, what becomes of it cannot be followed.
        stdout = self._watched(self._output, "__add__", "__format__", "__str__")
        ending = ProcessResult(exit_code=0, stdout=stdout, stderr=self._watched("", "__add__"), seconds=0)
        sys.setprofile(self._note_call)
        return ending

    def _given_to(self, program: Program) -> list[str]:
        """Its arguments, stdin and variables, and the files that it could find by them or in its folder."""
        said = "\n".join([*program.argv, program.stdin, *filter(None, program.env.values())])
        files = {self._stage.root / name: content for name, content in files_in(self._stage.root).items()}
        found = [
            content.decode(errors="replace")
            for path, content in files.items()
            if path.name in said or _names(said, path.parent) or path.is_relative_to(program.cwd)
        ]
        return [said, *found]

    def _note_call(self, frame: Any, event: str, function: Any) -> None:
        # Splitting, matching, parsing and opening a file all end in a built-in function. Building a result does not.
        is_ours = frame.f_globals.get("__name__", "").startswith("stretto_hookspecs.")
        if event == "c_call" and not is_ours:
            self.may_have_read_output = True

    def _watched(self, text: str, *more: str) -> str:
        """Operators call no function, so they are watched on the text itself. Trimming it is not yet reading it."""

        def reading(method: str) -> Any:
            def operate(own: str, *others: Any) -> Any:
                self.may_have_read_output = True
                return getattr(text, method)(*others)

            return operate

        def trimming(method: str) -> Any:
            return lambda own, *others: self._watched(getattr(text, method)(*others), *more)

        methods = {method: reading(method) for method in ("__contains__", "__eq__", "__ne__", *more)}
        methods |= {method: trimming(method) for method in ("strip", "lstrip", "rstrip", "__getitem__")}
        watched: str = type("str", (str,), {**methods, "__hash__": str.__hash__})(text)
        return watched
