"""The windows that Claude Code gives its models, and where it compacts, when its user has set nothing."""

import re

from ctx_sidecar.core.branch.live_model import ModelInUse
from ctx_sidecar.kernels.base import is_at_least

STANDARD_WINDOW, LONG_WINDOW = 200_000, 1_000_000
LONG_MARK = "[1m]"
# It compacts this far below its compaction window: room for the summary, and a margin.
SUMMARY_ROOM, MARGIN = 20_000, 13_000

# 2.1.200 still chose the newer models' window by plan and endpoint, and compacted them only when full.
_SETTLED_SINCE = "2.1.358"
_ALWAYS_LONG_SINCE, _NEWEST_KNOWN = (4, 7), (5, 6)
_LONG_COMPACTION_WINDOW = 400_000
_MODEL = re.compile(r"claude-[a-z]+-(\d{1,2})(?:-(\d{1,2}))?(?!\d)")


def compaction_window(model: str, window: int, version: str | None) -> int | None:
    """None where it compacts only once the provider refuses a request, and where that is not known."""
    if _is_always_long(model, version):
        return min(window, _LONG_COMPACTION_WINDOW)
    return window if _generation(model) == (4, 6) and window == STANDARD_WINDOW else None


def windows_of(model: ModelInUse, version: str | None) -> tuple[int, ...]:
    if (model.asked_as or model.name).lower().endswith(LONG_MARK) or _is_always_long(model.name, version):
        return (LONG_WINDOW,)
    if _generation(model.name) is None:
        return ()
    is_known_unmarked = model.asked_as and is_at_least(version, _SETTLED_SINCE)
    return (STANDARD_WINDOW,) if is_known_unmarked else (STANDARD_WINDOW, LONG_WINDOW)


def _is_always_long(model: str, version: str | None) -> bool:
    return (_generation(model) or (0, 0)) >= _ALWAYS_LONG_SINCE and is_at_least(version, _SETTLED_SINCE)


def _generation(model: str) -> tuple[int, int] | None:
    """None for another maker's model, and for one that is newer than we have run."""
    found = _MODEL.search(model)
    generation = (int(found[1]), int(found[2] or 0)) if found else None
    return generation if generation and generation <= _NEWEST_KNOWN else None
