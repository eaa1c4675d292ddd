"""The explorer's methods."""

from typing import Annotated

from msgspec import Meta

from ctx_sidecar.analysis import findings as finding_rules
from ctx_sidecar.analysis import timeline as timelines
from ctx_sidecar.analysis.diff import Diff
from ctx_sidecar.analysis.findings import Findings
from ctx_sidecar.analysis.gate import Checked
from ctx_sidecar.analysis.search import LONGEST_NEEDLE, Found, Needle, losses
from ctx_sidecar.analysis.timeline import Timeline
from ctx_sidecar.analysis.traffic import traffic
from ctx_sidecar.core.answers import RequestChoice
from ctx_sidecar.core.breakdown import info_of
from ctx_sidecar.core.panel import Panel
from ctx_sidecar.queries.checking import CheckParams, check
from ctx_sidecar.queries.comparison import DiffParams, diff
from ctx_sidecar.queries.exploration import bill_of, circumstances_of, history_of, limits_of
from ctx_sidecar.queries.method import Method, SessionParams
from ctx_sidecar.queries.panel import PanelParams, panel
from ctx_sidecar.queries.sidecar import Sidecar


class TimelineParams(SessionParams, frozen=True, kw_only=True):
    top: Annotated[int, Meta(ge=0)] = 10


class FindingsParams(SessionParams, frozen=True, kw_only=True):
    request: RequestChoice = "latest"


class FindParams(SessionParams, frozen=True, kw_only=True):
    text: Annotated[str, Meta(pattern=r"\S", max_length=LONGEST_NEEDLE)]
    request: RequestChoice = "latest"
    include_text: bool = False


def timeline(sidecar: Sidecar, params: TimelineParams) -> Timeline:
    with sidecar.inspect(params.session, params.expect) as inspection:
        history, limits = history_of(inspection), limits_of(sidecar, inspection)
        bill = bill_of(sidecar, inspection)
        flow = traffic(history, bill.prices, params.top)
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
    needle = Needle(params.text, with_excerpts=params.include_text)
    with sidecar.inspect(params.session, params.expect) as inspection:
        request = inspection.counted(params.request)
        if request is None:
            return Found(
                **inspection.header(), request=None, matches=[], dropped=[], missing=[], unexamined=0
            )
        history = history_of(inspection)
        request = history.numbered(request)
        dropped, unexamined = losses(needle, history, request)
        return Found(
            **inspection.header(),
            request=info_of(request),
            matches=needle.in_request(request),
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
