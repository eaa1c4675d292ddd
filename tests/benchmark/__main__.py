"""Measure speed and memory beside the peers and the floors, and print a Markdown table."""

import argparse
import os
import platform
import sys
import tempfile
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from tests.benchmark.bench import FULL, QUICK, Bench
from tests.benchmark.figures import HEADING, guarded

# Memory comes last, because its turns make the shared transcripts much larger.
GROUPS = (
    "usage", "first", "statusline", "push", "breakdown", "start", "capture", "growth",
    "turn", "timeline", "panel", "screenshots", "overview", "memory",
)  # fmt: skip


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.benchmark", description=__doc__)
    parser.add_argument("--only", choices=GROUPS, action="append", help="run this group; may be repeated")
    parser.add_argument("--quick", action="store_true", help="use small sizes, to try the benchmark itself")
    arguments = parser.parse_args()
    if find_spec("ctok") is None:
        parser.error("Claude's rows are counted with ctok, which needs Python 3.12 or newer")
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"Python {platform.python_version()}, {machine}, load {os.getloadavg()[0]:.1f} at the start.\n")
    print(HEADING, flush=True)
    with tempfile.TemporaryDirectory(prefix="ctx-benchmark-") as scratch:
        bench = Bench(QUICK if arguments.quick else FULL, Path(scratch).resolve())
        finished = [_run(name, bench) for name in GROUPS if name in (arguments.only or GROUPS)]
    return 0 if all(finished) else 1


def _run(group: str, bench: Bench) -> bool:
    """Prints the group's rows, and returns whether all could be measured."""
    start, has_failed = time.monotonic(), False
    for row in guarded(
        f"The group `{group}`", import_module(f"tests.benchmark.groups.{group}").measure(bench)
    ):
        print(row, flush=True)
        has_failed |= row.has_failed
    print(f"{group} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    return not has_failed


if __name__ == "__main__":
    sys.exit(main())
