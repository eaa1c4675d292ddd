"""The memory that a context full of screenshots takes."""

from collections.abc import Iterator

from tests.benchmark.bench import Bench, pushed_next, titled
from tests.benchmark.conversation import Conversation
from tests.benchmark.figures import Row, guarded, memory
from tests.benchmark.processes import peak_megabytes
from tests.benchmark.writers import WRITERS, Writer

_MEGABYTES = 2


def measure(bench: Bench) -> Iterator[Row]:
    for kind in WRITERS:
        yield from guarded(f"Screenshots, {kind.title}", _of_kernel(bench, kind))


def _of_kernel(bench: Bench, kind: type[Writer]) -> Iterator[Row]:
    session, screenshots = bench.new_conversation(kind), bench.plan.screenshots
    session.take_screenshots(screenshots, _MEGABYTES)
    for has_journal in (False, True):
        what = f"Memory with {screenshots} screenshots of {_MEGABYTES} MB, {titled(kind, has_journal)}"
        yield from guarded(what, _look(bench, session, has_journal, what))


def _look(bench: Bench, session: Conversation, has_journal: bool, what: str) -> Iterator[Row]:
    with bench.server(session, has_journal) as server:
        server.ask("context/subscribe", {"session": session.ref})
        pushed_next(server, session)
        panel = server.ask("context/panel", {"session": session.ref})
        breakdown = server.breakdown(session.ref, request="answered")
        peak = peak_megabytes(server)
    # A recorded body with all of them is over the limit for one request. The row then names that problem.
    problems = "".join(f" (`{problem['kind']}`)" for problem in breakdown["problems"])
    yield memory(what + problems, peak)
    sized = [part for part in breakdown["parts"] if part["kind"] == "image" and part["tokens"]]
    assert len(sized) == bench.plan.screenshots, (len(sized), breakdown["problems"])
    assert breakdown["total"] == panel["chart"]["points"][-1]["input"] == session.used
