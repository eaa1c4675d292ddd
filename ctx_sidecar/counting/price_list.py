"""The table of models in genai-prices, read without importing the package.

Importing it costs half a second and 30 MB, for pydantic and an HTTP client that only its updater
needs. Its table is one module of constructor calls, so that module alone is run, with plain dicts in
place of the package's classes. A test holds our look-ups to the package's own.
"""

import builtins
import re
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from msgspec import Struct

from ctx_sidecar.core.json_values import Json
from ctx_sidecar.core.settings import Price
from ctx_sidecar.counting.names import bare_name

_COMPACT_DATE = re.compile(r"-(20\d\d)(\d\d)(\d\d)\b")
_OLLAMA_TAG = re.compile(r":(?:latest|cloud|instruct|q\d|fp\d|e?[\d.x]+[bm]\b)[^:]*$")
_PRICE_KEYS = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok")
_TIER_KEYS = {"speed", "service_tier", "processing"}


class Rate(Struct, frozen=True):
    since: str  # an ISO date, or "" for always
    above: int  # holds for requests with more input tokens than this
    price: Price
    tier: str | None = None


class Listing(Struct, frozen=True):
    """What the catalogue says of one model."""

    window: int | None = None
    rates: list[Rate] = []

    def price(self, day: str, input_tokens: int, tier: str | None = None) -> Price | None:
        rates = (rate for rate in self.rates if rate.tier == tier)
        applying = [rate.price for rate in rates if rate.since <= day and rate.above < input_tokens]
        return applying[-1] if applying else None


def table_path() -> Path | None:
    spec = find_spec("genai_prices")
    return Path(spec.origin).with_name("data.py") if spec and spec.origin else None


def read_table(path: Path) -> list[Json]:
    code = SourceFileLoader("genai_prices.data", str(path)).get_code("genai_prices.data")
    if code is None:
        return []

    def stand_in_import(name: str, *arguments: Any) -> object:
        if name == "datetime":
            return builtins.__import__(name)
        return SimpleNamespace(Decimal=float) if name == "decimal" else SimpleNamespace()

    names: Json = {name: dict for name in code.co_names if name[0].isupper()}
    names["__builtins__"] = vars(builtins) | {"__import__": stand_in_import}
    exec(code, names)
    providers: list[Json] = names["providers"]
    return providers


def look_up(table: list[Json], model: str, provider: str | None) -> Listing:
    """The prices of the first entry that fits, and the window of the first that has one."""
    entries = list(_entries(table, model.lower(), (provider or "").lower()))
    windows = [entry["context_window"] for entry in entries if entry.get("context_window")]
    # A reseller may list the long window that Claude has only on request.
    window = min(windows, default=None) if "claude" in model.lower() else next(iter(windows), None)
    if model.lower().endswith(":free"):
        return Listing(window, [Rate("", -1, Price(0, 0))])
    return Listing(window, list(_all_rates(entries[0])) if entries else [])


def _entries(table: list[Json], model: str, provider: str) -> Iterator[Json]:
    for seller, name in _candidates(table, model, provider):
        for spelling in dict.fromkeys((name, _COMPACT_DATE.sub(r"-\1-\2-\3", name))):
            if found := next((each for each in seller["models"] if _matches(each["match"], spelling)), None):
                yield found


def _candidates(table: list[Json], model: str, provider: str) -> Iterator[tuple[Json, str]]:
    """The provider's own entry comes first, and then that of the model's maker."""
    bare = bare_name(model)
    sellers = [each for each in table if each["id"] == provider]
    sellers = sellers or [
        each for each in table if provider and _matches(each.get("provider_match"), provider)
    ]
    for seller in sellers[:1]:
        yield from ((seller, name) for name in dict.fromkeys((model, bare)))
    if _OLLAMA_TAG.search(model):
        return  # somebody's own copy, which has neither the window nor the price of the maker's
    # Vertex AI puts a release's date after an at sign.
    yield from (
        (maker, bare.replace("@", "-")) for maker in table if _matches(maker.get("model_match"), bare)
    )


def _matches(clause: Json | None, name: str) -> bool:
    match next(iter(clause.items())) if clause else None:
        case "equals", text:
            return bool(name == text.lower())
        case "starts_with", text:
            return name.startswith(text.lower())
        case "ends_with", text:
            return name.endswith(text.lower())
        case "contains", text:
            return text.lower() in name
        case "regex", pattern:
            return re.search(pattern, name) is not None
        case "or_", clauses:
            return any(_matches(each, name) for each in clauses)
        case "and_", clauses:
            return all(_matches(each, name) for each in clauses)
    return False


def _all_rates(model: Json) -> Iterator[Rate]:
    periods = model["prices"] if isinstance(model["prices"], list) else [{"prices": model["prices"]}]
    yield from _rates(periods, None)
    for variant in model.get("price_variants") or ():
        (key, tier), *further = variant["when"].items()
        if key in _TIER_KEYS and not further:
            # A variant lists only the prices that differ.
            yield from _rates([variant | {"prices": periods[-1]["prices"] | variant["prices"]}], tier)


def _rates(periods: list[Json], service_tier: str | None) -> Iterator[Rate]:
    for period in periods:
        constraint = period.get("constraint") or {}
        if "start_time" in constraint:
            continue  # a price for some hours of the day; the standing one is used
        amounts = [period["prices"].get(key) for key in _PRICE_KEYS]
        tiered = [amount for amount in amounts if isinstance(amount, dict)]
        for above in sorted({-1, *(tier["start"] for amount in tiered for tier in amount["tiers"])}):
            paid_in, paid_out, *for_cache = (_amount(amount, above) for amount in amounts)
            if paid_in is not None:
                price = Price(paid_in, paid_out or 0, *for_cache)
                yield Rate(str(constraint.get("start_date", "")), above, price, service_tier)


def _amount(amount: Json | float | None, above: int) -> float | None:
    if not isinstance(amount, dict):
        return amount
    reached = [tier for tier in amount["tiers"] if tier["start"] <= above]
    return float(max(reached, key=lambda tier: tier["start"])["price"] if reached else amount["base"])
