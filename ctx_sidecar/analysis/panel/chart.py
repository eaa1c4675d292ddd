"""The timeline, as the panel draws it."""

from math import ceil

from msgspec.structs import asdict, replace

from ctx_sidecar.analysis.cost import cost_phrase
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.plot import main_mark, plot
from ctx_sidecar.analysis.stacks import LAYERS, stacks
from ctx_sidecar.analysis.timeline_words import MARK_LABELS, shown_marks, summary
from ctx_sidecar.core.text.wording import signed
from ctx_sidecar.protocol.panel import Chart, ChartBar, ChartPoint
from ctx_sidecar.protocol.timeline import Timeline, TimelineRequest


def chart(line: Timeline, history: RequestHistory, width: int | None = None) -> Chart | None:
    plain = list(filter(None, history.each_request("chart", lambda index: _point(line.requests[index]))))
    if not plain:
        return None
    layered = stacks(history)
    points = [replace(point, stack=layered[point.number - 1]) for point in plain]
    breaks = [request.cache_break.text for request in line.requests if request.cache_break]
    return Chart(
        points=[] if width else points,
        window=None if line.window_is_assumed else line.window,
        plot=plot(line.requests),
        summary=[*summary(line), *(f"Latest cache break. {text}" for text in breaks[-1:])],
        compact_at=None if line.compact_at_is_assumed else line.compact_at,
        layers=LAYERS,
        bars=_bars(line, points, width) if width else [],
        height=max(point.input for point in points),
    )


def _bars(line: Timeline, points: list[ChartPoint], width: int) -> list[ChartBar]:
    step, bars = ceil(len(points) / width), []
    for run in (points[start : start + step] for start in range(0, len(points), step)):
        marks = [mark for point in run for mark in line.requests[point.number - 1].marks]
        peak = replace(max(run, key=lambda point: point.input), mark=main_mark(marks))
        bars.append(ChartBar(**asdict(peak), first=run[0].number, last=run[-1].number))
    return bars


def _point(request: TimelineRequest) -> ChartPoint | None:
    if request.input is None:
        return None
    mark = main_mark(request.marks)
    return ChartPoint(request.id, request.input, request.cached, mark, _text(request), request.number, None)


def _text(request: TimelineRequest) -> str:
    name = f"Request {request.number}"
    facts = [f"{request.input:,} tokens" + ("" if request.change is None else f" ({signed(request.change)})")]
    facts += [f"{request.cached:,} cached"] if request.cached else []
    facts += [cost_phrase(request.cost)] if request.cost else []
    facts += [MARK_LABELS[mark] for mark in shown_marks(request) if mark != "cacheBreak"]
    return f"{name}: {', '.join(facts)}" + (f". {request.cache_break.text}" if request.cache_break else "")
