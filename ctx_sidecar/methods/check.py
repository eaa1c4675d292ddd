"""`context/check`."""

from ctx_sidecar.analysis.absent_servers import is_opening
from ctx_sidecar.analysis.check import Allowance, gate
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.protocol.check import Checked, CheckParams
from ctx_sidecar.view.session_view import SessionView


def answer(view: SessionView, params: CheckParams) -> Checked:
    request = view.counted(params.request)
    if bool(params.baseline) != bool(params.max_growth):
        raise SidecarError("invalidParams", "`baseline` and `maxGrowth` go together")
    if not (params.budgets or params.baseline):
        raise SidecarError("invalidParams", "Nothing to check: give `budgets`, or `baseline` and `maxGrowth`")
    allowances = [
        *(Allowance(scope, tokens, "tokens") for scope, tokens in params.budgets.items()),
        *(Allowance(scope, percent, "percentGrowth") for scope, percent in params.max_growth.items()),
    ]
    history = view.history() if request and is_opening(request) else None
    return gate(request, history, None, allowances, params.baseline)
