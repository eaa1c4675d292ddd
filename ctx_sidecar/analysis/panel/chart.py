"""The timeline, as the panel draws it."""

from ctx_sidecar.analysis.cost import cost_phrase
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.plot import main_mark, plot
from ctx_sidecar.analysis.timeline_words import MARK_LABELS, shown_marks, summary
from ctx_sidecar.core.text.wording import signed
from ctx_sidecar.protocol.panel import Chart, ChartPoint
from ctx_sidecar.protocol.timeline import Timeline, TimelineRequest


def chart(line: Timeline, history: RequestHistory) -> Chart | None:
    points = list(filter(None, history.each_request("chart", lambda index: _point(line.requests[index]))))
    if not points:
        return None
    breaks = [request.cache_break.text for request in line.requests if request.cache_break]
    sentences = [*summary(line), *(f"Latest cache break. {text}" for text in breaks[-1:])]
    return Chart(
        points,
        None if line.window_is_assumed else line.window,
        plot(line.requests),
        sentences,
        None if line.compact_at_is_assumed else line.compact_at,
    )


def _point(request: TimelineRequest) -> ChartPoint | None:
    if request.input is None:
        return None
    return ChartPoint(request.id, request.input, request.cached, main_mark(request.marks), _text(request))


def _text(request: TimelineRequest) -> str:
    name = f"Request {request.number}"
    facts = [f"{request.input:,} tokens" + ("" if request.change is None else f" ({signed(request.change)})")]
    facts += [f"{request.cached:,} cached"] if request.cached else []
    facts += [cost_phrase(request.cost)] if request.cost else []
    facts += [MARK_LABELS[mark] for mark in shown_marks(request) if mark != "cacheBreak"]
    return f"{name}: {', '.join(facts)}" + (f". {request.cache_break.text}" if request.cache_break else "")
