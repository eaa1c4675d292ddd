"""`context/breakdown`."""

from msgspec.structs import asdict, replace

from ctx_sidecar.analysis import report
from ctx_sidecar.analysis.findings import findings
from ctx_sidecar.analysis.findings.examination import FindingInputs
from ctx_sidecar.core.job import Job
from ctx_sidecar.core.json_values import Json
from ctx_sidecar.core.prompt.breakdown import describe
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.window import Defaults, Limits, window_for
from ctx_sidecar.protocol.findings import Finding
from ctx_sidecar.protocol.report import BreakdownParams, Report
from ctx_sidecar.sidecar import Sidecar
from ctx_sidecar.view.saved_body import count_saved_body
from ctx_sidecar.view.session_view import SessionView


def answer(view: SessionView, params: BreakdownParams) -> Report:
    request = view.counted(params.request)
    if request is None:
        return Report(**asdict(describe(None)))
    found = None
    if params.findings:
        history = view.history()
        request = history.numbered(request)
        found = findings(request, view.finding_inputs(request, history))
    return _report(request, view.capacity.limits_for(request), found, params)


def of_saved_body(sidecar: Sidecar, body: Json, model: str | None, params: BreakdownParams) -> Report:
    """The same for a request body from a file, which only the command line takes."""
    job = Job()
    request = count_saved_body(sidecar, job, body, model)
    window = window_for(sidecar.catalog.window(request.model), Defaults())
    found = findings(request, FindingInputs()) if params.findings else None
    described = _report(request, Limits(assumed_size=window.size if window else None), found, params)
    return replace(described, problems=[*sidecar.settings_file.current()[1], *job.problems])


def _report(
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
