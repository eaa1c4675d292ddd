"""`ctx-sidecar check`."""

import argparse
import os
import sys
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ctx_sidecar.analysis.absent_servers import is_opening
from ctx_sidecar.analysis.check import SCOPES, GroupedReport, NamedVerdict, gate
from ctx_sidecar.cli import amounts
from ctx_sidecar.cli.arguments import print_json
from ctx_sidecar.cli.screen import Screen, styled
from ctx_sidecar.cli.sections import absence, show_gaps
from ctx_sidecar.cli.target import Target, add_target
from ctx_sidecar.cli.writing import writing
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.files.reading import read_json
from ctx_sidecar.protocol.check import Checked

_COLOURS = {"pass": "green", "fail": "bold red", "unknown": "bold yellow"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        f"SCOPE is one of {', '.join(SCOPES)}, or the name of a server, skill, tool or instruction file;"
        " it is total if left out. SESSION may also be a saved request body, or - for one on stdin. Exits"
        " with 1 unless everything passes, and what is unknown does not pass."
    )
    add_target(parser, request=True, saved_body=True)
    parser.add_argument(
        "--budget",
        type=amounts.budget,
        action="append",
        default=[],
        metavar="[SCOPE=]AMOUNT",
        help="such as 20000, 20k, or 50%% of the limit; may be repeated",
    )
    parser.add_argument("--baseline", type=Path, metavar="FILE", help="the saved output of `report --json`")
    parser.add_argument(
        "--max-growth",
        type=amounts.growth,
        action="append",
        default=[],
        metavar="[SCOPE=]PERCENT",
        help="the growth allowed against the baseline; may be repeated",
    )


def run(arguments: argparse.Namespace) -> int:
    if bool(arguments.baseline) != bool(arguments.max_growth):
        raise SidecarError("invalidParams", "--baseline and --max-growth go together")
    if not (arguments.budget or arguments.baseline):
        raise SidecarError("invalidParams", "Nothing to check: give --budget, or --baseline and --max-growth")
    baseline = _baseline(arguments.baseline) if arguments.baseline else None
    with Target(arguments).opened() as (request, limits, view, header):
        history = view.history() if view and request and is_opening(request) else None
        checked = gate(request, history, limits.nearest, [*arguments.budget, *arguments.max_growth], baseline)
        checked = replace(checked, **header())
    try:
        with writing():
            if arguments.json:
                print_json(checked)
            else:
                _show(Screen(), checked)
            sys.stdout.flush()
    except BrokenPipeError:  # other commands then end with 0, which here would be a pass
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0 if checked.passed else 1


def _show(screen: Screen, checked: Checked) -> None:
    screen.heading("Passed" if checked.passed else "Failed")
    rows = [
        (styled(v.outcome, _COLOURS[v.outcome]), v.name if isinstance(v, NamedVerdict) else v.scope, v.text)
        for v in checked.verdicts
    ]
    screen.table("<<<", rows)
    if checked.request is None:
        screen.say(absence(checked))
    unknown = {
        "total" if isinstance(verdict, NamedVerdict) else verdict.scope
        for verdict in checked.verdicts
        if verdict.outcome == "unknown" and checked.request
    }
    show_gaps(screen, checked, [gap for gap in checked.missing if {gap.category, "total"} & unknown])


def _baseline(path: Path) -> GroupedReport:
    try:
        return msgspec.convert(read_json(path), GroupedReport)
    except ValueError as error:
        raise SidecarError("invalidParams", f"{path} is not the output of `report --json`: {error}") from None
