"""Everything that the editors' panel shows, worded and ordered."""

from collections.abc import Iterator

from msgspec import Struct

from ctx_sidecar.analysis.diff import changes_phrase, compare
from ctx_sidecar.analysis.findings import findings, headline
from ctx_sidecar.analysis.findings.examination import FindingInputs
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.panel.chart import chart
from ctx_sidecar.analysis.panel.columns import column
from ctx_sidecar.analysis.panel.counting import counted_sentence
from ctx_sidecar.analysis.panel.rows import Tree, paging
from ctx_sidecar.analysis.parts import is_users_own
from ctx_sidecar.analysis.report import fixed_and_piled_sentence, lead_phrase, leading
from ctx_sidecar.analysis.resending import times_resent
from ctx_sidecar.analysis.search import SearchText, search_sentences
from ctx_sidecar.analysis.timeline import Bill, timeline
from ctx_sidecar.analysis.unknowns import unsized_sentence
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.prompt.missing import ONLY_A_FIGURE, mending_setup
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.core.text.display import SessionName, titled
from ctx_sidecar.core.text.language import tr, voice
from ctx_sidecar.core.text.wording import one_line, plural
from ctx_sidecar.core.usage import BLANK_HEADER
from ctx_sidecar.core.window import Capacity
from ctx_sidecar.protocol.base import RequestChoice
from ctx_sidecar.protocol.findings import Finding
from ctx_sidecar.protocol.panel import Advice, Fact, Notice, Panel, PanelParams, PartRef
from ctx_sidecar.protocol.usage import Usage

_MOST_ADVICE = 8


class PanelInputs(Struct, frozen=True):
    usage: Usage
    name: SessionName | None  # None where the folder has no session
    requests: list[CountedRequest]  # one for each column
    history: RequestHistory
    capacity: Capacity
    settings: Settings
    bill: Bill
    finding_inputs: FindingInputs  # of the last column


def panel(inputs: PanelInputs, params: PanelParams) -> Panel:
    history = inputs.history
    requests = list(map(history.numbered, inputs.requests))
    newest = requests[-1] if requests else None
    search = SearchText(params.filter) if params.filter.strip() else None
    matches = list(search_sentences(search, history, newest)) if search and newest else []
    facts = [*_facts(inputs, params.request), *(_change(history, newest) if newest else ())]
    advice = (
        [advice_on(found, newest.id) for found in findings(newest, inputs.finding_inputs)] if newest else []
    )
    line = timeline(history, inputs.capacity, inputs.settings, inputs.bill)
    resent = times_resent(history, requests[0]) if requests else lambda _: 0
    display, capacity = inputs.usage.display, inputs.capacity
    return Panel(
        **BLANK_HEADER,
        display=titled(display, inputs.name) if inputs.name and params.with_title else display,
        facts=facts,
        columns=[
            column(request, params.request, capacity.limits_for(request).nearest, capacity.live_model)
            for request in requests
        ],
        rows=Tree(requests, search, resent, paging(params.more)).rows(params.by),
        notices=list(_notices(inputs)),
        advice=advice[:_MOST_ADVICE],
        chart=chart(line, history, params.chart_width),
        matches=matches,
        shown=params.request,
        lead=lead_lines(requests[0]) if requests else [],
        counted=counted_sentence(requests),
        setup=inputs.usage.setup,
    )


def lead_lines(request: CountedRequest) -> list[str]:
    return [*map(lead_phrase, leading(request)), fixed_and_piled_sentence(request)] if request.counted else []


def _facts(inputs: PanelInputs, shown: RequestChoice) -> Iterator[Fact]:
    identity = inputs.usage.identity
    if identity and (name := inputs.name):
        session_id = one_line(identity.session_id)
        yield Fact(tr("Session"), name.phrase() if name.title else f"{name.phrase()} {session_id}", "session")
        if name.title:
            yield Fact(tr("Session id"), session_id, "sessionId", is_detail=True)
        yield Fact(tr("Model"), one_line(identity.model or tr("unknown")), "model")
        basis = (
            tr("confirmed by the kernel") if identity.basis == "kernel" else tr("read from the transcript")
        )
        yield Fact(tr("Branch"), f"{identity.branch_id}, {basis}", "branch", is_detail=True)
    label = tr("Status") if shown in ("latest", "answered") else tr("Status now")
    yield Fact(label, inputs.usage.display.status, "status")


def _change(history: RequestHistory, request: CountedRequest) -> Iterator[Fact]:
    index = history.index_of(request)
    if index and (before := history.look(index - 1)) and before.origin == request.origin:
        changes = compare(before, request)
        yield Fact(
            tr("Change"), tr("{changes} since the request before", changes=changes_phrase(changes)), "change"
        )
        if own := [part for part in changes.removed if is_users_own(part)]:
            dropped = tr("{messages} of yours", messages=plural(len(own), "message"))
            dropped += tr("; `ctx-sidecar diff` lists them") if voice().advises_commands else ""
            yield Fact(tr("Dropped"), dropped, "dropped")


def advice_on(finding: Finding, request_id: str) -> Advice:
    part = PartRef(request_id, finding.part_ids[0])
    return Advice(headline(finding), finding.evidence, finding.step, part)


def _notices(inputs: PanelInputs) -> Iterator[Notice]:
    if inputs.usage.identity is None:
        yield Notice(tr("No agent session was found for this folder."), None)
    elif not inputs.requests and inputs.usage.sample:
        yield Notice(tr(ONLY_A_FIGURE.what), None)
    elif not inputs.requests:
        yield Notice(tr("No request has been made on this branch yet."), None)
    yield from gap_notices(inputs.requests)


def gap_notices(requests: list[CountedRequest]) -> Iterator[Notice]:
    for what, mends in dict.fromkeys((gap.what, mending_setup(gap)) for r in requests for gap in r.missing):
        yield Notice(one_line(what), mends)
    if requests and (sizes := unsized_sentence(requests[0].parts)):
        yield Notice(tr("{sizes} is not known", sizes=sizes), None)
