"""A gate for CI: budgets, and growth against a saved report. What is unknown never passes."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ctx_sidecar.core.text.wording import percent, signed
from ctx_sidecar.protocol.breakdown import Breakdown
from ctx_sidecar.protocol.check import SavedCategory, SavedReport, SavedSize, Scope, Verdict


class _Size(NamedTuple):
    tokens: int | None
    is_whole: bool  # false: `tokens` is a lower bound


def as_saved(breakdown: Breakdown) -> SavedReport:
    return SavedReport(
        breakdown.total,
        breakdown.estimated_total,
        [SavedCategory(category.id, category.tokens) for category in breakdown.categories],
        breakdown.missing,
        [SavedSize(part.category, part.tokens) for part in breakdown.parts],
    )


def budget_verdicts(report: SavedReport, budgets: Mapping[Scope, int]) -> Iterator[Verdict]:
    for scope, limit in budgets.items():
        size = _size(report, scope)
        if size.tokens is not None and size.tokens > limit:
            text = f"{_amount(size)}, over the budget of {limit:,} by {size.tokens - limit:,}"
            yield Verdict(scope, "budget", "fail", size.tokens, limit, text)
        elif size.is_whole:
            text = f"{_amount(size)}, within the budget of {limit:,}"
            yield Verdict(scope, "budget", "pass", size.tokens, limit, text)
        else:
            text = f"{_amount(size)}, so it cannot pass the budget of {limit:,}"
            yield Verdict(scope, "budget", "unknown", size.tokens, limit, text)


def growth_verdicts(
    report: SavedReport, baseline: SavedReport, percents: Mapping[Scope, float]
) -> Iterator[Verdict]:
    # A provider's total is only compared with another; otherwise both sides are our own counts.
    measured = report.total is not None and baseline.total is not None
    for scope, allowed in percents.items():
        size, was = _size(report, scope, measured), _size(baseline, scope, measured)
        if was.tokens is None or not was.is_whole:
            yield Verdict(scope, "growth", "unknown", size.tokens, None, f"the baseline is {_amount(was)}")
            continue
        limit = int(was.tokens * (100 + allowed) / 100)
        is_over = size.tokens is not None and size.tokens > limit
        if size.tokens is None or not (size.is_whole or is_over):
            text = f"{_amount(size)}, against {was.tokens:,} in the baseline"
            yield Verdict(scope, "growth", "unknown", size.tokens, limit, text)
            continue
        change = size.tokens - was.tokens
        share = f" ({percent(change / was.tokens)})" if was.tokens and change else ""
        text = f"{_amount(size)}, {signed(change)}{share} against the baseline; {allowed:g}% is allowed"
        yield Verdict(scope, "growth", "fail" if is_over else "pass", size.tokens, limit, text)


def _size(report: SavedReport, scope: Scope, measured: bool = True) -> _Size:
    if scope == "total" and measured and report.total is not None:
        return _Size(report.total, True)
    gaps = {gap.category for gap in report.missing} | {p.category for p in report.parts if p.tokens is None}
    if scope == "total":
        return _Size(report.estimated_total, report.estimated_total is not None and not gaps)
    tokens = next((category.tokens for category in report.categories if category.id == scope), None)
    return _Size(tokens, tokens is not None and scope not in gaps)


def _amount(size: _Size) -> str:
    if size.tokens is None:
        return "unknown"
    return (
        f"{size.tokens:,} tokens" if size.is_whole else f"only partly known (at least {size.tokens:,} tokens)"
    )
