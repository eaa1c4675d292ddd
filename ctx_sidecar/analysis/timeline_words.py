"""The timeline's totals, growth and cost in sentences, for the terminal and the panel."""

from collections.abc import Iterator
from math import inf

from ctx_sidecar.analysis.cost import total_cost_phrase, unpriced_sentence
from ctx_sidecar.analysis.subagents import subagent_sentence
from ctx_sidecar.core.text.language import Labels, marked, tr
from ctx_sidecar.core.text.wording import dollars, numbered_requests, plural, signed
from ctx_sidecar.protocol.timeline import Forecast, Mark, Timeline, TimelineRequest

MARK_LABELS = Labels[Mark](
    {
        "compaction": marked("compaction"),
        "historyRewritten": marked("history rewritten"),
        "modelChange": marked("model change"),
        "configChange": marked("prompt or tools changed"),
        "cacheBreak": marked("cache break"),
        "untracedFall": marked("fell with no trace on disk"),
    }
)
_NOTABLE_FACTOR = 1.1


def shown_marks(request: TimelineRequest) -> list[Mark]:
    """An untraced fall says more than the rewrite that it implies."""
    is_fall = "untracedFall" in request.marks
    return [mark for mark in request.marks if not (is_fall and mark == "historyRewritten")]


def summary(line: Timeline) -> Iterator[str]:
    """The totals, the growth and the cost, a sentence each. The timeline must hold every request."""
    inputs = [request.input for request in line.requests if request.input is not None]
    if not inputs:
        yield tr("No request on this branch has reported its size.")
        return
    requests = plural(len(inputs), "request")
    cached = tr(", {share:.0%} of them from the cache", share=line.cached / line.sent) if line.cached else ""
    yield tr(
        "{requests} sent {sent:,} tokens in all{cached}.", requests=requests, sent=line.sent, cached=cached
    )
    if (factor := line.growth_factor) is not None:
        times = f"{factor:,.0f}" if factor >= 10 else f"{factor:.1f}"
        compared = tr(", {times} times the first", times=times) if factor >= _NOTABLE_FACTOR else ""
        yield tr(
            "Input went from {first:,} to {last:,} tokens{compared}.",
            first=inputs[0],
            last=inputs[-1],
            compared=compared,
        )
    if falls := [str(request.number) for request in line.requests if "untracedFall" in request.marks]:
        where = numbered_requests(falls)
        yield tr(
            "In {where} the input fell with no trace on disk, so earlier parts may be gone.", where=where
        )
    if line.forecast:
        yield from _outlook(line, line.forecast, inputs[-1])
    yield from _bill(line)


def _outlook(line: Timeline, ahead: Forecast, used: int) -> Iterator[str]:
    yield tr(
        "Growth: {growth} tokens a turn over the last {turns} turns.",
        growth=signed(ahead.growth_per_turn),
        turns=ahead.turns_seen,
    )
    end = (
        tr("the assumed window") if line.window_is_assumed else tr("the window"),
        line.window,
        ahead.turns_to_window,
    )
    if line.compact_at and line.compact_at < (line.window or inf):
        name = tr("the assumed compaction") if line.compact_at_is_assumed else tr("the compaction")
        end = (name, line.compact_at, ahead.turns_to_compaction)
    phrases = [
        tr("past {name} at {limit:,}", name=name, limit=limit)
        if used >= limit
        else tr("{turns} until {name} at {limit:,}", turns=_turns(turns), name=name, limit=limit)
        for name, limit, turns in ((tr("the warning"), line.warning_at, ahead.turns_to_warning), end)
        if limit is not None and turns is not None
    ]
    if phrases:
        yield tr("At that rate: {outlook}.", outlook=", ".join(phrases))


def _turns(count: int) -> str:
    return plural(count, "turn") if count else tr("less than a turn")


def _bill(line: Timeline) -> Iterator[str]:
    if line.cost:
        yield tr("Cost: {cost}.", cost=total_cost_phrase(line.cost))
    if line.unpriced_models:
        yield unpriced_sentence(line.unpriced_models)
    if copied := sum(request.is_copied for request in line.requests):
        yield tr(
            "The cost leaves out {requests} that this fork copied: its parent paid.",
            requests=plural(copied, "request"),
        )
    if side := line.side_calls:
        paid = tr(" and cost {cost}", cost=total_cost_phrase(side.cost)) if side.cost else ""
        calls = plural(side.requests, "request")
        yield tr(
            "Beside that, summaries and other side calls sent {sent:,} tokens in {calls}{paid}.",
            sent=side.sent,
            calls=calls,
            paid=paid,
        )
    if compactions := line.unrecorded_summaries:
        yield tr(
            "These figures leave out the summarising request of {compactions}.",
            compactions=plural(compactions, "compaction"),
        )
    breaks = [request.cache_break for request in line.requests if request.cache_break]
    if wasted := sum(each.cost.dollars for each in breaks if each.cost):
        yield tr(
            "{breaks} cost {cost} in all.", breaks=plural(len(breaks), "cache break"), cost=dollars(wasted)
        )
    if line.subagents:
        yield subagent_sentence(line.subagents, line.sent)
    if total := line.kernel_total:
        since = (
            tr(", before the last {requests}", requests=plural(total.requests_since, "request"))
            if total.requests_since
            else ""
        )
        yield tr(
            "The kernel's own total, with subagents and side calls: {cost}{since}.",
            cost=dollars(total.dollars),
            since=since,
        )
