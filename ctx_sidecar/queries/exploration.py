"""Gathering from an open session what the pure analyses work on."""

from ctx_sidecar.analysis.findings.examination import FindingInputs
from ctx_sidecar.analysis.forecast import Limits
from ctx_sidecar.analysis.history import THOROUGH, Effort, RequestHistory
from ctx_sidecar.analysis.limit import limit_of
from ctx_sidecar.analysis.timeline import Bill
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.prompt.projection import RESHAPING
from ctx_sidecar.core.remedies import ANY_AGENT
from ctx_sidecar.kernels import kernel_named
from ctx_sidecar.queries.inspection import Inspection
from ctx_sidecar.sidecar import Sidecar


def history_of(inspection: Inspection, effort: Effort = THOROUGH) -> RequestHistory:
    if inspection.requests is None:
        return RequestHistory((), inspection.count)
    changes, fall_between = inspection.stated_changes(), inspection.requests.fall_between
    return RequestHistory(inspection.steps(), inspection.count, effort, changes, fall_between)


def bill_of(sidecar: Sidecar, inspection: Inspection) -> Bill:
    session, relatives = inspection.session, inspection.relatives
    if session is None or relatives is None:
        return Bill(sidecar.catalog.price, None, [])
    return Bill(sidecar.catalog.price, session.kernel_cost(), relatives.subagent_requests())


def circumstances_of(
    sidecar: Sidecar, inspection: Inspection, request: CountedRequest, history: RequestHistory
) -> FindingInputs:
    session, relatives = inspection.session, inspection.relatives
    assert session and relatives
    kernel, latest = kernel_named(session.info.kernel), inspection.exchange("latest")
    is_reshaped = (
        latest and latest.id == request.id and not session.assessment.events.keys().isdisjoint(RESHAPING)
    )
    return FindingInputs(
        history=history,
        remedies=kernel.remedies() if kernel else ANY_AGENT,
        limit=limit_of(request, inspection.usage_without_next()),
        warning_percent=sidecar.settings.warning_percent,
        reshaped=inspection.counted("next") if is_reshaped and request.state != "pending" else None,
        calls_elsewhere=lambda: relatives.calls,
    )


def limits_of(sidecar: Sidecar, inspection: Inspection) -> Limits:
    usage, recorded = inspection.usage_without_next(), inspection.live_size
    # After a change of model, what the sample says of a window is about another model.
    sample = None if "modelChange" in usage.stale_reasons else usage.sample
    if sample and recorded and sample.used > recorded:
        recorded = None
    assumed = usage.assumed.size if sample and usage.assumed and not recorded else None
    return Limits(
        model=usage.identity.model if usage.identity else None,
        window=recorded or assumed,
        window_is_assumed=assumed is not None,
        compact_at=usage.compact_at or usage.assumed_compact_at,
        compact_at_is_assumed=usage.compact_at is None and usage.assumed_compact_at is not None,
        warning_percent=sidecar.settings.warning_percent,
    )
