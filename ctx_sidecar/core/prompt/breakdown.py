"""From counted blocks to parts, groups and categories. Nothing is scaled, and unknown is never zero."""

from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import blake2b

from msgspec.structs import replace

from ctx_sidecar.core.prompt.cohorts import Cohort, first_parts, known_size, part_count
from ctx_sidecar.core.prompt.content import CATEGORIES, Block
from ctx_sidecar.core.prompt.counted import Count, CountedRequest
from ctx_sidecar.core.prompt.missing import as_advised
from ctx_sidecar.core.prompt.own_names import group_name, worded
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.core.usage import BLANK_HEADER
from ctx_sidecar.protocol.base import Category, Missing, Precision
from ctx_sidecar.protocol.breakdown import Breakdown, CategoryTotal, Group, Part, RequestInfo
from ctx_sidecar.protocol.report import Detail


def part_ids(blocks: list[Block], known: Sequence[str] = ()) -> list[str]:
    """Ids that hold from one request to the next, and outlast an edit of anything that has a name.

    `known` are those of the first blocks, where the caller has them.
    """
    seen: Counter[str] = Counter()
    ids, taken = list(known), set(known)
    for block in blocks[len(known) :]:
        if block.call_id:
            name = block.call_id
        elif not block.text and block.entry_id and not block.image:
            name = f"{block.entry_id}\0{block.label}"
        elif block.role == "system":
            name = f"{block.group}\0{block.label}"
        else:
            name = f"{block.role}\0{block.label}\0{block.text}"
        digest = blake2b(f"{block.kind}\0{name}".encode(errors="replace"), digest_size=6).hexdigest()
        seen[digest] += 1
        while (part_id := digest if seen[digest] == 1 else f"{digest}.{seen[digest]}") in taken:
            seen[digest] += 1
        ids.append(part_id)
    return ids


def as_part(part_id: str, block: Block, count: Count) -> Part:
    return Part(
        id=part_id,
        category=block.category,
        group=block.group,
        kind=block.kind,
        label=worded(block.label, block),
        source=block.source,
        entry_id=block.entry_id,
        tool_call_id=block.call_id,
        tokens=count.tokens,
        precision=count.precision,
        tokenizer=count.tokenizer,
        fixed=is_fixed(block),
    )


def is_fixed(block: Block) -> bool:
    """Whether it comes with the set-up, so that a new session or a compaction would not be rid of it."""
    if block.purpose == "reminder" or (block.purpose == "loadedSkill" and block.role != "system"):
        return False
    return block.kind in ("instructions", "definition")


def info_of(request: CountedRequest) -> RequestInfo:
    return RequestInfo(request.id, request.model, request.state, request.origin, request.number)


def known_sum(parts: Iterable[Part]) -> int | None:
    """The sum of the parts whose size is known, or None if there is no such part."""
    sizes = [part.tokens for part in parts if part.tokens is not None]
    return sum(sizes) if sizes else None


def weakest_precision(parts: Iterable[Part]) -> Precision:
    precisions = {part.precision for part in parts if part.tokens is not None}
    return "estimate" if "estimate" in precisions else "tokenizer" if precisions else "unknown"


def category_totals(request: CountedRequest) -> list[CategoryTotal]:
    return [_category_total(category, request) for category in CATEGORIES]


def describe(
    request: CountedRequest | None, detail: Detail = "parts", include_text: bool = False
) -> Breakdown:
    """The breakdown of this request, or of none, with a blank header."""
    if request is None:
        return Breakdown(
            **BLANK_HEADER,
            request=None,
            coverage="partial",
            missing=[Missing("conversation", tr("No request has been made on this branch yet"))],
            total=None,
            counted=0,
            unattributed=None,
            estimated_total=None,
            categories=[CategoryTotal(category, None, "unknown", []) for category in CATEGORIES],
            parts=[],
        )
    categories = [
        replace(each, groups=[]) if detail == "categories" else each for each in category_totals(request)
    ]
    parts = request.parts if detail == "parts" else []
    if include_text:
        parts = [replace(part, text=block.text) for part, block in zip(parts, request.blocks, strict=False)]
    counted = request.counted
    return Breakdown(
        **BLANK_HEADER,
        request=info_of(request),
        coverage="partial" if request.missing else "complete",
        missing=as_advised(request.missing),
        total=request.total,
        counted=counted,
        unattributed=None if request.total is None else request.total - counted,
        estimated_total=request.estimated_total if request.parts else None,
        categories=categories,
        parts=parts,
        framing=request.framing,
    )


def _category_total(category: Category, request: CountedRequest) -> CategoryTotal:
    cohorts = [cohort for cohort in request.cohorts if cohort.first.part.category == category]
    if not cohorts and all(missing.category != category for missing in request.missing):
        return CategoryTotal(category, 0, weakest_precision(first_parts(request.cohorts)), [])
    by_group: dict[str, list[Cohort]] = {}
    for cohort in cohorts:
        by_group.setdefault(cohort.first.part.group, []).append(cohort)
    groups = [
        Group(
            name,
            group_name(members[0].first.block, request.workspace),
            known_size(members),
            part_count(members),
        )
        for name, members in by_group.items()
    ]
    groups.sort(key=lambda group: -(group.tokens or 0))
    return CategoryTotal(category, known_size(cohorts), weakest_precision(first_parts(cohorts)), groups)
