"""What each request of a branch held, by category.

Within a stretch the context only grew, so a request held those parts of the stretch's last request that had
come by then. Nothing is scaled: what no such part accounts for is unattributed.
"""

from functools import partial

from ctx_sidecar.analysis.arrivals import outline
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.core.prompt.content import CATEGORIES
from ctx_sidecar.core.text.wording import CATEGORY_LABELS
from ctx_sidecar.protocol.panel import ChartLayer

LAYERS = [
    *(ChartLayer(category, CATEGORY_LABELS[category]) for category in CATEGORIES),
    ChartLayer("unattributed", "Unattributed"),
]

Stack = list[int]  # tokens for each of `LAYERS`


def stacks(history: RequestHistory) -> list[Stack | None]:
    """One for each request of the branch. None where it was not measured, or its parts are not known."""
    return [stack for some in history.each_stretch("stacks", partial(_of_stretch, history)) for stack in some]


def _of_stretch(history: RequestHistory, stretch: range) -> list[Stack | None]:
    gains = [[0] * len(CATEGORIES) for _ in stretch]
    for arrival in outline(history, stretch) or ():
        gains[arrival.latest - stretch.start][CATEGORIES.index(arrival.part.category)] += (
            arrival.part.tokens or 0
        )
    found: list[Stack | None] = []
    held = [0] * len(CATEGORIES)
    for index, gain in zip(stretch, gains, strict=True):
        held = [had + new for had, new in zip(held, gain, strict=True)]
        usage = history.requests[index].usage
        found.append([*held, max(usage.input - sum(held), 0)] if usage and any(held) else None)
    return found
