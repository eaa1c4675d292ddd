"""Everything that the editors' panel shows, worded and ordered."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from ctx_sidecar.analysis.diff import changes_phrase, compare
from ctx_sidecar.analysis.findings import findings
from ctx_sidecar.analysis.findings.examination import FindingInputs
from ctx_sidecar.analysis.forecast import Limits
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.panel.chart import chart
from ctx_sidecar.analysis.panel.columns import column
from ctx_sidecar.analysis.panel.rows import Tree
from ctx_sidecar.analysis.parts import is_users_own
from ctx_sidecar.analysis.report import fixed_and_piled_sentence, lead_phrase, leading
from ctx_sidecar.analysis.resending import Resending, resendings
from ctx_sidecar.analysis.search import SearchText, search_sentences
from ctx_sidecar.analysis.timeline import Bill, timeline
from ctx_sidecar.analysis.unknowns import unsized_sentence
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.wording import one_line, plural, status_phrase
from ctx_sidecar.protocol.base import RequestChoice
from ctx_sidecar.protocol.findings import Finding
from ctx_sidecar.protocol.panel import Advice, Fact, Notice, Panel, PartRef
from ctx_sidecar.protocol.report import Grouping
from ctx_sidecar.protocol.usage import Usage

_SETUP_COMMAND = "ctx-sidecar setup "
_MOST_ADVICE = 8


class View(Struct, frozen=True):
    """What the reader asked to see."""

    request: RequestChoice
    by: Grouping
    filter: str


class PanelInputs(Struct, frozen=True):
    usage: Usage
    kernel_title: str
    requests: list[CountedRequest]  # one for each column
    history: RequestHistory
    limits: Limits
    bill: Bill
    circumstances: FindingInputs  # of the last column


def panel(header: dict[str, Any], scene: PanelInputs, view: View) -> Panel:
    """The history's allowance is spent in the order of these lines, so the least useful comes last."""
    history = scene.history
    requests = list(map(history.numbered, scene.requests))
    newest = requests[-1] if requests else None
    search = SearchText(view.filter) if view.filter.strip() else None
    matches = list(search_sentences(search, history, newest)) if search and newest else []
    facts = [*_facts(scene, view.request), *(_change(history, newest) if newest else ())]
    advice = [_advice(found, newest.id) for found in findings(newest, scene.circumstances)] if newest else []
    line = timeline(header, history, scene.limits, scene.bill, Resending())
    tree = Tree(requests, search, resendings(history, requests[0]) if requests else {})
    return Panel(
        **header,
        display=scene.usage.display,
        facts=facts,
        columns=[column(request, view.request, scene.usage) for request in requests],
        rows=tree.rows(view.by),
        notices=list(_notices(scene, header)),
        advice=advice[:_MOST_ADVICE],
        chart=chart(line, history.is_whole),
        matches=matches,
        shown=view.request,
        lead=[*map(lead_phrase, leading(requests[0])), fixed_and_piled_sentence(requests[0])]
        if requests and requests[0].counted
        else [],
    )


def _facts(scene: PanelInputs, shown: RequestChoice) -> Iterator[Fact]:
    identity = scene.usage.identity
    if identity:
        yield Fact("Session", one_line(f"{scene.kernel_title} {identity.session_id}"))
        yield Fact("Model", one_line(identity.model or "unknown"))
        basis = "confirmed by the kernel" if identity.basis == "kernel" else "read from the transcript"
        yield Fact("Branch", f"{identity.branch_id}, {basis}")
    yield Fact("Status" if shown in ("latest", "answered") else "Status now", status_phrase(scene.usage))


def _change(history: RequestHistory, request: CountedRequest) -> Iterator[Fact]:
    index = history.index_of(request)
    if index and (before := history.look(index - 1)) and before.origin == request.origin:
        changes = compare(before, request)
        yield Fact("Change", f"{changes_phrase(changes)} since the request before")
        if own := [part for part in changes.removed if is_users_own(part)]:
            yield Fact("Dropped", f"{plural(len(own), 'message')} of yours; `ctx-sidecar diff` lists them")


def _advice(finding: Finding, request_id: str) -> Advice:
    part = PartRef(request_id, finding.part_ids[0])
    return Advice(finding.headline, finding.evidence, finding.step, part)


def _notices(scene: PanelInputs, header: dict[str, Any]) -> Iterator[Notice]:
    if scene.usage.identity is None:
        yield Notice("No agent session was found for this folder.", None)
    elif not scene.requests:
        yield Notice("No request has been made on this branch yet.", None)
    for what, fix in dict.fromkeys((gap.what, gap.fix) for r in scene.requests for gap in r.missing):
        mends = fix.removeprefix(_SETUP_COMMAND) if fix and fix.startswith(_SETUP_COMMAND) else None
        yield Notice(one_line(what), mends)
    if scene.requests and (sizes := unsized_sentence(scene.requests[0].parts)):
        yield Notice(f"{sizes} is not known", None)
    yield from (Notice(one_line(problem.message), None) for problem in header["problems"])
