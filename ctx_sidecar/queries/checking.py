"""`context/check`."""

from typing import Annotated

from msgspec import Meta, field

from ctx_sidecar.analysis import gate
from ctx_sidecar.analysis.gate import Checked, SavedReport, Scope
from ctx_sidecar.core.answers import Answer, Breakdown, RequestChoice
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.records import Tokens
from ctx_sidecar.queries.breakdown import BreakdownParams, breakdown
from ctx_sidecar.queries.method import SessionParams
from ctx_sidecar.queries.sidecar import Sidecar


class CheckParams(SessionParams, frozen=True, kw_only=True):
    request: RequestChoice = "latest"
    budgets: dict[Scope, Tokens] = field(default_factory=dict)
    baseline: SavedReport | None = None
    max_growth: dict[Scope, Annotated[float, Meta(ge=0, le=1e9)]] = field(default_factory=dict)


def check(sidecar: Sidecar, params: CheckParams) -> Checked:
    asked = BreakdownParams(session=params.session, expect=params.expect, request=params.request)
    return judge(breakdown(sidecar, asked), params)


def judge(described: Breakdown, params: CheckParams) -> Checked:
    if bool(params.baseline) != bool(params.max_growth):
        raise SidecarError("invalidParams", "`baseline` and `maxGrowth` go together")
    if not (params.budgets or params.baseline):
        raise SidecarError("invalidParams", "Nothing to check: give `budgets`, or `baseline` and `maxGrowth`")
    sizes = gate.as_saved(described)
    verdicts = list(gate.budget_verdicts(sizes, params.budgets))
    if params.baseline:
        verdicts += gate.growth_verdicts(sizes, params.baseline, params.max_growth)
    return Checked(
        **{name: getattr(described, name) for name in Answer.__struct_fields__},
        request=described.request,
        passed=all(verdict.outcome == "pass" for verdict in verdicts),
        verdicts=verdicts,
        missing=described.missing,
    )
