"""The live branch, request by request."""

from collections.abc import Iterator
from itertools import pairwise
from math import inf

from msgspec import Struct

from ctx_sidecar.analysis.cache_breaks import cache_break
from ctx_sidecar.analysis.cost import (
    Prices,
    cost_of,
    is_billed,
    total_cost,
    total_cost_phrase,
    unpriced_models,
    unpriced_sentence,
)
from ctx_sidecar.analysis.forecast import forecast, warning_at
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.resending import Resending
from ctx_sidecar.analysis.subagents import subagent_sentence, subagent_share
from ctx_sidecar.core.branch.entries import KernelCost
from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.json_values import iso_time
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.core.text.wording import dollars, listed, plural, signed
from ctx_sidecar.core.usage import BLANK_HEADER
from ctx_sidecar.core.window import Capacity
from ctx_sidecar.protocol.cost import CacheBreak
from ctx_sidecar.protocol.timeline import (
    Forecast,
    KernelTotal,
    Mark,
    SideCalls,
    Timeline,
    TimelineRequest,
)

MARK_LABELS: dict[Mark, str] = {
    "compaction": "compaction",
    "historyRewritten": "history rewritten",
    "modelChange": "model change",
    "configChange": "prompt or tools changed",
    "cacheBreak": "cache break",
    "untracedFall": "fell with no trace on disk",
}
_NOTABLE_FACTOR = 1.1


class Bill(Struct, frozen=True):
    """What is known of a session's cost beyond its own requests."""

    prices: Prices
    kernel_cost: KernelCost | None
    subagents: list[list[Exchange]]


def shown_marks(request: TimelineRequest) -> list[Mark]:
    """An untraced fall says more than the rewrite that it implies."""
    is_fall = "untracedFall" in request.marks
    return [mark for mark in request.marks if not (is_fall and mark == "historyRewritten")]


def timeline(
    history: RequestHistory, capacity: Capacity, settings: Settings, bill: Bill, traffic: Resending
) -> Timeline:
    requests = list(_requests(history, bill.prices, traffic, _cache_breaks(history, bill.prices)))
    exchanges, usages = [sent.exchange for sent in history.requests], [usage for _, usage in history.measured]
    cached = [usage.cached for usage in usages if usage.cached is not None]
    stated, limits = bill.kernel_cost, capacity.live
    return Timeline(
        **BLANK_HEADER,
        requests=requests,
        sent=sum(usage.input for usage in usages),
        cached=sum(cached) if cached else None,
        output=sum(usage.output for usage in usages),
        growth_factor=usages[-1].input / usages[0].input if len(usages) > 1 else None,
        forecast=forecast(history, capacity, settings),
        window=limits.window,
        window_is_assumed=limits.assumed_size is not None,
        compact_at=limits.compaction_point,
        compact_at_is_assumed=limits.assumed_compact_at is not None,
        warning_at=warning_at(limits, settings),
        cost=total_cost(exchanges, bill.prices),
        unpriced_models=unpriced_models([*exchanges, *history.side_calls], bill.prices),
        kernel_total=KernelTotal(stated.dollars, sum(e.sent_at > stated.at for e in exchanges))
        if stated
        else None,
        subagents=subagent_share(bill.subagents, bill.prices),
        side_calls=_side_calls(history, bill.prices),
        unrecorded_summaries=_unrecorded_summaries(history),
        carried=traffic.carried,
        unexamined=traffic.unexamined,
    )


def _side_calls(history: RequestHistory, prices: Prices) -> SideCalls | None:
    own = list(filter(is_billed, history.side_calls))
    sent = sum(call.usage.input for call in own if call.usage)
    return SideCalls(len(own), sent, total_cost(own, prices)) if own else None


def _unrecorded_summaries(history: RequestHistory) -> int:
    """A compaction that only a record tells of has no entry, and no usage."""
    if history.has_transcript:
        return history.unrecorded_summaries
    events = [*(sent.events for sent in history.requests), history.events_since]
    return sum("compaction" in each for each in events)


def _cache_breaks(history: RequestHistory, prices: Prices) -> dict[int, CacheBreak]:
    """Newest first, so that it is the old ones that go unexplained if the allowance runs out."""
    pairs = pairwise(index for index, _ in reversed(history.measured))
    return {after: found for after, before in pairs if (found := cache_break(history, before, after, prices))}


def _requests(
    history: RequestHistory, prices: Prices, traffic: Resending, breaks: dict[int, CacheBreak]
) -> Iterator[TimelineRequest]:
    sent_so_far, previous = 0, None
    for index, sent in enumerate(history.requests):
        exchange, usage = sent.exchange, sent.usage
        sent_so_far += usage.input if usage else 0
        marks: list[Mark] = [*sent.events]
        if fall := history.falls.get(index):
            # Counts on its two sides cannot be compared, as after any other rewrite.
            marks += ["historyRewritten", "untracedFall"] if fall.doubted else ["untracedFall"]
        marks += ["cacheBreak"] if index in breaks else []
        yield TimelineRequest(
            number=index + 1,
            turn=sent.turn,
            id=exchange.id,
            model=exchange.model,
            state=exchange.state,
            at=iso_time(exchange.sent_at),
            input=usage.input if usage else None,
            cached=usage.cached if usage else None,
            output=usage.output if usage else None,
            change=usage.input - previous.input if usage and previous else None,
            sent_so_far=sent_so_far,
            cost=cost_of(exchange, prices),
            marks=marks,
            grew=traffic.grew.get(index),
            cache_break=breaks.get(index),
            is_copied=usage is not None and not is_billed(exchange),
        )
        previous = usage or previous


def summary(line: Timeline, is_whole: bool = True) -> Iterator[str]:
    """The totals, the growth and the cost, a sentence each."""
    inputs = [request.input for request in line.requests if request.input is not None]
    if not inputs:
        yield "No request on this branch has reported its size."
        return
    requests = plural(len(inputs), "request") if is_whole else f"The last {len(inputs)} requests"
    cached = f", {line.cached / line.sent:.0%} of them from the cache" if line.cached else ""
    yield f"{requests} sent {line.sent:,} tokens in all{cached}."
    if (factor := line.growth_factor) is not None:
        times = f"{factor:,.0f}" if factor >= 10 else f"{factor:.1f}"
        compared = f", {times} times the first" if factor >= _NOTABLE_FACTOR else ""
        yield f"Input went from {inputs[0]:,} to {inputs[-1]:,} tokens{compared}."
    if falls := [str(request.number) for request in line.requests if "untracedFall" in request.marks]:
        where = (
            f"request{'s' * (len(falls) > 1)} {listed(falls)}" if is_whole else plural(len(falls), "request")
        )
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
