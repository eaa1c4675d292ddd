"""What each request of a branch held, by category.

Within a stretch the context only grew, so a request held those parts of the stretch's last request that had
come by then. Nothing is scaled: what no such part accounts for is unattributed.
"""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, chain, pairwise, starmap

from ctx_sidecar.analysis.arrivals import Arrival, arrivals, outline
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.core.prompt.content import CATEGORIES
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.core.text.wording import CATEGORY_LABELS
from ctx_sidecar.protocol.base import Category
from ctx_sidecar.protocol.panel import ChartLayer

STACKS = "stacks"

# Each change of prompt or tools costs a rebuild. Requests before a stretch's last so many have no stack.
_MOST_RUNS = 16

Stack = list[int]  # tokens for each of the layers
_Held = list[list[int]]  # for each category, its tokens in each request of a stretch


def layers() -> list[ChartLayer]:
    return [*starmap(ChartLayer, CATEGORY_LABELS.items()), ChartLayer("unattributed", tr("Unattributed"))]


def stacks(history: RequestHistory, indexes: Sequence[int]) -> list[Stack | None]:
    """One for each of these requests. None where it has no total, or no known part."""
    stretches = history.each_stretch(STACKS, partial(_held_in, history))
    held = list(chain.from_iterable(zip(*columns, strict=True) for columns in stretches))
    found: list[Stack | None] = []
    for index in indexes:
        usage, counted = history.requests[index].exchange.usage, sum(held[index])
        found.append([*held[index], max(usage.input - counted, 0)] if usage and counted else None)
    return found


def _held_in(history: RequestHistory, stretch: range) -> _Held:
    """A later prompt does not explain an earlier request, so each earlier one is looked at on its own."""
    if stretch.stop < len(history.requests):
        held = _sums(stretch, outline(history, stretch) or [])
    else:
        held = _held_by(history, stretch)
    changes = [index for index in stretch[1:] if "configChange" in history.requests[index].events]
    runs = [range(*ends) for ends in pairwise([stretch.start, *changes])]
    for age, run in enumerate(reversed(runs)):
        last, find = history.requests[run[-1]].exchange, partial(_held_by, history, run)
        own = history.facts.remembered(STACKS, last, _Held, find) if age < _MOST_RUNS else _sums(run, [])
        for whole, some in zip(held, own, strict=True):
            whole[run.start - stretch.start : run.stop - stretch.start] = some
    return held


def _held_by(history: RequestHistory, run: range) -> _Held:
    """From the run's last request. What that got before the run counts from its start."""
    request = history.look(run[-1])
    if request is None:
        return _sums(run, [])
    # This is done anew after each turn, so a part that has its request's number takes a short cut.
    gains, unnumbered = {category: [0] * len(run) for category in CATEGORIES}, []
    for part in request.parts:
        if (number := part.first_request) and run.start < number <= run.stop:
            gains[part.category][number - 1 - run.start] += part.tokens or 0
        else:
            unnumbered.append(part)
    return _sums(run, arrivals(history, request, run[-1], unnumbered), gains)


def _sums(run: range, placed: list[Arrival], gains: dict[Category, list[int]] | None = None) -> _Held:
    gains = gains or {category: [0] * len(run) for category in CATEGORIES}
    for arrival in placed:
        gains[arrival.part.category][max(arrival.latest - run.start, 0)] += arrival.part.tokens or 0
    return [list(accumulate(gain)) for gain in gains.values()]
