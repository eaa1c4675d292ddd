"""What the capture extension costs the kernel that runs it."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from tests.benchmark.bench import Bench
from tests.benchmark.figures import Row, within
from tests.live.pi_family.agent import runtime
from tests.support.client import clean_environment

_SCRIPT = Path(__file__).parents[1] / "capture.ts"


def measure(bench: Bench) -> Iterator[Row]:
    for name in ("bun", "node"):
        home = bench.new_folder()
        environment = clean_environment(home, TMPDIR=str(home), NODE_NO_WARNINGS="1")
        result = json.loads(subprocess.check_output([runtime(name), _SCRIPT], env=environment, cwd=home))
        what = f"Capture extension, per 1 MB request, {result['runtime']}"
        yield within(3, what, "`JSON.stringify`", result["captureMs"] / 1000, result["stringifyMs"] / 1000)
