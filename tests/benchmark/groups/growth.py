"""How the first diff, which numbers its requests in the whole session, grows with it."""

from collections.abc import Iterator

from tests.benchmark.bench import Bench, settle
from tests.benchmark.figures import Row, Times, guarded, size, within
from tests.benchmark.writers import WRITERS, Writer

_NOISE = 1.25


def measure(bench: Bench) -> Iterator[Row]:
    for kind in WRITERS:
        what = f"First diff, time per MB at {size(bench.plan.large)}, {kind.title}"
        yield from guarded(what, _of_kernel(bench, kind, what))


def _of_kernel(bench: Bench, kind: type[Writer], what: str) -> Iterator[Row]:
    """It is asked once, as a user would: the present context has been counted, and the past has not."""
    times, sizes = Times(), (bench.plan.medium, bench.plan.large)
    for megabytes in sizes:
        session = bench.conversation(kind, megabytes)
        with bench.server(session) as server:
            settle(server, session)
            with times.of((kind, megabytes)):
                server.ask("context/diff", {"session": session.ref})
    medium, large = (times[kind, megabytes] / megabytes for megabytes in sizes)
    yield within(_NOISE, what, f"that at {size(sizes[0])}", large, medium, times.by_size(kind, sizes))
