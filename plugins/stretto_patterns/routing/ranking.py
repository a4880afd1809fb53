"""Scores roles and packs by the words that they share with a request."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from stretto_hookspecs import Call, wire_size

from .words import Word, words_of

_WEIGHTS = {"name": 2.0, "capabilities": 1.5, "description": 1.0}
#: What a synonym or a translation counts for, beside the word itself.
_RELATED = 0.75
_WORDS_IN_REASON = 4
_LIST_BYTES = 4500
_LISTED = 10


class RouteQuery(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")

    project_name: str
    text: str = Field(max_length=100_000)


class Match(TypedDict):
    id: str
    score: float
    reason: str


class RoleMatch(Match):
    #: The pack that the role names as its default.
    workflow: str | None


class Routes(TypedDict):
    roles: list[RoleMatch]
    packs: list[Match]


@dataclass(frozen=True)
class Candidate:
    id: str
    #: A key of `_WEIGHTS` → its text.
    fields: Mapping[str, str]
    priority: float = 0


@dataclass(frozen=True)
class _Hit:
    weight: float
    field: str
    asked: Word
    found: Word


def route(call: Call, args: RouteQuery) -> Routes:
    listed = call.host.call("role_list", {"project_name": args.project_name}, caller=call.caller, paged=False)
    roles = {role["id"]: role for role in listed["roles"]}
    packs = call.host.call("pack_list", caller=call.caller, paged=False)["packs"]
    asked = words_of(args.text)
    role_matches = rank(asked, [_role(role) for role in roles.values()])
    return Routes(
        roles=_best([RoleMatch(**match, workflow=roles[match["id"]].get("workflow")) for match in role_matches], call),
        packs=_best(rank(asked, [_pack(pack) for pack in packs if not pack["faults"]]), call),
    )


def _role(role: Mapping[str, Any]) -> Candidate:
    def texts(holder: Mapping[str, Any], *keys: str) -> list[str]:
        return [holder[key] for key in keys if key in holder]

    abilities = (text for ability in role["capabilities"] for text in texts(ability, "id", "name", "description"))
    fields = {
        "name": " ".join(texts(role, "id", "name")),
        "capabilities": " ".join(abilities),
        "description": role.get("description", ""),
    }
    return Candidate(role["id"], fields, role["priority"])


def _pack(pack: Mapping[str, Any]) -> Candidate:
    return Candidate(pack["name"], {"name": pack["name"], "description": pack["description"] or ""})


def _best(matches: list[Any], call: Call) -> list[Any]:
    best = matches[:_LISTED]
    while call.paged and wire_size(best) > _LIST_BYTES:
        best.pop()
    return best


def rank(asked: Sequence[Word], candidates: Sequence[Candidate]) -> list[Match]:
    """Each meaning counts once, where it weighs most, and for more the fewer candidates have it."""
    by_meaning: dict[str, list[Word]] = {}
    for word in asked:
        by_meaning.setdefault(word.meaning, []).append(word)
    hits = [
        {hit.asked.meaning: hit for hit in sorted(_hits(by_meaning, candidate), key=lambda hit: hit.weight)}
        for candidate in candidates
    ]

    def worth(hit: _Hit) -> float:
        return hit.weight * (1 + math.log(len(hits) / sum(hit.asked.meaning in other for other in hits)))

    ranked = []
    for candidate, found in zip(candidates, hits, strict=True):
        if best := sorted(found.values(), key=worth, reverse=True):
            match = Match(id=candidate.id, score=round(sum(map(worth, best)), 2), reason=_reason(best))
            ranked.append(((-match["score"], -candidate.priority, candidate.id), match))
    return [match for _, match in sorted(ranked)]


def _hits(asked: Mapping[str, Sequence[Word]], candidate: Candidate) -> Iterator[_Hit]:
    for field, text in candidate.fields.items():
        for found in words_of(text):
            for word in asked.get(found.meaning, ()):
                yield _Hit(_WEIGHTS[field] * (1 if word.stem == found.stem else _RELATED), field, word, found)


def _reason(hits: Sequence[_Hit]) -> str:
    by_field: dict[str, list[str]] = {}
    for hit in hits[:_WORDS_IN_REASON]:
        related = "" if hit.asked.stem == hit.found.stem else f" (as {hit.found.text})"
        by_field.setdefault(hit.field, []).append(f'"{hit.asked.text}"{related}')
    more = f", and {len(hits) - _WORDS_IN_REASON} more" if len(hits) > _WORDS_IN_REASON else ""
    return (
        "Matches " + "; ".join(f"{', '.join(words)} in its {field}" for field, words in by_field.items()) + f"{more}."
    )
