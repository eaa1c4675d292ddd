"""The heading and the stacked bar of each request in the panel."""

from ctx_sidecar.analysis.parts import whole_size
from ctx_sidecar.analysis.report import best_total, sums, total_phrase
from ctx_sidecar.core.model_names import same_model
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.core.text.wording import figure, one_line, percent
from ctx_sidecar.core.window import Limit
from ctx_sidecar.protocol.base import RequestChoice
from ctx_sidecar.protocol.panel import BarLimit, Column, Segment

_NO_LIMIT = marked(
    "The window is not known, so the bar shows what fills the context, and not how full it is."
)


def column(
    request: CountedRequest, choice: RequestChoice, limit: Limit | None, live_model: str | None
) -> Column:
    total, basis = best_total(request)
    summary = total_phrase(total, basis, limit)
    if limit and not limit.is_compaction and basis == "provider" and total > limit.tokens:
        limit = None  # a window that a measured request exceeded is wrong
    span = max(total, request.counted, limit.tokens if limit else 0)
    if not same_model(live_model, request.model):
        summary += tr(", on {model}", model=one_line(request.model, 80))
    return Column(
        request_id=request.id,
        state=request.state,
        title=_title(request, choice),
        summary=summary,
        bar=_bar(request, limit, span),
        limit=_mark(limit, span) if limit else None,
        limit_note=None if limit else tr(_NO_LIMIT),
        number=None if request.state == "projected" else request.number,
    )


def _title(request: CountedRequest, choice: RequestChoice) -> str:
    if request.state != "answered":
        return {"pending": tr("Pending"), "failed": tr("Failed"), "projected": tr("Next (projected)")}[
            request.state
        ]
    if choice in ("latest", "answered"):
        return tr("Last answered")
    if choice == "first":
        return tr("First request")
    return tr("Request {number}", number=request.number) if request.number else tr("Chosen request")


def _mark(limit: Limit, span: int) -> BarLimit:
    amount = f"{limit.tokens:,}" + (" " + tr("(assumed)") if limit.is_assumed else "")
    if limit.is_compaction:
        return BarLimit("compaction", limit.tokens / span, tr("compacts at {amount}", amount=amount))
    return BarLimit("window", limit.tokens / span, tr("window of {amount}", amount=amount))


def _bar(request: CountedRequest, limit: Limit | None, span: int) -> list[Segment]:
    (total, basis), whole = best_total(request), whole_size(request)
    used = max(total, request.counted)
    slices = [
        *((item.id, item.label, item.tokens, item.precision) for item in sums(request, "category")),
        ("unattributed", tr("Unattributed"), used - request.counted, "tokenizer"),
    ]
    segments = [
        Segment(name, label, f"{figure(tokens, precision)} ({percent(tokens / whole)})", tokens / span)
        for name, label, tokens, precision in slices
        if tokens
    ]
    if free := span - used:
        label = tr("Free until compaction") if limit and limit.is_compaction else tr("Free")
        # What is left cannot be told from parts that are only some of the request.
        label = tr("Free or unknown") if basis == "counted" else label
        # It is no part of the request, so it has no share to set beside theirs.
        segments.append(Segment("free", label, figure(free), free / span))
    return segments
