"""The period that an overview covers."""

import re
from datetime import datetime

from ctx_sidecar.core.errors import SidecarError

_SPAN = re.compile(r"(\d{1,6})([hdw])")
_SECONDS = {"h": 3600, "d": 86_400, "w": 7 * 86_400}


def period_start(since: str, now: float) -> float:
    """In epoch seconds. A date or time with no zone is local."""
    if span := _SPAN.fullmatch(since):
        return max(now - int(span[1]) * _SECONDS[span[2]], 0.0)
    try:
        start = datetime.fromisoformat(since).timestamp()
    except (ValueError, OverflowError, OSError):
        start = None
    if start is None or start > now:
        expected = "a span such as 12h, 7d or 4w, or a past date such as 2026-03-01"
        raise SidecarError("invalidParams", f"Expected {expected}, not {since[:40]!r} - at `$.since`")
    return max(start, 0.0)
