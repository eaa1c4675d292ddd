"""What differs between two requests."""

from msgspec import Struct

from ctx_sidecar.analysis.cache import CacheBreak
from ctx_sidecar.analysis.parts import gaps_beyond, info_of, is_same, may_hide, pieces
from ctx_sidecar.analysis.phrases import plural, signed
from ctx_sidecar.core.answers import Answer, Part, RequestInfo, Wire
from ctx_sidecar.core.breakdown import category_totals, weakest_precision
from ctx_sidecar.core.exchanges import CountedRequest
from ctx_sidecar.core.prompt import Category, Missing, Precision


class Side(Wire, frozen=True):
    kernel: str
    session_id: str
    request: RequestInfo
    total: int | None
    counted: int


class PartChange(Wire, frozen=True):
    before: Part
    after: Part

    @property
    def tokens(self) -> int | None:
        if self.before.tokens is None or self.after.tokens is None:
            return None
        return self.after.tokens - self.before.tokens


class CategoryChange(Wire, frozen=True):
    id: Category
    before: int | None
    after: int | None
    change: int | None  # None where the two are not known to the same extent
    precision: Precision  # the weaker of the two


class Dropped(Wire, frozen=True):
    """What a compaction took out of the conversation, and what it put in its place."""

    part_count: int
    tokens: int
    summary_tokens: int | None


class Diff(Answer, frozen=True):
    before: Side
    after: Side
    categories: list[CategoryChange]
    added: list[Part]
    removed: list[Part]
    changed: list[PartChange]
    unchanged: int
    missing: list[Missing]
    compaction: Dropped | None
    cache_break: CacheBreak | None


class Changes(Struct, frozen=True):
    """In the order sent."""

    added: list[Part]
    removed: list[Part]
    changed: list[PartChange]
    unchanged: int


def side(kernel: str, session_id: str, request: CountedRequest) -> Side:
    return Side(kernel, session_id, info_of(request), request.total, request.counted)


def compare(old: CountedRequest, new: CountedRequest) -> Changes:
    """A part that the other request may have held unseen is neither added nor removed."""
    olds, news = ({piece.part.id: piece for piece in pieces(request)} for request in (old, new))
    unseen_before, unseen_after = gaps_beyond(old, new), gaps_beyond(new, old)
    common = [(olds[part_id], now) for part_id, now in news.items() if part_id in olds]
    changed = [PartChange(was.part, now.part) for was, now in common if not is_same(was, now)]
    return Changes(
        added=[part for part in new.parts if part.id not in olds and not may_hide(unseen_before, part)],
        removed=[part for part in old.parts if part.id not in news and not may_hide(unseen_after, part)],
        changed=changed,
        unchanged=len(common) - len(changed),
    )


def category_changes(old: CountedRequest, new: CountedRequest) -> list[CategoryChange]:
    uneven = {gap.category for gap in gaps_beyond(old, new) + gaps_beyond(new, old)}
    return [
        CategoryChange(
            was.id,
            was.tokens,
            now.tokens,
            None if was.tokens is None or now.tokens is None or was.id in uneven else now.tokens - was.tokens,
            weakest_precision(part for part in old.parts + new.parts if part.category == was.id),
        )
        for was, now in zip(category_totals(old), category_totals(new), strict=True)
    ]


def dropped_by_compaction(changes: Changes) -> Dropped:
    summaries = [part.tokens for part in changes.added if part.kind == "summary" or part.group == "summaries"]
    known = [tokens for tokens in summaries if tokens is not None]
    size = sum(known) if known and len(known) == len(summaries) else None
    return Dropped(len(changes.removed), _size(changes.removed), size)


def compaction_sentence(dropped: Dropped) -> str:
    summary = "" if dropped.summary_tokens is None else f" for a summary of {dropped.summary_tokens:,}"
    return f"A compaction dropped {plural(dropped.part_count, 'part')} of {dropped.tokens:,} tokens{summary}."


def changes_phrase(changes: Changes) -> str:
    """For example "3 parts added (+1,200), 1 part changed (-40)"."""
    groups = (
        ("added", len(changes.added), _size(changes.added)),
        ("removed", len(changes.removed), -_size(changes.removed)),
        ("changed", len(changes.changed), sum(change.tokens or 0 for change in changes.changed)),
    )
    phrases = [
        f"{plural(count, 'part')} {verb} ({signed(tokens)})" for verb, count, tokens in groups if count
    ]
    return ", ".join(phrases) or "no known part differs"


def _size(parts: list[Part]) -> int:
    return sum(part.tokens or 0 for part in parts)
