"""The heading and the stacked bar of each request in the panel."""

from ctx_sidecar.analysis.parts import whole_size
from ctx_sidecar.analysis.phrases import figure, percent
from ctx_sidecar.analysis.report import assumed_size, best_total, sums, total_phrase
from ctx_sidecar.core.answers import RequestChoice, Usage
from ctx_sidecar.core.exchanges import CountedRequest
from ctx_sidecar.core.models import same_model
from ctx_sidecar.core.panel import Column, Segment
from ctx_sidecar.core.wording import one_line


def column(request: CountedRequest, choice: RequestChoice, usage: Usage) -> Column:
    window = request.size or assumed_size(request, usage)
    summary = total_phrase(*best_total(request), window, window_is_assumed=request.size is None)
    if usage.identity and not same_model(usage.identity.model, request.model):
        summary += f", on {one_line(request.model, 80)}"
    return Column(request.id, request.state, _title(request, choice), summary, _bar(request, window))


def _title(request: CountedRequest, choice: RequestChoice) -> str:
    if request.state != "answered":
        return {"pending": "Pending", "failed": "Failed", "projected": "Next (projected)"}[request.state]
    if choice in ("latest", "answered"):
        return "Last answered"
    return "First request" if choice == "first" else "Chosen request"


def _bar(request: CountedRequest, window: int | None) -> list[Segment]:
    used = max(whole_size(request), best_total(request)[0])
    span = max(used, window or 0)
    slices = [(item.id, item.label, item.tokens, item.precision) for item in sums(request, "category")]
    slices.append(
        (
            "unattributed",
            "Framing" if request.total is None else "Unattributed",
            used - request.counted,
            "tokenizer",
        )
    )
    # What is left cannot be told from parts that are only some of the request.
    rest = "Free or unknown" if best_total(request)[1] == "counted" else "Free"
    slices.append(("free", rest, span - used, "tokenizer"))
    return [
        Segment(name, label, f"{figure(tokens, precision)} ({percent(tokens / span)})", tokens / span)
        for name, label, tokens, precision in slices
        if tokens
    ]
