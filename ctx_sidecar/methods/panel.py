"""`context/panel`."""

from msgspec.structs import replace

from ctx_sidecar.analysis.findings.examination import FindingInputs
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.panel import PanelInputs, panel
from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.wording import one_line, plural
from ctx_sidecar.protocol.base import RequestChoice, RequestId
from ctx_sidecar.protocol.panel import Notice, Panel, PanelParams
from ctx_sidecar.view.session_view import SessionView


def answer(view: SessionView, params: PanelParams) -> Panel:
    # The server counts the latest requests exactly in the background, and then pushes a change.
    exact, view = view, view.with_accuracy("quick")
    usage, history = view.usage(), view.history()
    if params.number:
        params = replace(params, request=_numbered(history, params.number))
    is_recent = params.request in ("latest", "answered", "next")
    requests = _columns(view if is_recent else exact, params.request)
    inputs = PanelInputs(
        usage=usage,
        name=view.name(with_title=params.with_title),
        requests=requests,
        history=history,
        capacity=view.capacity,
        settings=view.settings,
        bill=view.bill(),
        finding_inputs=view.finding_inputs(requests[-1], history) if requests else FindingInputs(),
    )
    drawn = panel(inputs, params)
    # Drawing reads earlier requests, and so may have added to the problems.
    problems = [Notice(one_line(problem.message), None) for problem in view.header()["problems"]]
    return replace(drawn, notices=drawn.notices + problems)


def _numbered(history: RequestHistory, number: int) -> RequestId:
    if number > len(history.requests):
        held = plural(len(history.requests), "request")
        raise SidecarError("requestNotFound", f"There is no request {number:,}: this branch has {held}")
    return RequestId(history.requests[number - 1].exchange.id)


def _columns(view: SessionView, choice: RequestChoice) -> list[CountedRequest]:
    """By default the last answered request, with a pending one beside it."""
    if choice != "latest":
        return list(filter(None, [view.counted(choice)]))
    latest = view.exchange("latest")
    if latest is None:
        return []
    exchanges = (step for step in view.steps() if isinstance(step, Exchange))
    answered = next((exchange for exchange in exchanges if exchange.state == "answered"), None)
    shown = [answered, latest] if answered and latest.state == "pending" else [answered or latest]
    return list(map(view.count, shown))
