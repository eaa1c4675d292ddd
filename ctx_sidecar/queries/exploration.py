"""Gathering from an open session what the pure analyses work on."""

from ctx_sidecar.analysis.forecast import Limits
from ctx_sidecar.analysis.history import QUICK, THOROUGH, Effort, History
from ctx_sidecar.core.exchanges import CountedRequest
from ctx_sidecar.queries.inspection import Inspection
from ctx_sidecar.queries.sidecar import Sidecar


def history_of(inspection: Inspection, effort: Effort = THOROUGH) -> History:
    return History(inspection.steps(), inspection.count, effort, inspection.stated_changes())


def history_back_to(inspection: Inspection, requests: list[CountedRequest]) -> History:
    """With these requests and the one before each. The whole branch is read only if they are old."""
    recent = history_of(inspection, QUICK)
    return recent if recent.is_whole or all(map(recent.index_of, requests)) else history_of(inspection)


def limits_of(sidecar: Sidecar, inspection: Inspection) -> Limits:
    usage, recorded = inspection.usage, inspection.live_size
    # After a change of model, what the sample says of a window is about another model.
    sample = None if "modelChange" in usage.stale_reasons else usage.sample
    if sample and recorded and sample.used > recorded:
        recorded = None
    assumed = usage.assumed.size if sample and usage.assumed and not recorded else None
    return Limits(
        model=usage.identity.model if usage.identity else None,
        window=recorded or assumed,
        window_is_assumed=assumed is not None,
        compact_at=usage.compact_at,
        warning_percent=sidecar.settings.warning_percent,
    )
