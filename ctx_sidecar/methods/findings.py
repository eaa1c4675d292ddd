"""`context/findings`."""

from ctx_sidecar.analysis.findings import findings
from ctx_sidecar.core.prompt.breakdown import info_of
from ctx_sidecar.core.prompt.missing import as_advised
from ctx_sidecar.core.usage import BLANK_HEADER
from ctx_sidecar.protocol.findings import Findings, FindingsParams
from ctx_sidecar.view.session_view import SessionView


def answer(view: SessionView, params: FindingsParams) -> Findings:
    request = view.counted(params.request)
    if request is None:
        return Findings(**BLANK_HEADER, request=None, findings=[], missing=[])
    history = view.history()
    request = history.numbered(request)
    found = findings(request, view.finding_inputs(request, history))
    return Findings(
        **BLANK_HEADER, request=info_of(request), findings=found, missing=as_advised(request.missing)
    )
