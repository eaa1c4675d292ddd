"""`context/breakdown`."""

from msgspec.structs import asdict, replace

from ctx_sidecar.analysis import report
from ctx_sidecar.analysis.findings import findings
from ctx_sidecar.core.prompt.breakdown import describe
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.prompt.missing import ONLY_A_FIGURE, translated
from ctx_sidecar.core.window import Limits
from ctx_sidecar.protocol.findings import Finding
from ctx_sidecar.protocol.report import BreakdownParams, Report
from ctx_sidecar.view.session_view import SessionView


def answer(view: SessionView, params: BreakdownParams) -> Report:
    request = view.counted(params.request)
    if request is None:
        nothing, has_sample = describe(None), view.session and view.session.assessment.sample
        return Report(
            **asdict(replace(nothing, missing=translated([ONLY_A_FIGURE])) if has_sample else nothing)
        )
    found = None
    if params.findings:
        history = view.history()
        request = history.numbered(request)
        found = findings(request, view.finding_inputs(request, history))
    return report_on(request, view.capacity.limits_for(request), found, params)


def report_on(
    request: CountedRequest, limits: Limits, found: list[Finding] | None, params: BreakdownParams
) -> Report:
    used, basis = report.best_total(request)
    return Report(
        **asdict(describe(request, params.detail, params.include_text)),
        **asdict(limits),
        used=used,
        basis=basis,
        leading=report.leading(request),
        sums=report.sums(request, params.by) if params.by else None,
        largest=None if params.top is None else report.largest(request, params.top),
        budget=report.against_budget(request, params.budget) if params.budget else None,
        findings=found,
    )
