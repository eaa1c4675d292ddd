"""What requests cost: the kernel's own figure, else a list price, else nothing."""

from collections.abc import Callable, Iterable
from typing import Literal

from ctx_sidecar.analysis.phrases import dollars, plural
from ctx_sidecar.core.answers import Wire
from ctx_sidecar.core.exchanges import Exchange
from ctx_sidecar.core.settings import Price

PriceSource = Literal["setting", "catalog"]
CostSource = Literal["kernel", "setting", "catalog"]
# Takes a model, its provider and the input's size, on which some prices depend.
Prices = Callable[[str, str | None, int], tuple[Price, PriceSource] | None]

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
    listed = prices(exchange.model, exchange.entry.provider if exchange.entry else None, usage.input)
    if listed is None:
        return None
    price, source = listed
    cached = usage.cached or 0
    amount = (
        max(usage.input - cached - usage.cache_written, 0) * price.input
        + cached * (price.input if price.cache_read is None else price.cache_read)
        + usage.cache_written * (price.input if price.cache_write is None else price.cache_write)
        + usage.output * price.output
    )
    return Cost(amount / 1e6, source)


def total_cost(of_measured_requests: Iterable[Cost | None]) -> TotalCost | None:
    costs = list(of_measured_requests)
    known = [cost for cost in costs if cost]
    if not known:
        return None
    sources = [source for source in _SOURCE_LABELS if any(cost.source == source for cost in known)]
    return TotalCost(sum(cost.dollars for cost in known), sources, len(costs) - len(known))


def cost_figure(cost: Cost, list_price_mark: str) -> str:
    return dollars(cost.dollars) + ("" if cost.source == "kernel" else list_price_mark)


def cost_sentence(total: TotalCost) -> str:
    basis = " or ".join(_SOURCE_LABELS[source] for source in total.sources)
    left_out = f", without {plural(total.unpriced, 'request')} of unknown price" if total.unpriced else ""
    return f"Cost: {dollars(total.dollars)}, {basis}{left_out}."
