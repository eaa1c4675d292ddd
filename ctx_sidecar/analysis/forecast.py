"""How fast the context grows, and how long it can go on."""

from math import floor

from msgspec import Struct

from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.core.model_names import same_model
from ctx_sidecar.protocol.timeline import Forecast

# Fewer turns than this say more about those turns than about the next ones.
_FEWEST_TURNS = 3
_RECENT_TURNS = 10


class Limits(Struct, frozen=True):
    """Those of the live model."""

    model: str | None
    window: int | None
    window_is_assumed: bool
    compact_at: int | None
    compact_at_is_assumed: bool
    warning_percent: float

    @property
    def warning_at(self) -> int | None:
        nearer = min(filter(None, (self.window, self.compact_at)), default=None)
        return None if nearer is None else round(nearer * self.warning_percent / 100)


def forecast(history: RequestHistory, limits: Limits) -> Forecast | None:
    """Only turns since the context last shrank or changed its model are comparable."""
    start = history.stretch_start(len(history.requests))
    turn_ends: dict[int, int] = {}
    for index, usage in reversed(history.measured):
        sent = history.requests[index]
        other_model = not same_model(sent.exchange.model, limits.model or sent.exchange.model)
        if index < start or other_model or len(turn_ends) > _RECENT_TURNS:
            break
        turn_ends.setdefault(sent.turn, usage.input)
    if len(turn_ends) <= _FEWEST_TURNS:
        return None
    used, turns = turn_ends[max(turn_ends)], max(turn_ends) - min(turn_ends)
    growth = (used - turn_ends[min(turn_ends)]) / turns

    def turns_to(limit: int | None) -> int | None:
        if limit is not None and used >= limit:
            return 0
        return floor((limit - used) / growth) if limit and growth > 0 else None

    return Forecast(
        growth, turns, turns_to(limits.warning_at), turns_to(limits.window), turns_to(limits.compact_at)
    )
