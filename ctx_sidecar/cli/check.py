"""`ctx-sidecar check`."""

import argparse
from pathlib import Path
from typing import get_args

import msgspec

from ctx_sidecar.cli.arguments import print_json, whole_number
from ctx_sidecar.cli.screen import Screen, styled
from ctx_sidecar.cli.sections import absence, show_gaps
from ctx_sidecar.cli.target import Target, add_target
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.files.reading import read_json
from ctx_sidecar.methods import breakdown, check
from ctx_sidecar.protocol.check import Checked, CheckParams, SavedReport, Scope
from ctx_sidecar.protocol.report import BreakdownParams
from ctx_sidecar.view.dispatch import ask

_SCOPES: tuple[Scope, ...] = get_args(Scope)
_COLOURS = {"pass": "green", "fail": "bold red", "unknown": "bold yellow"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        f"SCOPE is one of {', '.join(_SCOPES)}; it is total if left out. SESSION may also be a saved request"
        " body. Exits with 1 unless everything passes, and what is unknown does not pass."
    )
    add_target(parser, request=True, saved_body=True)
    parser.add_argument(
        "--budget",
        type=_budget,
        action="append",
        default=[],
        metavar="[SCOPE=]TOKENS",
        help="may be repeated",
    )
    parser.add_argument("--baseline", type=Path, metavar="FILE", help="the saved output of `report --json`")
    parser.add_argument(
        "--max-growth",
        type=_growth,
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
    target = Target(arguments)
    body = target.saved_body()
    params = CheckParams(
        session=target.session,
        request=target.request(arguments.request),
        budgets=dict(arguments.budget),
        baseline=_baseline(arguments.baseline) if arguments.baseline else None,
        max_growth=dict(arguments.max_growth),
    )
    if body:
        checked = check.judge(
            breakdown.of_saved_body(target.sidecar, body, arguments.model, BreakdownParams()), params
        )
    else:
        checked = ask(target.sidecar, check.answer, params)
    if arguments.json:
        print_json(checked)
    else:
        _show(Screen(), checked)
    return 0 if checked.passed else 1


def _show(screen: Screen, checked: Checked) -> None:
    screen.heading("Passed" if checked.passed else "Failed")
    rows = [(styled(v.outcome, _COLOURS[v.outcome]), v.scope, v.text) for v in checked.verdicts]
    screen.table("<<<", rows)
    if checked.request is None:
        screen.say(absence(checked))
    unknown = {
        verdict.scope for verdict in checked.verdicts if verdict.outcome == "unknown" and checked.request
    }
    show_gaps(screen, checked, [gap for gap in checked.missing if {gap.category, "total"} & unknown])


def _baseline(path: Path) -> SavedReport:
    try:
        return msgspec.convert(read_json(path), SavedReport)
    except ValueError as error:
        raise SidecarError("invalidParams", f"{path} is not the output of `report --json`: {error}") from None


def _scoped(text: str) -> tuple[Scope, str]:
    name, _, amount = text.rpartition("=")
    for scope in _SCOPES:
        if scope == (name or "total"):
            return scope, amount
    raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(_SCOPES)}")


def _budget(text: str) -> tuple[Scope, int]:
    scope, amount = _scoped(text)
    return scope, whole_number(amount)


def _growth(text: str) -> tuple[Scope, float]:
    scope, amount = _scoped(text)
    digits = amount.removesuffix("%")
    if not (digits.replace(".", "", 1).isdecimal() and len(digits) < 10):
        raise argparse.ArgumentTypeError(f"expected a percentage such as 10 or 2.5, not {amount!r}")
    return scope, float(digits)
