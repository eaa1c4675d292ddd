"""The report's sections."""

from collections.abc import Iterator

from ctx_sidecar.analysis.findings import Finding
from ctx_sidecar.analysis.parts import KIND_LABELS, whole_size
from ctx_sidecar.analysis.phrases import figure, percent, plural
from ctx_sidecar.analysis.report import Report, best_total, budget_phrase, share_of, total_phrase
from ctx_sidecar.cli.views.common import named, request_phrase, session_facts, tokens_of
from ctx_sidecar.cli.views.screen import Cell, Screen, bar, styled
from ctx_sidecar.core.answers import Part
from ctx_sidecar.core.wording import CATEGORY_LABELS

_COLOURS = ("blue", "magenta", "green", "yellow", "cyan")
# What the columns before the bar take.
_SUMS_WIDTH = 50
_WIDEST_BAR = 40


def show_summary(screen: Screen, report: Report, file: str | None, is_recent: bool) -> None:
    screen.heading("Summary")
    screen.facts(_facts(report, file, is_recent))


def _facts(report: Report, file: str | None, is_recent: bool) -> Iterator[tuple[str, Cell]]:
    assert report.request
    yield from session_facts(report, is_recent)
    yield "Request", f"{file}, for {report.request.model}" if file else request_phrase(report.request)
    yield "Total", total_phrase(*best_total(report), report.size or report.assumed_size, not report.size)
    methods = dict.fromkeys(part.tokenizer for part in report.parts if part.tokenizer)
    if methods:
        counted = f"{report.counted:,} in {plural(len(report.parts), 'part')}, by {', '.join(methods)}"
        has_estimates = any(part.precision == "estimate" for part in report.parts)
        yield "Counted", counted + ("; ~ marks an estimate" if has_estimates else "")
    if (excess := -(report.unattributed or 0)) > 0:
        yield "Gap", f"the parts come to {excess:,} more than the total; nothing is scaled to fit"
    if report.budget:
        yield "Budget", styled(budget_phrase(report.budget), "red" if report.budget.remaining < 0 else "")


def show_sums(screen: Screen, report: Report, title: str) -> None:
    room = max(min(screen.width - _SUMS_WIDTH, _WIDEST_BAR), 0)
    partial: set[str] = {gap.category for gap in report.missing}
    rows: list[list[Cell]] = []
    for place, item in enumerate(report.sums or ()):
        label = f"{item.label} (partly)" if item.id in partial and item.tokens is not None else item.label
        parts = f"{item.part_count:,}" if item.part_count or item.tokens == 0 else ""
        drawn = bar(item.share, room, _COLOURS[place % len(_COLOURS)])
        rows.append([label, figure(item.tokens, item.precision), _share(item.share), parts, drawn])
    if (gap := report.unattributed) is not None:
        share = share_of(gap, whole_size(report)) if gap >= 0 else None
        rows.append(["Unattributed", figure(gap), _share(share), "", bar(share, room, "dim")])
    screen.heading(title)
    screen.table("<>>><", ("", "Tokens", "Share", "Parts", ""), rows)


def show_largest(screen: Screen, report: Report) -> None:
    if report.largest:
        screen.heading("Largest parts")
        _show_parts(screen, report, [item.part for item in report.largest])


def show_all(screen: Screen, report: Report) -> None:
    for category, label in CATEGORY_LABELS.items():
        if parts := [part for part in report.parts if part.category == category]:
            screen.heading(f"All parts: {label}")
            _show_parts(screen, report, parts)


def show_findings(screen: Screen, findings: list[Finding], limit: int | None = None) -> None:
    if findings:
        screen.heading("Findings")
    for number, finding in enumerate(findings[:limit], start=1):
        step = styled(finding.step, "green")
        screen.table(
            "><", None, [(f"{number}.", styled(finding.headline, "bold")), ("", finding.evidence), ("", step)]
        )
    if limit is not None and (rest := findings[limit:]):
        screen.say(f"--all lists {len(rest)} more.")


def _show_parts(screen: Screen, report: Report, parts: list[Part]) -> None:
    whole = whole_size(report)
    rows = [(tokens_of(p), _share(share_of(p.tokens, whole)), KIND_LABELS[p.kind], named(p)) for p in parts]
    screen.table(">><<", ("Tokens", "Share", "Kind", "Part"), rows)


def _share(share: float | None) -> str:
    return "" if share is None else percent(share)
