"""Compare how our estimate grows over real sessions with how the provider's input did.

usage: python -m tests.benchmark.long_sessions TRANSCRIPT_OR_FOLDER...

A transcript lacks the system prompt, so whole requests cannot be compared, but their differences can. A
span is the shortest run of requests over which the input grows by 2,000 tokens, with no compaction, rewrite,
marked fall or change of model in it. Each session gives at most eight, evenly spread.
"""

import os
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from ctx_sidecar.core.job import Job
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.sidecar import Sidecar
from ctx_sidecar.view.session_view import open_view

LEAST_GROWTH, MOST_SPANS = 2_000, 8


def spans(history):
    start = None
    for index, sent in enumerate(history.requests):
        start = None if sent.events or index in history.falls else start
        if sent.usage and start and sent.usage.input - start.usage.input >= LEAST_GROWTH:
            yield start.exchange, sent.exchange
            start = None
        start = start or (sent if sent.usage else None)


def errors(view):
    found = list(spans(view.history()))
    taken = min(len(found), MOST_SPANS)
    for place in range(taken):
        first, last = map(view.count, found[(2 * place + 1) * len(found) // (2 * taken)])
        yield abs((last.estimated_total - first.estimated_total) / (last.total - first.total) - 1)


def main(paths, data_folder):
    sidecar, by_kernel = Sidecar(variables={"CTX_SIDECAR_HOME": data_folder}), defaultdict(list)
    for path in map(Path, paths):
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            with open_view(sidecar, Job(), SessionRef(path=os.path.abspath(file))) as view:
                if found := list(errors(view)):
                    by_kernel[view.session.info.kernel].append(found)
    print("| Kernel | Sessions | Spans | Median error | 90th percentile |\n| --- | --- | --- | --- | --- |")
    for kernel, sessions in sorted(by_kernel.items()):
        sizes = sorted(error for session in sessions for error in session)
        median, high = statistics.median(sizes), sizes[len(sizes) * 9 // 10]
        print(f"| {kernel} | {len(sessions)} | {len(sizes)} | {median:.1%} | {high:.1%} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1:], folder)
