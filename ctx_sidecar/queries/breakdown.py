"""`context/breakdown` and `context/partText`."""

from ctx_sidecar.core.answers import Breakdown, RequestChoice, Wire
from ctx_sidecar.core.breakdown import Detail, describe
from ctx_sidecar.queries.method import Method, SessionParams
from ctx_sidecar.queries.sidecar import Sidecar


class BreakdownParams(SessionParams, frozen=True, kw_only=True):
    request: RequestChoice = "latest"
    detail: Detail = "parts"
    include_text: bool = False


class PartTextParams(SessionParams, frozen=True, kw_only=True):
    request_id: str
    part_id: str


class PartText(Wire, frozen=True):
    text: str


def breakdown(sidecar: Sidecar, params: BreakdownParams) -> Breakdown:
    with sidecar.inspect(params.session, params.expect) as inspection:
        request = inspection.counted(params.request)
        return describe(inspection.header(), request, params.detail, params.include_text)


def part_text(sidecar: Sidecar, params: PartTextParams) -> PartText:
    with sidecar.inspect(params.session, params.expect) as inspection:
        return PartText(inspection.part_text(params.request_id, params.part_id))


METHODS = {
    "context/breakdown": Method(BreakdownParams, breakdown, Breakdown),
    "context/partText": Method(PartTextParams, part_text, PartText),
}
