"""Fuzzes Stretto's own parsers with atheris, each in a process of its own. docs/data.md describes it."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

NAMES = ("references", "paths", "schemas", "guard", "harmonia", "events", "go", "cargo", "junit", "logs")
#: Coverage of these guides the fuzzer. Watching the whole engine would only slow it down.
WATCHED = (
    *("stretto.packs", "stretto_harmonia.schemas", "stretto.documents", "stretto.names", "stretto.runs"),
    *("stretto_assistants.guard", "stretto_shellwords", "stretto_harmonia", "stretto_toolkit.places"),
    *("stretto_tests.runners", "stretto_tests.findings"),
)
_LONGEST = 12_000


def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit("an input reached for the network")


def fuzz(name, folder, seconds, seed):
    """It goes on after a finding, and keeps one input for each place where something broke."""
    import atheris

    from fuzz.mutating import mutate
    from fuzz.targets import TARGETS, seeds_of

    sys.addaudithook(refuse_network)
    target, seen = TARGETS[name](folder / "scratch"), set()
    for number, data in enumerate(seeds_of(target)):
        (folder / "corpus" / f"seed-{number}").write_bytes(data)
        target.check(data)
    watch(atheris)

    def try_one(data):
        try:
            target.check(data)
        except (Exception, SystemExit) as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            key = last.filename, last.lineno, str(error)[:60] if isinstance(error, AssertionError) else type(error)
            if key not in seen:
                seen.add(key)
                (path := folder / f"finding-{len(seen)}").write_bytes(data)
                print(f"  {path}: {ascii(error)[:200]} at {Path(last.filename).name}:{last.lineno}", flush=True)

    def mutator(data, most, seed):
        return mutate(data, seed, target.words, lambda raw: atheris.Mutate(raw, len(raw) + 32))[:most]

    options = [f"-max_total_time={seconds}", f"-seed={seed}", f"-max_len={_LONGEST}", "-timeout=20"]
    options += [f"-artifact_prefix={folder}/finding-", "-print_final_stats=1", "-len_control=0"]
    atheris.Setup([sys.argv[0], str(folder / "corpus"), *options], try_one, custom_mutator=mutator)
    atheris.Fuzz()


def watch(atheris):
    import gc
    from types import FunctionType

    for function in gc.get_objects():
        if isinstance(function, FunctionType) and function.__globals__.get("__name__", "").startswith(WATCHED):
            atheris.instrument_func(function)


def replay(name, file):
    from fuzz.targets import TARGETS

    sys.addaudithook(refuse_network)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HOME"] = folder
        TARGETS[name](Path(folder).resolve()).check(file.read_bytes())


def supervise(name, seconds, seed):
    folder = Path(tempfile.mkdtemp(prefix=f"stretto-fuzz-{name}-")).resolve()
    for part in ("corpus", "scratch"):
        (folder / part).mkdir()
    command = [sys.executable, __file__, name, f"--seconds={seconds}", f"--seed={seed}", f"--inside={folder}"]
    environment = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(folder / "scratch" / "home")}
    ended = subprocess.run(command, env=environment, stderr=subprocess.PIPE, text=True, errors="replace")
    findings, runs = list(folder.glob("finding-*")), re.search(r"number_of_executed_units: *(\d+)", ended.stderr)
    if ended.returncode or not runs:
        print(f"{name}: FAILED, in {folder}\n{ended.stderr[-3000:]}", flush=True)
        return False
    print(f"{name}: {int(runs[1]):,} inputs, {len(findings)} findings", flush=True)
    if not findings:
        shutil.rmtree(folder)
    return not findings


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"{', '.join(NAMES)}; default: all")
    parser.add_argument("--seconds", type=int, default=45, help="for each target")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--replay", type=Path, metavar="FILE", help="give one target a finding again")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if set(args.targets) - set(NAMES) or (args.replay and len(args.targets) != 1):
        parser.error(f"the targets are {', '.join(NAMES)}, and --replay takes one")
    if args.replay:
        return replay(args.targets[0], args.replay)
    if args.inside:
        return fuzz(args.targets[0], args.inside, args.seconds, args.seed)
    return [supervise(name, args.seconds, args.seed) for name in args.targets or NAMES].count(False)


if __name__ == "__main__":
    sys.exit(main())
