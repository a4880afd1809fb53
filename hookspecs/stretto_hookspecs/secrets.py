"""What counts as a secret, for the engine and every plugin.

`mask_secrets` replaces what is known to be one, and is safe on text that people work on from. `find_secrets` also
takes what only looks like one, for text that is published or kept as a record. Patterns are compiled on first use.
"""

import os
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from urllib.parse import quote, unquote

_WORD = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+"
_SECRET_ENDING = (
    r"(?:passw(?:or)?d|passphrase|secret|token|credentials?|authorization|cookie"
    r"|(?:api|access|private|secret|signing|encryption|master|subscription)key)$"
)
#: In data these mean other things too (`issueKey`, `pass`), so they count only in the name of a setting.
_SHORT_WORDS = frozenset(("key", "pass", "pat", "pwd", "auth", "sig", "signature"))
_ORDINARY_ENDING = (
    r"(?:page|paging|pagination|next|continuation|cursor|progress|sync|resume|resumption)token$"
    r"|(?:public|publishable|primary|foreign|sort|partition|cache|project|issue|gitconfig)key$"
)
#: `TOKEN_FILE` tells about a secret, where `TOKEN_STAGING` holds one.
_ABOUT_A_SECRET = (
    r"file|path|dir|url|uri|endpoint|host|name|id|type|env|var|limit|count|length|size|ttl|timeout|mode|method|header"
    r"|prefix|helper|provider|store|command|cmd|stdin|enabled|required|format|algorithm|domain|region"
)

_PEM_LABEL = r"[A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_LINE_BREAK = r"(?:\s|\\[rn])++"
#: A piece that is quick to look for → the token that holds it.
_SHAPES = {
    "gh": r"gh[pousr]_[A-Za-z0-9]{20,}",
    "github_pat_": r"github_pat_\w{22,}",
    "glpat-": r"glpat-[\w-]{16,}",
    "xox": r"xox[abprs]-\d[\w-]{15,}",
    "sk-": r"sk-(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[A-Za-z0-9]{16})[\w-]{20,}",
    "k_live_": r"[sr]k_live_[A-Za-z0-9]{16,}",
    "ragflow-": r"ragflow-(?=[\w-]{0,60}[A-Z])[\w-]{30,}",
    "hf_": r"hf_[A-Za-z0-9]{34}\b",
    "npm_": r"npm_[A-Za-z0-9]{36}\b",
    "pypi-AgE": r"pypi-AgE[\w-]{20,}",
    "AIza": r"AIza[\w-]{35,}",
    "IA": r"A[KS]IA[A-Z0-9]{16}\b(?<!EXAMPLE)",
    "eyJ": r"(?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}",
    "stretto_": r"stretto_[0-9a-f]{12}_[0-9a-f]{64}",
    # A key that was cut short still counts. Code that only names the first line does not.
    "PRIVATE KEY": rf"-----BEGIN {_PEM_LABEL}(?:{_LINE_BREAK}\w(?:[\w\s+/=\\:,.]|-(?!----))*+-----END {_PEM_LABEL}"
    rf"|(?:{_LINE_BREAK}[A-Za-z0-9+/=]{{32,}})+)",
}
_LIKELY_SHAPES = (
    r"\b((?:sk-|ragflow-|[sr]k_live_|gh[pousr]_|xox[abprs]-|hf_|npm_|pypi-)(?=[\w-]{0,60}\d)[\w-]{16,})",
    r"\b(ragflow-[A-Za-z0-9]{24,})",
    r"(?:[Bb]earer|uthorization: (?:Basic|[Tt]oken)) ([\w.~+/=-]{12,})",
    r"://[^\s/:@]{0,200}:([^\s/]{1,500})@",
)
_NAMED = r"""(?<![\w-])(?:([\w-]++)["']?(=(?!=)|:-|:(?!//) ?| = )|(--[\w-]++) (?!-))"""
_SCHEME = r"(?i:(?:bearer|basic|token) +)?"
_QUOTED = rf""""{_SCHEME}([^"\n]{{1,500}})"|'{_SCHEME}([^'\n]{{1,500}})'"""
_VALUE_IN_SETTING = rf"""{_QUOTED}|{_SCHEME}([^\s"&]+)"""
_VALUE_IN_COMMAND = rf"""{_QUOTED}|([^\s"'`&,;]+)"""
#: "The token: expired" is a sentence.
_VALUE_IN_PROSE = rf"{_QUOTED}|((?=[\w+/.-]{{0,40}}\d)[\w+/.=-]{{8,}})"
#: A variable, a command's output, or a mask that stands there already.
_REFERENCE = r"\$\{?[\w.:]+(?::-)?\}?|\$\(.*|\[\w+(?: redacted\])?\]?"
_PATH = r"(?:~|\.\.?|/[a-z]{3,}|/Users|[A-Za-z]:)[/\\]"
_SHORTEST = 8
#: `postgres` is a common password, and a word that documents need.
_SHORT_WORD = r"[A-Z]?[a-z]{1,11}|[A-Z]{1,11}|\d{1,11}"


@lru_cache(maxsize=4096)
def is_secret_name(name: str, *, setting: bool = False) -> bool:
    """Whether what stands under this name is a secret.

    `setting` says that it names a variable, an option or a header, and no field of data. A name in capitals or with a
    leading dash is taken for one anyway.
    """
    words = [word.lower() for word in re.findall(_WORD, name[-80:])]
    letters = "".join(words)
    if not words or name == "PWD" or re.search(_ORDINARY_ENDING, letters):
        return False
    if re.search(_SECRET_ENDING, letters):
        return True
    if not (setting or name.isupper() or name.startswith("-")):
        return False
    if words[-1] in _SHORT_WORDS:
        return True
    is_qualified = name.isupper() and any(word == "key" or re.search(_SECRET_ENDING, word) for word in words)
    return is_qualified and not re.fullmatch(_ABOUT_A_SECRET, words[-1])


def mask_secrets(text: str, environment: Mapping[str, str] = os.environ, *, words: bool = False) -> str:
    """Replace the environment's secrets, and tokens of unmistakable shape.

    A secret that is a short word or number is left, as it may be meant as one, unless `words` is set.
    """
    for secret, mask in _replacements(_items(environment), words):
        text = text.replace(secret, mask)
    for piece in _SHAPES:
        if piece in text:
            text = _shape(piece).sub("[redacted]", text)
    return text


def known_secrets(environment: Mapping[str, str] = os.environ) -> list[str]:
    """The values of variables with a secret's name, and the passwords in URLs, in each form that text may hold."""
    return [secret for secret, _ in _replacements(_items(environment), True) if not re.fullmatch(":.*@", secret)]


def find_secrets(text: str, *, setting: bool = False) -> list[tuple[int, int]]:
    """The start and end of all that looks like a secret, by its shape or the name before it; in order, and apart.

    `setting` says that the text is a setting's value or one word of a command, and no prose.
    """
    found = [match.span() for piece in _SHAPES if piece in text for match in _shape(piece).finditer(text)]
    found += [match.span(1) for shape in _LIKELY_SHAPES for match in _compiled(shape).finditer(text)]
    spans: list[tuple[int, int]] = []
    for start, end in sorted([*found, *_named_values(text, setting)]):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        elif not _compiled(_REFERENCE).fullmatch(text, start, end):
            spans.append((start, end))
    return spans


def _named_values(text: str, setting: bool) -> Iterator[tuple[int, int]]:
    end = 0
    for named in _compiled(_NAMED).finditer(text):
        is_parameter = text[named.start() - 1 : named.start()] in ("?", "&")
        if named.start() < end or not is_secret_name((named[1] or named[3])[-80:], setting=setting or is_parameter):
            continue
        if named[2] == ":-":
            pattern = r"([^}\s][^}\n]*)"
        elif setting:
            pattern = _VALUE_IN_SETTING
        else:
            pattern = _VALUE_IN_COMMAND if named[2] in ("=", None) else _VALUE_IN_PROSE
        if value := _compiled(pattern).match(text, named.end()):
            end = value.end()
            yield value.span(value.lastindex or 0)


@lru_cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


@lru_cache
def _shape(piece: str) -> re.Pattern[str]:
    # In JSON, a token at the start of a line comes right after the "n" of `\n`.
    return _compiled(rf"(?:(?<![A-Za-z0-9])|(?<=\\[nt])){_SHAPES[piece]}")


def _items(environment: Mapping[str, str]) -> tuple[tuple[str | bytes, str | bytes], ...]:
    # os.environ decodes each name and value whenever it is read, which would take most of a call's time.
    return tuple(getattr(environment, "_data", environment).items())


@lru_cache(maxsize=16)
def _replacements(items: tuple[tuple[str | bytes, str | bytes], ...], words: bool) -> list[tuple[str, str]]:
    """Longest first, since one secret may hold another."""
    import json

    masks: dict[str, str] = {}

    def add(secret: str, mask: str) -> None:
        if len(secret) < _SHORTEST or re.match(_PATH, secret) or (not words and re.fullmatch(_SHORT_WORD, secret)):
            return
        for form in (secret, json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace")):
            masks.setdefault(form, mask)

    for raw_name, raw_value in items:
        name, value = os.fsdecode(raw_name), os.fsdecode(raw_value).strip()
        if is_secret_name(name, setting=True):
            add(re.sub(f"^{_SCHEME}", "", value), f"[{name} redacted]")
        for start, end in find_secrets(value) if re.match(r"[\w+:.-]+://", value) else ():
            password = value[start:end]
            add(password, "[redacted]")
            add(unquote(password), "[redacted]")
            if f":{password}@" in value:
                masks[f":{password}@"] = ":[redacted]@"
    return sorted(masks.items(), key=lambda item: -len(item[0]))
