"""The timeline as a small column chart in characters."""

from bisect import bisect_left
from typing import NamedTuple

from ctx_sidecar.analysis.timeline_words import MARK_LABELS
from ctx_sidecar.core.text.wording import short_count
from ctx_sidecar.protocol.timeline import Mark, TimelineRequest

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_HEIGHT = 5
_AXIS_WIDTH = 7
_WIDEST_COLUMN = 3
# Where one column has several marks, the first of these is shown.
_SIGNS: dict[Mark, str] = {"compaction": "C", "untracedFall": "?", "modelChange": "M", "cacheBreak": "!"}


class RequestRun(NamedTuple):
    """Measured requests that share one column of a chart."""

    first: int  # by number, as is `last`
    last: int
    peak: TimelineRequest
    mark: Mark | None


def runs_of(requests: list[TimelineRequest], most: int) -> list[RequestRun]:
    """One for each measured request or, where that makes too many, `most` of nearly equal length."""
    measured = [request for request in requests if request.input]
    inputs, count = [request.input or 0 for request in measured], min(len(measured), most)
    marked = [place for place, request in enumerate(measured) if request.marks]
    runs = []
    for run in range(count):
        start, stop = run * len(measured) // count, (run + 1) * len(measured) // count
        peak = measured[inputs.index(max(inputs[start:stop]), start)]
        within = marked[bisect_left(marked, start) : bisect_left(marked, stop)]
        mark = main_mark([mark for place in within for mark in measured[place].marks]) if within else None
        runs.append(RequestRun(measured[start].number, measured[stop - 1].number, peak, mark))
    return runs


def main_mark(marks: list[Mark]) -> Mark | None:
    return next((mark for mark in _SIGNS if mark in marks), None)


def plot(requests: list[TimelineRequest], width: int = 72) -> list[str]:
    """One column for each measured request or, where they do not fit, for the largest of several."""
    room = max(width - _AXIS_WIDTH, 1)
    runs = runs_of(requests, room)
    if not runs or runs[0].first == runs[-1].last:
        return []
    thickness, peaks = min(room // len(runs), _WIDEST_COLUMN), [run.peak.input or 0 for run in runs]
    top = max(peaks)
    heights = [max(round(8 * _HEIGHT * peak / top), 1) for peak in peaks]
    lines = []
    for row in reversed(range(_HEIGHT)):
        label = short_count(top) if row == _HEIGHT - 1 else "" if row else "0"
        cells = "".join(_EIGHTHS[min(max(height - 8 * row, 0), 8)] * thickness for height in heights)
        lines.append(f"{label:>{_AXIS_WIDTH - 2}} │{cells}".rstrip())
    marks = [run.mark for run in runs]
    if any(marks):
        signs = "".join((_SIGNS[mark] if mark else "").ljust(thickness) for mark in marks)
        legend = "  ".join(f"{sign} {MARK_LABELS[mark]}" for mark, sign in _SIGNS.items() if mark in marks)
        lines += [" " * _AXIS_WIDTH + signs.rstrip(), " " * _AXIS_WIDTH + legend]
    return lines
