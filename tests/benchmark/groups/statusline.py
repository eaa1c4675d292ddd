"""The whole process of a status line, after one more turn."""

from collections.abc import Iterator

from tests.benchmark.bench import Bench
from tests.benchmark.figures import Row, Times, faster, size
from tests.benchmark.status_lines import CCSTATUSLINE, CCUSAGE, OURS, command, refresh
from tests.benchmark.writers import ClaudeWriter


def measure(bench: Bench) -> Iterator[Row]:
    plan, times = bench.plan, Times()
    sizes = {OURS: plan.sizes, CCUSAGE: plan.sizes[:-1], CCSTATUSLINE: plan.sizes[:-1]}
    for megabytes in plan.sizes:
        session = bench.conversation(ClaudeWriter, megabytes)
        session.move_to(bench.new_folder())
        commands = {name: command(name) for name in sizes if megabytes in sizes[name]}
        for words in commands.values():
            refresh(words, session)  # each makes its own files when it first runs
        for _ in range(plan.starts + 2):
            for name, words in commands.items():
                session.turn()
                with times.of((name, megabytes)):
                    refresh(words, session)
    for peer, factor, megabytes in ((CCUSAGE, 4, plan.large), (CCSTATUSLINE, 3, plan.small)):
        figures = f"Ours: {times.by_size(OURS, sizes[OURS])}. Theirs: {times.by_size(peer, sizes[peer])}"
        what = f"Status line, whole process, {size(megabytes)}"
        yield faster(factor, what, peer, times[OURS, megabytes], times[peer, megabytes], figures)
