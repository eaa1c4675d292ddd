"""Why the provider read less of a request from its cache than of the one before."""

from itertools import zip_longest
from typing import Literal

from ctx_sidecar.analysis.parts import Piece, gaps_beyond, is_same, may_hide, name_of, pieces
from ctx_sidecar.analysis.phrases import duration
from ctx_sidecar.core.answers import Part, Wire
from ctx_sidecar.core.exchanges import CountedRequest, Exchange
from ctx_sidecar.core.models import same_model

Cause = Literal["modelChange", "part", "idle", "unknown"]

# The shortest time for which the large providers keep a prefix.
_CACHE_LIFETIME = 300
# Caches work in blocks, so the cached count wavers by this much with nothing wrong.
_CACHE_BLOCK = 128


class CacheBreak(Wire, frozen=True):
    before: int  # cached tokens
    after: int
    cause: Cause
    part: Part | None  # the first that differs
    idle_seconds: float
    text: str


def cache_fell(earlier: Exchange, later: Exchange) -> tuple[int, int] | None:
    """The cached tokens of each, if they fell."""
    before = earlier.usage.cached if earlier.usage else None
    after = later.usage.cached if later.usage else None
    if before is None or after is None or after >= before:
        return None
    return (before, after) if after == 0 or before - after > _CACHE_BLOCK else None


def cache_break(
    earlier: Exchange, later: Exchange, old: CountedRequest | None, new: CountedRequest | None, idle: float
) -> CacheBreak | None:
    """`old` and `new` are what the two requests held, where that is at hand."""
    fall = cache_fell(earlier, later)
    if fall is None:
        return None
    before, after = fall
    waited = f"{duration(idle)} passed without a request" if idle >= _CACHE_LIFETIME else None
    # A recorded request and a rebuilt one differ in wrapping that the provider never saw change.
    difference = _first_difference(old, new, before) if old and new and old.origin == new.origin else None
    cause: Cause
    if not same_model(earlier.model, later.model):
        cause, why = "modelChange", "the model changed, and each model has a cache of its own"
    elif difference:
        cause, why = "part", f"the first part that differs is {difference[1]}"
        why += f"; also, {waited}" if waited else ""
    elif waited:
        cause, why = "idle", f"{waited}, long enough for a cache to expire"
    else:
        cause, why = "unknown", "the cause is unknown"
    part = difference[0] if difference and cause == "part" else None
    return CacheBreak(
        before, after, cause, part, idle, f"Cached tokens fell from {before:,} to {after:,}: {why}."
    )


def _first_difference(old: CountedRequest, new: CountedRequest, cached: int) -> tuple[Part, str] | None:
    """The part and its description. A difference beyond the cached prefix explains nothing."""
    gaps = gaps_beyond(old, new) + gaps_beyond(new, old)
    olds, news = ([p for p in pieces(request) if not may_hide(gaps, p.part)] for request in (old, new))
    position = 0
    for was, now in zip_longest(olds, news):
        if was is None or position >= cached:
            break
        if now is None or not is_same(was, now):
            return _described(was, now, olds, news)
        position += was.size
    return None


def _described(was: Piece, now: Piece | None, olds: list[Piece], news: list[Piece]) -> tuple[Part, str]:
    if now and now.part.id == was.part.id:
        return now.part, f"{name_of(now.part)}, which changed"
    if now and all(piece.part.id != now.part.id for piece in olds):
        return now.part, f"{name_of(now.part)}, which is new"
    kept = any(piece.part.id == was.part.id for piece in news)
    return was.part, f"{name_of(was.part)}, which {'moved' if kept else 'is gone'}"
