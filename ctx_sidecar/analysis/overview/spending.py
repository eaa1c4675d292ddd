"""The part of a session's digest that its usage gives, with no request rebuilt."""

from collections.abc import Iterator

from ctx_sidecar.analysis.cache_breaks import has_expired, lost_tokens
from ctx_sidecar.analysis.cost import Prices, cost_of, cost_of_rereading, is_billed, setup_rate
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.overview.digest import Digest, LostCache, Spent
from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.model_names import same_model
from ctx_sidecar.protocol.overview import EvidentCause


def digest_of(history: RequestHistory, prices: Prices) -> Digest:
    """Without its `contents`."""
    own = [index for index, sent in enumerate(history.requests) if is_own(sent.exchange)]
    requests = [
        _spent(history.requests[index].exchange, prices, setup_rate(history, prices, index))
        for index in own
        if history.requests[index].exchange.state != "failed"
    ]
    compactions = [
        history.requests[index].exchange.sent_at
        for index in own
        if "compaction" in history.requests[index].events
    ]
    if requests and "compaction" in history.events_since:
        compactions.append(requests[-1].at)
    reports_cache = any(
        sent.usage and (sent.usage.cached or sent.usage.cache_written) for sent in history.requests
    )
    return Digest(
        requests=sorted(requests, key=lambda request: request.at),
        side_calls=[_spent(call, prices) for call in history.side_calls if is_billed(call)],
        compactions=compactions,
        cache_breaks=list(_cache_breaks(history, prices)) if reports_cache else None,
    )


def is_own(exchange: Exchange) -> bool:
    """False for a request that a fork copied: the session that sent it counts it."""
    return not (exchange.entry and exchange.entry.reply and exchange.entry.reply.is_copied)


def _spent(exchange: Exchange, prices: Prices, rate: float | None = None) -> Spent:
    cost, sent = cost_of(exchange, prices), exchange.usage.input if exchange.usage else None
    return Spent(exchange.sent_at, sent, cost.dollars if cost else None, cost.source if cost else None, rate)


def _cache_breaks(history: RequestHistory, prices: Prices) -> Iterator[LostCache]:
    for start, end in zip(history.measured, history.measured[1:], strict=False):
        earlier, later = history.requests[start].exchange, history.requests[end].exchange
        if (
            earlier.usage
            and later.usage
            and is_own(later)
            and (lost := lost_tokens(earlier.usage, later.usage))
        ):
            cost = cost_of_rereading(later, lost, prices)
            yield LostCache(later.sent_at, _evident_cause(history, start, end), lost, cost)


def _evident_cause(history: RequestHistory, start: int, end: int) -> EvidentCause:
    """To name the part that changed, as the timeline does, would take rebuilding both requests."""
    if not same_model(history.requests[start].exchange.model, history.requests[end].exchange.model):
        return "modelChange"
    if "compaction" in history.events_between(start, end):
        return "compaction"
    return "idle" if has_expired(history, start, end) else "other"
