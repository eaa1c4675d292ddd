"""Why the provider read much less of a request from its cache than the request before had sent."""

from functools import partial
from itertools import zip_longest

from ctx_sidecar.analysis.cost import Prices, cost_of_rereading, cost_phrase
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.parts import gaps_beyond, is_same, may_hide, name_of
from ctx_sidecar.core.branch.entries import TokenUsage
from ctx_sidecar.core.model_names import same_model
from ctx_sidecar.core.prompt.cohorts import PartWithBlock
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.core.text.wording import duration, one_line
from ctx_sidecar.protocol.breakdown import Part
from ctx_sidecar.protocol.cost import CacheBreak, CacheBreakCause

# The shortest time for which the large providers keep a prefix, and the longer one that can be paid for.
_CACHE_LIFETIME = 300
_LONG_CACHE_LIFETIME = 3600
# Caches work in blocks and lag a little, with nothing wrong.
_LEAST_LOST = 256
_LEAST_LOST_SHARE = 0.2

_Change = tuple[CacheBreakCause, str, Part | None] | None


def cache_break(history: RequestHistory, start: int, end: int, prices: Prices) -> CacheBreak | None:
    """Between two of the history's requests."""
    earlier, later = history.requests[start].exchange, history.requests[end].exchange
    if not (earlier.usage and later.usage and (lost := lost_tokens(earlier.usage, later.usage))):
        return None
    idle, cached = history.idle_before(end), later.usage.cached or 0
    waited = (
        tr("{idle} passed without a request", idle=duration(idle))
        if has_expired(history, start, end)
        else None
    )
    # A difference further in than both of these explains nothing: it was never cached, and little follows it.
    reach = max((earlier.usage.cached or 0) + earlier.usage.cache_written, cached + lost // 2)
    cause: CacheBreakCause
    part = None
    if not same_model(earlier.model, later.model):
        cause, why = "modelChange", tr("the model changed, and each model has a cache of its own")
    elif "compaction" in history.events_between(start, end):
        cause, why = "compaction", tr("a compaction replaced the history")
    elif change := history.facts.remembered(
        f"change/{start}", later, _Change, partial(_change, history, start, end, reach)
    ):
        cause, why, part = change
        why += tr("; also, {waited}", waited=waited) if waited else ""
    elif waited:
        cause, why = "idle", tr("{waited}, long enough for a cache to expire", waited=waited)
    elif end in history.falls:
        cause, why = "unknown", tr("something was dropped, with no trace on disk")
    else:
        cause, why = "unknown", tr("the cause is unknown")
    cost = cost_of_rereading(later, lost, prices)
    paid = tr(" That cost {cost}.", cost=cost_phrase(cost)) if cost else ""
    if cached:
        message = marked(
            "Only {cached:,} of the {sent:,} tokens sent before were read from the cache: {why}."
        )
    else:
        message = marked("None of the {sent:,} tokens sent before were read from the cache: {why}.")
    text = tr(message, cached=cached, sent=cached + lost, why=why) + paid
    return CacheBreak(earlier.usage.cached or 0, cached, cause, part, idle, text, lost, cost)


def has_expired(history: RequestHistory, start: int, end: int) -> bool:
    """Every request renews the cache, so only the wait just before the later one can have expired it."""
    usage = history.requests[start].usage
    lifetime = _LONG_CACHE_LIFETIME if usage and usage.cache_written_long else _CACHE_LIFETIME
    return history.idle_before(end) >= lifetime


def lost_tokens(earlier: TokenUsage, later: TokenUsage) -> int:
    """0 unless a cache is in use, and much of what it should hold was not read from it."""
    if later.cached is None or not (earlier.cached or earlier.cache_written or later.cached):
        return 0
    reusable = min(earlier.input, later.input)
    lost = reusable - later.cached
    return lost if lost > max(_LEAST_LOST, _LEAST_LOST_SHARE * reusable) else 0


def _change(history: RequestHistory, start: int, end: int, reach: int) -> _Change:
    new = history.look(end)
    old = history.look(start) if new else None
    # A recorded request and a rebuilt one differ in wrapping that the provider never saw change.
    if not (old and new and old.origin == new.origin):
        return None
    if old.thinking_level != new.thinking_level:
        was, now = (one_line(request.thinking_level or tr("the default")) for request in (old, new))
        return "thinkingLevel", tr("the thinking level changed from {was} to {now}", was=was, now=now), None
    difference = _first_difference(old, new, reach)
    if difference:
        return (
            "part",
            tr("the first part that differs is {difference}", difference=difference[1]),
            difference[0],
        )
    # A tool that a search loads may join the list of tools, which stands before everything else.
    held = {part.id for part in old.parts}
    loaded = next(
        (p for p in new.parts if p.kind == "definition" and p.tokens is None and p.id not in held), None
    )
    return (
        ("part", tr("the tool {label} was loaded", label=one_line(loaded.label, 120)), loaded)
        if loaded
        else None
    )


def _first_difference(old: CountedRequest, new: CountedRequest, reach: int) -> tuple[Part, str] | None:
    """The part and its description, if it lies within the first `reach` tokens."""
    gaps = gaps_beyond(old, new) + gaps_beyond(new, old)
    olds = [piece for piece in old.pieces if not may_hide(gaps, piece.part)]
    news = [piece for piece in new.pieces if not may_hide(gaps, piece.part)]
    position = 0
    for was, now in zip_longest(olds, news):
        if was is None or position >= reach:
            break
        if now is None or not is_same(was, now):
            return _described(was, now, olds, news)
        position += was.size
    return None


def _described(
    was: PartWithBlock, now: PartWithBlock | None, olds: list[PartWithBlock], news: list[PartWithBlock]
) -> tuple[Part, str]:
    if now and now.part.id == was.part.id:
        return now.part, tr("{part}, which changed", part=name_of(now.part))
    if now and all(piece.part.id != now.part.id for piece in olds):
        return now.part, tr("{part}, which is new", part=name_of(now.part))
    if was.part.kind == "thinking":
        return was.part, tr("{part}, which the model drops once its turn is over", part=name_of(was.part))
    kept = any(piece.part.id == was.part.id for piece in news)
    return was.part, tr("{part}, which moved", part=name_of(was.part)) if kept else tr(
        "{part}, which is gone", part=name_of(was.part)
    )
