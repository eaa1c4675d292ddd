"""`context/breakdown` and `context/partText`."""

from typing import Any

from msgspec.structs import asdict, replace

from ctx_sidecar.analysis import report
from ctx_sidecar.analysis.findings import findings
from ctx_sidecar.analysis.findings.examination import FindingInputs
from ctx_sidecar.analysis.limit import assumed_size, compaction_points
from ctx_sidecar.core.json_values import Json
from ctx_sidecar.core.prompt.breakdown import describe
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.protocol.base import Answer
from ctx_sidecar.protocol.report import BreakdownParams, PartText, PartTextParams, Report
from ctx_sidecar.queries.exploration import circumstances_of, history_of
from ctx_sidecar.queries.method import Method
from ctx_sidecar.sidecar import Sidecar


def breakdown(sidecar: Sidecar, params: BreakdownParams) -> Report:
    with sidecar.inspect(params.session, params.expect) as inspection:
        request = inspection.counted(params.request)
        if request is None:
            return Report(**asdict(describe(inspection.header(), None)))
        found = None
        if params.findings:
            history = history_of(inspection)
            request = history.numbered(request)
            found = findings(request, circumstances_of(sidecar, inspection, request, history))
        usage = inspection.usage_without_next()
        compact_at, assumed_compact_at = compaction_points(request, usage)
        return replace(
            _report(inspection.header(), request, params),
            assumed_size=assumed_size(request, usage),
            compact_at=compact_at,
            assumed_compact_at=assumed_compact_at,
            findings=found,
        )


def saved_breakdown(sidecar: Sidecar, body: Json, model: str | None, params: BreakdownParams) -> Report:
    """A saved request body belongs to no session, and no provider has measured it."""
    request = sidecar.count_body(body, model)
    problems = [*sidecar.settings_file.current()[1], *sidecar.counting_problems]
    header = asdict(Answer(None, 0, "none", [], "unknown", problems))
    window = sidecar.catalog.window(request.model)
    return replace(
        _report(header, request, params),
        assumed_size=window[0] if window else None,
        findings=findings(request, FindingInputs()) if params.findings else None,
    )


def _report(header: dict[str, Any], request: CountedRequest, params: BreakdownParams) -> Report:
    used, basis = report.best_total(request)
    return Report(
        **asdict(describe(header, request, params.detail, params.include_text)),
        size=request.size,
        used=used,
        basis=basis,
        leading=report.leading(request),
        sums=report.sums(request, params.by) if params.by else None,
        largest=None if params.top is None else report.largest(request, params.top),
        budget=report.against_budget(request, params.budget) if params.budget else None,
    )


def part_text(sidecar: Sidecar, params: PartTextParams) -> PartText:
    with sidecar.inspect(params.session, params.expect) as inspection:
        return PartText(inspection.part_text(params.request_id, params.part_id))


METHODS = {
    "context/breakdown": Method(BreakdownParams, breakdown, Report),
    "context/partText": Method(PartTextParams, part_text, PartText),
}
