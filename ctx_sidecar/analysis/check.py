"""A gate for CI: budgets, and growth against a saved report. What is unknown never passes."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Literal, NamedTuple, get_args

from msgspec.structs import replace

from ctx_sidecar.analysis.absent_servers import absent_servers, is_opening, spelling
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.core.prompt.breakdown import describe
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.wording import one_line, percent, signed
from ctx_sidecar.core.usage import BLANK_HEADER
from ctx_sidecar.core.window import Limit
from ctx_sidecar.protocol.breakdown import Breakdown
from ctx_sidecar.protocol.check import (
    Checked,
    CheckOutcome,
    SavedCategory,
    SavedReport,
    SavedSize,
    Scope,
    Verdict,
)

SCOPES: tuple[Scope, ...] = get_args(Scope)


class Allowance(NamedTuple):
    """`scope` is one of `SCOPES`, or else the name of a server, skill, tool or instruction file."""

    scope: str
    amount: float
    unit: Literal["tokens", "percentOfLimit", "percentGrowth"]

    def tokens(self, limit: Limit | None) -> int | None:
        """Of a budget. None for a share of a limit that is not known."""
        if self.unit == "tokens":
            return int(self.amount)
        return int(limit.tokens * self.amount / 100) if limit else None


class GroupedSize(SavedSize, frozen=True):
    group: str = ""


class GroupedReport(SavedReport, frozen=True):
    parts: Sequence[GroupedSize] = ()
    understated: Sequence[Scope] = ()  # the request went out without something that belongs to these


class NamedVerdict(Verdict, frozen=True):
    """Its `scope` is the category that holds most of what has this name, or "total" if nothing has."""

    name: str


class _Size(NamedTuple):
    tokens: int | None
    is_whole: bool  # false: `tokens` is a lower bound


class _Ruling(NamedTuple):
    outcome: CheckOutcome
    tokens: int | None
    limit: int | None
    text: str


def gate(
    request: CountedRequest | None,
    history: RequestHistory | None,
    limit: Limit | None,
    allowances: Sequence[Allowance],
    baseline: SavedReport | None,
) -> Checked:
    """Holds the request to each allowance. Those of growth need the baseline."""
    described, absent = describe(request), absent_servers(request, history) if request else []
    report = as_saved(described)
    if request and absent:
        report = replace(
            report, understated=["connectors", "total"] if is_opening(request) else ["connectors"]
        )
    verdicts = [_verdict(report, allowance, limit, baseline) for allowance in allowances]
    passed = all(verdict.outcome == "pass" for verdict in verdicts)
    missing = [*described.missing, *absent]
    return Checked(
        **BLANK_HEADER, request=described.request, passed=passed, verdicts=verdicts, missing=missing
    )


def as_saved(breakdown: Breakdown) -> GroupedReport:
    return GroupedReport(
        breakdown.total,
        breakdown.estimated_total,
        [SavedCategory(category.id, category.tokens) for category in breakdown.categories],
        breakdown.missing,
        [GroupedSize(part.category, part.tokens, part.group) for part in breakdown.parts],
    )


def budget_verdicts(report: SavedReport, budgets: Mapping[Scope, int]) -> Iterator[Verdict]:
    for scope, tokens in budgets.items():
        yield _verdict(report, Allowance(scope, tokens, "tokens"), None, None)


def growth_verdicts(
    report: SavedReport, baseline: SavedReport, percents: Mapping[Scope, float]
) -> Iterator[Verdict]:
    for scope, allowed in percents.items():
        yield _verdict(report, Allowance(scope, allowed, "percentGrowth"), None, baseline)


def _verdict(
    report: SavedReport, allowance: Allowance, limit: Limit | None, baseline: SavedReport | None
) -> Verdict:
    name = allowance.scope
    test: Literal["budget", "growth"]
    if allowance.unit == "percentGrowth":
        assert baseline
        test, ruling = "growth", _growth(report, baseline, allowance)
    else:
        test, ruling = "budget", _budget(_size(report, name), allowance, limit)
    if name in SCOPES:
        return Verdict(name, test, *ruling)
    parts = sorted(_named(report, name), key=lambda part: -(part.tokens or 0))
    if report.parts and not parts:
        ruling = ruling._replace(text=_not_there(report, name))
    return NamedVerdict(parts[0].category if parts else "total", test, *ruling, name)


def _budget(size: _Size, allowance: Allowance, limit: Limit | None) -> _Ruling:
    most = allowance.tokens(limit)
    if most is None:
        text = f"{_amount(size)}, but no window is known to take {allowance.amount:g}% of"
        return _Ruling("unknown", size.tokens, None, text)
    budget = f"the budget of {most:,}"
    if limit and allowance.unit == "percentOfLimit":
        end = "compaction point" if limit.is_compaction else "window"
        budget += f" ({allowance.amount:g}% of the {'assumed ' * limit.is_assumed}{end})"
    if size.tokens is not None and size.tokens > most:
        return _Ruling("fail", size.tokens, most, f"{_amount(size)}, over {budget} by {size.tokens - most:,}")
    if size.is_whole:
        return _Ruling("pass", size.tokens, most, f"{_amount(size)}, within {budget}")
    return _Ruling("unknown", size.tokens, most, f"{_amount(size)}, so it cannot pass {budget}")


def _growth(report: SavedReport, baseline: SavedReport, allowance: Allowance) -> _Ruling:
    # A provider's total is only compared with another; otherwise both sides are our own counts.
    measured, allowed = report.total is not None and baseline.total is not None, allowance.amount
    size, was = _size(report, allowance.scope, measured), _size(baseline, allowance.scope, measured)
    if was.tokens is None or not was.is_whole:
        return _Ruling("unknown", size.tokens, None, f"the baseline is {_amount(was)}")
    most = int(was.tokens * (100 + allowed) / 100)
    is_over = size.tokens is not None and size.tokens > most
    if size.tokens is None or not (size.is_whole or is_over):
        return _Ruling(
            "unknown", size.tokens, most, f"{_amount(size)}, against {was.tokens:,} in the baseline"
        )
    change = size.tokens - was.tokens
    share = f" ({percent(change / was.tokens)})" if was.tokens and change else ""
    text = f"{_amount(size)}, {signed(change)}{share} against the baseline; {allowed:g}% is allowed"
    return _Ruling("fail" if is_over else "pass", size.tokens, most, text)


def _size(report: SavedReport, scope: str, measured: bool = True) -> _Size:
    if scope not in SCOPES:
        return _named_size(report, scope)
    is_all = not (isinstance(report, GroupedReport) and scope in report.understated)
    if scope == "total" and measured and report.total is not None:
        return _Size(report.total, is_all)
    gaps = {gap.category for gap in report.missing} | {p.category for p in report.parts if p.tokens is None}
    if scope == "total":
        return _Size(report.estimated_total, is_all and report.estimated_total is not None and not gaps)
    tokens = next((category.tokens for category in report.categories if category.id == scope), None)
    return _Size(tokens, is_all and tokens is not None and scope not in gaps)


def _named_size(report: SavedReport, name: str) -> _Size:
    """A name that the request lacks has no size: it may be misspelt, or a server that never started."""
    parts = _named(report, name)
    sizes = [part.tokens for part in parts if part.tokens is not None]
    # Calls and results lie in the conversation, and a tool that is called has a definition.
    places = {"conversation", *(part.category for part in parts)}
    places |= {"tools"} if any(part.category == "conversation" for part in parts) else set()
    is_whole = len(sizes) == len(parts) and places.isdisjoint(gap.category for gap in report.missing)
    return _Size(sum(sizes), is_whole) if sizes else _Size(None, False)


def _named(report: SavedReport, name: str) -> list[GroupedSize]:
    """A file goes by the end of its path."""
    wanted, ending = spelling(name), "/" + name.replace("\\", "/").removeprefix("./")
    return [
        part
        for part in report.parts
        if isinstance(part, GroupedSize)
        and (spelling(part.group) == wanted or f"/{part.group}".replace("\\", "/").endswith(ending))
    ]


def _not_there(report: SavedReport, name: str) -> str:
    groups = {part.group.replace("\\", "/") for part in report.parts if isinstance(part, GroupedSize)}
    close = get_close_matches(name, [*SCOPES, *(group.rpartition("/")[2] for group in groups)], 1)
    hint = f"; is it {one_line(close[0], 80)}?" if close else ""
    return f"nothing of this name is seen in the request, so it cannot pass{hint}"


def _amount(size: _Size) -> str:
    if size.tokens is None:
        return "unknown"
    return (
        f"{size.tokens:,} tokens" if size.is_whole else f"only partly known (at least {size.tokens:,} tokens)"
    )
