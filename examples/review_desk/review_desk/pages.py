"""The HTML. Every value goes through `_fill`, so that an agent's text stays text."""

from collections.abc import Sequence
from html import escape

from stretto import Review

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Review desk</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<style>
body { font: 1rem/1.5 system-ui; max-width: 42rem; margin: 3rem auto; padding: 0 1rem }
pre { font: inherit; white-space: pre-wrap; overflow-wrap: anywhere; border-left: 4px solid #448AFF; padding: 1rem }
textarea { display: block; box-sizing: border-box; width: 100%; margin: .5rem 0; font: inherit }
button { font: inherit; padding: .3rem 1rem }
</style><h1>Review desk</h1>"""
_START = """<form method="post" action="/runs">
<label>What is to be announced?<textarea name="request" required></textarea></label><button>Start</button></form>"""
_REVIEW = """<h2>{artifact}, revision {revision}</h2><pre>{content}</pre>
<form method="post" action="/verdicts">
<input type="hidden" name="context" value="{context}">
<input type="hidden" name="artifact" value="{artifact}">
<input type="hidden" name="revision" value="{revision}">
<label>Comment<textarea name="comment"></textarea></label>
<button name="approved" value="true">Approve</button> <button name="approved" value="false">Reject</button></form>"""


def _fill(template: str, **values: object) -> str:
    return template.format_map({name: escape(str(value)) for name, value in values.items()})


def start(outcome: str = "") -> str:
    return _HEAD + (_fill("<h2>The last run</h2><pre>{outcome}</pre>", outcome=outcome) if outcome else "") + _START


def working() -> str:
    return _HEAD + '<meta http-equiv="refresh" content="1"><p>The agents are at work.</p>'


def reviews(pending: Sequence[Review]) -> str:
    return _HEAD + "".join(_fill(_REVIEW, **vars(review)) for review in pending)


def refusal(message: str) -> str:
    return _HEAD + _fill('<p role="alert">{message}</p><a href="/">Back to the desk</a>', message=message)
