"""The processor time that one more turn costs in a huge context, beside one that is a tenth of it."""

from collections.abc import Iterator
from pathlib import Path

from tests.benchmark.bench import Bench, check_near, check_panel, pushed_next, titled
from tests.benchmark.conversation import Conversation
from tests.benchmark.figures import Row, Times, guarded, memory, within
from tests.benchmark.processes import peak_megabytes, processor_seconds
from tests.benchmark.writers import WRITERS, Writer

_TOKENS_PER_REQUEST = 500
_TURNS = 11


def measure(bench: Bench) -> Iterator[Row]:
    for kind in WRITERS:
        yield from guarded(f"One more turn, {kind.title}", _of_kernel(bench, kind))


def _of_kernel(bench: Bench, kind: type[Writer]) -> Iterator[Row]:
    sessions = {}
    for requests in (bench.plan.requests // 10, bench.plan.requests):
        sessions[requests] = bench.new_conversation(kind)
        sessions[requests].grow_context(requests, _TOKENS_PER_REQUEST)
    # Both cases use one data folder, so that the slow first count, which is not measured, is made once.
    data_folder = bench.new_folder()
    for has_journal in (False, True):
        case = titled(kind, has_journal)
        yield from guarded(f"One more turn, {case}", _compare(bench, sessions, data_folder, has_journal))


def _compare(
    bench: Bench, sessions: dict[int, Conversation], data_folder: Path, has_journal: bool
) -> Iterator[Row]:
    (few, small), (many, large) = sessions.items()
    theirs, _ = _follow(bench, small, data_folder, has_journal)
    ours, peak = _follow(bench, large, data_folder, has_journal)
    case = titled(type(large.writer), has_journal)
    extent = f"{many * _TOKENS_PER_REQUEST:,} tokens and {many:,} requests, {case}"
    baseline = f"that at {few * _TOKENS_PER_REQUEST:,} and {few:,}"
    for name in ("`next`", "the panel"):
        yield within(3, f"Processor for {name} after a turn, {extent}", baseline, ours[name], theirs[name])
    yield memory(f"Memory at {extent}", peak)


def _follow(bench: Bench, session: Conversation, data_folder: Path, has_journal: bool) -> tuple[Times, float]:
    """Returns the processor times of the turns, and the peak memory."""
    times, asked = Times(), {"session": session.ref}
    with bench.server(session, has_journal, data_folder) as server:
        server.ask("context/subscribe", asked)
        pushed_next(server, session)
        session.turn()  # if all so far was in the count cache, it is this turn that loads the tokenizer
        pushed_next(server, session)
        server.ask("context/panel", asked)
        for _ in range(_TURNS):
            with times.of("`next`", lambda: processor_seconds(server)):
                session.turn()
                estimate = pushed_next(server, session)
            with times.of("the panel", lambda: processor_seconds(server)):
                panel = server.ask("context/panel", asked)
            check_near(estimate, session.tokens)
            check_panel(panel, session)
        return times, peak_megabytes(server)
