"""Whether a rule, such as `git push`, matches a command."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from .programs import Command, program_name


def denying_rule(rules: list[str], command: Command) -> str | None:
    """The first of these deny rules that forbids the command."""
    return next((rule for rule in rules if any(_matches(rule, form, True) for form in command.forms)), None)


def starts_with(rule: str, words: list[str]) -> bool:
    """Whether a command's first words are the rule's, as an allow rule needs."""
    return _matches(rule, words, False)


def _matches(rule: str, words: list[str], loosely: bool) -> bool:
    """Loosely, the command may have options between the rule's words, and the rule's options may come later."""
    globs, name = rule.split(), program_name(words[0])
    spellings = {words[0], words[0].rpartition("/")[2].removesuffix(".exe"), name}
    spellings.add(re.sub(r"^python[\d.]+$", "python", name))
    # Where in the command the rule's next word may stand.
    places = {0}
    for glob in globs:
        if glob == "*" or (loosely and glob.startswith("-")):
            places = set(range(min(places), len(words) + 1))
        elif loosely and name != "git":  # Git's own options are known, and one form of the command is without them.
            places = _past_options(words, places)
        if glob != "*":
            found = (at for at in places if at < len(words))
            places = {at + 1 for at in found if any(fnmatchcase(w, glob) for w in ([words[at]] if at else spellings))}
        if not places:
            return False
    return bool(globs)


def _past_options(words: list[str], places: set[int]) -> set[int]:
    """Nothing tells whether an option takes the next word as its value, so both count."""
    reached = set(places)
    for at, word in enumerate(words):
        if at in reached and word.startswith("-"):
            reached |= {at + 1} if "=" in word else {at + 1, at + 2}
    return reached
