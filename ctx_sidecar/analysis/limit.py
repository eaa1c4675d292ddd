"""The limit that a request is measured against: where its kernel compacts, or else the model's window."""

from msgspec import Struct

from ctx_sidecar.core.model_names import same_model
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.protocol.usage import Usage


class Limit(Struct, frozen=True):
    tokens: int
    is_compaction: bool
    is_assumed: bool


def nearer_limit(
    size: int | None, assumed_size: int | None, compact_at: int | None, assumed_compact_at: int | None
) -> Limit | None:
    window, point = size or assumed_size, compact_at or assumed_compact_at
    if point and (window is None or point < window):
        return Limit(point, True, compact_at is None)
    return Limit(window, False, size is None) if window else None


def assumed_size(request: CountedRequest, usage: Usage) -> int | None:
    """The window that usage assumes holds for each request to that model that has none on record."""
    if request.size or not (usage.assumed and usage.sample and same_model(usage.sample.model, request.model)):
        return None
    return usage.assumed.size if (request.total or 0) <= usage.assumed.size else None


def compaction_points(request: CountedRequest, usage: Usage) -> tuple[int | None, int | None]:
    """The recorded one and the assumed one. Both are the live model's, and say nothing of another."""
    is_live_model = usage.identity and same_model(usage.identity.model, request.model)
    return (usage.compact_at, usage.assumed_compact_at) if is_live_model else (None, None)


def limit_of(request: CountedRequest, usage: Usage) -> Limit | None:
    return nearer_limit(request.size, assumed_size(request, usage), *compaction_points(request, usage))
