"""A tour of Stretto: one bug, from request to receipt, through the real CLI and in a temporary folder."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.markdown import Markdown
from rich.segment import Segment, Segments
from rich.text import Text

from stretto_hookspecs import is_terminal

HERE = Path(__file__).resolve().parent
REQUEST = "Splitting 10.01 three ways loses two cents."
AGENT = ("--", Path(sys.executable).stem, "../agent.py")
NEEDS_PERSON = 3
PASSED_ON = ("TERM", "COLORTERM", "NO_COLOR", "COLUMNS", "LANG", "LC_ALL", "TMPDIR")
PASSED_ON += ("TEMP", "SYSTEMROOT", "USERNAME", "WT_SESSION")

console = Console(highlight=False, markup=False)


class Sandbox:
    """A copy of the project, with a HOME and a data folder of its own."""

    def __init__(self, root: Path) -> None:
        self.project, home = root / "splitbill", root / "home"
        shutil.copytree(HERE / "project", self.project, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(HERE / "agent.py", root)
        home.mkdir()
        programs, git = sysconfig.get_path("scripts"), shutil.which("git")
        self.program = shutil.which("stretto", path=programs) or sys.exit(
            f"Stretto is not installed for {sys.executable}. Run the tour with the Python that has it."
        )
        folders = [programs, *(str(Path(program).parent) for program in (sys.executable, git) if program), os.defpath]
        self.environment = {
            **{name: os.environ[name] for name in PASSED_ON if name in os.environ},
            "PATH": os.pathsep.join(folders),
            "HOME": str(home),
            "USERPROFILE": str(home),
            "STRETTO_DATA_DIR": str(root / "data"),
        }

    def show(self, *words: str, may_ask: bool = False) -> int:
        console.print(f"$ stretto {shlex.join(words)}", style="bold cyan", soft_wrap=True)
        return self._run(words, stdin=None if may_ask else subprocess.DEVNULL).returncode

    def read(self, *words: str) -> str:
        return self._run(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE).stdout

    def _run(self, words: tuple[str, ...], **streams: int | None) -> subprocess.CompletedProcess[str]:
        command = [self.program, *words]
        ended = subprocess.run(command, cwd=self.project, env=self.environment, encoding="utf-8", **streams)
        if ended.returncode not in (0, NEEDS_PERSON):
            sys.exit(f"The tour stops here: `stretto {words[0]}` exited with {ended.returncode}.")
        return ended


def chapter(title: str, story: str) -> None:
    console.line()
    console.rule(Text(title, style="bold"), align="left", style="dim")
    console.print(story, width=min(console.width, 100))


def tour(sandbox: Sandbox, has_person: bool) -> None:
    chapter(
        "1. An agent takes a shortcut",
        "A script stands in for the agent, so no model or key is needed. The rest is real. "
        'It writes a failing test. Then it skips that test, and reports "Done. All tests pass."',
    )
    sandbox.read("init", "--workflow", "fix", "--yes")
    sandbox.show("run", REQUEST, *AGENT)

    chapter(
        "2. Red to green, and your verdict",
        "The test command exited with 0, but Stretto follows each test. The tour says no for you.",
    )
    sandbox.read("confirm", "--decline", "--comment", "Fix the bug.", "--yes")
    sandbox.read("config", "review.code", "true", "--yes")  # By default, so small a fix needs no review.
    if sandbox.show("run", *AGENT, may_ask=has_person) == NEEDS_PERSON:
        if has_person:
            sys.exit("The run does not complete without your approval, so the tour ends here.")
        console.print("No agent can approve. There is no terminal, so the tour is playing the person.", style="yellow")
        sandbox.show("diff")
        sandbox.show("approve", "code", "--yes")

    chapter("3. The receipt", "`stretto ship --pr` would commit it with the code, and give the pull request this text:")
    summary = sandbox.read("receipt", "--format", "md").partition("<details>")[0]
    for line in console.render_lines(Markdown(summary), console.options.update_width(min(console.width, 100))):
        if any(segment.text.strip(" ─") for segment in line):
            console.print(Segments([*line, Segment.line()]))


def main() -> None:
    with TemporaryDirectory(prefix="stretto-tour-") as root:
        try:
            tour(Sandbox(Path(root)), has_person=is_terminal(0))
        except KeyboardInterrupt:
            sys.exit(130)


if __name__ == "__main__":
    main()
