"""`context/usage` after one more turn, beside ccusage's refresh."""

from collections.abc import Iterator
from contextlib import ExitStack
from random import Random

from tests.benchmark.bench import Bench, check_usage, settle
from tests.benchmark.figures import Row, Times, faster, size, within
from tests.benchmark.status_lines import CCUSAGE, command, refresh
from tests.benchmark.writers import WRITERS, ClaudeWriter


def measure(bench: Bench) -> Iterator[Row]:
    plan, times, ccusage = bench.plan, Times(), command(CCUSAGE)
    sessions = {(kind, mb): bench.conversation(kind, mb) for kind in WRITERS for mb in plan.sizes_of(kind)}
    with ExitStack() as stack:
        servers = {key: stack.enter_context(bench.server(session)) for key, session in sessions.items()}
        for seed in range(plan.rounds):
            for key, session in sessions.items():
                settle(servers[key], session)
            with times.of(CCUSAGE):
                refresh(ccusage, sessions[ClaudeWriter, plan.large])
            for key in Random(seed).sample(list(sessions), len(sessions)):
                sessions[key].turn()
                with times.of(key):
                    usage = servers[key].usage(sessions[key].ref)
                check_usage(usage, sessions[key])
    for kind in WRITERS:
        what = f"Usage after one more turn, {size(plan.large)}, {kind.title}"
        small, large = times[kind, plan.small], times[kind, plan.large]
        yield faster(100, what, CCUSAGE, large, times[CCUSAGE])
        yield within(
            2, what, f"ours at {size(plan.small)}", large, small, times.by_size(kind, plan.sizes_of(kind))
        )
