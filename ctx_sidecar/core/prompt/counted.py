"""One request, cut into parts and counted."""

from collections import defaultdict
from collections.abc import Container, Iterable
from functools import cached_property
from itertools import compress, repeat
from operator import not_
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
    """Pieces of the same source and sort, counted in the same way. A request of thousands has a few dozen."""

    pieces: list[PartWithBlock]
    places: list[int]  # of those, in the request
    size: int

    @property
    def first(self) -> PartWithBlock:
        """It stands for all of them."""
        return self.pieces[0]


def cohorts_of(pieces: list[PartWithBlock]) -> list[Cohort]:
    """In the order of their first pieces."""
    found: defaultdict[object, list[int]] = defaultdict(list)
    for place, (part, block) in enumerate(pieces):
        name = part.label if part.kind == "file" else part.kind == "image" and block.tool
        sort = part.group, part.category, part.kind, part.fixed, part.precision, part.tokenizer
        found[sort, block.purpose, name].append(place)
    cohorts = []
    for places in found.values():
        members = [pieces[place] for place in places]
        cohorts.append(Cohort(members, places, sum([part.tokens or 0 for part, _ in members])))
    return cohorts


def without(cohorts: Iterable[Cohort], part_ids: Container[str]) -> list[Cohort]:
    left = []
    for cohort in cohorts:
        is_kept = [part.id not in part_ids for part, _ in cohort.pieces]
        if all(is_kept):
            left.append(cohort)
        elif any(is_kept):
            lost = sum([piece.size for piece in compress(cohort.pieces, map(not_, is_kept))])
            pieces, places = compress(cohort.pieces, is_kept), compress(cohort.places, is_kept)
            left.append(Cohort(list(pieces), list(places), cohort.size - lost))
    return left


def known_size(cohorts: Iterable[Cohort]) -> int | None:
    """The sum of the parts whose size is known, or None if there is no such part."""
    sizes = [cohort.size for cohort in cohorts if cohort.first.part.tokens is not None]
    return sum(sizes) if sizes else None


def part_count(cohorts: Iterable[Cohort]) -> int:
    return sum(len(cohort.pieces) for cohort in cohorts)


def first_parts(cohorts: Iterable[Cohort]) -> list[Part]:
    return [cohort.first.part for cohort in cohorts]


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
        return cohorts_of(self.pieces)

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
