"""`context/timeline`."""

from ctx_sidecar.analysis.resending import resending
from ctx_sidecar.analysis.timeline import timeline
from ctx_sidecar.protocol.timeline import Timeline, TimelineParams
from ctx_sidecar.view.session_view import SessionView


def answer(view: SessionView, params: TimelineParams) -> Timeline:
    history = view.history()
    resent = resending(history, view.prices, params.top)
    return timeline(history, view.capacity, view.settings, view.bill(), resent)
