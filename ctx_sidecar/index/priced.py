"""A digest with the prices that it rests on. List prices go by the day, and seldom change with it."""

from msgspec import Struct

from ctx_sidecar.analysis.cost import Prices, PriceSource
from ctx_sidecar.analysis.overview.digest import Digest
from ctx_sidecar.core.settings import Price

_Question = tuple[str, str | None, int, str | None]  # the arguments of `Prices`
_Quote = tuple[Price, PriceSource] | None


class PricedDigest(Struct, frozen=True):
    digest: Digest
    quotes: list[tuple[_Question, _Quote]]

    def holds_at(self, prices: Prices) -> bool:
        return all(prices(*question) == quote for question, quote in self.quotes)


class PriceLog:
    """Notes each price that is asked for, with the smallest and the largest request that it was given for."""

    def __init__(self, prices: Prices) -> None:
        self._prices = prices
        self._sizes: dict[tuple[str, str | None, str | None, _Quote], set[int]] = {}

    def price(self, model: str, provider: str | None, size: int, tier: str | None) -> _Quote:
        quote = self._prices(model, provider, size, tier)
        self._sizes.setdefault((model, provider, tier, quote), set()).add(size)
        return quote

    def quotes(self) -> list[tuple[_Question, _Quote]]:
        return [
            ((model, provider, size, tier), quote)
            for (model, provider, tier, quote), sizes in self._sizes.items()
            for size in {min(sizes), max(sizes)}
        ]
