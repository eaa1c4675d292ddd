"""The timeline, as the panel draws it. What is said of a settled request is worded only once."""

from msgspec.structs import asdict, replace

from ctx_sidecar.analysis.cost import cost_phrase
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.plot import main_mark, plot, runs_of
from ctx_sidecar.analysis.stacks import layers, stacks
from ctx_sidecar.analysis.timeline_words import MARK_LABELS, shown_marks, summary
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.core.text.wording import signed
from ctx_sidecar.protocol.panel import Chart, ChartBar, ChartPoint
from ctx_sidecar.protocol.timeline import Timeline, TimelineRequest


def chart(line: Timeline, history: RequestHistory, width: int | None = None) -> Chart | None:
    """With a width, it has bars in the place of points."""
    if not history.measured:
        return None
    points = history.each_request("chart", lambda index: _point(line.requests[index]))
    runs = runs_of(line.requests, width) if width else []
    indexes = [run.peak.number - 1 for run in runs] if width else history.measured
    shown = [
        replace(points[at], stack=stack) for at, stack in zip(indexes, stacks(history, indexes), strict=True)
    ]
    bars = [
        ChartBar(**asdict(replace(point, mark=run.mark)), first=run.first, last=run.last)
        for point, run in zip(shown, runs, strict=False)
    ]
    breaks = [request.cache_break.text for request in line.requests if request.cache_break]
    return Chart(
        points=[] if width else shown,
        window=None if line.window_is_assumed else line.window,
        plot=plot(line.requests),
        summary=[
            *summary(line),
            *(tr("Latest cache break. {text}", text=text) for text in breaks[-1:]),
            *split_note(history),
        ],
        compact_at=None if line.compact_at_is_assumed else line.compact_at,
        layers=layers(),
        bars=bars,
        height=max([point.input for point in shown]),
    )


def split_note(history: RequestHistory) -> list[str]:
    if not history.estimates_closed_stretches:
        return []
    return [
        tr(
            "Before request {number:,}, the split by category is an estimate.",
            number=history.stretches[-1].start + 1,
        )
    ]


def _point(request: TimelineRequest) -> ChartPoint:
    used, mark = request.input or 0, main_mark(request.marks)
    return ChartPoint(request.id, used, request.cached, mark, _text(request, used), request.number, None)


def _text(request: TimelineRequest, used: int) -> str:
    name = tr("Request {number}", number=request.number)
    facts = [
        tr("{used:,} tokens", used=used) + ("" if request.change is None else f" ({signed(request.change)})")
    ]
    facts += [tr("{cached:,} cached", cached=request.cached)] if request.cached else []
    facts += [cost_phrase(request.cost)] if request.cost else []
    facts += [MARK_LABELS[mark] for mark in shown_marks(request) if mark != "cacheBreak"]
    return f"{name}: {', '.join(facts)}" + (f". {request.cache_break.text}" if request.cache_break else "")
