"""Compare our estimate of recorded requests with what their providers reported.

usage: python -m tests.benchmark.accuracy FILE_OR_FOLDER...

Each line of a .jsonl file is one recording: {"api", "model", "request", "usage"}. The request is the
body that was sent, and the usage is the provider's own object.
"""

import json
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from ctx_sidecar.core.settings import Settings
from ctx_sidecar.counting.counter import Counter
from ctx_sidecar.providers import parse_request
from ctx_sidecar.providers.usage import read_usage

HEADINGS = ("API", "Tokenizer", "Requests", "Median error", "90th percentile", "Within 5% or 30 tokens")


def recordings(paths):
    for path in map(Path, paths):
        for file in sorted(path.glob("*.jsonl")) if path.is_dir() else [path]:
            yield from (json.loads(line) for line in file.read_bytes().splitlines() if line.strip())


def compare(counter, recording):
    """The table row that a recording belongs in, our estimate and the provider's count."""
    api = recording["api"].replace("_", "-")
    measurement = counter.measure(parse_request(api, recording["request"]), recording["model"])
    counts = [count for count in measurement.counts if count]
    estimate = measurement.framing + sum(count.tokens or 0 for count in counts)
    tokenizer = next((count.tokenizer for count in counts if count.tokenizer), "none")
    if any(count.tokens is None for count in counts):
        tokenizer = "with parts of unknown size"
    return api, tokenizer, estimate, read_usage(recording["usage"], api).input


def summary(pairs):
    errors = sorted(abs(estimate - true) / true for estimate, true in pairs)
    close = statistics.mean(abs(estimate - true) <= max(30, 0.05 * true) for estimate, true in pairs)
    tail = errors[int(len(errors) * 0.9)]
    return str(len(pairs)), f"{statistics.median(errors):.1%}", f"{tail:.1%}", f"{close:.0%}"


def table(paths):
    groups = defaultdict(list)
    with tempfile.TemporaryDirectory() as cache:
        counter = Counter(Settings(), Path(cache))
        for recording in recordings(paths):
            api, tokenizer, estimate, true = compare(counter, recording)
            groups[api, "all"].append((estimate, true))
            groups[api, tokenizer].append((estimate, true))
    return [(*group, *summary(pairs)) for group, pairs in sorted(groups.items())]


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    for row in [HEADINGS, ["---"] * len(HEADINGS), *table(sys.argv[1:])]:
        print("|", " | ".join(row), "|")
