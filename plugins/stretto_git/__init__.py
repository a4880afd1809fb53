"""Git as a workspace: worktrees for parallel tasks, and projects that are a remote."""
