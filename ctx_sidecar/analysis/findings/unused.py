"""Rules about connectors and tools that are paid for and do no work."""

from collections.abc import Iterator

from ctx_sidecar.analysis.findings.examination import Examination, advised, by_group, ids_of
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.parts import is_configured, lacks, size_of
from ctx_sidecar.analysis.tool_use import SourceKey, ToolUse, offered_at, tool_use, tool_use_at
from ctx_sidecar.core.prompt.cohorts import PartWithBlock
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.core.text.wording import one_line, plural
from ctx_sidecar.protocol.findings import Finding

_LEAST_CONNECTOR = 500
_LEAST_LEFTOVER = 500
_CONNECTOR_REQUESTS = 3
# Every kernel has built-in tools that most sessions never need, so these must stand out more.
_LEAST_TOOL = 3_000
_LEAST_TOOL_SHARE = 0.05
_TOOL_REQUESTS = 10


def never_called(examination: Examination) -> Iterator[Finding]:
    if examination.history is None or examination.index is None:
        return
    if not (suspects := list(_costly_definitions(examination))):
        return
    for members, requests in _uncalled(examination.history, examination.request, examination.index, suspects):
        is_tool = members[0].part.category == "tools"
        remedy = (
            examination.remedies.switch_off_tool if is_tool else examination.remedies.switch_off_connector
        )
        is_long_enough = requests >= (_TOOL_REQUESTS if is_tool else _CONNECTOR_REQUESTS)
        if remedy and is_long_enough and not _is_called(examination.inputs.use_elsewhere().use, members):
            yield _never_called(examination, remedy, members, requests)


def _costly_definitions(examination: Examination) -> Iterator[list[PartWithBlock]]:
    floors = {
        "connectors": _LEAST_CONNECTOR,
        "tools": max(_LEAST_TOOL, _LEAST_TOOL_SHARE * examination.whole),
    }
    configured = examination.open_pieces(lambda piece: is_configured(piece.part))
    for category, least in floors.items():
        for members in by_group(piece for piece in configured if piece.part.category == category).values():
            if size_of(members) >= least and any(piece.part.kind == "definition" for piece in members):
                yield members


def _never_called(
    examination: Examination, remedy: str, members: list[PartWithBlock], requests: int
) -> Finding:
    name, tokens = one_line(members[0].part.group, 80), size_of(members)
    paid = tr(
        "It takes {amount}. The last {requests:,} requests all paid for it.",
        amount=examination.amount(tokens),
        requests=requests,
    )
    if others := examination.inputs.use_elsewhere().sessions:
        paid += tr(
            " The project's {sessions} never called it either.",
            sessions=plural(others, "other recent session"),
        )
    if members[0].part.category == "tools":
        step = advised(tr("Unless this work needs it"), remedy, name)
        return Finding(
            "unusedTool", tokens, tr("Tool {name} is never called", name=name), paid, step, ids_of(members)
        )
    step = advised(tr("Until it is needed"), remedy, name)
    title = tr("Connector {name} is never called", name=name)
    return Finding("unusedConnector", tokens, title, paid, step, ids_of(members))


def _uncalled(
    history: RequestHistory, request: CountedRequest, index: int, suspects: list[list[PartWithBlock]]
) -> Iterator[tuple[list[PartWithBlock], int]]:
    """Each suspect that no request has called, and how many in a row have paid for it."""
    paid_since = dict.fromkeys(range(len(suspects)), index + 1)
    for run in history.runs_back_from(index):
        if index in run:
            use = None if lacks(request, "conversation") else tool_use(request.blocks)
        else:
            use = tool_use_at(history, run[-1])
        if use is None:
            break
        for number, since in list(paid_since.items()):
            members = suspects[number]
            if _is_called(use, members):
                del paid_since[number]
            elif since == run.stop and _source(members) in use.offered:
                paid_since[number] = _offered_since(history, _source(members), run.start, run[-1])
        if not paid_since:
            break
    for number, since in paid_since.items():
        paid = history.requests[since : index + 1]
        yield suspects[number], sum(sent.exchange.state != "failed" for sent in paid)


def _offered_since(history: RequestHistory, source: SourceKey, earliest: int, latest: int) -> int:
    middle = earliest
    while earliest < latest:
        earliest, latest = (
            (earliest, middle) if source in offered_at(history, middle) else (middle + 1, latest)
        )
        middle = (earliest + latest) // 2
    return latest


def _source(members: list[PartWithBlock]) -> SourceKey:
    return members[0].part.category, members[0].part.group


def _is_called(use: ToolUse, members: list[PartWithBlock]) -> bool:
    return use.has_called(_source(members), {piece.block.tool for piece in members if piece.block.tool})


def leftover_results(examination: Examination) -> Iterator[Finding]:
    if (
        not examination.way_to_shed
        or lacks(examination.request, "connectors")
        or lacks(examination.request, "tools")
    ):
        return
    connectors = examination.open_pieces(lambda piece: piece.part.category == "connectors")
    listings = [piece.block.text for piece in connectors if is_configured(piece.part)]
    for name, members in by_group(connectors).items():
        tokens = size_of(members)
        if tokens < _LEAST_LEFTOVER or any(is_configured(piece.part) for piece in members):
            continue
        if all(name not in text for text in listings) and _was_switched_off(examination, members):
            shown, results = one_line(name, 80), sum(piece.part.kind == "toolResult" for piece in members)
            yield Finding(
                "leftoverResults",
                tokens,
                tr("Connector {name} is off, but its results remain", name=shown),
                tr(
                    "Its tools are no longer offered. Still sent: {results} with the calls, {amount}.",
                    results=plural(results, "result"),
                    amount=examination.amount(tokens),
                ),
                tr(
                    "{remedy}: switching a server off removes only its definitions.",
                    remedy=examination.way_to_shed,
                ),
                ids_of(members),
            )


def _was_switched_off(examination: Examination, members: list[PartWithBlock]) -> bool:
    """Either its calls name tools that are gone, or the request that made the first of them defined it."""
    offered = {piece.block.tool for piece in examination.pieces if piece.part.kind == "definition"}
    if all(piece.block.tool and piece.block.tool not in offered for piece in members):
        return True
    if examination.history is None or not examination.index:
        return False
    sender = examination.history.first_sender(members[0].part.entry_id)
    earlier = sender - 1 if sender else examination.history.stretch_start(examination.index - 1)
    return _source(members) in offered_at(examination.history, earlier)
