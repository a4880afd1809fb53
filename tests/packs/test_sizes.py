import os
import sys

import pytest

from packs.sizes import TARGETS, play


@pytest.mark.slow
@pytest.mark.parametrize("size", TARGETS)
def test_each_size_of_work_keeps_to_its_calls_and_bytes(size, tmp_path):
    tally, (calls, most_bytes) = play(size, tmp_path / "slugs"), TARGETS[size]
    # The benchmark counts the paths too. Here their length must not matter.
    texts = "".join(tally.texts)
    for path in (os.environ["STRETTO_DATA_DIR"], str(tmp_path), sys.executable):
        texts = texts.replace(path, "")
    assert tally.calls <= calls
    assert len(texts.encode()) <= most_bytes
