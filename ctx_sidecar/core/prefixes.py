"""Finding how much two long lists share, so that work on the shared part need not be done again."""

from bisect import bisect_left
from typing import Any


def shared_length(one: list[Any], other: list[Any]) -> int:
    """The number of leading items that are equal. It compares slices, which is far quicker than a loop."""
    shorter = min(len(one), len(other))
    if one[:shorter] == other[:shorter]:
        return shorter
    return bisect_left(range(shorter), True, key=lambda last: one[: last + 1] != other[: last + 1])
