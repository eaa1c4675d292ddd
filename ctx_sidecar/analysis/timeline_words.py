"""The timeline's totals, growth and cost in sentences, for the terminal and the panel."""

from collections.abc import Iterator
from math import inf

from ctx_sidecar.analysis.cost import total_cost_phrase, unpriced_sentence
from ctx_sidecar.analysis.subagents import subagent_sentence
from ctx_sidecar.core.text.wording import dollars, listed, plural, signed
from ctx_sidecar.protocol.timeline import Forecast, Mark, Timeline, TimelineRequest

MARK_LABELS: dict[Mark, str] = {
    "compaction": "compaction",
    "historyRewritten": "history rewritten",
    "modelChange": "model change",
    "configChange": "prompt or tools changed",
    "cacheBreak": "cache break",
    "untracedFall": "fell with no trace on disk",
}
_NOTABLE_FACTOR = 1.1


def shown_marks(request: TimelineRequest) -> list[Mark]:
    """An untraced fall says more than the rewrite that it implies."""
    is_fall = "untracedFall" in request.marks
    return [mark for mark in request.marks if not (is_fall and mark == "historyRewritten")]


def summary(line: Timeline) -> Iterator[str]:
    """The totals, the growth and the cost, a sentence each. The timeline must hold every request."""
    inputs = [request.input for request in line.requests if request.input is not None]
    if not inputs:
        yield "No request on this branch has reported its size."
        return
    requests = plural(len(inputs), "request")
    cached = f", {line.cached / line.sent:.0%} of them from the cache" if line.cached else ""
    yield f"{requests} sent {line.sent:,} tokens in all{cached}."
    if (factor := line.growth_factor) is not None:
        times = f"{factor:,.0f}" if factor >= 10 else f"{factor:.1f}"
        compared = f", {times} times the first" if factor >= _NOTABLE_FACTOR else ""
        yield f"Input went from {inputs[0]:,} to {inputs[-1]:,} tokens{compared}."
    if falls := [str(request.number) for request in line.requests if "untracedFall" in request.marks]:
        where = f"request{'s' * (len(falls) > 1)} {listed(falls)}"
        yield f"In {where} the input fell with no trace on disk, so earlier parts may be gone."
    if line.forecast:
        yield from _outlook(line, line.forecast, inputs[-1])
    yield from _bill(line)


def _outlook(line: Timeline, ahead: Forecast, used: int) -> Iterator[str]:
    yield f"Growth: {signed(ahead.growth_per_turn)} tokens a turn over the last {ahead.turns_seen} turns."
    end = (
        "the assumed window" if line.window_is_assumed else "the window",
        line.window,
        ahead.turns_to_window,
    )
    if line.compact_at and line.compact_at < (line.window or inf):
        name = "the assumed compaction" if line.compact_at_is_assumed else "the compaction"
        end = (name, line.compact_at, ahead.turns_to_compaction)
    phrases = [
        f"past {name} at {limit:,}" if used >= limit else f"{_turns(turns)} until {name} at {limit:,}"
        for name, limit, turns in (("the warning", line.warning_at, ahead.turns_to_warning), end)
        if limit is not None and turns is not None
    ]
    if phrases:
        yield f"At that rate: {', '.join(phrases)}."


def _turns(count: int) -> str:
    return plural(count, "turn") if count else "less than a turn"


def _bill(line: Timeline) -> Iterator[str]:
    if line.cost:
        yield f"Cost: {total_cost_phrase(line.cost)}."
    if line.unpriced_models:
        yield unpriced_sentence(line.unpriced_models)
    if copied := sum(request.is_copied for request in line.requests):
        yield f"The cost leaves out {plural(copied, 'request')} that this fork copied: its parent paid."
    if side := line.side_calls:
        paid = f" and cost {total_cost_phrase(side.cost)}" if side.cost else ""
        calls = plural(side.requests, "request")
        yield f"Beside that, summaries and other side calls sent {side.sent:,} tokens in {calls}{paid}."
    if compactions := line.unrecorded_summaries:
        yield f"These figures leave out the summarising request of {plural(compactions, 'compaction')}."
    breaks = [request.cache_break for request in line.requests if request.cache_break]
    if wasted := sum(each.cost.dollars for each in breaks if each.cost):
        yield f"{plural(len(breaks), 'cache break')} cost {dollars(wasted)} in all."
    if line.subagents:
        yield subagent_sentence(line.subagents, line.sent)
    if total := line.kernel_total:
        since = f", before the last {plural(total.requests_since, 'request')}" if total.requests_since else ""
        yield f"The kernel's own total, with subagents and side calls: {dollars(total.dollars)}{since}."
