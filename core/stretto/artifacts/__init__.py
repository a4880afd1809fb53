"""Artifacts: their revisions, validation, reviews and copies on disk."""

from .edits import edit_refusal, refresh
from .reviews import judge, pending_review
from .revisions import (
    check_can_cast,
    check_declared,
    check_unsealed,
    data_of,
    find_step,
    instances,
    submit,
    write,
    write_all_copies,
    write_copy,
)

__all__ = [
    "check_can_cast",
    "check_declared",
    "check_unsealed",
    "data_of",
    "edit_refusal",
    "find_step",
    "instances",
    "judge",
    "pending_review",
    "refresh",
    "submit",
    "write",
    "write_all_copies",
    "write_copy",
]
