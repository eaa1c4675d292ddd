"""What a bill depends on beyond a request's own usage: the tier in force, and the calls made on the side."""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import Entry
from ctx_sidecar.core.branch.exchanges import Exchange, Step
from ctx_sidecar.core.branch.record_index import RecordIndex
from ctx_sidecar.core.json_values import as_time
from ctx_sidecar.core.model_names import UNKNOWN_MODEL


class InForce(Struct):
    """The tiers and the model that a branch's entries have chosen so far."""

    tiers: Mapping[str, str] = {}
    model: str | None = None
    provider: str | None = None

    def applied_to(self, step: Step) -> Step:
        """The branch's next step, with its tier, or its side calls' model, filled in."""
        entry = step.entry if isinstance(step, Exchange) else step
        if entry and entry.model:
            self.model, self.provider = entry.model, entry.provider
        if entry and entry.tiers is not None:
            self.tiers = entry.tiers
        if isinstance(step, Exchange):
            return _at_tier(step, self.tiers)
        return (
            replace(step, side_calls=tuple(map(self._filled_in, step.side_calls)))
            if step.side_calls
            else step
        )

    def _filled_in(self, call: Entry) -> Entry:
        model, provider = call.model or self.model, call.provider or self.provider
        return replace(call, model=model, provider=provider, tiers=self.tiers)


def side_calls(steps: Iterable[Step]) -> list[Exchange]:
    """Takes steps that `InForce` has been applied to."""
    calls = (call for step in steps if isinstance(step, Entry) for call in step.side_calls or ())
    return [_at_tier(_as_exchange(call), call.tiers or {}) for call in calls]


def recorded_side_calls(records: RecordIndex) -> list[Exchange]:
    return [
        Exchange(call.request_id, call.model, as_time(call.at), ending.at, ending.outcome, ending.usage)
        for call in records.side_requests
        if (ending := records.ending(call.request_id))
    ]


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
