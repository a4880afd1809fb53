"""Takes the secrets out of a settings file, and puts them back from the file that a restore replaces.

It reads tokens and not a document, so comments and layout stay, and a file with a fault is no way round it.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from stretto_hookspecs import find_secrets, is_secret_name, known_secrets

#: In `mcp.json` this is a variable that is unset, so its server says what it lacks and is sent no false key.
_PREFIX = "LEFT_OUT_"
_TOKEN = re.compile(
    r"""(?P<comment>(?<![\w:])//.*|/\*[\s\S]*?\*/)|"(?:[^"\\\n]|\\[\s\S])*+"?|'(?:[^'\\\n]|\\[\s\S])*+'?"""
    r"""|[][{},:]|(?:[^][{},:\s"']|:(?=//))+"""
)
_REFERENCE = re.compile(r"\$\{[^{}]*?(:-[^{}]+)?\}")
_SCHEME = re.compile(r"\s*(?:(?:bearer|basic|token)\s+)?", re.IGNORECASE)
_SWITCH = re.compile(r"true|false|null|none|oauth|basic|bearer|", re.IGNORECASE)
_PATH = re.compile(r"(?:~|\.\.?|\$\{[\w.]+\}|/[a-z]{3,}|/Users|[A-Za-z]:)[/\\]")
_PLAIN = re.compile(r"[A-Za-z]{1,7}|[\d.]{1,7}|https?://[\w.:-]+/?")
_SETTING_NAME = re.compile(
    r"(?:^|[_-])(?:env|level|mode|type|version|accept|agent|repo|repository|owner|org|project|workspace|team|branch"
    r"|region|host|domain|url|endpoint|namespace|bucket|database|model|user|locale|lang|tz)(?:_?name)?$",
    re.IGNORECASE,
)
#: As a generator of keys writes, in an address or as a bare argument. A commit or an image's digest is none.
_RUN = re.compile(r"(?<![\w+%@#-])(?<!sha256:)[\w+%-]{16,}=*")
_RANDOM = re.compile(r"(?=[A-Za-z]{0,40}\d)(?=\d{0,40}[A-Za-z])[A-Za-z\d]{12}|(?:-[\da-f]{4}){3}-")
_FLAG_IN_COMMENT = re.compile(r'"(-[\w-]+)",\s*"([^"]+)"')


class _Value(NamedTuple):
    token: re.Match[str]
    #: The keys that it stands under, and the flag before it in a list.
    keys: tuple[str, ...]


@dataclass(frozen=True)
class Hidden:
    text: str
    #: Each token that was changed, and what it was.
    originals: list[tuple[str, str]]


class SettingsFile:
    def __init__(self, path: str, content: bytes) -> None:
        self._is_mcp = path.lower().endswith("mcp.json")
        self._codec = json.detect_encoding(content).removesuffix("-sig")
        try:
            self.text = content.decode(self._codec)
        except UnicodeDecodeError:
            self._codec, self.text = "latin-1", content.decode("latin-1")

    def encode(self, text: str) -> bytes:
        return text.encode(self._codec, "backslashreplace")

    def hidden(self) -> Hidden:
        pieces, originals, used, end = list[str](), list[tuple[str, str]](), Counter[str](), 0
        for token, keys in _values(self.text):
            text = token[0] if token["comment"] else _unquoted(token[0])
            if not (spans := self._secrets(text, keys, bool(token["comment"]))):
                continue
            words = re.findall(r"[A-Z\d]+", " ".join(keys[_is_wrapped(keys) :]).upper())
            name = _PREFIX + ("_".join(words)[:80] or "VALUE")
            for start, stop in reversed(spans):
                used[name] += 1
                mask = "[left out]" if token["comment"] else f"${{{name}{f'_{used[name]}' * (used[name] > 1)}}}"
                text = text[:start] + mask + text[stop:]
            written = text if token["comment"] else json.dumps(text, ensure_ascii=False)
            originals.append((written, token[0]))
            pieces += [self.text[end : token.start()], written]
            end = token.end()
        return Hidden("".join([*pieces, self.text[end:]]), originals)

    def filled_from(self, present: "SettingsFile") -> str:
        """Only where the entry is otherwise the same, so that no key goes to another address or program."""
        hidden = present.hidden()
        if hidden.text == self.text:
            return present.text
        text, theirs, originals = self.text, self._entries(hidden.text), dict(hidden.originals)
        for entry, values in self._entries(self.text).items():
            for _, token in values if theirs.get(entry) == values else ():
                text = text.replace(token, originals.get(token, token))
        return text

    def _entries(self, text: str) -> dict[tuple[str, ...], list[tuple[tuple[str, ...], str]]]:
        entries = defaultdict(list)
        for token, keys in _values(text):
            if not token["comment"]:
                entries[keys[: self._depth(keys)]].append((keys, token[0]))
        return entries

    def _depth(self, keys: tuple[str, ...]) -> int:
        """How many of the keys only name a server or a model."""
        return 2 if _is_wrapped(keys) else int(self._is_mcp)

    def _secrets(self, text: str, keys: tuple[str, ...], is_comment: bool) -> list[tuple[int, int]]:
        """In order, and apart."""
        spans = find_secrets(text, setting=keys[-1:] not in (("description",), ("notes",)))
        spans += [found.span() for secret in known_secrets() for found in re.finditer(re.escape(secret), text)]
        if self._is_mcp and not _PATH.match(text):
            spans += [run.span() for run in _RUN.finditer(text) if _RANDOM.search(run[0])]
        if is_comment:
            spans += [flag.span(2) for flag in _FLAG_IN_COMMENT.finditer(text) if is_secret_name(flag[1])]
        elif self._is_whole_secret(text, keys[self._depth(keys) :]):
            spans.append((len(text) - len(_SCHEME.sub("", text, 1)), len(text)))
        for reference in _REFERENCE.finditer(text):
            first, last = reference.span()
            if not reference[1]:
                spans = [(start, end) for start, end in spans if not first <= start < end <= last]
            spans += [(first, last) for start, end in spans if start < last and first < end][:1]
        apart: list[tuple[int, int]] = []
        for start, end in sorted(spans):
            if apart and start <= apart[-1][1]:
                start, end = apart[-1][0], max(end, apart.pop()[1])
            apart.append((start, end))
        return apart

    def _is_whole_secret(self, text: str, keys: tuple[str, ...]) -> bool:
        literal = _REFERENCE.sub(lambda found: (found[1] or "")[2:], _SCHEME.sub("", text, 1)).strip(" :")
        if _SWITCH.fullmatch(literal) or _PATH.match(text):
            return False
        if any(is_secret_name(key, setting=True) for key in keys):
            return True
        # These hold keys under any name, so only what is plainly a setting stays.
        is_passed_on = self._is_mcp and keys[:1] in (("env",), ("headers",))
        return is_passed_on and not (_PLAIN.fullmatch(literal) or _SETTING_NAME.search(keys[-1]))


def left_out(text: str) -> list[str]:
    """The names that stand for secrets."""
    return re.findall(rf"\$\{{({_PREFIX}\w+)\}}", text)


def _is_wrapped(keys: tuple[str, ...]) -> bool:
    return keys[:1] in (("mcpServers",), ("servers",), ("models",))


def _values(text: str) -> Iterator[_Value]:
    """Each comment, and each token that is no key or punctuation."""
    keys, tokens = [""], list(_TOKEN.finditer(text))
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        if token["comment"]:
            yield _Value(token, ())
        elif token[0] in ("{", "["):
            keys.append("")
        elif token[0] in ("}", "]"):
            keys = keys[:-1] or [""]
        elif following and following[0] == ":":
            keys[-1] = _unquoted(token[0])
        elif token[0] not in (",", ":"):
            word = _unquoted(token[0])
            is_flag = bool(re.fullmatch(r"--?[A-Za-z][\w-]*", word))
            yield _Value(token, tuple(filter(None, keys[:-1] if is_flag and keys[-1][:1] == "-" else keys)))
            if keys[-1][:1] in ("", "-"):
                keys[-1] = word if is_flag else ""


def _unquoted(token: str) -> str:
    try:
        return str(json.loads(token, strict=False)) if token[0] == '"' else token.strip("'")
    except ValueError:
        return token.strip('"')
