"""Shows what is under review. It is shown as source: rendering would hide comments and the targets of links."""

from difflib import unified_diff

from stretto_hookspecs import harmless

from .session import Json, Session
from .team import server_url
from .terminal import Styled, Terminal

_LEXERS = {"md": "markdown", "json": "json", "html": "html"}
_PATCH_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_MOST_HIGHLIGHTED = 200_000


def read_review(session: Session, artifact: str, whole: bool = False) -> Json:
    shown = session.call("review_read", artifact_id=artifact, whole=whole or None)
    # Another run may become the active one while the person reads.
    session.context = shown["context"]
    return shown


def is_code(document: Json) -> bool:
    return bool(document["format"] == "diff")


def show_review(session: Session, review: Json, whole: bool = False) -> None:
    """The document, or what has changed since the revision that was last judged, and what approving it will redo."""
    terminal, previous = session.terminal, review["previous"]
    changes = "" if whole or not previous or is_code(review) else _changes(session, review)
    facts = [f"revision {review['revision']}"]
    facts += ["an amendment"] if review["amendment"] else []
    facts += [f"changes since revision {previous}"] if changes else []
    if is_code(review):
        title = terminal.drawn(Styled(review["artifactId"], "bold"), f" of {review['context']}, {', '.join(facts)}")
        terminal.page(f"{title}\n\n{_drawn_patch(terminal, review['content'])}")
    else:
        terminal.say(Styled(review["artifactId"], "bold"), f", {', '.join(facts)}")
        terminal.say(*(() if server_url() else (Styled(review["path"], "dim"), "\n")))
        language = "diff" if changes else _LEXERS.get(review["format"], "text")
        show_source(terminal, changes or review["content"], language)
    terminal.say()
    for rejection in reversed(review["rejections"]):
        terminal.say(Styled(f"Revision {rejection['revision']} was rejected: ", "yellow"), rejection["comment"].strip())
    if review["redo"] and not getattr(session.args, "keep", False):
        terminal.say(Styled(f"Approving it redoes {', '.join(review['redo'])}, and what follows.", "yellow"))


def show_document(terminal: Terminal, document: Json) -> None:
    text, language = document["content"], _LEXERS.get(document["format"], "text")
    terminal.page(_drawn_patch(terminal, text) if is_code(document) else _drawn_source(terminal, text, language))


def _drawn_patch(terminal: Terminal, text: str) -> str:
    """A summary, and then a patch as git colours it. A line's own text can never pass for a file's header."""
    lines, part = [], "summary"
    for line in harmless(text).rstrip("\n").split("\n"):
        if line.startswith("diff --git "):
            part = "header"
        elif part != "summary" and line.startswith("@@"):
            part = "hunk"
        style = _PATCH_STYLES.get(line[:1], "") if part == "hunk" else "bold" if part == "header" else ""
        lines.append(terminal.drawn(Styled(line, style), "\n"))
    return "".join(lines)


def _changes(session: Session, review: Json) -> str:
    old = session.call("artifact_read", artifact_id=review["artifactId"], revision=review["previous"])
    return difference(old, review)


def difference(old: Json, new: Json) -> str:
    """A unified diff of two revisions."""
    before, after = (harmless(version["content"]).splitlines() for version in (old, new))
    names = (f"revision {old['revision']}", f"revision {new['revision']}")
    return "\n".join(unified_diff(before, after, *names, lineterm=""))


def show_source(terminal: Terminal, text: str, language: str) -> None:
    terminal.write_drawn(_drawn_source(terminal, text, language))


def _drawn_source(terminal: Terminal, text: str, language: str) -> str:
    source = harmless(text).rstrip("\n") + "\n"
    is_worth_colour = terminal.has_colour and len(source) <= _MOST_HIGHLIGHTED
    return _highlight(source.expandtabs(4), language) if is_worth_colour else source


def _highlight(source: str, language: str) -> str:
    from rich.console import Console
    from rich.syntax import Syntax

    coloured = Syntax(source, language, theme="ansi_dark").highlight(source)
    # A code fence lets the author choose a lexer, so make sure that the text came back whole.
    if coloured.plain != source:
        return source
    console = Console(force_terminal=True, color_system="standard")
    with console.capture() as drawn:
        console.print(coloured, soft_wrap=True, end="")
    return drawn.get()
