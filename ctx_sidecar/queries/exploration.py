"""Gathering from an open session what the pure analyses work on."""

from ctx_sidecar.analysis.forecast import Limits
from ctx_sidecar.analysis.history import THOROUGH, Effort, History
from ctx_sidecar.core.answers import RequestInfo
from ctx_sidecar.core.exchanges import CountedRequest
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.queries.inspection import Inspection
from ctx_sidecar.queries.sidecar import Sidecar


def history_of(sidecar: Sidecar, inspection: Inspection, effort: Effort = THOROUGH) -> History:
    identity, stated = inspection.header()["identity"], []
    if identity:
        ledger = sidecar.library.journal.ledger(identity.kernel, identity.session_id, Problems())
        stated = [
            (at, why) for at, state in ledger.stating("changed").back_from() for why in state.changed or ()
        ]
    return History(inspection.steps(), inspection.count, effort, stated)


def limits_of(sidecar: Sidecar, inspection: Inspection) -> Limits:
    """After a change of model, the sample's window is another model's."""
    usage = inspection.usage
    recorded = usage.sample.size if usage.sample else None
    window = recorded or (usage.assumed.size if usage.assumed else None)
    return Limits(
        model=usage.identity.model if usage.identity else None,
        window=None if "modelChange" in usage.stale_reasons else window,
        window_is_assumed=recorded is None and window is not None,
        compact_at=usage.compact_at,
        warning_percent=sidecar.settings.warning_percent,
    )


def info_of(request: CountedRequest | None) -> RequestInfo | None:
    return RequestInfo(request.id, request.model, request.state, request.origin) if request else None
