"""Full-text search in a folder of documents, in English and Chinese."""

import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from hashlib import sha256
from pathlib import Path

from stretto_hookspecs import decode_text

from .session import Session

_ENDINGS = (".md", ".markdown", ".mdx", ".txt", ".d.ts", ".d.ets")
_LARGEST_FILE = 8 * 2**20
_PASSAGE_CHARACTERS = 1500
_RESULTS = 200
#: A passage's row id is its file's times this, plus its own number.
_PER_FILE = 2**20
_HAN = r"\u3400-\u9fff\uf900-\ufaff"
_WORD = re.compile(rf"([{_HAN}]+)|[^\W_{_HAN}]+")
_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp TEXT);
CREATE VIRTUAL TABLE IF NOT EXISTS passages
    USING fts5(title, body, source UNINDEXED, text UNINDEXED, tokenize='porter');
"""


def search_folder(session: Session, folder: Path, keywords: Sequence[str]) -> list[tuple[str, str]]:
    """(source, passage) pairs, the best first."""
    query = " OR ".join(filter(None, (_phrase(word) for keyword in keywords for word in keyword.split())))
    index = session.store("indexes") / f"{sha256(os.fsencode(folder)).hexdigest()[:16]}.db"
    index.parent.mkdir(parents=True, exist_ok=True)
    with session.alone(index, "Waiting for the index"), closing(sqlite3.connect(index, timeout=30)) as db:
        db.executescript(_SCHEMA)
        _update(session, db, folder)
        best = "SELECT source, text FROM passages WHERE passages MATCH ? ORDER BY bm25(passages, 5, 1) LIMIT ?"
        return db.execute(best, (query, _RESULTS)).fetchall() if query else []


def _tokens(text: str) -> Iterator[str]:
    """Chinese has no spaces, so each character stands with the next. Trigrams would miss words such as 路由."""
    for word in _WORD.finditer(text):
        yield from (word[1][start : start + 2] for start in range(len(word[1]))) if word[1] else [word[0]]


def _phrase(word: str) -> str:
    """Pairs are asked for one by one, so that a long Chinese keyword still finds the passages with most of it."""
    parts = []
    for run in re.split(rf"([{_HAN}]+)", word):
        tokens = list(_tokens(run))
        if re.match(rf"[{_HAN}]", run):
            parts += [f'"{pair}"' for pair in tokens[:-1]] or [f'"{run}" *']
        elif tokens:
            parts.append(f'"{" ".join(tokens)}"')
    return " OR ".join(parts)


def _update(session: Session, db: sqlite3.Connection, folder: Path) -> None:
    known = dict(db.execute("SELECT path, stamp FROM files"))
    present = dict(_documents(folder))
    stale = sorted({path for path, _ in known.items() ^ present.items()})
    for done, path in enumerate(stale):
        if done % 100 == 0:
            db.commit()
            session.report(f"Indexing the documents: {done} of {len(stale)}")
            session.pause()
        for (id,) in db.execute("DELETE FROM files WHERE path = ? RETURNING id", (path,)).fetchall():
            db.execute("DELETE FROM passages WHERE rowid >= ? AND rowid < ?", (id * _PER_FILE, (id + 1) * _PER_FILE))
        if path in present:
            id = db.execute("INSERT INTO files (path, stamp) VALUES (?, ?)", (path, present[path])).lastrowid or 0
            rows = (
                (
                    id * _PER_FILE + number,
                    " ".join(_tokens(f"{Path(path).name} {title}")),
                    " ".join(_tokens(text)),
                    path,
                    text,
                )
                for number, (title, text) in enumerate(_passages(folder / path))
            )
            db.executemany("INSERT INTO passages (rowid, title, body, source, text) VALUES (?, ?, ?, ?, ?)", rows)
    db.commit()


def _documents(folder: Path) -> Iterator[tuple[str, str]]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(parent, name) for name in names if name.lower().endswith(_ENDINGS) and name.isprintable()):
            if path.is_file() and (status := path.stat()).st_size <= _LARGEST_FILE:
                yield path.relative_to(folder).as_posix(), f"{status.st_mtime_ns} {status.st_size}"


def _passages(path: Path) -> Iterator[tuple[str, str]]:
    """Each with its heading. A passage ends at the next heading, or at a blank line once it is long."""
    title, passage, is_code = "", "", False
    for line in decode_text(path.read_bytes(), errors="replace").splitlines(keepends=True):
        is_code ^= line.lstrip().startswith("```")
        is_heading = not is_code and re.match(r"#{1,6} ", line)
        is_full = len(passage) > _PASSAGE_CHARACTERS * (2 if line.strip() else 1)
        if (is_heading or is_full) and passage.strip():
            yield title, passage.strip()
            passage = ""
        title = line if is_heading else title
        passage += line
    if passage.strip():
        yield title, passage.strip()
