"""One request, cut into parts and counted."""

from functools import cached_property
from typing import Literal

from msgspec import Struct

from ctx_sidecar.core.prompt.cohorts import (
    Cohort,
    GroupedParts,
    Grouper,
    PartWithBlock,
    cohorts_of,
    pieces_of,
)
from ctx_sidecar.core.prompt.content import Block
from ctx_sidecar.protocol.base import Missing, Precision, RequestState
from ctx_sidecar.protocol.breakdown import Origin, Part

# Whether an estimate from the characters may stand in for counts that are not in the cache. "quick": where
# the tokenizer would take seconds. "cheap": always, so that none is loaded.
Accuracy = Literal["exact", "quick", "cheap"]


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
    grouper: Grouper | None = None  # its session's, where later requests are likely to be grouped too

    @cached_property
    def pieces(self) -> list[PartWithBlock]:
        return self._grouping.pieces if self.grouper else pieces_of(self.parts, self.blocks)

    @cached_property
    def cohorts(self) -> list[Cohort]:
        return self._grouping.cohorts if self.grouper else cohorts_of(self.pieces)

    @cached_property
    def _grouping(self) -> GroupedParts:
        assert self.grouper
        return self.grouper.group(self.parts, self.blocks)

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
