"""What a report adds to a breakdown: the leading sources, sums, the largest parts and a budget."""

from collections import Counter

from msgspec.structs import replace

from ctx_sidecar.analysis.parts import KIND_LABELS, by_size, whole_size
from ctx_sidecar.analysis.sources import SourceGroup, by_broad_source, by_source
from ctx_sidecar.analysis.unknowns import remainder_holds
from ctx_sidecar.core.prompt.breakdown import category_totals, weakest_precision
from ctx_sidecar.core.prompt.cohorts import Cohort, first_parts, known_size, part_count
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.core.text.wording import CATEGORY_LABELS, listed, percent, short_count, whole_percent
from ctx_sidecar.core.window import Limit
from ctx_sidecar.protocol.base import Category
from ctx_sidecar.protocol.breakdown import Breakdown, CategoryTotal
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
    by_kind = {kind: [c for c in request.cohorts if c.first.part.kind == kind] for kind in KIND_LABELS}
    kinds = [
        _sum(kind, KIND_LABELS[kind].capitalize(), some, whole) for kind, some in by_kind.items() if some
    ]
    return sorted(kinds, key=lambda item: -(item.tokens or 0))


def category_detail(request: CountedRequest, category: Category) -> str:
    """What a reader would not guess from the category's name."""
    cohorts = [cohort for cohort in request.cohorts if cohort.first.part.category == category]
    if category == "systemPrompt":
        files = known_size(cohort for cohort in cohorts if cohort.first.block.purpose == "instructionFile")
        return tr("instruction and memory files {files}", files=short_count(files)) if files else ""
    return (
        _halves(cohorts, tr("listing"), tr("loaded")) if category == "skills" else connector_halves(cohorts)
    )


def connector_halves(cohorts: list[Cohort]) -> str:
    """For example "definitions 1.2k, calls and results 6.6k". Switching a server off frees only the first."""
    of_connectors = [cohort for cohort in cohorts if cohort.first.part.category == "connectors"]
    return _halves(of_connectors, tr("definitions"), tr("calls and results"))


def _halves(cohorts: list[Cohort], fixed_name: str, piled_name: str) -> str:
    sizes = {
        fixed_name: known_size(cohort for cohort in cohorts if cohort.first.part.fixed),
        piled_name: known_size(cohort for cohort in cohorts if not cohort.first.part.fixed),
    }
    return ", ".join(f"{name} {short_count(tokens)}" for name, tokens in sizes.items() if tokens)


def leading(request: CountedRequest) -> list[Sum]:
    """The few sources that hold most of the request. What no part accounts for competes with them."""
    whole = whole_size(request)
    groups = by_broad_source(request)
    candidates = [_source_sum(group, whole) for group in groups[:_MOST_LEADING]]
    rest = whole - request.counted - request.framing
    if (holds := remainder_holds(request)) and rest > 0:
        detail = tr("among it {holds}{former}", holds=holds, former=_former_sources(request, groups))
        candidates.append(Sum("unattributed", tr("not on record"), rest, rest / whole, 0, "estimate", detail))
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
    return tr(". Before the input fell, those were above all {names}", names=listed(named)) if named else ""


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
        setup = listed([*([setup] if fixed else []), tr("what is not on record of the prompt and tools")])
    at_least = (
        tr("at least ") if any(part.tokens is None and not part.fixed for part in request.parts) else ""
    )
    return tr(
        "The session has piled up {at_least}{piled} ({share}). Every request also pays for the"
        " set-up: {setup}.",
        at_least=at_least,
        piled=short_count(piled),
        share=whole_percent(piled / whole),
        setup=setup,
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
    at_least, at_most = (tr("at least "), tr("at most ")) if budget.basis == "counted" else ("", "")
    used = tr("{at_least}{share} used", at_least=at_least, share=percent(budget.percent / 100))
    if budget.remaining < 0:
        outcome = tr("over by {at_least}{excess:,}", at_least=at_least, excess=-budget.remaining)
    else:
        outcome = tr("{at_most}{remaining:,} remaining", at_most=at_most, remaining=budget.remaining)
    return f"{budget.limit:,}: {used}, {outcome}" + (
        tr(" (an estimate)") if budget.basis == "estimate" else ""
    )


def total_phrase(used: int, basis: Basis, limit: Limit | None) -> str:
    """For example "17,071 of 262,144 tokens (6.5%), reported by the provider"."""
    amount = tr("{used:,} tokens", used=used)
    # A window that a measured request exceeded is wrong, but an estimate may well not fit.
    if limit and (used <= limit.tokens or basis != "provider" or limit.is_compaction):
        most = tr("an assumed {tokens:,}", tokens=limit.tokens) if limit.is_assumed else f"{limit.tokens:,}"
        message = (
            marked("{used:,} of {most} tokens to compaction ({share})")
            if limit.is_compaction
            else marked("{used:,} of {most} tokens ({share})")
        )
        amount = tr(message, used=used, most=most, share=percent(used / limit.tokens))
    if basis == "provider":
        return tr("{amount}, reported by the provider", amount=amount)
    return (
        tr("about {amount}, estimated", amount=amount)
        if basis == "estimate"
        else tr("at least {amount}, in the known parts", amount=amount)
    )


def _sum(sum_id: str, label: str, cohorts: list[Cohort], whole: int) -> Sum:
    tokens = known_size(cohorts)
    return Sum(
        sum_id,
        label,
        tokens,
        share_of(tokens, whole),
        part_count(cohorts),
        weakest_precision(first_parts(cohorts)),
    )


def _category_sum(total: CategoryTotal, request: CountedRequest) -> Sum:
    share, count = (
        share_of(total.tokens, whole_size(request)),
        sum(group.part_count for group in total.groups),
    )
    detail = category_detail(request, total.id)
    return Sum(total.id, CATEGORY_LABELS[total.id], total.tokens, share, count, total.precision, detail)


def _source_sum(group: SourceGroup, whole: int) -> Sum:
    summed = _sum(group.name.id, group.name.label, group.cohorts, whole)
    return replace(summed, detail=group.detail, category=group.name.category, fixed=group.name.fixed)
