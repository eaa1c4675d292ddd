"""What kernels share for `Transcript.continued`: a rebuilt request that later rows can be added to."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, TypeVar

from ctx_sidecar.core.prompt.content import Block, Prompt

_Row = TypeVar("_Row")
_Seam = TypeVar("_Seam")

# A reply that lies more rows back than this is not worth looking for.
_MOST_ROWS = 60


class Continuable(Prompt, frozen=True, eq=False):
    """A prompt with its seam: what its kernel must know of the rows so far in order to read later ones.

    The seam only saves work, so it plays no part in comparisons.
    """

    seam: Any = None

    def __eq__(self, other: object) -> bool:
        fields = Prompt.__struct_fields__
        return isinstance(other, Prompt) and all(getattr(self, f) == getattr(other, f) for f in fields)

    def __ne__(self, other: object) -> bool:
        return not self == other


def with_seam(prompt: Prompt, seam: object) -> Prompt:
    return Continuable(**{field: getattr(prompt, field) for field in Prompt.__struct_fields__}, seam=seam)


def seam_of(prompt: Prompt, seam_type: type[_Seam]) -> _Seam | None:
    return prompt.seam if isinstance(prompt, Continuable) and isinstance(prompt.seam, seam_type) else None


def back_to(newest_first: Iterable[_Row], place: int, place_of: Callable[[_Row], int]) -> list[_Row] | None:
    """The rows down to the one at this place in the file, newest first. None unless it is a near one."""
    rows = []
    for row in islice(newest_first, _MOST_ROWS):
        rows.append(row)
        if place_of(row) <= place:
            return rows if place_of(row) == place else None
    return None


def call_ids(blocks: Iterable[Block]) -> frozenset[str]:
    """The ids of the calls and results, with "" for any that has none.

    A call and its result take their sources from each other, so no id may lie on both sides of a seam.
    """
    return frozenset(b.call_id or "" for b in blocks if b.call_id or b.kind in ("toolCall", "toolResult"))
