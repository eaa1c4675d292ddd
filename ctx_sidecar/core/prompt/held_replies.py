"""Which earlier reply each piece of a request's thinking belongs to."""

from collections.abc import Callable, Iterator
from itertools import groupby

from msgspec import Struct

from ctx_sidecar.core.branch.entries import TokenUsage
from ctx_sidecar.core.prompt.content import Block


class HeldReply(Struct, frozen=True):
    """An earlier reply with thinking, as a request holds it."""

    positions: list[int]  # of its blocks
    usage: TokenUsage | None  # what the provider reported when it was made


def replies_by_entry(blocks: list[Block], usage_of: Callable[[str], TokenUsage | None]) -> list[HeldReply]:
    """A block with no entry id belongs with the next one of its side that has one, or else with the last."""
    positions: dict[str | int, list[int]] = {}
    for run in _assistant_runs(blocks):
        entry_ids = (blocks[at].entry_id for at in reversed(run))
        owner: str | int = next(filter(None, entry_ids), run[0])
        for at in reversed(run):
            owner = blocks[at].entry_id or owner
            positions.setdefault(owner, []).append(at)
    return [
        HeldReply(sorted(held), usage_of(owner) if isinstance(owner, str) else None)
        for owner, held in positions.items()
        if _has_thinking(blocks, held)
    ]


def replies_in_order(blocks: list[Block], earlier: Callable[[], list[TokenUsage | None]]) -> list[HeldReply]:
    """Without a transcript there are no ids, so a request must hold all the earlier replies and no others."""
    runs = list(_assistant_runs(blocks))
    usages = earlier() if any(_has_thinking(blocks, run) for run in runs) else []
    if len(usages) != len(runs):
        usages = [None] * len(runs)
    return [
        HeldReply(run, usage) for run, usage in zip(runs, usages, strict=True) if _has_thinking(blocks, run)
    ]


def _assistant_runs(blocks: list[Block]) -> Iterator[list[int]]:
    for is_reply, run in groupby(range(len(blocks)), key=lambda at: blocks[at].role == "assistant"):
        if is_reply:
            yield list(run)


def _has_thinking(blocks: list[Block], positions: list[int]) -> bool:
    return any(blocks[at].kind == "thinking" for at in positions)
