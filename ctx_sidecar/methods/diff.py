"""`context/diff`."""

from typing import NamedTuple

from ctx_sidecar.analysis import diff as comparing
from ctx_sidecar.analysis.cache_breaks import cache_break
from ctx_sidecar.analysis.cost import Prices
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.usage import BLANK_HEADER
from ctx_sidecar.protocol.diff import Diff, DiffParams, Side
from ctx_sidecar.view.session_view import SessionView


class _Picked(NamedTuple):
    request: CountedRequest
    side: Side


def answer(view: SessionView, params: DiffParams) -> Diff:
    old = None
    if params.base_session:
        with view.open_another(params.base_session) as base:
            old = _picked(base, base.history(), base.counted(params.base_request or "latest"))
    history = view.history()
    new = _picked(view, history, view.counted(params.request))
    if old is None:
        choice = params.base_request
        old = _picked(
            view, history, view.counted(choice) if choice else view.count(_before(history, new.request))
        )
    is_one_session = (old.side.kernel, old.side.session_id) == (new.side.kernel, new.side.session_id)
    return _diff(old, new, history if is_one_session else None, view.prices, params.include_text)


def _picked(view: SessionView, history: RequestHistory, request: CountedRequest | None) -> _Picked:
    if view.session is None:
        raise SidecarError("sessionNotFound", "No agent session was found for this folder")
    info = view.session.info
    if request is None:
        raise SidecarError("requestNotFound", f"Session {info.id} has no such request to compare")
    request = history.numbered(request)
    return _Picked(request, comparing.side(info.kernel, info.id, request))


def _before(history: RequestHistory, request: CountedRequest) -> Exchange:
    earlier = reversed(history.requests[: history.index_of(request) or 0])
    before = next((sent.exchange for sent in earlier if sent.exchange.state != "failed"), None)
    if before is None:
        raise SidecarError("requestNotFound", "This is the branch's first request: none comes before it")
    return before


def _diff(
    old: _Picked, new: _Picked, history: RequestHistory | None, prices: Prices, include_text: bool
) -> Diff:
    changes = comparing.compare(old.request, new.request)
    start, end = (history.index_of(picked.request) if history else None for picked in (old, new))
    compaction = fall = None
    if history and start is not None and end is not None and start < end:
        if "compaction" in history.events_between(start, end):
            compaction = comparing.dropped_by_compaction(changes, old.request, include_text)
        if end < len(history.requests):
            fall = cache_break(history, start, end, prices)
    return Diff(
        **BLANK_HEADER,
        before=old.side,
        after=new.side,
        categories=comparing.category_changes(old.request, new.request),
        added=changes.added,
        removed=changes.removed,
        changed=changes.changed,
        unchanged=changes.unchanged,
        missing=list(dict.fromkeys(old.request.missing + new.request.missing)),
        compaction=compaction,
        cache_break=fall,
    )
