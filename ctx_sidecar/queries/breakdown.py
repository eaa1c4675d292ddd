"""`context/breakdown` and `context/partText`."""

from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import asdict

from ctx_sidecar.analysis import report
from ctx_sidecar.analysis.findings import findings
from ctx_sidecar.analysis.history import History
from ctx_sidecar.analysis.report import Grouping, Report
from ctx_sidecar.core.answers import Answer, RequestChoice, Wire
from ctx_sidecar.core.breakdown import Detail, describe
from ctx_sidecar.core.exchanges import CountedRequest
from ctx_sidecar.core.loose import Json
from ctx_sidecar.core.settings import Positive
from ctx_sidecar.queries.exploration import history_of
from ctx_sidecar.queries.method import Method, SessionParams
from ctx_sidecar.queries.sidecar import Sidecar


class BreakdownParams(SessionParams, frozen=True, kw_only=True):
    request: RequestChoice = "latest"
    detail: Detail = "parts"
    include_text: bool = False
    by: Grouping | None = None
    top: Annotated[int, Meta(ge=0)] | None = None
    budget: Positive | None = None
    findings: bool = False


class PartTextParams(SessionParams, frozen=True, kw_only=True):
    request_id: str
    part_id: str


class PartText(Wire, frozen=True):
    text: str


def breakdown(sidecar: Sidecar, params: BreakdownParams) -> Report:
    with sidecar.inspect(params.session, params.expect) as inspection:
        request = inspection.counted(params.request)
        history = history_of(inspection) if params.findings else None
        assumed = None
        if request and request.size is None:
            assumed = report.assumed_size(request, sidecar.usage(params.session))
        return _report(inspection.header(), request, history, params, assumed)


def saved_breakdown(sidecar: Sidecar, body: Json, model: str | None, params: BreakdownParams) -> Report:
    """A saved request body belongs to no session, and no provider has measured it."""
    request = sidecar.count_body(body, model)
    problems = [*sidecar.settings_file.current()[1], *sidecar.counting_problems]
    header = asdict(Answer(None, 0, "none", [], "unknown", problems))
    window = sidecar.catalog.window(request.model)
    return _report(header, request, None, params, window[0] if window else None)


def _report(
    header: dict[str, Any],
    request: CountedRequest | None,
    history: History | None,
    params: BreakdownParams,
    assumed_size: int | None,
) -> Report:
    described = asdict(describe(header, request, params.detail, params.include_text))
    if request is None:
        return Report(**described)
    return Report(
        **described,
        size=request.size,
        assumed_size=assumed_size,
        sums=report.sums(request, params.by) if params.by else None,
        largest=None if params.top is None else report.largest(request, params.top),
        budget=report.against_budget(request, params.budget) if params.budget else None,
        findings=findings(request, history) if params.findings else None,
    )


def part_text(sidecar: Sidecar, params: PartTextParams) -> PartText:
    with sidecar.inspect(params.session, params.expect) as inspection:
        return PartText(inspection.part_text(params.request_id, params.part_id))


METHODS = {
    "context/breakdown": Method(BreakdownParams, breakdown, Report),
    "context/partText": Method(PartTextParams, part_text, PartText),
}
