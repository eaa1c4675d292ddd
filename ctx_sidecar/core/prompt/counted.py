"""One request, cut into parts and counted."""

from collections import defaultdict
from functools import cached_property
from itertools import repeat
from typing import Literal, NamedTuple

from msgspec import Struct

from ctx_sidecar.core.prompt.content import Block
from ctx_sidecar.protocol.base import Missing, Precision, RequestState
from ctx_sidecar.protocol.breakdown import Origin, Part

# Whether an estimate from the characters may stand in for counts that are not in the cache. "quick": where
# the tokenizer would take seconds. "cheap": always, so that none is loaded.
Accuracy = Literal["exact", "quick", "cheap"]


class PartWithBlock(NamedTuple):
    """One piece of a request: its count, and its text."""

    part: Part
    block: Block

    @property
    def size(self) -> int:
        return self.part.tokens or 0


class Cohort(NamedTuple):
    """Pieces that have the same source and are of the same sort. A request of thousands has a few dozen."""

    first: PartWithBlock  # stands for all of them
    pieces: list[PartWithBlock]
    parts: list[Part]


class CountedRequest(Struct, frozen=True, dict=True):
    """One request, cut up and counted. `parts[i]` describes `blocks[i]`, in the order sent."""

    id: str
    model: str
    state: RequestState
    origin: Origin
    total: int | None = None  # the provider's
    size: int | None = None
    blocks: list[Block] = []
    parts: list[Part] = []
    missing: list[Missing] = []
    framing: int = 0
    workspace: str | None = None
    keeps_thinking: bool = True
    thinking_level: str | None = None
    former_sizes: dict[str, int] = {}  # of the parts that may be gone, by their ids
    number: int | None = None  # in the timeline, where the whole branch has been read
    expected: int | None = None  # the estimate of the next request, if this is that request

    @cached_property
    def pieces(self) -> list[PartWithBlock]:
        # `_make` would do the same, in three times as long.
        return list(map(tuple.__new__, repeat(PartWithBlock), zip(self.parts, self.blocks, strict=True)))

    @cached_property
    def cohorts(self) -> list[Cohort]:
        """In the order of their first pieces."""
        found: defaultdict[object, list[PartWithBlock]] = defaultdict(list)
        for piece in self.pieces:
            part, block = piece
            name = part.label if part.kind == "file" else part.kind == "image" and block.tool
            found[part.group, part.category, part.kind, part.fixed, block.purpose, name].append(piece)
        return [Cohort(some[0], some, [part for part, _ in some]) for some in found.values()]

    @cached_property
    def counted(self) -> int:
        return sum([part.tokens or 0 for part in self.parts])

    @property
    def estimated_total(self) -> int:
        return self.counted + self.framing if self.expected is None else self.expected


class Count(Struct, frozen=True):
    tokens: int | None  # None exactly when the precision is "unknown"
    precision: Precision
    tokenizer: str | None  # how it was made: "o200k_base", "ctok v3 (reconstruction)", ...


class Measurement(Struct, frozen=True):
    counts: list[Count | None]  # one for each block; None where the provider drops it before the model
    framing: int  # what the provider adds around the blocks
    keeps_thinking: bool  # whether thinking stays once its turn is over
    block_counts: list[Count | None]  # of each block alone, which a later request that holds it can take over
    is_provisional: bool  # an estimate stands in for some count that the model's tokenizer has yet to make
