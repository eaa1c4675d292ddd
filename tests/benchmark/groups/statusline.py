"""The whole process of a status line, after one more turn."""

from collections.abc import Iterator

from tests.benchmark.bench import Bench
from tests.benchmark.figures import Row, Times, faster, guarded, memory, size, within
from tests.benchmark.status_lines import CCSTATUSLINE, CCUSAGE, OURS, command, peak_of_refresh, refresh
from tests.benchmark.writers import ClaudeWriter


def measure(bench: Bench) -> Iterator[Row]:
    plan = bench.plan
    sizes = {OURS: plan.sizes, CCUSAGE: plan.sizes[:-1], CCSTATUSLINE: (plan.small,)}
    yield from guarded("Status line, no journal", _compare(bench, sizes, has_journal=False))
    sizes = dict.fromkeys((OURS, CCUSAGE), (plan.small, plan.large))
    yield from guarded("Status line, with a journal", _compare(bench, sizes, has_journal=True))


def _compare(bench: Bench, sizes: dict[str, tuple[float, ...]], has_journal: bool) -> Iterator[Row]:
    """`sizes` are those at which each program runs."""
    plan, times, case = bench.plan, Times(), "with a journal" if has_journal else "no journal"
    for megabytes in sizes[OURS]:
        session = bench.conversation(ClaudeWriter, megabytes)
        session.use_data_folder(bench.new_folder(), has_journal)
        commands = {name: command(name) for name in sizes if megabytes in sizes[name]}
        for words in commands.values():
            refresh(words, session)  # each makes its own files when it first runs
        for _ in range(plan.starts + 2):
            for name, words in commands.items():
                session.turn()
                with times.of((name, megabytes)):
                    refresh(words, session)
    targets = (
        (within, 2, CCUSAGE, plan.small),
        (faster, 5, CCUSAGE, plan.large),
        (faster, 3, CCSTATUSLINE, plan.small),
    )
    for compare, factor, peer, megabytes in targets:
        if peer in sizes:
            figures = f"Ours: {times.by_size(OURS, sizes[OURS])}. Theirs: {times.by_size(peer, sizes[peer])}"
            what = f"Status line, whole process, {size(megabytes)}, {case}"
            yield compare(factor, what, peer, times[OURS, megabytes], times[peer, megabytes], figures)
    peak = peak_of_refresh(bench.conversation(ClaudeWriter, plan.large))
    yield memory(f"Memory of the status line, {size(plan.large)}, {case}", peak)
