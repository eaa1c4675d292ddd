"""A request's parts, grouped so that sums need not pass over each of them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable
from itertools import compress, repeat
from operator import not_
from typing import NamedTuple

from ctx_sidecar.core.prefixes import shared_length
from ctx_sidecar.core.prompt.content import Block
from ctx_sidecar.protocol.breakdown import Part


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


def cohorts_of(pieces: list[PartWithBlock], earlier: Iterable[Cohort] = (), shared: int = 0) -> list[Cohort]:
    """In the order of their first pieces. `earlier` are of a list whose first `shared` pieces are these."""
    found: dict[object, Cohort] = {}
    for cohort in earlier:
        if kept := bisect_left(cohort.places, shared):
            size = cohort.size - sum(piece.size for piece in cohort.pieces[kept:])
            found[_sort_of(*cohort.first)] = Cohort(cohort.pieces[:kept], cohort.places[:kept], size)
    new: defaultdict[object, list[int]] = defaultdict(list)
    for place, (part, block) in enumerate(pieces[shared:], shared):
        new[_sort_of(part, block)].append(place)
    for sort, places in new.items():
        old, members = found.get(sort) or Cohort([], [], 0), [pieces[place] for place in places]
        size = old.size + sum([part.tokens or 0 for part, _ in members])
        found[sort] = Cohort(old.pieces + members, old.places + places, size)
    return list(found.values())


def _sort_of(part: Part, block: Block) -> object:
    name = part.label if part.kind == "file" else part.kind == "image" and block.tool
    counted = part.precision, part.tokenizer
    return part.group, part.category, part.kind, part.fixed, counted, block.purpose, name


class GroupedParts(NamedTuple):
    parts: list[Part]
    blocks: list[Block]
    pieces: list[PartWithBlock]
    cohorts: list[Cohort]


class Grouper:
    """Remembers the last request that it grouped, so that one more turn sorts only its own parts."""

    def __init__(self) -> None:
        self._last = GroupedParts([], [], [], [])

    def group(self, parts: list[Part], blocks: list[Block]) -> GroupedParts:
        last = self._last
        shared = min(shared_length(last.parts, parts), shared_length(last.blocks, blocks))
        pieces = last.pieces[:shared] + pieces_of(parts[shared:], blocks[shared:])
        self._last = GroupedParts(parts, blocks, pieces, cohorts_of(pieces, last.cohorts, shared))
        return self._last


def pieces_of(parts: list[Part], blocks: list[Block]) -> list[PartWithBlock]:
    # `_make` would do the same, in three times as long.
    return list(map(tuple.__new__, repeat(PartWithBlock), zip(parts, blocks, strict=True)))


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
