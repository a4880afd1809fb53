"""A program that follows a release's user docs keeps working."""

from compatibility.surface import SNAPSHOT, surface


def test_what_the_docs_show_changes_only_on_purpose():
    assert surface() == SNAPSHOT.read_text(encoding="utf-8").splitlines(), (
        "If this is meant, run surface.py. If it breaks a program, give the upgrade step in CHANGELOG.md."
    )
