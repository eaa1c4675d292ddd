"""`python scripts/export_prices.py` writes the price table from the pinned release of genai-prices."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

import msgspec
from genai_prices import types
from genai_prices.data_snapshot import get_snapshot

from ctx_sidecar.core.settings import Price
from ctx_sidecar.counting.price_list import TABLE_PATH, ListedModel, NameSet, Rate, Seller

_PRICE_KEYS = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok")
_TIER_KEYS = {"speed", "service_tier", "processing"}


def table() -> bytes:
    """One line for each model, so that an update's diff can be read."""
    sellers = []
    for provider in get_snapshot().providers:
        models = [
            (_names(each.match), ListedModel(each.context_window, _rates(each))) for each in provider.models
        ]
        aliases, own_models = _names(provider.provider_match), _names(provider.model_match)
        sellers.append(Seller(provider.id, aliases, own_models, msgspec.Raw(_on_lines(models))))
    return _on_lines(sellers) + b"\n"


def _on_lines(items: Iterable[object]) -> bytes:
    return b"[\n" + b",\n".join(map(msgspec.json.encode, items)) + b"\n]"


def _names(clause: types.MatchLogic | None) -> NameSet:
    match clause:
        case None:
            return NameSet([], [])
        case types.ClauseEquals(text):
            return NameSet([f"^{text.lower()}$"], [])
        case types.ClauseStartsWith(text):
            return NameSet([f"^{text.lower()}"], [])
        case types.ClauseEndsWith(text):
            return NameSet([f"{text.lower()}$"], [])
        case types.ClauseContains(text):
            return NameSet([text.lower()], [])
        case types.ClauseRegex(pattern):
            return NameSet([], [pattern])
        case types.ClauseOr(clauses):
            sets = list(map(_names, clauses))
            fragments = [fragment for each in sets for fragment in each.fragments]
            return NameSet(fragments, [pattern for each in sets for pattern in each.patterns])
        case types.ClauseAnd(clauses):
            return NameSet([], ["^" + "".join(f"(?=.*(?:{_as_pattern(_names(each))}))" for each in clauses)])
    raise ValueError(f"Unknown kind of clause: {clause!r}")


def _as_pattern(names: NameSet) -> str:
    escaped = [re.escape(fragment).replace(r"\^", "^").replace(r"\$", "$") for fragment in names.fragments]
    return "|".join(escaped + names.patterns)


def _rates(model: types.ModelInfo) -> list[Rate]:
    periods = (
        model.prices if isinstance(model.prices, list) else [types.ConditionalPrice(prices=model.prices)]
    )
    rates = [rate for period in periods for rate in _by_size(vars(period.prices), period.constraint, None)]
    for variant in model.price_variants or ():
        (key, tier), *further = variant.when.items()
        if key in _TIER_KEYS and not further:
            # A variant lists only the prices that differ.
            rates += _by_size(vars(periods[-1].prices) | vars(variant.prices), variant.constraint, tier)
    return rates


def _by_size(prices: dict[str, Any], constraint: object, tier: str | None) -> Iterator[Rate]:
    if isinstance(constraint, types.TimeOfDateConstraint):
        return  # a price for some hours of the day; the standing one is used
    since = str(constraint.start_date) if isinstance(constraint, types.StartDateConstraint) else ""
    amounts = [prices.get(key) for key in _PRICE_KEYS]
    steps = {step.start for each in amounts if isinstance(each, types.TieredPrices) for step in each.tiers}
    for above in sorted({-1, *steps}):
        paid_in, paid_out, *for_cache = (_amount(amount, above) for amount in amounts)
        if paid_in is not None:
            yield Rate(since, above, Price(paid_in, paid_out or 0, *for_cache), tier)


def _amount(amount: types.TieredPrices | Decimal | None, above: int) -> float | None:
    if isinstance(amount, types.TieredPrices):
        reached = [step.price for step in amount.tiers if step.start <= above]
        amount = reached[-1] if reached else amount.base
    return None if amount is None else float(amount)


if __name__ == "__main__":
    TABLE_PATH.write_bytes(table())
