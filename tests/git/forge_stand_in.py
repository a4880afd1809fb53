"""A stand-in for `gh` and `glab`. It takes only the options that their manuals give (gh 2.102, glab 1.91)."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

OPTIONS = {
    ("gh", "pr", "create"): "--base --body-file --head --title --repo",
    ("gh", "pr", "list"): "--head --json --repo",
    ("glab", "mr", "create"): "--description --source-branch --target-branch --title --repo",
    ("glab", "mr", "list"): "--source-branch --output --repo",
}

program, *words = sys.argv[1:]
parser = argparse.ArgumentParser(allow_abbrev=False)
for option in OPTIONS[program, *words[:2]].split():
    parser.add_argument(option)
if (program, words[1]) == ("glab", "create"):
    parser.add_argument("--yes", action="store_true", required=True)  # Without it, glab asks.
given = vars(parser.parse_args(words[2:]))
state, branch = Path(os.environ["FORGE_STATE"]), given.get("head") or given["source_branch"]
opened = json.loads(state.read_text())
if os.environ.get("FORGE_IS_DOWN"):
    sys.exit("error connecting to the forge")
if words[1] == "list":
    assert given.get("output") == "json" or set(given["json"].split(",")) <= {"url", "headRefOid"}
    keys = ("url", "headRefOid") if program == "gh" else ("web_url", "sha")
    found = [one for one in opened if one["branch"] == branch]
    print(json.dumps([dict(zip(keys, (one["url"], one["commit"]), strict=True)) for one in found]))
    sys.exit()
if any(one["branch"] == branch for one in opened):
    sys.exit("a pull request for that branch already exists")
assert given["title"] and (program == "glab" or given["body_file"] == "-")
commit = subprocess.check_output(
    ["git", "-C", os.environ["FORGE_REMOTE"], "rev-parse", f"refs/heads/{branch}"], text=True
)
one = {"program": program, "branch": branch, "commit": commit.strip(), "title": given["title"], "repo": given["repo"]}
one |= {"base": given.get("base") or given.get("target_branch"), "url": f"https://forge.invalid/pull/{len(opened) + 1}"}
one["body"] = sys.stdin.buffer.read().decode() if program == "gh" else given["description"]
state.write_text(json.dumps([*opened, one]))
print(one["url"])
