"""Applies events to state. The same functions serve a live call and a replay, so the two cannot differ.

Events state facts, not commands: a replay runs neither the machine nor a plugin.
"""

from . import artifacts, nodes, projects, repacking, work
from .registry import REDUCERS

__all__ = ["REDUCERS", "artifacts", "nodes", "projects", "repacking", "work"]
