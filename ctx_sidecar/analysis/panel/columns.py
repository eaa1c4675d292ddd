"""The heading and the stacked bar of each request in the panel."""

from ctx_sidecar.analysis.report import best_total, sums, total_phrase
from ctx_sidecar.core.model_names import same_model
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.wording import figure, one_line, percent
from ctx_sidecar.core.window import Capacity, Limit
from ctx_sidecar.protocol.base import RequestChoice
from ctx_sidecar.protocol.panel import Column, Segment


def column(request: CountedRequest, choice: RequestChoice, capacity: Capacity) -> Column:
    limit = capacity.limits_for(request).nearest
    summary = total_phrase(*best_total(request), limit)
    if not same_model(capacity.live_model, request.model):
        summary += f", on {one_line(request.model, 80)}"
    return Column(request.id, request.state, _title(request, choice), summary, _bar(request, limit))


def _title(request: CountedRequest, choice: RequestChoice) -> str:
    if request.state != "answered":
        return {"pending": "Pending", "failed": "Failed", "projected": "Next (projected)"}[request.state]
    if choice in ("latest", "answered"):
        return "Last answered"
    if choice == "first":
        return "First request"
    return f"Request {request.number}" if request.number else "Chosen request"


def _bar(request: CountedRequest, limit: Limit | None) -> list[Segment]:
    total, basis = best_total(request)
    used = max(total, request.counted)
    span = max(used, limit.tokens if limit else 0)
    free = "Free until compaction" if limit and limit.is_compaction else "Free"
    slices = [
        *((item.id, item.label, item.tokens, item.precision) for item in sums(request, "category")),
        ("unattributed", "Unattributed", used - request.counted, "tokenizer"),
        # What is left cannot be told from parts that are only some of the request.
        ("free", "Free or unknown" if basis == "counted" else free, span - used, "tokenizer"),
    ]
    return [
        Segment(name, label, f"{figure(tokens, precision)} ({percent(tokens / span)})", tokens / span)
        for name, label, tokens, precision in slices
        if tokens
    ]
