"""`context/find`."""

from ctx_sidecar.analysis.search import SearchText, losses
from ctx_sidecar.core.prompt.breakdown import info_of
from ctx_sidecar.core.usage import BLANK_HEADER
from ctx_sidecar.protocol.find import FindParams, Found
from ctx_sidecar.view.session_view import SessionView


def answer(view: SessionView, params: FindParams) -> Found:
    request = view.counted(params.request)
    if request is None:
        return Found(**BLANK_HEADER, request=None, matches=[], dropped=[], missing=[], unexamined=0)
    search, history = SearchText(params.text, with_excerpts=params.include_text), view.history()
    request = history.numbered(request)
    dropped, unexamined = losses(search, history, request)
    return Found(
        **BLANK_HEADER,
        request=info_of(request),
        matches=search.in_request(request),
        dropped=dropped,
        missing=request.missing,
        unexamined=unexamined,
    )
