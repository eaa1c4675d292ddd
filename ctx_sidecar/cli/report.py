"""`ctx-sidecar report`."""

import argparse
from functools import partial

from ctx_sidecar.cli.arguments import print_json, whole_number
from ctx_sidecar.cli.target import RECENT_REQUESTS, Target, add_target
from ctx_sidecar.cli.views import report as view
from ctx_sidecar.cli.views.common import absence, show_gaps
from ctx_sidecar.cli.views.screen import Screen
from ctx_sidecar.methods import breakdown
from ctx_sidecar.protocol.report import BreakdownParams, Report
from ctx_sidecar.view.dispatch import ask

_SOURCES_SHOWN = 15


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "SESSION may also be a saved request body of the OpenAI, Anthropic or Gemini API."
    add_target(parser, request=True, saved_body=True)
    parser.add_argument(
        "--by", choices=("category", "kind", "group"), default="category", help="how to sum the parts"
    )
    parser.add_argument(
        "--top", type=whole_number, default=10, metavar="N", help="list the N largest parts (default: 10)"
    )
    parser.add_argument("--all", action="store_true", help="list every part, source and finding")
    parser.add_argument(
        "--budget", type=partial(whole_number, least=1), metavar="TOKENS", help="hold the total against this"
    )


def run(arguments: argparse.Namespace) -> int:
    target = Target(arguments)
    body = target.saved_body()
    params = BreakdownParams(
        session=target.session,
        request=target.request(arguments.request),
        by=arguments.by,
        top=arguments.top,
        budget=arguments.budget,
        findings=True,
        include_text=not arguments.json,  # to quote the user's own messages
    )
    if body:
        report = breakdown.of_saved_body(target.sidecar, body, arguments.model, params)
    else:
        report = ask(target.sidecar, breakdown.answer, params)
    if arguments.json:
        print_json(report)
    else:
        _show(Screen(), report, arguments, arguments.session if body else None)
    return 0


def _show(screen: Screen, report: Report, arguments: argparse.Namespace, file: str | None) -> None:
    if report.request is None:
        screen.say(absence(report), depth=0)
        show_gaps(screen, report, [])
        return
    view.show_summary(screen, report, file, arguments.request in RECENT_REQUESTS)
    view.show_lead(screen, report)
    view.show_findings(screen, report, arguments.all)
    view.show_sums(screen, report, arguments.by, None if arguments.all else _SOURCES_SHOWN)
    view.show_largest(screen, report)
    if arguments.all:
        view.show_all(screen, report)
    view.show_method(screen, report)
    show_gaps(screen, report, report.missing, report.parts)
