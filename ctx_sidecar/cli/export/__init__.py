"""`ctx-sidecar report --format`: a document to hand to a teammate."""

import argparse
import sys
from collections.abc import Iterator

from ctx_sidecar.analysis.findings.examination import FindingInputs
from ctx_sidecar.analysis.handout import HandoutInputs, handout
from ctx_sidecar.analysis.timeline import timeline
from ctx_sidecar.cli.export.html import html_page
from ctx_sidecar.cli.export.markdown import markdown
from ctx_sidecar.cli.sections import absence, request_phrase
from ctx_sidecar.cli.target import RECENT_REQUESTS, OpenTarget, Target
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.prompt.breakdown import describe
from ctx_sidecar.core.text.wording import status_phrase
from ctx_sidecar.protocol.base import Answer


def export(arguments: argparse.Namespace) -> int:
    with Target(arguments).opened() as opened:
        request, view = opened.request, opened.view
        if request is None:
            raise SidecarError("requestNotFound", absence(Answer(**opened.header())))
        around, line = FindingInputs(limit=opened.limits.nearest), None
        if view:
            history = view.history()
            request = history.numbered(request)
            around = view.finding_inputs(request, history)
            line = timeline(history, view.capacity, view.settings, view.bill())
        inputs = HandoutInputs(
            facts=list(_facts(opened._replace(request=request), arguments)),
            request=request,
            around=around,
            line=line,
            problems=opened.header()["problems"],
        )
        report = handout(inputs, arguments.by, with_text=arguments.include_text)
    if arguments.format == "html":
        document = html_page(report)
    else:
        document = markdown(report, sys.maxsize if arguments.all else arguments.top)
    # The page declares UTF-8, whatever the console's encoding is.
    sys.stdout.buffer.write(document.encode(errors="replace"))
    return 0


def _facts(opened: OpenTarget, arguments: argparse.Namespace) -> Iterator[tuple[str, str]]:
    answer, info = Answer(**opened.header()), describe(opened.request, "categories").request
    name = opened.view.name(with_title=arguments.include_text) if opened.view else None
    assert info
    if not (name and answer.identity):
        yield "Request", f"a saved body, for {info.model}"
        return
    yield "Session", f"{name.phrase()} {answer.identity.session_id}"
    yield "Request", request_phrase(info)
    if arguments.request in RECENT_REQUESTS:
        yield "Status when exported", status_phrase(answer)
