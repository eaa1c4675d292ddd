"""The one estimate of the next request's size.

It is the measured total plus a local count of the change, so that what we cannot count cancels out.
"""

from collections import deque
from collections.abc import Callable
from itertools import takewhile
from math import inf

from ctx_sidecar.core.branch.entries import Entry
from ctx_sidecar.core.branch.exchanges import Exchange, Step, back_to_sample
from ctx_sidecar.core.branch.freshness import Assessment
from ctx_sidecar.core.branch.step_cache import StepCache
from ctx_sidecar.core.prompt.counted import CountedRequest

_LARGEST_PREAMBLE = 60_000


def expected_total(
    projected: CountedRequest,
    assessment: Assessment,
    steps: StepCache,
    count: Callable[[Exchange], CountedRequest],
) -> int | None:
    """The input that the projected request is expected to have. None if too little of it is known."""
    events, (since, measured) = assessment.events, back_to_sample(steps.steps())
    if "transcriptGone" in events or (measured is None and projected.missing):
        return None
    afresh = "compaction" in events or "modelChange" in events
    if measured is None or (afresh and not projected.missing):
        return projected.estimated_total
    if "compaction" in events:
        # The prompt and tools show best in the stretch's first request, before anything unseen piled up.
        opening = count(_opening(steps, measured))
        gained = _newly_known(opening, projected)
        unseen = _as_preamble(_uncounted(opening) - gained, assessment.live_size)
        return max(projected.estimated_total + unseen, 0 if unseen or gained else _kernels_estimate(since))
    base = count(measured)
    carried = _uncounted(base) - _newly_known(base, projected)
    return max(projected.estimated_total + (max(carried, 0) if afresh else carried), 0) or None


def _opening(steps: StepCache, measured: Exchange) -> Exchange:
    """The first measured request since the compaction before this one."""
    stretch = takewhile(
        lambda step: isinstance(step, Exchange) or step.kind != "compaction", steps.back_from(measured)
    )
    return deque((step for step in stretch if isinstance(step, Exchange) and step.usage), maxlen=1)[0]


def _kernels_estimate(since: list[Step]) -> int:
    """What the kernel says that the latest compaction left, or 0."""
    entries = (step for step in since if isinstance(step, Entry))
    return next((entry.tokens_after or 0 for entry in entries if entry.kind == "compaction"), 0)


def _uncounted(request: CountedRequest) -> int:
    """What the provider saw in a measured request, and we did not."""
    return (request.total or 0) - request.counted - request.framing


def _newly_known(measured: CountedRequest, projected: CountedRequest) -> int:
    """The tokens of prompt and tools that the projection counts, and that the measured request held unseen.

    Negative where it is the other way round.
    """

    def seen_only_in(one: CountedRequest, other: CountedRequest) -> int:
        unseen = {gap.category for gap in other.missing if gap not in one.missing}
        if not unseen:
            return 0
        held = {part.id for part in other.parts}
        fixed = (part for part in one.parts if part.fixed and part.category in unseen)
        return sum(part.tokens or 0 for part in fixed if part.id not in held)

    return seen_only_in(projected, measured) - seen_only_in(measured, projected)


def _as_preamble(tokens: int, window: int | None) -> int:
    """Uncounted tokens, if they can pass for a prompt and tools that are not on record; else 0."""
    return tokens if 0 < tokens <= min(_LARGEST_PREAMBLE, (window or inf) / 3) else 0
