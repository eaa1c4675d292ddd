"""Memory and processor time of a server that follows a large session for a long while."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from statistics import median

import psutil

from tests.benchmark.bench import Bench, check_usage, settle
from tests.benchmark.conversation import Conversation
from tests.benchmark.figures import Row, memory, size
from tests.benchmark.writers import WRITERS
from tests.support.client import PATIENCE, Client

_READINGS = 100
_TURNS_PER_QUERY = 5


def measure(bench: Bench) -> Iterator[Row]:
    """Nothing here is timed and much is waiting, so the kernels go side by side."""
    sessions = [bench.conversation(kind, bench.plan.large) for kind in WRITERS]
    with ThreadPoolExecutor() as pool:
        for rows in pool.map(lambda session: list(_follow(bench, session)), sessions):
            yield from rows


def _follow(bench: Bench, session: Conversation) -> Iterator[Row]:
    plan, title = bench.plan, session.writer.title
    session.fill_context()
    with bench.server(session) as server:
        process = psutil.Process(server.process.pid)
        server.ask("context/subscribe")
        peak = _peak_while_counting(server, process)
        early, late = _over_many_turns(server, process, session, plan.turns)
        settle(server, session)
        load = _load_until_alone(process)
        idle = _megabytes(process)
    what = f"following {size(plan.large)}, {title}"
    yield Row(f"Memory when idle, {what}", "70 MB", f"{idle:.0f} MB", idle <= 70)
    yield memory(f"Memory while counting, {what}", peak)
    figures = f"{early:.0f} MB early, {late:.0f} MB at the end"
    yield Row(f"Memory over {plan.turns:,} turns, {title}", "flat, within 5%", figures, late <= early * 1.05)
    yield Row(f"Processor when idle, {title}", "under 0.5% of a core", f"{load:.2%}", load < 0.005)


def _peak_while_counting(server: Client, process: psutil.Process) -> float:
    request, peak = server.start("context/breakdown"), 0.0
    while server.replies.empty():
        peak = max(peak, _megabytes(process))
        time.sleep(0.01)
    server.result(request)
    return max(peak, _megabytes(process))


def _over_many_turns(
    server: Client, process: psutil.Process, session: Conversation, turns: int
) -> tuple[float, float]:
    """The medians of the second tenth of the turns and of the last. The first tenth warms up."""
    readings = []
    for _ in range(_READINGS):
        for turn in range(turns // _READINGS):
            session.turn()
            if turn % _TURNS_PER_QUERY == 0:  # so that the writing cannot outrun the server
                check_usage(server.usage(), session)
        readings.append(_megabytes(process))
    tenth = _READINGS // 10
    return median(readings[tenth : 2 * tenth]), median(readings[-tenth:])


def _load_until_alone(process: psutil.Process) -> float:
    """The share of a core that the server uses until it has ended its idle child."""
    start, spent = time.monotonic(), sum(process.cpu_times()[:2])
    while process.children():
        assert time.monotonic() < start + 2 * PATIENCE, "the counting process never ended"
        time.sleep(1)
    return (sum(process.cpu_times()[:2]) - spent) / (time.monotonic() - start)


def _megabytes(process: psutil.Process) -> float:
    """Resident, with its child. Pages that they share count twice."""
    resident = process.memory_info().rss
    for child in process.children():
        with suppress(psutil.NoSuchProcess):
            resident += child.memory_info().rss
    return resident / 1e6
