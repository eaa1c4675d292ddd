"""The live branch, request by request."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Literal

from ctx_sidecar.analysis.cache import CacheBreak, cache_break, cache_fell
from ctx_sidecar.analysis.cost import Cost, Prices, TotalCost, cost_of, cost_sentence, total_cost
from ctx_sidecar.analysis.forecast import Forecast, Limits, forecast
from ctx_sidecar.analysis.history import Event, History
from ctx_sidecar.analysis.phrases import plural, signed
from ctx_sidecar.analysis.traffic import Carried, Growth, Traffic
from ctx_sidecar.core.answers import Answer, RequestState, Wire
from ctx_sidecar.core.loose import iso_time

Mark = Event | Literal["cacheBreak"]

MARK_LABELS: dict[Mark, str] = {
    "compaction": "compaction",
    "historyRewritten": "history rewritten",
    "modelChange": "model change",
    "configChange": "prompt or tools changed",
    "cacheBreak": "cache break",
}
_NOTABLE_FACTOR = 1.1


class TimelineRequest(Wire, frozen=True):
    number: int
    turn: int
    id: str
    model: str
    state: RequestState
    at: str
    input: int | None
    cached: int | None
    output: int | None
    change: int | None  # from the measured request before it
    sent_so_far: int
    cost: Cost | None
    marks: list[Mark]
    grew: list[Growth] | None
    cache_break: CacheBreak | None


class Timeline(Answer, frozen=True):
    requests: list[TimelineRequest]
    sent: int
    cached: int | None
    output: int
    growth_factor: float | None
    forecast: Forecast | None
    window: int | None
    window_is_assumed: bool
    warning_at: int | None
    cost: TotalCost | None
    carried: list[Carried]
    unexamined: int


def timeline(
    header: dict[str, Any], history: History, limits: Limits, prices: Prices, traffic: Traffic
) -> Timeline:
    requests = list(_requests(history, prices, traffic, _cache_breaks(history)))
    usages = [usage for _, usage in history.measured]
    cached = [usage.cached for usage in usages if usage.cached is not None]
    return Timeline(
        **header,
        requests=requests,
        sent=sum(usage.input for usage in usages),
        cached=sum(cached) if cached else None,
        output=sum(usage.output for usage in usages),
        growth_factor=usages[-1].input / usages[0].input if len(usages) > 1 else None,
        forecast=forecast(history, limits),
        window=limits.window,
        window_is_assumed=limits.window_is_assumed,
        warning_at=limits.warning_at,
        cost=total_cost(request.cost for request in requests if request.input is not None),
        carried=traffic.carried,
        unexamined=traffic.unexamined,
    )


def _cache_breaks(history: History) -> dict[int, CacheBreak]:
    """Newest first, so that it is the old ones that go unexplained if the allowance runs out."""
    breaks = {}
    indexes = [index for index, _ in reversed(history.measured)]
    for after, before in pairwise(indexes):
        earlier, later = history.requests[before].exchange, history.requests[after].exchange
        if cache_fell(earlier, later):
            new = history.look(after)
            old = history.look(before) if new else None
            if found := cache_break(earlier, later, old, new, history.idle_before(after)):
                breaks[after] = found
    return breaks


def _requests(
    history: History, prices: Prices, traffic: Traffic, breaks: dict[int, CacheBreak]
) -> Iterator[TimelineRequest]:
    sent_so_far, previous = 0, None
    for index, sent in enumerate(history.requests):
        exchange, usage = sent.exchange, sent.usage
        sent_so_far += usage.input if usage else 0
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
            marks=[*sent.events, "cacheBreak"] if index in breaks else [*sent.events],
            grew=traffic.grew.get(index),
            cache_break=breaks.get(index),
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
    if line.forecast:
        yield from _outlook(line, line.forecast, inputs[-1])
    if line.cost:
        yield cost_sentence(line.cost)


def _outlook(line: Timeline, ahead: Forecast, used: int) -> Iterator[str]:
    yield f"Growth: {signed(ahead.growth_per_turn)} tokens a turn over the last {ahead.turns_seen} turns."
    window = "the assumed window" if line.window_is_assumed else "the window"
    stops = (
        ("the warning", line.warning_at, ahead.turns_to_warning),
        (window, line.window, ahead.turns_to_window),
    )
    phrases = [
        f"past {name} at {limit:,}" if used >= limit else f"{plural(turns, 'turn')} until {name} at {limit:,}"
        for name, limit, turns in stops
        if limit is not None and turns is not None
    ]
    if phrases:
        yield f"At that rate: {', '.join(phrases)}."
