"""Requests that are much smaller than the one before, although nothing on disk says why.

An extension, the kernel or the provider has then dropped something, and nobody can tell what.
"""

from collections.abc import Iterable
from itertools import takewhile
from math import inf
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.branch.exchanges import Exchange, Step
from ctx_sidecar.core.model_names import same_model
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.protocol.base import Missing

# Less than this is within what our own count can miss, and would not change what fills the context.
_LEAST_FALL = 5_000
_LEAST_FALL_SHARE = 0.05
# Dropping a conversation that is far smaller than the fall would not explain it.
_LEAST_CONVERSATION_SHARE = 0.25


class Fall(NamedTuple):
    request_id: str
    tokens: int  # by which the input fell
    doubted: frozenset[str]  # the ids of the parts that may be gone since


class FallWatch(Struct):
    """Takes a branch's steps, oldest first, and notices where usage alone shows a fall."""

    earlier: Exchange | None = None
    thought: int = 0  # in this turn
    droppable: int = 0  # the thinking of turns that have ended since the earlier request
    is_explained: bool = False

    def take(self, step: Step) -> Exchange | None:
        """The request before this step, if the input fell from that one to this."""
        if not isinstance(step, Exchange):
            self.is_explained = self.is_explained or step.kind in ("rewrite", "configChange")
            if step.kind == "prompt":  # some models drop the thinking of a turn that is over
                self.droppable, self.thought = self.droppable + self.thought, 0
            elif step.kind == "compaction":
                self.earlier, self.thought = None, 0
            return None
        if step.usage is None:
            return None
        earlier = None if self.is_explained else self.earlier
        before = earlier.usage.input if earlier and earlier.usage else 0
        has_fallen = _is_large(before - step.usage.input - self.droppable, before)
        # A sum over passes is larger than its context was, so the next request only seems to fall.
        self.earlier, self.droppable, self.is_explained = None if step.usage.is_sum else step, 0, False
        self.thought += step.usage.reasoning
        return earlier if earlier and has_fallen and same_model(earlier.model, step.model) else None


def is_calm(newest_first: Iterable[Step], known_calm: Exchange | None) -> bool:
    """Whether the input never dropped by much, back to the last compaction or to a known calm request."""
    later_input = inf
    for step in newest_first:
        if not isinstance(step, Exchange):
            if step.kind == "compaction":
                break
        elif step.usage:
            if step.usage.input - later_input >= _LEAST_FALL:
                return False
            if step == known_calm:
                break
            later_input = step.usage.input
    return True


def suspected_falls(newest_first: Iterable[Step]) -> list[tuple[Exchange, Exchange]]:
    """Each request, back to the last compaction, after which usage alone shows a fall; with the next one."""
    steps = list(
        takewhile(lambda step: isinstance(step, Exchange) or step.kind != "compaction", newest_first)
    )
    watch = FallWatch()
    pairs = [(watch.take(step), step) for step in reversed(steps)]
    return [(earlier, step) for earlier, step in reversed(pairs) if earlier and isinstance(step, Exchange)]


def untraced_fall(earlier: CountedRequest, later: CountedRequest) -> Fall | None:
    """None if the two requests' own parts account for the difference."""
    before, after = earlier.total or 0, later.total or 0
    if not _is_large(before - after - max(earlier.estimated_total - later.estimated_total, 0), before):
        return None
    conversation = [part for part in earlier.parts if not part.fixed]
    could_explain = sum(part.tokens or 0 for part in conversation) >= _LEAST_CONVERSATION_SHARE * (
        before - after
    )
    return Fall(later.id, before - after, frozenset(part.id for part in conversation if could_explain))


def in_doubt(request: CountedRequest, fall: Fall) -> CountedRequest:
    """The request, with no size claimed for the parts that it may no longer hold."""
    former = {part.id: part.tokens or 0 for part in request.parts if part.id in fall.doubted}
    if not former:
        return request
    parts = [
        replace(part, tokens=None, precision="unknown", tokenizer=None, maybe_gone=True)
        if part.id in fall.doubted
        else part
        for part in request.parts
    ]
    what = tr(
        "Earlier parts may be gone: the input fell by {tokens:,} tokens with no trace on disk",
        tokens=fall.tokens,
    )
    return replace(
        request,
        parts=parts,
        missing=[*request.missing, Missing("conversation", what)],
        framing=round(request.framing * (1 - len(former) / len(parts))),  # a part's tags go with it
        former_sizes=former,
    )


def _is_large(fall: int, before: int) -> bool:
    return fall >= max(_LEAST_FALL, _LEAST_FALL_SHARE * before)
