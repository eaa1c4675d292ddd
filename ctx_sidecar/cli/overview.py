"""`ctx-sidecar overview`."""

import argparse
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich.text import Text

from ctx_sidecar.analysis.overview.words import OverviewWords
from ctx_sidecar.cli.arguments import add_json, open_sidecar, print_json, whole_number
from ctx_sidecar.cli.screen import Screen, styled
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.job import Job, OnProgress
from ctx_sidecar.core.text.page import Heading, PageItem, Paragraph, Styled
from ctx_sidecar.kernels import title_of
from ctx_sidecar.methods import overview
from ctx_sidecar.protocol.overview import OverviewParams
from ctx_sidecar.view.machine_view import MachineView

_QUIET_SECONDS = 0.5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("folder", nargs="?", metavar="FOLDER", help="with its subfolders (default: here)")
    where.add_argument("--all", action="store_true", help="look at the sessions of every folder")
    parser.add_argument(
        "--since", metavar="WHEN", help="12h, 7d, 4w or a date (default: all that is on disk)"
    )
    parser.add_argument(
        "--top", type=whole_number, metavar="N", help="rows in each list (default: 5; in JSON, 10)"
    )
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.folder and os.path.isfile(arguments.folder):
        raise SidecarError("invalidParams", f"{arguments.folder} is a file; `overview` takes a folder")
    folder = None if arguments.all else os.path.abspath(arguments.folder or ".")
    top = arguments.top if arguments.top is not None else OverviewParams().top if arguments.json else 5
    with _progress_line() as on_progress:
        view = MachineView(open_sidecar(), Job(on_progress=on_progress))
        found = overview.answer(view, OverviewParams(folder, arguments.since, top))
    if arguments.json:
        print_json(found)
    else:
        _show(Screen(), OverviewWords(found, top, title_of, os.path.expanduser("~")).page())
    return 0


@contextmanager
def _progress_line() -> Iterator[OnProgress | None]:
    """On a terminal's stderr, and only once the wait would be noticed."""
    quiet_until, width = time.monotonic() + _QUIET_SECONDS, 0

    def report(done: int, total: int) -> None:
        nonlocal width
        if time.monotonic() >= quiet_until:
            line = f"Reading session {done + 1:,} of {total:,}"
            width = len(line)
            print(line, end="\r", file=sys.stderr, flush=True)

    try:
        yield report if sys.stderr.isatty() else None
    finally:
        if width:
            print(" " * width, end="\r", file=sys.stderr, flush=True)


def _show(screen: Screen, page: Iterable[PageItem]) -> None:
    for item in page:
        if isinstance(item, Heading):
            screen.heading(item.text)
        elif isinstance(item, Paragraph):
            screen.say(_drawn(item.text))
        else:
            screen.table(item.layout, [list(map(_drawn, row)) for row in item.rows])


def _drawn(text: str | Styled) -> Text:
    return styled(text) if isinstance(text, str) else styled(text.text, text.style)
