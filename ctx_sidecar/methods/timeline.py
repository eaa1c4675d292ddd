"""`context/timeline`."""

from msgspec.structs import replace

from ctx_sidecar.analysis.resending import Resending
from ctx_sidecar.analysis.timeline import timeline
from ctx_sidecar.protocol.timeline import Timeline, TimelineParams
from ctx_sidecar.view.session_view import SessionView


def answer(view: SessionView, params: TimelineParams) -> Timeline:
    view = view.with_accuracy("quick")
    history = view.history()
    whole, resending = (
        timeline(history, view.capacity, view.settings, view.bill()),
        Resending(history, view.prices),
    )
    end = min(params.before - 1, whole.request_count) if params.before else whole.request_count
    page = range(max(end - params.limit, 0) if params.limit else 0, end)
    growth = resending.growth(page)
    return replace(
        whole,
        requests=[replace(whole.requests[index], grew=growth.get(index)) for index in page],
        carried=resending.carried(params.top),
        unexamined=resending.unexamined,
    )
