"""`ctx-sidecar diff`."""

import argparse

from ctx_sidecar.cli.arguments import (
    REQUEST_HELP,
    add_json,
    add_session,
    open_sidecar,
    print_json,
    request_choice,
    session_ref,
)
from ctx_sidecar.cli.views import diff as view
from ctx_sidecar.cli.views.common import show_gaps
from ctx_sidecar.cli.views.screen import Screen
from ctx_sidecar.methods import diff
from ctx_sidecar.protocol.diff import DiffParams
from ctx_sidecar.view.dispatch import ask

_PARTS_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_session(parser)
    parser.add_argument(
        "other", nargs="?", metavar="OTHER", help="a second session: compare from SESSION to OTHER"
    )
    parser.add_argument("--to", default="last", metavar="WHICH", help=f"{REQUEST_HELP} (default: last)")
    parser.add_argument(
        "--from",
        dest="start",
        metavar="WHICH",
        help="default: the request before; with OTHER, SESSION's last",
    )
    parser.add_argument("--all", action="store_true", help="list every part that differs")
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    sidecar, first = open_sidecar(), session_ref(arguments.session, arguments.kernel)
    second = session_ref(arguments.other, arguments.kernel) if arguments.other else first
    params = DiffParams(
        session=second,
        request=request_choice(sidecar, second, arguments.to),
        base_session=first if arguments.other else None,
        base_request=request_choice(sidecar, first, arguments.start) if arguments.start else None,
        include_text=not arguments.json,  # to quote the user's own messages
    )
    answer = ask(sidecar, diff.answer, params)
    if arguments.json:
        print_json(answer)
    else:
        screen = Screen()
        view.show_overview(screen, answer)
        view.show_parts(screen, answer, None if arguments.all else _PARTS_SHOWN)
        show_gaps(screen, answer, answer.missing)
    return 0
