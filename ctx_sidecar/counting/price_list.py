"""Finding a model in the table that scripts/export_prices.py makes from genai-prices.

The package itself is not used at run time: importing it costs half a second and 30 MB.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from ctx_sidecar.core.settings import Price
from ctx_sidecar.counting.names import bare_name

TABLE_PATH = Path(__file__).with_name("prices") / "table.json"

_COMPACT_DATE = re.compile(r"-(20\d\d)(\d\d)(\d\d)\b")
_OLLAMA_TAG = re.compile(r":(?:latest|cloud|instruct|q\d|fp\d|e?[\d.x]+[bm]\b)[^:]*$")


class Rate(Struct, frozen=True, array_like=True):
    since: str  # an ISO date, or "" for always
    above: int  # holds for requests with more input tokens than this
    price: Price
    tier: str | None = None


class ListedModel(Struct, frozen=True, array_like=True):
    """What the catalogue says of one model."""

    window: int | None = None
    rates: list[Rate] = []

    def price(self, day: str, input_tokens: int, tier: str | None = None) -> Price | None:
        for rate in reversed(self.rates):
            if rate.tier == tier and rate.above < input_tokens and rate.since <= day:
                return rate.price
        return None


class NameSet(Struct, array_like=True):
    """Most names are given as plain text, because compiling a pattern for each would be slow."""

    fragments: list[str]  # of a name that stands between "^" and "$"
    patterns: list[str]

    def __contains__(self, name: str) -> bool:
        marked = f"^{name}$"
        if any(fragment in marked for fragment in self.fragments):
            return True
        return any(re.search(pattern, name) for pattern in self.patterns)


class Seller(Struct):
    id: str
    aliases: NameSet
    own_models: NameSet  # not those that it resells
    models: Raw  # pairs of a NameSet and a ListedModel, decoded only if this seller is asked


def look_up(model: str, provider: str | None) -> ListedModel:
    """The prices of the first listing that fits, and the window of the first that has one."""
    model = model.lower()
    listings = list(_listings(model, (provider or "").lower()))
    windows = [listing.window for listing in listings if listing.window]
    # A reseller may list the long window that Claude has only on request.
    window = min(windows, default=None) if "claude" in model else next(iter(windows), None)
    if model.endswith(":free"):
        return ListedModel(window, [Rate("", -1, Price(0, 0))])
    return ListedModel(window, listings[0].rates if listings else [])


def _listings(model: str, provider: str) -> Iterator[ListedModel]:
    for seller, name in _candidates(model, provider):
        models = msgspec.json.decode(seller.models, type=list[tuple[NameSet, Raw]])
        for spelling in dict.fromkeys((name, _COMPACT_DATE.sub(r"-\1-\2-\3", name))):
            if found := next((listing for names, listing in models if spelling in names), None):
                yield msgspec.json.decode(found, type=ListedModel)


def _candidates(model: str, provider: str) -> Iterator[tuple[Seller, str]]:
    """Each seller to ask, with the name to ask for: first the provider, then the model's maker."""
    table = msgspec.json.decode(TABLE_PATH.read_bytes(), type=list[Seller])
    bare = bare_name(model)
    sellers = [seller for seller in table if seller.id == provider]
    sellers = sellers or [seller for seller in table if provider in seller.aliases]
    for seller in sellers[:1]:
        yield from ((seller, name) for name in dict.fromkeys((model, bare)))
    if _OLLAMA_TAG.search(model):
        return  # somebody's own copy, which has neither the window nor the price of the maker's
    # Vertex AI puts a release's date after an at sign.
    yield from ((maker, bare.replace("@", "-")) for maker in table if bare in maker.own_models)
