"""The timeline as a small column chart in characters."""

from math import ceil

from ctx_sidecar.analysis.timeline_words import MARK_LABELS
from ctx_sidecar.core.text.wording import short_count
from ctx_sidecar.protocol.timeline import Mark, TimelineRequest

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_HEIGHT = 5
_AXIS_WIDTH = 7
_WIDEST_COLUMN = 3
# Where one column has several marks, the first of these is shown.
_SIGNS: dict[Mark, str] = {"compaction": "C", "untracedFall": "?", "modelChange": "M", "cacheBreak": "!"}


def main_mark(marks: list[Mark]) -> Mark | None:
    return next((mark for mark in _SIGNS if mark in marks), None)


def plot(requests: list[TimelineRequest], width: int = 72) -> list[str]:
    """One column for each measured request or, where they do not fit, for the largest of several."""
    measured = [request for request in requests if request.input]
    if len(measured) < 2:
        return []
    room = max(width - _AXIS_WIDTH, 1)
    step, thickness = ceil(len(measured) / room), min(max(room // len(measured), 1), _WIDEST_COLUMN)
    columns = [measured[start : start + step] for start in range(0, len(measured), step)]
    peaks = [max(request.input or 0 for request in column) for column in columns]
    heights = [max(round(8 * _HEIGHT * peak / max(peaks)), 1) for peak in peaks]
    lines = []
    for row in reversed(range(_HEIGHT)):
        label = short_count(max(peaks)) if row == _HEIGHT - 1 else "" if row else "0"
        cells = "".join(_EIGHTHS[min(max(height - 8 * row, 0), 8)] * thickness for height in heights)
        lines.append(f"{label:>{_AXIS_WIDTH - 2}} │{cells}".rstrip())
    marks = [main_mark([mark for request in column for mark in request.marks]) for column in columns]
    if any(marks):
        signs = "".join((_SIGNS[mark] if mark else "").ljust(thickness) for mark in marks)
        legend = "  ".join(f"{sign} {MARK_LABELS[mark]}" for mark, sign in _SIGNS.items() if mark in marks)
        lines += [" " * _AXIS_WIDTH + signs.rstrip(), " " * _AXIS_WIDTH + legend]
    return lines
