"""Collecting per-test results adds little: a real suite through `run_suite`, against the same command run bare."""

import os
import sys
from pathlib import Path
from time import perf_counter

from figures import ratio

from stretto_hookspecs.testing.kits.base import Stage
from stretto_hookspecs.testing.kits.requests import capture_action_request
from stretto_tests.collecting import run_suite

#: CPython's own tests of these modules: many short tests, so that the cost of each report shows.
MODULES = ["test.test_argparse", "test.test_decimal"]


def measure(rounds):
    stage = Stage(Path(os.environ["HOME"], "stage"), {}, ())
    with stage.cleanup:
        work, root = capture_action_request(stage).work, stage.project_dir
        runners = work.host.providers("runners").values()
        for runner, words in (("unittest", MODULES), ("pytest", ["-q", "--pyargs", MODULES[0]])):
            argv, pairs = [sys.executable, "-m", runner, *words], []
            for _ in range(rounds):
                start = perf_counter()
                result = run_suite(work, runners, argv, cwd=root, root=root)
                middle = perf_counter()
                bare = work.run(argv, cwd=root, env={"CI": "true"})
                pairs.append((middle - start, perf_counter() - middle))
                assert len(result.tests) > 1000 and not result.stopped, result.log[-2000:]
                assert result.exit_code == bare.exit_code
            yield ratio(f"{runner}, {len(result.tests):,} tests: collecting / bare", pairs, 1.05)
