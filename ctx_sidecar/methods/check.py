"""`context/check`."""

from ctx_sidecar.analysis import check
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.prompt.breakdown import describe
from ctx_sidecar.protocol.base import Answer
from ctx_sidecar.protocol.check import Checked, CheckParams
from ctx_sidecar.view.session_view import SessionView


def answer(view: SessionView, params: CheckParams) -> Checked:
    described = describe(view.counted(params.request))
    if bool(params.baseline) != bool(params.max_growth):
        raise SidecarError("invalidParams", "`baseline` and `maxGrowth` go together")
    if not (params.budgets or params.baseline):
        raise SidecarError("invalidParams", "Nothing to check: give `budgets`, or `baseline` and `maxGrowth`")
    sizes = check.as_saved(described)
    verdicts = list(check.budget_verdicts(sizes, params.budgets))
    if params.baseline:
        verdicts += check.growth_verdicts(sizes, params.baseline, params.max_growth)
    return Checked(
        **{name: getattr(described, name) for name in Answer.__struct_fields__},
        request=described.request,
        passed=all(verdict.outcome == "pass" for verdict in verdicts),
        verdicts=verdicts,
        missing=described.missing,
    )
