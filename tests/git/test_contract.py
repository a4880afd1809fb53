"""The workspace contract, in a real repository."""

from stretto_git import GitProvider
from stretto_hookspecs import testing
from support import git, giving


class TestWorktrees(testing.WorkspaceContract):
    provider = giving(GitProvider())
    files = {"README": "Hello."}

    def make_source(self, folder):
        git(folder, "init")
