"""`context/panel`."""

from ctx_sidecar.analysis import panel as drawing
from ctx_sidecar.analysis.findings.examination import FindingInputs
from ctx_sidecar.analysis.history import QUICK
from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.kernels import title_of
from ctx_sidecar.protocol.base import RequestChoice
from ctx_sidecar.protocol.panel import Panel, PanelParams
from ctx_sidecar.queries.exploration import bill_of, circumstances_of, history_of, limits_of
from ctx_sidecar.queries.inspection import Inspection
from ctx_sidecar.sidecar import Sidecar


def panel(sidecar: Sidecar, params: PanelParams) -> Panel:
    with sidecar.inspect(params.session, params.expect) as inspection:
        usage, history = inspection.usage, history_of(inspection, QUICK)
        requests = _columns(inspection, params.request)
        scene = drawing.PanelInputs(
            usage=usage,
            kernel_title=title_of(usage.identity.kernel) if usage.identity else "",
            requests=requests,
            history=history,
            limits=limits_of(sidecar, inspection),
            bill=bill_of(sidecar, inspection),
            circumstances=circumstances_of(sidecar, inspection, requests[-1], history)
            if requests
            else FindingInputs(),
        )
        return drawing.panel(
            inspection.header(), scene, drawing.View(params.request, params.by, params.filter)
        )


def _columns(inspection: Inspection, choice: RequestChoice) -> list[CountedRequest]:
    """By default the last answered request, with a pending one beside it."""
    if choice != "latest":
        return list(filter(None, [inspection.counted(choice)]))
    latest = inspection.exchange("latest")
    if latest is None:
        return []
    exchanges = (step for step in inspection.steps() if isinstance(step, Exchange))
    answered = next((exchange for exchange in exchanges if exchange.state == "answered"), None)
    shown = [answered, latest] if answered and latest.state == "pending" else [answered or latest]
    return list(map(inspection.count, shown))
