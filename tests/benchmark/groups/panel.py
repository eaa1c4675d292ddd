"""The first panel of a full context: Claude's, whose tokenizer is slow, beside GPT's."""

from collections.abc import Iterator

from tests.benchmark.bench import Bench, check_near, check_panel, pushed_next, titled
from tests.benchmark.conversation import Conversation
from tests.benchmark.figures import Row, Times, guarded, memory, ms, within
from tests.benchmark.processes import peak_megabytes
from tests.benchmark.writers import WRITERS, ClaudeWriter, CodexWriter, OmpWriter
from tests.support.client import Client

_STARTS = 3


def measure(bench: Bench) -> Iterator[Row]:
    sessions = {kind: bench.new_conversation(kind) for kind in WRITERS}
    for session in sessions.values():
        session.fill_context()
    for has_journal in (False, True):
        what = f"First panel of a full context, {titled(ClaudeWriter, has_journal)}"
        yield from guarded(what, _compare(bench, sessions, has_journal, what))
        what = f"Estimates in the first panel, {titled(ClaudeWriter, has_journal)}"
        yield from guarded(what, _catch_up(bench, sessions[ClaudeWriter], has_journal, what))


def _compare(bench: Bench, sessions: dict[type, Conversation], has_journal: bool, what: str) -> Iterator[Row]:
    times, peaks = Times(), dict.fromkeys(sessions, 0.0)
    for _ in range(min(_STARTS, bench.plan.starts)):
        for kind, session in sessions.items():
            with bench.server(session, has_journal) as server:
                server.ask("context/subscribe", {"session": session.ref})
                with times.of(kind):
                    _panel(server, session)
                peaks[kind] = max(peaks[kind], peak_megabytes(server))
    for kind in (OmpWriter, CodexWriter):
        yield within(1.5, what, f"GPT's in {kind.title}", times[ClaudeWriter], times[kind])
        yield memory(f"Memory for the first panel, {titled(kind, has_journal)}", peaks[kind])


def _catch_up(bench: Bench, session: Conversation, has_journal: bool, what: str) -> Iterator[Row]:
    """An editor asks for the panel again when `next` is pushed."""
    times = Times()
    with bench.server(session, has_journal) as server:
        server.ask("context/subscribe", {"session": session.ref})
        with times.of("exact"):
            first = _cells(_panel(server, session))
            pushed_next(server, session)
            later = _cells(_panel(server, session))
        exact = server.breakdown(session.ref)["counted"]
        peak = peak_megabytes(server)
    estimates = [cell for cell in first if cell["precision"] == "estimate"]
    assert estimates and all(cell["text"].startswith("~") for cell in estimates), first
    assert all(cell["precision"] == "tokenizer" for cell in later), later
    estimated, counted = (sum(cell["tokens"] for cell in cells) for cells in (first, later))
    check_near(estimated, exact)
    figures = f"~{estimated:,} tokens at first, {counted:,} after {ms(times['exact'])}; exactly {exact:,}"
    yield Row(what, "labelled, then replaced by exact counts", figures, counted == exact)
    yield memory(f"Memory for the first panel, {titled(ClaudeWriter, has_journal)}", peak)


def _panel(server: Client, session: Conversation) -> dict:
    panel = server.ask("context/panel", {"session": session.ref})
    check_panel(panel, session)
    return panel


def _cells(panel: dict) -> list[dict]:
    """The first column's cell of each category that holds tokens."""
    cells = [row["cells"][0] for row in panel["rows"] if row["id"] not in ("framing", "unattributed")]
    return [cell for cell in cells if cell and cell["tokens"]]
