"""How fast the context grows, and how long it can go on."""

from math import floor

from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.core.model_names import same_model
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.core.window import Capacity, Limits
from ctx_sidecar.protocol.timeline import Forecast

# Fewer turns than this say more about those turns than about the next ones.
_FEWEST_TURNS = 3
_RECENT_TURNS = 10


def warning_at(limits: Limits, settings: Settings) -> int | None:
    return round(limits.nearest.tokens * settings.warning_percent / 100) if limits.nearest else None


def forecast(history: RequestHistory, capacity: Capacity, settings: Settings) -> Forecast | None:
    """Only turns since the context last shrank or changed its model are comparable."""
    start = history.stretch_start(len(history.requests))
    turn_ends: dict[int, int] = {}
    for index in reversed(history.measured):
        sent = history.requests[index]
        assert sent.usage
        other_model = not same_model(sent.exchange.model, capacity.live_model or sent.exchange.model)
        if index < start or other_model or len(turn_ends) > _RECENT_TURNS:
            break
        turn_ends.setdefault(sent.turn, sent.usage.input)
    if len(turn_ends) <= _FEWEST_TURNS:
        return None
    used, turns = turn_ends[max(turn_ends)], max(turn_ends) - min(turn_ends)
    growth = (used - turn_ends[min(turn_ends)]) / turns

    def turns_to(limit: int | None) -> int | None:
        if limit is not None and used >= limit:
            return 0
        return floor((limit - used) / growth) if limit and growth > 0 else None

    limits = capacity.live
    marks = (warning_at(limits, settings), limits.window, limits.compaction_point)
    return Forecast(growth, turns, *map(turns_to, marks))
