"""What a report adds to a breakdown: sums with shares, the largest parts and a budget."""

from typing import Literal

from ctx_sidecar.analysis.findings import Finding
from ctx_sidecar.analysis.parts import KIND_LABELS, by_size, whole_size
from ctx_sidecar.analysis.phrases import percent
from ctx_sidecar.core.answers import Breakdown, Part, Usage, Wire
from ctx_sidecar.core.breakdown import category_totals, known_sum, weakest_precision
from ctx_sidecar.core.exchanges import CountedRequest
from ctx_sidecar.core.models import same_model
from ctx_sidecar.core.prompt import Precision
from ctx_sidecar.core.wording import CATEGORY_LABELS

Grouping = Literal["category", "kind"]
# "counted" is a lower bound: the request is only partly known.
Basis = Literal["provider", "estimate", "counted"]


class Sum(Wire, frozen=True):
    id: str
    label: str
    tokens: int | None
    share: float | None
    part_count: int
    precision: Precision


class LargePart(Wire, frozen=True):
    part: Part
    share: float | None


class Budget(Wire, frozen=True):
    limit: int
    used: int
    basis: Basis
    percent: float
    remaining: int  # negative when over


class Report(Breakdown, frozen=True):
    """Each addition but the window is None unless it was asked for."""

    size: int | None = None  # the window on record
    assumed_size: int | None = None
    sums: list[Sum] | None = None
    largest: list[LargePart] | None = None
    budget: Budget | None = None
    findings: list[Finding] | None = None


def share_of(tokens: int | None, whole: int) -> float | None:
    return tokens / whole if tokens is not None and whole else None


def _parts_in(request: CountedRequest, by: Grouping, sum_id: str) -> list[Part]:
    return [part for part in request.parts if (part.kind if by == "kind" else part.category) == sum_id]


def sums(request: CountedRequest, by: Grouping) -> list[Sum]:
    """Always the five categories in their order, or else the kinds that occur, the largest first."""
    whole = whole_size(request)

    def summed(sum_id: str, label: str, tokens: int | None, precision: Precision) -> Sum:
        return Sum(
            sum_id, label, tokens, share_of(tokens, whole), len(_parts_in(request, by, sum_id)), precision
        )

    if by == "category":
        return [summed(c.id, CATEGORY_LABELS[c.id], c.tokens, c.precision) for c in category_totals(request)]
    kinds = [
        summed(kind, label.capitalize(), known_sum(parts), weakest_precision(parts))
        for kind, label in KIND_LABELS.items()
        if (parts := _parts_in(request, by, kind))
    ]
    return sorted(kinds, key=lambda item: -(item.tokens or 0))


def largest(request: CountedRequest, count: int) -> list[LargePart]:
    whole = whole_size(request)
    return [LargePart(part, share_of(part.tokens, whole)) for part in by_size(request.parts)[:count]]


def best_total(request: CountedRequest | Breakdown) -> tuple[int, Basis]:
    if request.total is not None:
        return request.total, "provider"
    if request.missing or any(part.tokens is None for part in request.parts):
        return request.counted, "counted"
    return request.estimated_total or 0, "estimate"


def assumed_size(request: CountedRequest, usage: Usage) -> int | None:
    """The window that usage assumes holds for each request to that model that has none on record."""
    if request.size or not (usage.assumed and usage.sample and same_model(usage.sample.model, request.model)):
        return None
    return usage.assumed.size if (request.total or 0) <= usage.assumed.size else None


def against_budget(request: CountedRequest, limit: int) -> Budget:
    used, basis = best_total(request)
    return Budget(limit, used, basis, 100 * used / limit, limit - used)


def budget_phrase(budget: Budget) -> str:
    at_least, at_most = ("at least ", "at most ") if budget.basis == "counted" else ("", "")
    used = f"{at_least}{percent(budget.percent / 100)} used"
    if budget.remaining < 0:
        outcome = f"over by {at_least}{-budget.remaining:,}"
    else:
        outcome = f"{at_most}{budget.remaining:,} remaining"
    return f"{budget.limit:,}: {used}, {outcome}" + (" (an estimate)" if budget.basis == "estimate" else "")


def total_phrase(used: int, basis: Basis, window: int | None, window_is_assumed: bool = False) -> str:
    """For example "17,071 of 262,144 tokens (6.5%), reported by the provider"."""
    amount = f"{used:,} tokens"
    # A window that a measured request exceeded is wrong, but an estimate may well not fit.
    if window and (used <= window or basis != "provider"):
        assumed = "an assumed " if window_is_assumed else ""
        amount = f"{used:,} of {assumed}{window:,} tokens ({percent(used / window)})"
    if basis == "provider":
        return f"{amount}, reported by the provider"
    return f"about {amount}, estimated" if basis == "estimate" else f"at least {amount}, in the known parts"
