"""The explorer's methods."""

from ctx_sidecar.analysis import findings as finding_rules
from ctx_sidecar.analysis import timeline as timelines
from ctx_sidecar.analysis.resending import resending
from ctx_sidecar.analysis.search import SearchText, losses
from ctx_sidecar.core.prompt.breakdown import info_of
from ctx_sidecar.protocol.check import Checked, CheckParams
from ctx_sidecar.protocol.diff import Diff, DiffParams
from ctx_sidecar.protocol.find import FindParams, Found
from ctx_sidecar.protocol.findings import Findings, FindingsParams
from ctx_sidecar.protocol.panel import Panel, PanelParams
from ctx_sidecar.protocol.timeline import Timeline, TimelineParams
from ctx_sidecar.queries.checking import check
from ctx_sidecar.queries.comparison import diff
from ctx_sidecar.queries.exploration import bill_of, circumstances_of, history_of, limits_of
from ctx_sidecar.queries.method import Method
from ctx_sidecar.queries.panel import panel
from ctx_sidecar.sidecar import Sidecar


def timeline(sidecar: Sidecar, params: TimelineParams) -> Timeline:
    with sidecar.inspect(params.session, params.expect) as inspection:
        history, limits = history_of(inspection), limits_of(sidecar, inspection)
        bill = bill_of(sidecar, inspection)
        flow = resending(history, bill.prices, params.top)
        return timelines.timeline(inspection.header(), history, limits, bill, flow)


def findings(sidecar: Sidecar, params: FindingsParams) -> Findings:
    with sidecar.inspect(params.session, params.expect) as inspection:
        request = inspection.counted(params.request)
        if request is None:
            return Findings(**inspection.header(), request=None, findings=[], missing=[])
        history = history_of(inspection)
        request = history.numbered(request)
        found = finding_rules.findings(request, circumstances_of(sidecar, inspection, request, history))
        return Findings(
            **inspection.header(), request=info_of(request), findings=found, missing=request.missing
        )


def find(sidecar: Sidecar, params: FindParams) -> Found:
    search = SearchText(params.text, with_excerpts=params.include_text)
    with sidecar.inspect(params.session, params.expect) as inspection:
        request = inspection.counted(params.request)
        if request is None:
            return Found(
                **inspection.header(), request=None, matches=[], dropped=[], missing=[], unexamined=0
            )
        history = history_of(inspection)
        request = history.numbered(request)
        dropped, unexamined = losses(search, history, request)
        return Found(
            **inspection.header(),
            request=info_of(request),
            matches=search.in_request(request),
            dropped=dropped,
            missing=request.missing,
            unexamined=unexamined,
        )


METHODS = {
    "context/panel": Method(PanelParams, panel, Panel),
    "context/timeline": Method(TimelineParams, timeline, Timeline),
    "context/diff": Method(DiffParams, diff, Diff),
    "context/findings": Method(FindingsParams, findings, Findings),
    "context/find": Method(FindParams, find, Found),
    "context/check": Method(CheckParams, check, Checked),
}
