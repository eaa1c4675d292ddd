"""What requests cost: the kernel's own figure, else a list price, else nothing."""

from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import Literal

from ctx_sidecar.analysis.history import History
from ctx_sidecar.analysis.phrases import dollars, plural
from ctx_sidecar.core.answers import Wire
from ctx_sidecar.core.entries import TokenUsage
from ctx_sidecar.core.exchanges import Exchange
from ctx_sidecar.core.settings import Price

PriceSource = Literal["setting", "catalog"]
CostSource = Literal["kernel", "setting", "catalog"]
# Takes a model, its provider and the input's size, on which some prices depend.
Prices = Callable[[str, str | None, int], tuple[Price, PriceSource] | None]

_TOKENS_PRICED = 1_000_000
_SOURCE_LABELS: dict[CostSource, str] = {
    "kernel": "as the kernel recorded it",
    "setting": "at the prices in your settings",
    "catalog": "at list price",
}


class Cost(Wire, frozen=True):
    dollars: float
    source: CostSource


class TotalCost(Wire, frozen=True):
    dollars: float
    sources: list[CostSource]
    unpriced: int  # measured requests that it leaves out


def cost_of(exchange: Exchange, prices: Prices) -> Cost | None:
    usage = exchange.usage
    if usage is None:
        return None
    if usage.cost:  # kernels write 0 for a model whose price they do not know
        return Cost(usage.cost, "kernel")
    listed = _listed_price(exchange, usage, prices)
    if listed is None:
        return None
    price, source = listed
    cached = usage.cached or 0
    amount = cached * _cached_price(price) + _uncached_amount(usage, price) + usage.output * price.output
    return Cost(amount / _TOKENS_PRICED, source)


def resending_rates(history: History, prices: Prices) -> dict[int, Cost]:
    """What each measured request paid for one token that it resent, where a price is known.

    A cache holds the start of a request, and what is new stands at its end. So the cached tokens go to
    what was resent, and the rest of that is paid for like the request's other uncached input.
    """
    rates = {}
    for (_, before), (index, usage) in pairwise(history.measured):
        if listed := _listed_price(history.requests[index].exchange, usage, prices):
            price, source = listed
            cached = usage.cached or 0
            hit = min(cached / min(before.input, usage.input), 1)
            uncached_price = _uncached_amount(usage, price) / max(usage.input - cached, 1)
            rate = hit * _cached_price(price) + (1 - hit) * uncached_price
            rates[index] = Cost(rate / _TOKENS_PRICED, source)
    return rates


def cost_of_resending(sendings: list[tuple[int, int]], rates: Mapping[int, Cost]) -> Cost | None:
    """`sendings` are (request, tokens). None unless each of those requests has a price."""
    if any(index not in rates for index, _ in sendings):
        return None
    is_own = all(rates[index].source == "setting" for index, _ in sendings)
    amount = sum(tokens * rates[index].dollars for index, tokens in sendings)
    return Cost(amount, "setting" if is_own else "catalog")


def total_cost(of_measured_requests: Iterable[Cost | None]) -> TotalCost | None:
    costs = list(of_measured_requests)
    known = [cost for cost in costs if cost]
    if not known:
        return None
    sources = [source for source in _SOURCE_LABELS if any(cost.source == source for cost in known)]
    return TotalCost(sum(cost.dollars for cost in known), sources, len(costs) - len(known))


def cost_phrase(cost: Cost) -> str:
    return dollars(cost.dollars) + ("" if cost.source == "kernel" else f" {_SOURCE_LABELS[cost.source]}")


def cost_sentence(total: TotalCost) -> str:
    basis = " or ".join(_SOURCE_LABELS[source] for source in total.sources)
    left_out = f", without {plural(total.unpriced, 'request')} of unknown price" if total.unpriced else ""
    return f"Cost: {dollars(total.dollars)}, {basis}{left_out}."


def _listed_price(exchange: Exchange, usage: TokenUsage, prices: Prices) -> tuple[Price, PriceSource] | None:
    return prices(exchange.model, exchange.entry.provider if exchange.entry else None, usage.input)


def _cached_price(price: Price) -> float:
    return price.input if price.cache_read is None else price.cache_read


def _uncached_amount(usage: TokenUsage, price: Price) -> float:
    plain = max(usage.input - (usage.cached or 0) - usage.cache_written, 0)
    write_price = price.input if price.cache_write is None else price.cache_write
    return plain * price.input + usage.cache_written * write_price
