"""The timeline of a large transcript: the first, a page after one more turn, and small queries meanwhile."""

import time
from collections.abc import Iterator

from tests.benchmark.bench import CASES, Bench, long_result, titled
from tests.benchmark.conversation import Conversation
from tests.benchmark.figures import Row, Times, faster, guarded, memory, ms, size, within
from tests.benchmark.processes import peak_megabytes
from tests.benchmark.status_lines import CCUSAGE, command, refresh
from tests.benchmark.writers import ClaudeWriter, Writer
from tests.support.client import ANY_REPLY, Client

_PAGE = 50
_PAGES = 3
_SMALL_REQUESTS = 20
_PAUSE_SECONDS = 0.05
_BUSY_SECONDS = 4  # of a timeline that takes longer, only the start is shared with small queries


def measure(bench: Bench) -> Iterator[Row]:
    times, session = Times(), bench.conversation(ClaudeWriter, bench.plan.large)
    for _ in range(bench.plan.starts):
        session.turn()
        with times.of(CCUSAGE):
            refresh(command(CCUSAGE), session)
    for kind, has_journal in CASES:
        case = titled(kind, has_journal)
        yield from guarded(f"Timeline, {case}", _alone(bench, kind, has_journal, times[CCUSAGE]))
        yield from guarded(f"Queries during a timeline, {case}", _interrupted(bench, kind, has_journal))


def _alone(bench: Bench, kind: type[Writer], has_journal: bool, ccusage: float) -> Iterator[Row]:
    session, times = bench.conversation(kind, bench.plan.large), Times()
    case = f"{size(bench.plan.large)}, {titled(kind, has_journal)}"
    with bench.server(session, has_journal) as server:
        with times.of("first"):
            timeline = long_result(server, server.start("context/timeline", {"session": session.ref}))
        _check(timeline, session, len(session.inputs))
        del timeline  # or this process's collector would walk through it while a page is timed
        yield within(5, f"First timeline, {case}", CCUSAGE, times["first"], ccusage)
        for _ in range(_PAGES):
            session.turn()
            with times.of("page"):
                page = server.ask("context/timeline", {"session": session.ref, "limit": _PAGE})
            _check(page, session, _PAGE)
        yield faster(4, f"A page of it after one more turn, {case}", CCUSAGE, times["page"], ccusage)
        yield memory(f"Memory for those, {case}", peak_megabytes(server))


def _check(timeline: dict, session: Conversation, requests: int) -> None:
    assert not timeline["problems"], timeline["problems"]
    # After a tool's result, Codex's last request is a pending one, which has no input yet.
    answered = [request for request in timeline["requests"] if request["state"] != "pending"]
    assert answered[-1]["number"] == len(session.inputs), (answered[-1], len(session.inputs))
    assert timeline["sent"] == sum(session.inputs), (timeline["sent"], sum(session.inputs))
    assert len(answered) >= requests - 1, len(answered)
    assert [request["input"] for request in answered] == session.inputs[-len(answered) :]


def _interrupted(bench: Bench, kind: type[Writer], has_journal: bool) -> Iterator[Row]:
    session, small = bench.conversation(kind, bench.plan.large), bench.new_conversation(kind)
    small.grow_context(_SMALL_REQUESTS, 500)
    alone, busy, data_folder = Times(), Times(), bench.new_folder()
    small.use_data_folder(data_folder, has_journal)
    with bench.server(session, has_journal, data_folder) as server:
        server.let_pass(ANY_REPLY)
        first = server.breakdown(small.ref, request="answered", includeText=True)
        for _ in range(bench.plan.rounds):
            _ask_small(server, small, first, alone)
        request = server.start("context/timeline", {"session": session.ref})
        deadline = time.monotonic() + _BUSY_SECONDS
        while server.replies.empty() and time.monotonic() < deadline:
            _ask_small(server, small, first, busy)
        if not server.replies.empty():
            _check(server.result(request), session, len(session.inputs))
        peak = peak_megabytes(server)
    case = f"during a first timeline of {size(bench.plan.large)}, {titled(kind, has_journal)}"
    for name, taken in busy.taken.items():
        slowest = f"slowest of {len(taken)}: {ms(max(taken))}"
        figures = f"{ms(busy[name])} ({slowest}) against {ms(alone[name])}"
        yield within(3, f"{name} {case}", "its time alone", busy[name], alone[name], figures)
    yield memory(f"Memory for those, {case}", peak)


def _ask_small(server: Client, small: Conversation, first: dict, times: Times) -> None:
    """Asks for a part's text and for the breakdown, which must both equal what `first` holds."""
    part = first["parts"][-1]
    asked = {"session": small.ref, "requestId": first["request"]["id"], "partId": part["id"]}
    time.sleep(_PAUSE_SECONDS)
    with times.of("A part's text"):
        text = server.ask("context/partText", asked)["text"]
    time.sleep(_PAUSE_SECONDS)
    with times.of("A small breakdown"):
        breakdown = server.breakdown(small.ref, request="answered")
    assert breakdown["total"] == small.used and not breakdown["problems"], breakdown["problems"]
    assert text == part["text"], text
    assert breakdown["counted"] == first["counted"], (breakdown["counted"], first["counted"])
