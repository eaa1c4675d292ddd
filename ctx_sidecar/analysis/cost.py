"""What requests cost: the kernel's own figure, else a list price, else nothing."""

from collections.abc import Callable, Iterable
from typing import Literal

from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.core.branch.entries import TokenUsage
from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.model_names import same_model
from ctx_sidecar.core.settings import Price
from ctx_sidecar.core.text.language import Labels, marked, tr
from ctx_sidecar.core.text.wording import dollars, listed, one_line, plural
from ctx_sidecar.protocol.cost import Cost, CostSource, TotalCost

PriceSource = Literal["setting", "catalog"]
# Takes a model, its provider, the input's size and the service tier, on which some prices depend.
Prices = Callable[[str, str | None, int, str | None], tuple[Price, PriceSource] | None]

_TOKENS_PRICED = 1_000_000
_HOUR_WRITE_FACTOR = 2
_SOURCE_LABELS = Labels[CostSource](
    {
        "kernel": marked("as the kernel recorded it"),
        "setting": marked("at the prices in your settings"),
        "catalog": marked("at list price"),
    }
)


def is_billed(exchange: Exchange) -> bool:
    """Whether it was measured, and is on this session's bill: a fork's copies are on its parent's."""
    reply = exchange.entry.reply if exchange.entry else None
    return exchange.usage is not None and not (reply and reply.is_copied)


def cost_of(exchange: Exchange, prices: Prices) -> Cost | None:
    """None unless every pass of the request has a price."""
    usage = exchange.usage
    if usage is None or not is_billed(exchange):
        return None
    if usage.cost:  # kernels write 0 for a model whose price they do not know
        return Cost(usage.cost, "kernel")
    amount, sources = 0.0, set()
    for model, billed in _passes(exchange, usage):
        if (found := _listed_price(exchange, billed, prices, model)) is None:
            return None
        price = found[0]
        amount += (billed.cached or 0) * _cached_price(price) + _uncached_amount(billed, price)
        amount += billed.output * price.output
        sources.add(found[1])
    return Cost(amount / _TOKENS_PRICED, "setting" if sources == {"setting"} else "catalog")


def total_cost(exchanges: Iterable[Exchange], prices: Prices) -> TotalCost | None:
    return summed([cost_of(exchange, prices) for exchange in exchanges if is_billed(exchange)])


def summed(costs: list[Cost | None]) -> TotalCost | None:
    """Takes the cost of each billed request. None if none has a price."""
    known = [cost for cost in costs if cost]
    if not known:
        return None
    used = {cost.source for cost in known}
    sources = [source for source in _SOURCE_LABELS if source in used]
    return TotalCost(sum(cost.dollars for cost in known), sources, len(costs) - len(known))


def unpriced_models(exchanges: Iterable[Exchange], prices: Prices) -> list[str]:
    """The models that have no price, each with its tier if that is not the standard one."""
    names = (
        (model or exchange.model) + (f" ({usage.tier})" if usage.tier and not model else "")
        for exchange in exchanges
        if (usage := exchange.usage) and not usage.cost and is_billed(exchange)
        for model, billed in _passes(exchange, usage)
        if _listed_price(exchange, billed, prices, model) is None
    )
    return [one_line(name, 120) for name in dict.fromkeys(names)]


def cost_of_rereading(exchange: Exchange, tokens: int, prices: Prices) -> Cost | None:
    """What the request paid for so many tokens beyond what reading them from the cache would have cost."""
    usage = exchange.usage
    found = _listed_price(exchange, usage, prices) if usage and is_billed(exchange) else None
    if usage is None or found is None:
        return None
    extra = _uncached_price(usage, found[0]) - _cached_price(found[0])
    return Cost(tokens * extra / _TOKENS_PRICED, found[1])


def resending_rate(history: RequestHistory, prices: Prices, index: int) -> Cost | None:
    """What this request paid for one token that it resent. None unless it is measured and has a price.

    A cache holds the start of a request, and what is new stands at its end. So the cached tokens go to
    what was resent, and the rest of that is paid for like the request's other uncached input.
    """
    exchange, earlier = history.requests[index].exchange, history.measured_before(index)
    usage, before = exchange.usage, None if earlier is None else history.requests[earlier].usage
    if not (usage and before and (found := _listed_price(exchange, usage, prices))):
        return None
    price, source = found
    hit = min((usage.cached or 0) / min(before.input, usage.input), 1)
    rate = hit * _cached_price(price) + (1 - hit) * _uncached_price(usage, price)
    return Cost(rate / _TOKENS_PRICED if is_billed(exchange) else 0, source)


def setup_rate(history: RequestHistory, prices: Prices, index: int) -> float | None:
    """The dollars that this request paid for one token of the set-up. None unless it has a price.

    The set-up stands first, so it is read from the cache as far as that reaches. The first request stands in
    for its size.
    """
    exchange = history.requests[index].exchange
    usage, first = exchange.usage, history.requests[history.measured[0]].usage if history.measured else None
    if not (usage and first and (found := _listed_price(exchange, usage, prices))):
        return None
    hit = min((usage.cached or 0) / min(first.input, usage.input), 1)
    return (hit * _cached_price(found[0]) + (1 - hit) * _uncached_price(usage, found[0])) / _TOKENS_PRICED


def cost_of_resending(sendings: Iterable[tuple[Cost | None, int]]) -> Cost | None:
    """Takes rates, each with the tokens that were resent at it. None unless every rate is known."""
    amount, is_own = 0.0, True
    for rate, tokens in sendings:
        if rate is None:
            return None
        amount, is_own = amount + tokens * rate.dollars, is_own and rate.source == "setting"
    return Cost(amount, "setting" if is_own else "catalog")


def cost_phrase(cost: Cost) -> str:
    return dollars(cost.dollars) + ("" if cost.source == "kernel" else f" {_SOURCE_LABELS[cost.source]}")


def total_cost_phrase(total: TotalCost) -> str:
    basis = tr(" or ").join(_SOURCE_LABELS[source] for source in total.sources)
    left_out = (
        tr(", without {requests} of unknown price", requests=plural(total.unpriced, "request"))
        if total.unpriced
        else ""
    )
    return f"{dollars(total.dollars)}, {basis}{left_out}"


def unpriced_sentence(models: list[str]) -> str:
    return tr(
        "No price is known for {names}. You can give one under `prices` in the settings.",
        names=listed(models),
    )


def _passes(exchange: Exchange, usage: TokenUsage) -> list[tuple[str | None, TokenUsage]]:
    """Each with its model, or with None for the request's own."""
    others = [
        (None if same_model(model, exchange.model) else model, billed) for model, billed in usage.other_passes
    ]
    return [(None, usage), *others]


def _listed_price(
    exchange: Exchange, usage: TokenUsage, prices: Prices, other_model: str | None = None
) -> tuple[Price, PriceSource] | None:
    tier = exchange.usage.tier if exchange.usage and not other_model else None
    provider = exchange.entry.provider if exchange.entry else None
    return prices(other_model or exchange.model, provider, usage.input, tier)


def _cached_price(price: Price) -> float:
    return price.input if price.cache_read is None else price.cache_read


def _uncached_price(usage: TokenUsage, price: Price) -> float:
    return _uncached_amount(usage, price) / max(usage.input - (usage.cached or 0), 1)


def _uncached_amount(usage: TokenUsage, price: Price) -> float:
    plain = max(usage.input - (usage.cached or 0) - usage.cache_written, 0)
    write_price = price.input if price.cache_write is None else price.cache_write
    hour_price = (
        _HOUR_WRITE_FACTOR * price.input if price.cache_write_hour is None else price.cache_write_hour
    )
    written_short = usage.cache_written - usage.cache_written_long
    return plain * price.input + written_short * write_price + usage.cache_written_long * hour_price
