"""A program written against a release keeps working."""

from compatibility.surface import pinned, surface


def test_the_public_surface_only_grows_and_only_on_purpose():
    now, promised = surface(), pinned()
    assert sorted(promised - now) == [], "Programs rely on these. Put them back."
    assert sorted(now - promised) == [], "These will be public for good. If that is meant, run surface.py."
