"""What differs between two requests."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.analysis.parts import gaps_beyond, is_users_own, may_hide
from ctx_sidecar.core.prefixes import shared_length
from ctx_sidecar.core.prompt.breakdown import category_totals, info_of, weakest_precision
from ctx_sidecar.core.prompt.cohorts import PartWithBlock
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.core.text.wording import plural, signed
from ctx_sidecar.protocol.breakdown import Part
from ctx_sidecar.protocol.diff import CategoryChange, Dropped, PartChange, Side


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
    same = min(shared_length(old.parts, new.parts), shared_length(old.blocks, new.blocks))
    olds, news = (list(map(PartWithBlock, each.parts[same:], each.blocks[same:])) for each in (old, new))
    common, only_old, only_new = _paired(olds, news)
    unseen_before, unseen_after = gaps_beyond(old, new), gaps_beyond(new, old)
    changed = [PartChange(was.part, now.part) for was, now in common if _content(was) != _content(now)]
    return Changes(
        added=[part for part, _ in only_new if not may_hide(unseen_before, part)],
        removed=[part for part, _ in only_old if not may_hide(unseen_after, part)],
        changed=changed,
        unchanged=same + len(common) - len(changed),
    )


def _paired(
    olds: list[PartWithBlock], news: list[PartWithBlock]
) -> tuple[list[tuple[PartWithBlock, PartWithBlock]], list[PartWithBlock], list[PartWithBlock]]:
    """The pairs that are one part, and the pieces left over on each side.

    Parts with one name, such as the pieces of a base prompt, differ in their ids only by a serial number,
    which shifts when one comes or goes. So among those, the text decides.
    """
    waiting: dict[str, list[PartWithBlock]] = {}
    for was in olds:
        waiting.setdefault(_name(was), []).append(was)
    repeated = {_name(piece) for piece in olds + news if "." in piece.part.id}
    pairs: dict[str, PartWithBlock] = {}  # by the later part's id
    tests: tuple[Callable[[PartWithBlock, PartWithBlock], bool], ...] = (
        lambda was, now: _content(was) == _content(now),
        lambda was, now: _name(now) not in repeated or _shares_most_words(was, now),
    )
    for matches in tests:
        for now in (now for now in news if now.part.id not in pairs):
            namesakes = waiting.get(_name(now), [])
            fitting = (place for place, was in enumerate(namesakes) if matches(was, now))
            if (place := next(fitting, None)) is not None:
                pairs[now.part.id] = namesakes.pop(place)
    taken = {was.part.id for was in pairs.values()}
    return (
        [(pairs[now.part.id], now) for now in news if now.part.id in pairs],
        [was for was in olds if was.part.id not in taken],
        [now for now in news if now.part.id not in pairs],
    )


def _name(piece: PartWithBlock) -> str:
    return piece.part.id.partition(".")[0]


def _content(piece: PartWithBlock) -> object:
    return piece.block.text, piece.block.image


def _shares_most_words(was: PartWithBlock, now: PartWithBlock) -> bool:
    one, other = (set(piece.block.text.split()) for piece in (was, now))
    return 2 * len(one & other) >= max(len(one), len(other))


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


def dropped_by_compaction(changes: Changes, old: CountedRequest, include_text: bool) -> Dropped:
    texts = {part.id: block.text for part, block in old.pieces}
    own = list(filter(is_users_own, changes.removed))
    if include_text:
        own = [replace(part, text=texts[part.id]) for part in own]
    summaries = [part.tokens for part in changes.added if part.kind == "summary" or part.group == "summaries"]
    known = [tokens for tokens in summaries if tokens is not None]
    size = sum(known) if known and len(known) == len(summaries) else None
    return Dropped(len(changes.removed), _size(changes.removed), size, own)


def compaction_sentence(dropped: Dropped) -> str:
    summary = (
        ""
        if dropped.summary_tokens is None
        else tr(" for a summary of {tokens:,}", tokens=dropped.summary_tokens)
    )
    own = (
        tr(" Among them: {messages} of yours.", messages=plural(len(dropped.user_messages), "message"))
        if dropped.user_messages
        else ""
    )
    parts = plural(dropped.part_count, "part")
    return tr(
        "A compaction dropped {parts} of {tokens:,} tokens{summary}.{own}",
        parts=parts,
        tokens=dropped.tokens,
        summary=summary,
        own=own,
    )


def changes_phrase(changes: Changes) -> str:
    """For example "3 parts added (+1,200), 1 part changed (-40)"."""
    groups = (
        (marked("{parts} added ({change})"), len(changes.added), _size(changes.added)),
        (marked("{parts} removed ({change})"), len(changes.removed), -_size(changes.removed)),
        (
            marked("{parts} changed ({change})"),
            len(changes.changed),
            sum(change.tokens or 0 for change in changes.changed),
        ),
    )
    phrases = [
        tr(message, parts=plural(count, "part"), change=signed(tokens))
        for message, count, tokens in groups
        if count
    ]
    return ", ".join(phrases) or tr("no known part differs")


def _size(parts: list[Part]) -> int:
    return sum(part.tokens or 0 for part in parts)
