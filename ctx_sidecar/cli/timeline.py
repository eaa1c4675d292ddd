"""`ctx-sidecar timeline`."""

import argparse

from ctx_sidecar.cli.arguments import print_json, whole_number
from ctx_sidecar.cli.target import Target, add_target
from ctx_sidecar.cli.views import timeline as view
from ctx_sidecar.cli.views.common import absence, session_facts, show_gaps
from ctx_sidecar.cli.views.screen import Screen
from ctx_sidecar.methods import timeline
from ctx_sidecar.protocol.timeline import TimelineParams
from ctx_sidecar.view.dispatch import ask

_REQUESTS_SHOWN = 30
_BREAKS_SHOWN = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument(
        "--top",
        type=whole_number,
        default=5,
        metavar="N",
        help="list the N parts that cost most to carry (default: 5)",
    )
    parser.add_argument(
        "--all", action="store_true", help=f"list every request, not only the last {_REQUESTS_SHOWN}"
    )


def run(arguments: argparse.Namespace) -> int:
    target = Target(arguments)
    line = ask(target.sidecar, timeline.answer, TimelineParams(session=target.session, top=arguments.top))
    if arguments.json:
        print_json(line)
        return 0
    screen = Screen()
    if line.requests:
        screen.heading("Summary")
        screen.facts(session_facts(line))
        view.show_overview(screen, line)
        view.show_requests(screen, line, None if arguments.all else _REQUESTS_SHOWN)
        view.show_cache_breaks(screen, line, None if arguments.all else _BREAKS_SHOWN)
        view.show_carried(screen, line)
    else:
        screen.say(absence(line), depth=0)
    show_gaps(screen, line, [])
    return 0
