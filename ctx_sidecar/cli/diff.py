"""`ctx-sidecar diff`."""

import argparse

from ctx_sidecar.cli.arguments import print_json, session_ref
from ctx_sidecar.cli.target import REQUEST_HELP, Target, add_target
from ctx_sidecar.cli.views import diff as view
from ctx_sidecar.cli.views.common import show_gaps
from ctx_sidecar.cli.views.screen import Screen
from ctx_sidecar.methods import diff
from ctx_sidecar.protocol.diff import DiffParams
from ctx_sidecar.view.dispatch import ask

_PARTS_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument(
        "other", nargs="?", metavar="OTHER", help="a second session: compare from SESSION to OTHER"
    )
    parser.add_argument("--to", default="last", metavar="WHICH", help=REQUEST_HELP)
    parser.add_argument(
        "--from",
        dest="start",
        metavar="WHICH",
        help="default: the request before; with OTHER, SESSION's last",
    )
    parser.add_argument("--all", action="store_true", help="list every part that differs")


def run(arguments: argparse.Namespace) -> int:
    target = Target(arguments)
    second = session_ref(arguments.other, arguments.kernel) if arguments.other else target.session
    params = DiffParams(
        session=second,
        request=target.request(arguments.to, second),
        base_session=target.session if arguments.other else None,
        base_request=target.request(arguments.start) if arguments.start else None,
        include_text=not arguments.json,  # to quote the user's own messages
    )
    answer = ask(target.sidecar, diff.answer, params)
    if arguments.json:
        print_json(answer)
    else:
        screen = Screen()
        view.show_overview(screen, answer)
        view.show_parts(screen, answer, None if arguments.all else _PARTS_SHOWN)
        show_gaps(screen, answer, answer.missing)
    return 0
