"""How the timeline and the diff, which look at a session's whole past, grow with it."""

import queue
from collections.abc import Iterator
from contextlib import suppress

from tests.benchmark.bench import Bench, settle
from tests.benchmark.figures import Row, Times, size, within
from tests.benchmark.writers import WRITERS, Writer
from tests.support.client import PATIENCE

_NOISE = 1.25


def measure(bench: Bench) -> Iterator[Row]:
    for kind in WRITERS:
        yield from _of_kernel(bench, kind)


def _of_kernel(bench: Bench, kind: type[Writer]) -> Iterator[Row]:
    """Each is asked once, as a user would: the present context has been counted, and the past has not."""
    plan, times, methods = bench.plan, Times(), ("diff", "timeline")
    for megabytes in plan.sizes[:-1]:
        session = bench.conversation(kind, megabytes)
        with bench.server(session) as server:
            settle(server, session)
            for method in methods:
                with suppress(queue.Empty), times.of((method, megabytes)):
                    server.ask(f"context/{method}", {"session": session.ref})
    for method in methods:
        what = f"First {method}, time per MB at {size(plan.large)}, {kind.title}"
        baseline = f"that at {size(plan.medium)}"
        answered = [megabytes for megabytes in plan.sizes if (method, megabytes) in times.taken]
        figures = times.by_size(method, answered)
        if answered == list(plan.sizes[:-1]):
            large, medium = (times[method, megabytes] / megabytes for megabytes in (plan.large, plan.medium))
            yield within(_NOISE, what, baseline, large, medium, figures)
        else:
            yield Row(what, f"within {_NOISE}x {baseline}", f"{figures}, then none in {PATIENCE} s", False)
