"""Opens a pull request with the forge's own program."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from stretto_hookspecs import StrettoError

from .repository import run_program, said

_ADDRESS = re.compile(r"(?:\w[\w+]*://(?:[^@/]*@)?([^:/]+)(?::\d+)?/|(?:[^@/]+@)?([^:/]{2,}):(?!//))(.+?)(?:\.git)?/?")


class Proposal(NamedTuple):
    title: str
    body: str
    branch: str
    commit: str
    #: None for the forge's default.
    base: str | None
    #: Of the remote that has the branch.
    url: str
    #: Whether the folder is no clone of it; and whether it is a fork of the remote named upstream.
    is_elsewhere: bool = False
    is_fork: bool = False


class Outcome(NamedTuple):
    url: str | None = None
    #: What the program said, if there is one and it failed.
    problem: str | None = None


def open_pull_request(proposal: Proposal, folder: Path) -> Outcome:
    address = _ADDRESS.fullmatch(proposal.url)
    host, path = (address[1] or address[2], address[3]) if address else ("", "")
    names = ["glab"] if "gitlab" in host else ["gh"] if "github" in host else ["gh", "glab"]
    problems = []
    for name in names:
        if (program := shutil.which(name)) is None:
            continue
        # Each value is joined to its option, so that none can be taken for another.
        if name == "gh":
            place = [f"--repo={host}/{path}" if address else f"--repo={proposal.url}"] * proposal.is_elsewhere
            owner = f"{path.partition('/')[0]}:" if proposal.is_fork and address else ""
            find = ["pr", "list", f"--head={proposal.branch}", "--json=url,headRefOid"]
            create = ["pr", "create", f"--head={owner}{proposal.branch}", "--body-file=-"]
            create += [f"--base={proposal.base}"] * bool(proposal.base)
            keys = "headRefOid", "url"
        else:
            place = [f"--repo={proposal.url}"] * proposal.is_elsewhere
            find = ["mr", "list", f"--source-branch={proposal.branch}", "--output=json"]
            create = ["mr", "create", f"--source-branch={proposal.branch}", f"--description={proposal.body}", "--yes"]
            create += [f"--target-branch={proposal.base}"] * bool(proposal.base)
            keys = "sha", "web_url"
        try:
            # A kill may have come before it was recorded. Somebody else's fork may have a branch of the same name.
            listed = run_program([program, *find, *place], folder)
            with suppress(ValueError, LookupError, TypeError):
                if urls := [one[keys[1]] for one in json.loads(listed.stdout) if one[keys[0]] == proposal.commit]:
                    return Outcome(str(urls[0]))
            stdin = proposal.body.encode() if name == "gh" else b""
            ended = run_program([program, *create, f"--title={proposal.title}", *place], folder, stdin)
        except StrettoError as error:
            problems.append(error.message)
            continue
        urls = re.findall(r"https?://\S+", ended.stdout.decode(errors="replace"))
        if ended.returncode == 0 and urls:
            return Outcome(urls[-1])
        problems.append(f"{name} opened none: {said(ended)}")
    return Outcome(problem="\n".join(problems) or None)
