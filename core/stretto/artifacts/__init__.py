"""Artifacts: their revisions, validation, reviews and copies on disk."""

from .edits import edit_refusal, refresh
from .reviews import ask_again, judge, pending_review
from .revisions import (
    carry_over,
    check_can_cast,
    check_declared,
    check_unsealed,
    data_of,
    find_step,
    instances,
    reaffirm,
    submit,
    write,
    write_all_copies,
    write_copy,
)

__all__ = [
    "ask_again",
    "carry_over",
    "check_can_cast",
    "check_declared",
    "check_unsealed",
    "data_of",
    "edit_refusal",
    "find_step",
    "instances",
    "judge",
    "pending_review",
    "reaffirm",
    "refresh",
    "submit",
    "write",
    "write_all_copies",
    "write_copy",
]
