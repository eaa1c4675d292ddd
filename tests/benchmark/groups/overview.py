"""The overview of a machine with many sessions, beside `ccusage daily`."""

import json
import subprocess
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from tests.benchmark.bench import CASES, LONG_PATIENCE, Bench, long_result
from tests.benchmark.conversation import Conversation
from tests.benchmark.figures import Row, Times, faster, memory, size, within
from tests.benchmark.processes import peak_megabytes
from tests.benchmark.status_lines import CCUSAGE, command
from tests.support.client import Client, clean_environment

_PROJECTS = 20
_LATER_OVERVIEWS = 3


def measure(bench: Bench) -> Iterator[Row]:
    plan, home, times = bench.plan, bench.new_folder(), Times()
    sent = _write_sessions(bench, home)
    with times.of(CCUSAGE):
        totals = _daily_totals(home)
    # ccusage now and then drops a request. This only has to show that it read every session.
    _check_sent(totals["inputTokens"] + totals["cacheReadTokens"], sent * 9999 // 10_000)

    case = f"{plan.overview_sessions} sessions and {size(plan.huge)}, three kernels, half with a journal"
    with Client(home) as server:
        server.let_pass("$/progress")
        with times.of("first"):
            request = server.start("context/overview", {"workDoneToken": "first"})
            first = long_result(server, request)
        _check(first, plan.overview_sessions, sent)
        yield within(5, f"First overview, {case}", "`ccusage daily`", times["first"], times[CCUSAGE])
        yield _progress(list(server.notices.queue))
        for _ in range(_LATER_OVERVIEWS):
            with times.of("next"):
                later = server.ask("context/overview", {})
            _check(later, plan.overview_sessions, sent)
        yield faster(5, f"Next overview, {case}", "`ccusage daily`", times["next"], times[CCUSAGE])
        yield memory(f"Memory for those, {case}", peak_megabytes(server))


def _progress(notices: list[dict]) -> Row:
    values = [notice["params"]["value"] for notice in notices if notice["method"] == "$/progress"]
    percentages = [value["percentage"] for value in values if value.get("percentage") is not None]
    steps = len(set(percentages))
    is_met = steps > 1 and percentages == sorted(percentages)
    return Row("Progress of the first overview", "reported, and rising", f"{steps} percentages", is_met)


def _daily_totals(home: Path) -> dict:
    # ccusage does not know oh-my-pi, but reads its files as pi's.
    environment = clean_environment(home, PI_AGENT_DIR=str(home / ".omp" / "agent" / "sessions"))
    words = [command(CCUSAGE)[0], "daily", "--offline", "--json"]
    printed = subprocess.check_output(words, env=environment, cwd=home, timeout=LONG_PATIENCE)
    return json.loads(printed)["totals"]


def _write_sessions(bench: Bench, home: Path) -> int:
    """Returns the input tokens of all their requests."""
    plan, projects, sent = bench.plan, [bench.new_folder() for _ in range(_PROJECTS)], 0
    for number, (kind, has_journal) in zip(range(plan.overview_sessions), cycle(CASES)):
        session = Conversation(kind, home, projects[number % _PROJECTS], number, is_recorded=has_journal)
        session.grow_to(plan.huge / plan.overview_sessions)
        sent += sum(session.inputs)
    return sent


def _check(overview: dict, sessions: int, sent: int) -> None:
    assert not overview["problems"], overview["problems"]
    assert overview["sessionCount"] == sessions, overview["sessionCount"]
    _check_sent(overview["sent"], sent)


def _check_sent(read: int, sent: int) -> None:
    """Codex's requests for a summary, which are no turns, may add a little."""
    assert sent <= read < 1.02 * sent, f"{read:,} tokens were read, of {sent:,}"
