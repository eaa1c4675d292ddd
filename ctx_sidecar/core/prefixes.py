"""Finding how much two long lists share, so that work on the shared part need not be done again."""

from typing import Any

_SLICE = 256


def shared_length(one: list[Any], other: list[Any]) -> int:
    """The number of leading items that are equal. It compares slices, which is far quicker than a loop."""
    shorter = min(len(one), len(other))
    for start in range(0, shorter, _SLICE):
        end = min(start + _SLICE, shorter)
        if one[start:end] != other[start:end]:
            return next(place for place in range(start, end) if one[place] != other[place])
    return shorter
