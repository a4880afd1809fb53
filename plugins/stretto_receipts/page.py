"""A receipt as a page that needs no script and no other file."""

from html import escape
from importlib.resources import files

from .summary import Json
from .tables import Cell, Table, changed_files, criteria, figures, hashes, moment, tables, test_fates
from .wording import ENDINGS, STALE, cautions, change_size, code_review, freshness, one_line, workflow_of

_TONES = {"completed": "good", "active": "caution"}


def render(receipt: Json, tree: str | None, closing_note: str) -> str:
    summary = receipt["summary"]
    project, context, status = _text(receipt["project"]), _text(receipt["context"]), summary["status"]
    period = " to ".join(moment(at) for at in (summary["startedAt"], summary["endedAt"]) if at)
    request, note = ("\n".join(map(_text, text.splitlines())) for text in (summary["request"], closing_note))
    place = "".join(
        f", {words} <code>{_text(summary[key])}</code>"
        for words, key in (("begun on the branch", "branch"), ("from commit", "baseCommit"))
        if summary[key]
    )
    tiles = "".join(f"<li><b>{figure}</b>{label}</li>" for figure, label in figures(summary, tree))
    warnings = "".join(
        f"<li>{sentence}: {', '.join(f'<code>{_text(name)}</code>' for name in names)}</li>"
        for _, sentence, names in cautions(summary)
    )
    if is_stale := freshness(summary, tree) == "stale":
        warnings = f"<li>{STALE}.</li>{warnings}"
    tone = "caution" if is_stale and status == "completed" else _TONES.get(status, "bad")
    identity = "".join(f"<dt>{label}</dt><dd>{_cell(cell)}</dd>" for label, cell in hashes(receipt))
    first = filter(None, (changed_files(summary), criteria(summary), test_fates(summary)))
    sections = "\n".join(map(_table, [*first, *tables(summary)]))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Receipt: {project} {context}</title>
<style>
{files(__package__).joinpath("page.css").read_text(encoding="utf-8")}</style>
</head>
<body>
<main>
<header>
<p class="kicker">Stretto receipt</p>
<h1>{project} <span>{context}</span></h1>
<p class="stamp {tone}">The run {ENDINGS[status]}</p>
<p class="when">Workflow <code>{_text(workflow_of(summary))}</code> · {period} UTC</p>
</header>
{request and f"<blockquote>{request}</blockquote>"}
{note and f"<p>The agent's closing note:</p><blockquote>{note}</blockquote>"}
<p>{change_size(summary)}{place}. {_text(code_review(summary, tree)[1])}</p>
<ul class="figures">{tiles}</ul>
{warnings and f'<ul class="cautions">{warnings}</ul>'}
{sections}
<section><h2>Hashes</h2><dl>{identity}</dl></section>
<footer>This page proves nothing by itself. Check the JSON form:
<code>stretto receipt --check FILE --repo .</code></footer>
</main>
</body>
</html>
"""


def _text(text: str) -> str:
    return escape(one_line(text))


def _cell(cell: Cell) -> str:
    if cell.kind == "hash":
        return f'<code class="hash" title="{_text(cell.text)}">{_text(cell.text[:12])}</code>'
    if cell.kind == "list":
        return "<br>".join(f"<code>{_text(name)}</code>" for name in cell.text.splitlines())
    tag = "code" if cell.kind == "code" else "span"
    return f'<{tag} class="{cell.kind}">{_text(cell.text)}</{tag}>'


def _table(table: Table) -> str:
    head = "".join(f"<th>{name}</th>" for name in table.columns)
    rows = "\n".join(f"<tr>{''.join(f'<td>{_cell(cell)}</td>' for cell in row)}</tr>" for row in table.rows)
    return (
        f"<section><h2>{table.title} <span>{len(table.rows):,}</span></h2>"
        f'<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>\n{rows}\n</tbody></table></div></section>'
    )
