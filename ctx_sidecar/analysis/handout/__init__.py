"""A report to hand to someone else: the panel's content, whole, and by default without the owner's words."""

import sys
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.analysis.findings import findings
from ctx_sidecar.analysis.findings.examination import FindingInputs
from ctx_sidecar.analysis.handout.withholding import withheld, without_folders
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.panel import advice_on, gap_notices, lead_lines
from ctx_sidecar.analysis.panel.chart import chart, split_note
from ctx_sidecar.analysis.panel.columns import column
from ctx_sidecar.analysis.panel.counting import counted_sentence
from ctx_sidecar.analysis.panel.rows import Tree
from ctx_sidecar.analysis.resending import times_resent
from ctx_sidecar.analysis.timeline_words import summary
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.prompt.labels import masked
from ctx_sidecar.core.text.wording import one_line
from ctx_sidecar.protocol.base import Problem, RequestId
from ctx_sidecar.protocol.panel import Advice, Chart, Column, Row
from ctx_sidecar.protocol.report import Grouping
from ctx_sidecar.protocol.timeline import Timeline

_MOST_BARS = 480


class HandoutInputs(Struct, frozen=True, kw_only=True):
    facts: list[tuple[str, str]]
    request: CountedRequest  # numbered, where it has a history
    around: FindingInputs
    line: Timeline | None  # None for a saved body
    problems: list[Problem]


class Handout(Struct, frozen=True, kw_only=True):
    """Every string is plain text, and all but `texts` are on one line."""

    facts: list[tuple[str, str]]
    column: Column
    lead: list[str]
    advice: list[Advice]
    rows: list[Row]
    chart: Chart | None
    notices: list[str]
    counted: str
    texts: dict[str, str] | None  # by the part's id; None where text is withheld

    @property
    def footer(self) -> str:
        privacy = "It quotes the session. Read it before you pass it on."
        if self.texts is None:
            privacy = "Message text, the session's title and folders outside the project are left out."
        return f"{self.counted} Made by ctx-sidecar. {privacy}".strip()


def handout(inputs: HandoutInputs, by: Grouping, *, with_text: bool) -> Handout:
    history = inputs.around.history
    request = inputs.request if with_text else withheld(inputs.request)
    resent = times_resent(history, request) if history else lambda _: 0
    whole = Handout(
        facts=[(label, one_line(value)) for label, value in inputs.facts],
        column=column(request, RequestId(request.id), inputs.around.limit, request.model),
        lead=lead_lines(request),
        advice=[advice_on(found, request.id) for found in findings(request, inputs.around)],
        rows=Tree([request], None, resent, lambda _: sys.maxsize).rows(by),
        chart=_chart(inputs.line, history, with_text) if inputs.line and history else None,
        notices=[*(gap.text for gap in gap_notices([request])), *_problems(inputs.problems, with_text)],
        counted=counted_sentence([request]),
        texts={part.id: masked(block.text) for part, block in request.pieces} if with_text else None,
    )
    return whole if with_text else without_folders(whole)


def _chart(line: Timeline, history: RequestHistory, with_text: bool) -> Chart | None:
    drawn = chart(line, history, _MOST_BARS)
    if drawn is None or with_text:
        return drawn
    # The cause of a cache break names a part, and so may quote it.
    bars = [replace(bar, text=f"Request {bar.number}: {bar.input:,} tokens") for bar in drawn.bars]
    return replace(drawn, bars=bars, summary=[*summary(line), *split_note(history)])


def _problems(problems: list[Problem], with_text: bool) -> Iterator[str]:
    """A problem's message names files, and may quote them."""
    if with_text:
        yield from (one_line(problem.message) for problem in problems)
    elif problems:
        kinds = ", ".join(dict.fromkeys(problem.kind for problem in problems))
        yield f"Reading the session met problems ({kinds}). `ctx-sidecar report` describes them."
