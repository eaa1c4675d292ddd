"""A gate for CI: budgets, and growth against a saved report. What is unknown never passes."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Literal, NamedTuple, get_args

from msgspec.structs import replace

from ctx_sidecar.analysis.absent_servers import absent_servers, is_opening, spelling
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.core.prompt.breakdown import describe
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.language import Labels, marked, tr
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
# By whether it is the compaction point, and whether it is assumed.
_LIMITS = Labels(
    {
        (False, False): marked("the window"),
        (False, True): marked("the assumed window"),
        (True, False): marked("the compaction point"),
        (True, True): marked("the assumed compaction point"),
    }
)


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
        text = tr(
            "{amount}, but no window is known to take {percent:g}% of",
            amount=_amount(size),
            percent=allowance.amount,
        )
        return _Ruling("unknown", size.tokens, None, text)
    budget = tr("the budget of {most:,}", most=most)
    if limit and allowance.unit == "percentOfLimit":
        budget += tr(
            " ({percent:g}% of {limit})",
            percent=allowance.amount,
            limit=_LIMITS[limit.is_compaction, limit.is_assumed],
        )
    if size.tokens is not None and size.tokens > most:
        return _Ruling(
            "fail",
            size.tokens,
            most,
            tr(
                "{amount}, over {budget} by {excess:,}",
                amount=_amount(size),
                budget=budget,
                excess=size.tokens - most,
            ),
        )
    if size.is_whole:
        return _Ruling(
            "pass", size.tokens, most, tr("{amount}, within {budget}", amount=_amount(size), budget=budget)
        )
    return _Ruling(
        "unknown",
        size.tokens,
        most,
        tr("{amount}, so it cannot pass {budget}", amount=_amount(size), budget=budget),
    )


def _growth(report: SavedReport, baseline: SavedReport, allowance: Allowance) -> _Ruling:
    # A provider's total is only compared with another; otherwise both sides are our own counts.
    measured, allowed = report.total is not None and baseline.total is not None, allowance.amount
    size, was = _size(report, allowance.scope, measured), _size(baseline, allowance.scope, measured)
    if was.tokens is None or not was.is_whole:
        return _Ruling("unknown", size.tokens, None, tr("the baseline is {amount}", amount=_amount(was)))
    most = int(was.tokens * (100 + allowed) / 100)
    is_over = size.tokens is not None and size.tokens > most
    if size.tokens is None or not (size.is_whole or is_over):
        return _Ruling(
            "unknown",
            size.tokens,
            most,
            tr("{amount}, against {tokens:,} in the baseline", amount=_amount(size), tokens=was.tokens),
        )
    change = size.tokens - was.tokens
    share = f" ({percent(change / was.tokens)})" if was.tokens and change else ""
    text = tr(
        "{amount}, {change}{share} against the baseline; {allowed:g}% is allowed",
        amount=_amount(size),
        change=signed(change),
        share=share,
        allowed=allowed,
    )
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
    hint = tr("; is it {close}?", close=one_line(close[0], 80)) if close else ""
    return tr("nothing of this name is seen in the request, so it cannot pass{hint}", hint=hint)


def _amount(size: _Size) -> str:
    if size.tokens is None:
        return tr("unknown")
    return (
        tr("{tokens:,} tokens", tokens=size.tokens)
        if size.is_whole
        else tr("only partly known (at least {tokens:,} tokens)", tokens=size.tokens)
    )
