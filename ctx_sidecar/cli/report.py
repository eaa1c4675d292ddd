"""`ctx-sidecar report`."""

import argparse
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import asdict, replace

from ctx_sidecar.analysis.check import Allowance
from ctx_sidecar.analysis.findings import findings, headline
from ctx_sidecar.analysis.findings.examination import FindingInputs
from ctx_sidecar.analysis.parts import KIND_LABELS, whole_size
from ctx_sidecar.analysis.report import (
    budget_phrase,
    fixed_and_piled_sentence,
    lead_phrase,
    share_of,
    total_phrase,
)
from ctx_sidecar.analysis.unknowns import FRAMING_NOTE, remainder_holds
from ctx_sidecar.cli import amounts
from ctx_sidecar.cli.arguments import print_json, whole_number
from ctx_sidecar.cli.bodies import STDIN
from ctx_sidecar.cli.export import export
from ctx_sidecar.cli.screen import Screen, ScreenText, styled
from ctx_sidecar.cli.sections import (
    absence,
    named,
    request_phrase,
    session_facts,
    show_gaps,
    show_messages,
    tokens_of,
)
from ctx_sidecar.cli.target import RECENT_REQUESTS, OpenTarget, Target, add_target
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.prompt.breakdown import describe, known_sum, weakest_precision
from ctx_sidecar.core.text.wording import CATEGORY_LABELS, figure, percent, plural
from ctx_sidecar.core.window import Limits
from ctx_sidecar.methods import breakdown
from ctx_sidecar.protocol.breakdown import Part
from ctx_sidecar.protocol.report import BreakdownParams, Grouping, Report, Sum

_SOURCES_SHOWN = 15
_COLOURS = ("blue", "magenta", "green", "yellow", "cyan")
_FINDINGS_SHOWN = 5
_MESSAGES_SHOWN = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "SESSION may also be a saved request body of the OpenAI, Anthropic or Gemini API, or a list of its"
        " messages; - reads one from stdin."
    )
    add_target(parser, request=True, saved_body=True)
    parser.add_argument(
        "--by", choices=("category", "kind", "group"), default="category", help="how to sum the parts"
    )
    parser.add_argument(
        "--top", type=whole_number, default=10, metavar="N", help="list the N largest parts (default: 10)"
    )
    parser.add_argument("--all", action="store_true", help="list every part, source and finding")
    parser.add_argument(
        "--budget",
        type=amounts.total_budget,
        metavar="AMOUNT",
        help="hold the total against this: 20000, 20k, or 50%% of the limit",
    )
    parser.add_argument(
        "--format", choices=("markdown", "html"), help="print a document to hand to a teammate"
    )
    parser.add_argument(
        "--include-text",
        action="store_true",
        help="with --format, keep the title, commands and paths, and in a page each part's text",
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.format and (arguments.json or arguments.budget):
        raise SidecarError("invalidParams", "--format goes with neither --json nor --budget")
    if arguments.format:
        return export(arguments)
    if arguments.include_text:
        raise SidecarError("invalidParams", "--include-text is for --format markdown or html")
    target = Target(arguments)
    with target.opened() as opened:
        report = replace(_report(target, opened, arguments), **opened.header())
    if arguments.json:
        print_json(report)
    else:
        file = "stdin" if arguments.session == STDIN else arguments.session
        _show(Screen(), report, arguments, file if target.saved_body else None)
    return 0


def _report(target: Target, opened: OpenTarget, arguments: argparse.Namespace) -> Report:
    request, limits, view, _ = opened
    params = BreakdownParams(
        request=target.request(arguments.request),
        by=arguments.by,
        top=arguments.top,
        budget=_budget(opened, arguments.budget),
        findings=True,
        include_text=not arguments.json,  # to quote the user's own messages
    )
    if request is None:
        return Report(**asdict(describe(None)))
    if view:
        return breakdown.answer(view, params)
    return breakdown.report_on(request, limits, findings(request, FindingInputs()), params)


def _budget(opened: OpenTarget, allowance: Allowance | None) -> int | None:
    if allowance is None or opened.request is None:
        return None
    if (tokens := allowance.tokens(opened.limits.nearest)) is None:
        message = f"No window is known to take {allowance.amount:g}% of; give the budget in tokens"
        raise SidecarError("invalidParams", message)
    return max(tokens, 1)


def _show(screen: Screen, report: Report, arguments: argparse.Namespace, file: str | None) -> None:
    if report.request is None:
        screen.say(absence(report), depth=0)
        show_gaps(screen, report)
        return
    screen.facts("Summary", _facts(report, file, arguments.request in RECENT_REQUESTS))
    show_lead(screen, report)
    show_findings(screen, report, arguments.all)
    show_sums(screen, report, arguments.by, None if arguments.all else _SOURCES_SHOWN)
    _show_parts(screen, report, "Largest parts", [item.part for item in report.largest or ()])
    if arguments.all:
        for category, label in CATEGORY_LABELS.items():
            parts = [part for part in report.parts if part.category == category]
            _show_parts(screen, report, f"All parts: {label}", parts)
    _show_method(screen, report)
    show_gaps(screen, report, report.missing, report.parts)


def _facts(report: Report, file: str | None, is_recent: bool) -> Iterator[tuple[str, ScreenText]]:
    assert report.request and report.basis
    limit = Limits(report.size, report.assumed_size, report.compact_at, report.assumed_compact_at).nearest
    yield from session_facts(report, is_recent)
    yield "Request", f"{file}, for {report.request.model}" if file else request_phrase(report.request)
    yield "Total", styled(total_phrase(report.used or 0, report.basis, limit), "bold")
    if limit is None and not file:
        yield "Limit", "unknown; `ctx-sidecar usage` says how to get it"
    if report.budget:
        yield "Budget", styled(budget_phrase(report.budget), "red" if report.budget.remaining < 0 else "")


def show_lead(screen: Screen, report: Report, title: str = "What fills it") -> None:
    if report.leading:
        screen.heading(title)
        for item in report.leading:
            screen.say(lead_phrase(item))
        screen.say(styled(fixed_and_piled_sentence(report), "dim"))


def show_sums(screen: Screen, report: Report, by: Grouping, limit: int | None = None) -> None:
    """`limit` holds for sources, of which there can be hundreds."""
    sums = report.sums or []
    if by != "group":
        _show_rows(screen, f"By {by}", [*_sum_rows(report, sums), *_unattributed_rows(report)])
        return
    for title, fixed in (("Piled up by the session", False), ("Paid on every request", True)):
        if some := [item for item in sums if item.fixed == fixed]:
            _show_rows(screen, title, _sum_rows(report, some[:limit]))
            if limit is not None and (rest := some[limit:]):
                screen.say(
                    f"--all lists {len(rest):,} more, of {sum(item.tokens or 0 for item in rest):,} tokens."
                )
    if rows := list(_unattributed_rows(report)):
        _show_rows(screen, "In no part", rows)


def _show_method(screen: Screen, report: Report) -> None:
    methods: dict[str, list[Part]] = {}
    for part in report.parts:
        if part.tokenizer:
            methods.setdefault(part.tokenizer, []).append(part)
    if methods:
        screen.heading("How it was counted (~ marks an estimate)")
        screen.table("><", [_method_row(method, parts) for method, parts in methods.items()])
    if (excess := -(report.unattributed or 0)) > 0:
        screen.say(f"The parts come to {excess:,} more than the total; nothing is scaled to fit.")


def _method_row(method: str, parts: list[Part]) -> tuple[str, str]:
    kinds = {part.kind for part in parts}
    what = plural(len(parts), "part") + (f" ({KIND_LABELS[kinds.pop()]})" if len(kinds) == 1 else "")
    return figure(known_sum(parts), weakest_precision(parts)), f"in {what}, by {method}"


class _SumRow(NamedTuple):
    label: str
    tokens: str
    share: float | None
    colour: str
    note: str


def _sum_rows(report: Report, sums: list[Sum]) -> Iterator[_SumRow]:
    incomplete: set[str] = {gap.category for gap in report.missing}
    incomplete |= {
        name for part in report.parts if part.tokens is None for name in (part.category, part.kind)
    }
    for place, item in enumerate(sums):
        label = f"{item.label} (partly)" if item.id in incomplete and item.tokens is not None else item.label
        colour = _COLOURS[place % len(_COLOURS)]
        yield _SumRow(label, figure(item.tokens, item.precision), item.share, colour, item.detail)


def _unattributed_rows(report: Report) -> Iterator[_SumRow]:
    if report.used is None or report.basis == "counted":
        return
    gap, framing, whole = report.used - report.counted, report.framing or 0, whole_size(report)
    rows = (
        ("Unattributed", gap, figure(gap), ""),
        ("  framing", framing, figure(framing, "estimate"), FRAMING_NOTE),
        ("  the rest", gap - framing, figure(gap - framing, "estimate"), remainder_holds(report)),
    )
    for label, tokens, shown, note in rows:
        yield _SumRow(label, shown, share_of(tokens, whole) if tokens >= 0 else None, "dim", note)


def _show_rows(screen: Screen, title: str, rows: Iterable[_SumRow]) -> None:
    screen.heading(title)
    cells = [
        (
            row.label,
            row.tokens,
            _share(row.share),
            screen.bar(row.share, row.colour),
            styled(row.note, "dim"),
        )
        for row in rows
    ]
    screen.table("<>><<", cells, ("", "Tokens", "Share", "", ""))


def show_findings(screen: Screen, report: Report, everything: bool) -> None:
    """The report must hold the text of its parts."""
    findings = [finding for finding in report.findings or () if finding.rule != "foldedMessages"]
    shown = findings if everything else findings[:_FINDINGS_SHOWN]
    if shown:
        screen.heading("Findings")
    for number, finding in enumerate(shown, start=1):
        title, step = styled(headline(finding), "bold"), styled(finding.step, "green")
        screen.table("><", [(f"{number}.", title), ("", finding.evidence), ("", step)])
    screen.say_left_out(len(findings) - len(shown))
    parts = {part.id: part for part in report.parts}
    for folded in (finding for finding in report.findings or () if finding.rule == "foldedMessages"):
        screen.heading(folded.title)
        show_messages(
            screen, [parts[part_id] for part_id in folded.part_ids], None if everything else _MESSAGES_SHOWN
        )
        screen.say(styled(folded.step, "green"))


def _show_parts(screen: Screen, report: Report, title: str, parts: list[Part]) -> None:
    whole = whole_size(report)
    rows = [
        (tokens_of(part), _share(share_of(part.tokens, whole)), KIND_LABELS[part.kind], named(part))
        for part in parts
    ]
    if rows:
        screen.heading(title)
        screen.table(">><<", rows, ("Tokens", "Share", "Kind", "Part"))


def _share(share: float | None) -> str:
    return "" if share is None else percent(share)
