"""The live branch, request by request."""

from typing import NamedTuple

from msgspec import Struct

from ctx_sidecar.analysis.cache_breaks import cache_break
from ctx_sidecar.analysis.cost import (
    Prices,
    cost_of,
    is_billed,
    summed,
    total_cost,
    unpriced_models,
)
from ctx_sidecar.analysis.forecast import forecast, warning_at
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.core.branch.entries import KernelCost
from ctx_sidecar.core.json_values import iso_time
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.core.usage import BLANK_HEADER
from ctx_sidecar.core.window import Capacity
from ctx_sidecar.protocol.timeline import (
    KernelTotal,
    Mark,
    SideCalls,
    SubagentShare,
    Timeline,
    TimelineRequest,
)


class Bill(Struct, frozen=True):
    """What is known of a session's cost beyond its own requests."""

    prices: Prices
    kernel_cost: KernelCost | None
    subagents: SubagentShare | None


def timeline(history: RequestHistory, capacity: Capacity, settings: Settings, bill: Bill) -> Timeline:
    """With every request, and nothing about their parts."""
    rows = history.each_request("timeline", _Rows(history, bill.prices).row)
    requests = [row.request for row in rows]
    measured = [requests[index] for index in history.measured]
    cached = [request.cached for request in measured if request.cached is not None]
    unpriced = [model for row in rows for model in row.unpriced_models]
    stated, limits = bill.kernel_cost, capacity.live
    since = sum(sent.exchange.sent_at > stated.at for sent in history.requests) if stated else 0
    return Timeline(
        **BLANK_HEADER,
        requests=requests,
        request_count=len(requests),
        sent=requests[-1].sent_so_far if requests else 0,
        cached=sum(cached) if cached else None,
        output=sum(request.output or 0 for request in measured),
        growth_factor=(measured[-1].input or 0) / (measured[0].input or 1) if len(measured) > 1 else None,
        forecast=forecast(history, capacity, settings),
        window=limits.window,
        window_is_assumed=limits.assumed_size is not None,
        compact_at=limits.compaction_point,
        compact_at_is_assumed=limits.assumed_compact_at is not None,
        warning_at=warning_at(limits, settings),
        cost=summed([request.cost for request in measured if not request.is_copied]),
        unpriced_models=list(dict.fromkeys(unpriced + unpriced_models(history.side_calls, bill.prices))),
        kernel_total=KernelTotal(stated.dollars, since) if stated else None,
        subagents=bill.subagents,
        side_calls=_side_calls(history, bill.prices),
        unrecorded_summaries=_unrecorded_summaries(history),
        carried=[],
        unexamined=0,
    )


def _side_calls(history: RequestHistory, prices: Prices) -> SideCalls | None:
    own = list(filter(is_billed, history.side_calls))
    sent = sum(call.usage.input for call in own if call.usage)
    return SideCalls(len(own), sent, total_cost(own, prices)) if own else None


def _unrecorded_summaries(history: RequestHistory) -> int:
    """A compaction that only a record tells of has no entry, and no usage."""
    if history.log.has_transcript:
        return history.log.unrecorded_summaries
    events = [*(sent.events for sent in history.requests), history.events_since]
    return sum("compaction" in each for each in events)


class _Row(NamedTuple):
    request: TimelineRequest
    unpriced_models: list[str]


class _Rows:
    def __init__(self, history: RequestHistory, prices: Prices) -> None:
        self._history, self._prices = history, prices

    def row(self, index: int) -> _Row:
        history, prices = self._history, self._prices
        sent, earlier = history.requests[index], history.measured_before(index)
        exchange, usage = sent.exchange, sent.usage
        previous = None if earlier is None else history.requests[earlier].usage
        broken = cache_break(history, earlier, index, prices) if usage and earlier is not None else None
        marks: list[Mark] = [*sent.events]
        if fall := history.falls.get(index):
            # Counts on its two sides cannot be compared, as after any other rewrite.
            marks += ["historyRewritten", "untracedFall"] if fall.doubted else ["untracedFall"]
        request = TimelineRequest(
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
            sent_so_far=sent.sent_so_far,
            cost=cost_of(exchange, prices),
            marks=[*marks, "cacheBreak"] if broken else marks,
            grew=None,
            cache_break=broken,
            is_copied=usage is not None and not is_billed(exchange),
        )
        return _Row(request, [] if request.cost else unpriced_models([exchange], prices))
