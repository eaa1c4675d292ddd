"""The first `context/usage` that a started server answers, with an empty data folder."""

from collections.abc import Iterator

from tests.benchmark.bench import Bench, check_usage
from tests.benchmark.figures import Row, Times, size, within
from tests.benchmark.writers import WRITERS


def measure(bench: Bench) -> Iterator[Row]:
    plan, times = bench.plan, Times()
    for kind in WRITERS:
        sessions = {megabytes: bench.conversation(kind, megabytes) for megabytes in plan.sizes_of(kind)}
        for _ in range(plan.starts):
            for megabytes, session in sessions.items():
                with bench.server(session) as server, times.of((kind, megabytes)):
                    check_usage(server.usage(session.ref), session)
        what = f"First usage, {size(plan.large)}, {kind.title}"
        small, large = times[kind, plan.small], times[kind, plan.large]
        yield within(3, what, f"ours at {size(plan.small)}", large, small, times.by_size(kind, sessions))
