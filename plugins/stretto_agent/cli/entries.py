"""A conversation's entries on the screen, as they happen or afterwards."""

import json

from ..harness import plan_in_words
from ..history import Json
from .screen import Screen, one_line

_THINKING = "Thinking…"


class Narrator:
    def __init__(self, screen: Screen, is_live: bool) -> None:
        self._screen, self._is_live = screen, is_live
        self._call = ""
        self._has_streamed = False

    def on_text(self, piece: str | None) -> None:
        if piece is None and self._has_streamed:
            self._screen.say("The reply broke off, and starts again.", "dim")
        self._has_streamed = piece is not None
        self._screen.stream(piece or "")

    def on_entry(self, entry: Json) -> None:
        screen = self._screen
        match entry["type"]:
            case "user" if self._is_live:
                screen.live(_THINKING)
            case "user":
                screen.say("\n".join(f"> {line}" for line in entry["text"].splitlines()), "bold")
            case "assistant":
                screen.quote("" if self._has_streamed else entry["text"])
                self._has_streamed = False
            case "tool_start":
                self._call = f"{entry['tool']} {json.dumps(entry['arguments'], ensure_ascii=False)}"
                self._show_busy(f"… {one_line(self._call)}")
            case "tool_end":
                self._show_result(entry)
            case "question":
                screen.say("It asks:", "yellow")
                screen.quote(entry["question"])
            case "approval":
                self.show_approval(entry)
            case "plan":
                screen.quote(plan_in_words(entry["steps"]))
            case "note":
                screen.say(f"It was told: {one_line(entry['text'], 200)}", "yellow")
            case "waiting":
                screen.say(one_line(entry["text"], 1000), "yellow")
                self._show_busy(_THINKING)
            case "summary":
                screen.say("Earlier messages were summarised.", "dim")
            case "error":
                screen.say(one_line(entry["message"], 1000), "red")
            case "done":
                screen.end_line()

    def show_approval(self, entry: Json) -> None:
        """All of the arguments, since they are what is approved."""
        if warning := entry.get("warning"):
            self._screen.say(one_line(warning, 1000), "red")
        self._screen.say(f"It asks to call {one_line(entry['tool'], 300)} with:", "yellow")
        for name, value in entry["arguments"].items():
            is_block = isinstance(value, str) and "\n" in value
            shown = "\n    ".join(["", *value.split("\n")]) if is_block else f" {json.dumps(value, ensure_ascii=False)}"
            self._screen.quote(f"{name}:{shown}")

    def _show_result(self, entry: Json) -> None:
        call, self._call = one_line(self._call or entry["tool"]), ""
        if entry["success"]:
            self._screen.say(f"✓ {call} ({entry['ms']} ms)", "green")
        else:
            self._screen.say(f"✗ {call}\n  {one_line(entry['text'], 300)}", "red")
        self._show_busy(_THINKING)

    def _show_busy(self, text: str) -> None:
        if self._is_live:
            self._screen.live(text)
