"""What a bill depends on beyond a request's own usage: the tier in force, and the calls made on the side."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import Entry
from ctx_sidecar.core.branch.exchanges import Exchange, Step
from ctx_sidecar.core.model_names import UNKNOWN_MODEL


def with_settings(oldest_first: Iterable[Step]) -> Iterator[Step]:
    """The steps, with the tier, and a side call's model, filled in from the entries that chose them."""
    tiers: Mapping[str, str] = {}
    model, provider = None, None
    for step in oldest_first:
        entry = step.entry if isinstance(step, Exchange) else step
        if entry and entry.model:
            model, provider = entry.model, entry.provider
        if entry and entry.tiers is not None:
            tiers = entry.tiers
        if isinstance(step, Exchange):
            yield _at_tier(step, tiers)
        elif step.side_calls:
            calls = (
                replace(call, model=call.model or model, provider=call.provider or provider, tiers=tiers)
                for call in step.side_calls
            )
            yield replace(step, side_calls=tuple(calls))
        else:
            yield step


def side_calls(steps: Iterable[Step]) -> list[Exchange]:
    """Takes steps that `with_settings` has filled in."""
    calls = (call for step in steps if isinstance(step, Entry) for call in step.side_calls or ())
    return [_at_tier(_as_exchange(call), call.tiers or {}) for call in calls]


def unrecorded_summaries(steps: Iterable[Step]) -> int:
    """The compactions of which the kernel does not say what the summary took."""
    entries = (step for step in steps if isinstance(step, Entry))
    return sum(entry.kind == "compaction" and entry.side_calls is None for entry in entries)


def _as_exchange(call: Entry) -> Exchange:
    usage = call.reply.usage if call.reply else None
    return Exchange(call.id, call.model or UNKNOWN_MODEL, call.at, call.at, "complete", usage, entry=call)


def _at_tier(exchange: Exchange, tiers: Mapping[str, str]) -> Exchange:
    """The tier that the provider reported beats the one that was asked for."""
    usage, reply = exchange.usage, exchange.entry.reply if exchange.entry else None
    tier = tiers.get(reply.tier_family) if reply and reply.tier_family else None
    return (
        replace(exchange, usage=replace(usage, tier=tier)) if tier and usage and not usage.tier else exchange
    )
