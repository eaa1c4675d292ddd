"""What a report adds to a breakdown: the leading sources, sums, the largest parts and a budget."""

from collections import Counter

from msgspec.structs import replace

from ctx_sidecar.analysis.parts import KIND_LABELS, by_size, whole_size
from ctx_sidecar.analysis.sources import SourceGroup, by_broad_source, by_source
from ctx_sidecar.analysis.unknowns import remainder_holds
from ctx_sidecar.core.prompt.breakdown import category_totals, known_sum, weakest_precision
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.wording import CATEGORY_LABELS, listed, percent, short_count, whole_percent
from ctx_sidecar.core.window import Limit
from ctx_sidecar.protocol.base import Category
from ctx_sidecar.protocol.breakdown import Breakdown, CategoryTotal, Part
from ctx_sidecar.protocol.report import Basis, Budget, Grouping, LargePart, Sum

# The lead stops once it has named this much of the request, or sources become too many or too small.
_LEAD_SHARE = 0.85
_MOST_LEADING = 6
_LEAST_LEADING_SHARE = 0.03


def share_of(tokens: int | None, whole: int) -> float | None:
    return tokens / whole if tokens is not None and whole else None


def sums(request: CountedRequest, by: Grouping) -> list[Sum]:
    """The five categories in their order, or else the kinds or sources that occur, the largest first."""
    whole = whole_size(request)
    if by == "group":
        return [_source_sum(group, whole) for group in by_source(request)]
    if by == "category":
        return [_category_sum(total, request) for total in category_totals(request)]
    by_kind = {kind: [part for part in request.parts if part.kind == kind] for kind in KIND_LABELS}
    kinds = [
        _sum(kind, KIND_LABELS[kind].capitalize(), parts, whole) for kind, parts in by_kind.items() if parts
    ]
    return sorted(kinds, key=lambda item: -(item.tokens or 0))


def category_detail(request: CountedRequest, category: Category) -> str:
    """What a reader would not guess from the category's name."""
    cohorts = [cohort for cohort in request.cohorts if cohort.first.part.category == category]
    if category == "systemPrompt":
        of_files = (cohort for cohort in cohorts if cohort.first.block.purpose == "instructionFile")
        files = known_sum(part for cohort in of_files for part in cohort.parts)
        return f"instruction and memory files {short_count(files)}" if files else ""
    if category not in ("skills", "connectors"):
        return ""
    parts = [part for cohort in cohorts for part in cohort.parts]
    return _halves(parts, "listing", "loaded") if category == "skills" else connector_halves(parts)


def connector_halves(parts: list[Part]) -> str:
    """For example "definitions 1.2k, calls and results 6.6k". Switching a server off frees only the first."""
    return _halves(
        [part for part in parts if part.category == "connectors"], "definitions", "calls and results"
    )


def _halves(parts: list[Part], fixed_name: str, piled_name: str) -> str:
    sizes = {
        fixed_name: known_sum(p for p in parts if p.fixed),
        piled_name: known_sum(p for p in parts if not p.fixed),
    }
    return ", ".join(f"{name} {short_count(tokens)}" for name, tokens in sizes.items() if tokens)


def leading(request: CountedRequest) -> list[Sum]:
    """The few sources that hold most of the request. What no part accounts for competes with them."""
    whole = whole_size(request)
    groups = by_broad_source(request)
    candidates = [_source_sum(group, whole) for group in groups[:_MOST_LEADING]]
    rest = whole - request.counted - request.framing
    if (holds := remainder_holds(request)) and rest > 0:
        detail = f"among it {holds}{_former_sources(request, groups)}"
        candidates.append(Sum("unattributed", "not on record", rest, rest / whole, 0, "estimate", detail))
    chosen: list[Sum] = []
    for item in sorted(candidates, key=lambda item: -(item.tokens or 0))[:_MOST_LEADING]:
        if (item.share or 0) >= _LEAST_LEADING_SHARE and sum(
            each.share or 0 for each in chosen
        ) < _LEAD_SHARE:
            chosen.append(item)
    return chosen


def _former_sources(request: CountedRequest, groups: list[SourceGroup]) -> str:
    """What the parts that may be gone came to before the input fell."""
    if not request.former_sizes:
        return ""
    sizes = Counter(
        {g.name.label: sum(request.former_sizes.get(p.id, 0) for p, _ in g.pieces) for g in groups}
    )
    named = [f"{label} ({short_count(tokens)})" for label, tokens in sizes.most_common(3) if tokens]
    return f". Before the input fell, those were above all {listed(named)}" if named else ""


def lead_phrase(item: Sum) -> str:
    """For example "results of Read: 266k, 82%, in 61 files"."""
    facts = [short_count(item.tokens or 0), whole_percent(item.share or 0), item.detail]
    return f"{item.label}: {', '.join(filter(None, facts))}"


def fixed_and_piled_sentence(request: CountedRequest | Breakdown) -> str:
    whole = whole_size(request) or 1
    fixed = sum([part.tokens or 0 for part in request.parts if part.fixed])
    piled = request.counted - fixed
    setup = f"{short_count(fixed)} ({whole_percent(fixed / whole)})"
    if {"systemPrompt", "tools"} & {gap.category for gap in request.missing}:
        setup = listed([*([setup] if fixed else []), "what is not on record of the prompt and tools"])
    at_least = "at least " if any(part.tokens is None and not part.fixed for part in request.parts) else ""
    return (
        f"The session has piled up {at_least}{short_count(piled)} ({whole_percent(piled / whole)})."
        f" Every request also pays for the set-up: {setup}."
    )


def largest(request: CountedRequest, count: int) -> list[LargePart]:
    whole = whole_size(request)
    return [LargePart(part, share_of(part.tokens, whole)) for part in by_size(request.parts)[:count]]


def best_total(request: CountedRequest) -> tuple[int, Basis]:
    if request.total is not None:
        return request.total, "provider"
    if request.expected is None and (request.missing or any(part.tokens is None for part in request.parts)):
        return request.counted, "counted"
    return request.estimated_total, "estimate"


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


def total_phrase(used: int, basis: Basis, limit: Limit | None) -> str:
    """For example "17,071 of 262,144 tokens (6.5%), reported by the provider"."""
    amount = f"{used:,} tokens"
    # A window that a measured request exceeded is wrong, but an estimate may well not fit.
    if limit and (used <= limit.tokens or basis != "provider" or limit.is_compaction):
        assumed, end = (
            "an assumed " if limit.is_assumed else "",
            " to compaction" if limit.is_compaction else "",
        )
        amount = f"{used:,} of {assumed}{limit.tokens:,} tokens{end} ({percent(used / limit.tokens)})"
    if basis == "provider":
        return f"{amount}, reported by the provider"
    return f"about {amount}, estimated" if basis == "estimate" else f"at least {amount}, in the known parts"


def _sum(sum_id: str, label: str, parts: list[Part], whole: int) -> Sum:
    tokens = known_sum(parts)
    return Sum(sum_id, label, tokens, share_of(tokens, whole), len(parts), weakest_precision(parts))


def _category_sum(total: CategoryTotal, request: CountedRequest) -> Sum:
    share, count = (
        share_of(total.tokens, whole_size(request)),
        sum(group.part_count for group in total.groups),
    )
    detail = category_detail(request, total.id)
    return Sum(total.id, CATEGORY_LABELS[total.id], total.tokens, share, count, total.precision, detail)


def _source_sum(group: SourceGroup, whole: int) -> Sum:
    summed = _sum(group.name.id, group.name.label, [part for part, _ in group.pieces], whole)
    return replace(summed, detail=group.detail, category=group.name.category, fixed=group.name.fixed)
