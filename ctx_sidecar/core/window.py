"""Which window and which compaction point a session is measured against."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from msgspec import Struct

from ctx_sidecar.core.branch.freshness import Assessment, ModelInUse
from ctx_sidecar.protocol.records import StateRecord
from ctx_sidecar.protocol.usage import Assumed

# Kernels decide between requests, so the last one before a compaction may be a little past the point.
_OVERSHOOT = 1.05


class Defaults(Struct, frozen=True):
    """How a kernel runs one model when its user has set nothing."""

    windows: tuple[int, ...] = ()  # each that it may be using
    compact_at: Callable[[int], int | None] = lambda window: None
    buffer: int = 0  # how far below the `compactAt` of its states it compacts


class Window(NamedTuple):
    size: int
    source: Literal["setting", "catalog", "kernel"]


class Capacity(Struct, frozen=True):
    """`assumed` is for the sample's model. All else is for the live one."""

    assumed: Assumed | None
    window: int | None  # recorded or assumed
    compact_at: int | None
    assumed_compact_at: int | None

    @property
    def early_compaction(self) -> int | None:
        """The compaction point, recorded or assumed, if it comes before the window."""
        point = self.compact_at or self.assumed_compact_at
        return point if point and (self.window is None or point < self.window) else None

    @property
    def limit(self) -> int | None:
        return self.early_compaction or self.window


def capacity_of(
    assessment: Assessment,
    defaults_of: Callable[[ModelInUse], Defaults],
    listed: Callable[[ModelInUse], tuple[int, Literal["setting", "catalog"]] | None],
) -> Capacity:
    """`listed` gives a model's window from the settings, or else from the catalogue."""

    def assumed_window(model: ModelInUse) -> Window | None:
        largest, found = assessment.largest_request(model.name), listed(model)
        own = _only_window(defaults_of(model), largest)
        if own and not (found and found[1] == "setting"):
            return Window(own, "kernel")
        return Window(*found) if found and largest <= found[0] else None

    sample, live, assumed = assessment.sample, assessment.live_model, None
    if (
        sample
        and not sample.size
        and (guess := assumed_window(assessment.sample_model or ModelInUse(sample.model)))
    ):
        assumed = Assumed(guess.size, 100 * sample.used / guess.size, guess.source)
    window = assessment.live_size
    if window is None and live and sample and (guess := assumed_window(live)):
        window = guess.size

    defaults = defaults_of(live) if live else Defaults()
    largest = assessment.largest_request(live.name) if live else 0
    # A kernel compacts by the window that it believes in, whatever our settings or catalogue say.
    own_window = assessment.live_size or _only_window(defaults, largest)
    if assessment.compaction:
        return Capacity(assumed, window, _recorded_point(assessment.compaction, defaults, own_window), None)
    point = defaults.compact_at(own_window) if own_window else None
    return Capacity(assumed, window, None, point if point and largest <= point * _OVERSHOOT else None)


def _only_window(defaults: Defaults, largest_request: int) -> int | None:
    possible = [size for size in defaults.windows if largest_request <= size]
    return possible[0] if len(possible) == 1 else None


def _recorded_point(state: StateRecord, defaults: Defaults, window: int | None) -> int | None:
    stated = state.compact_at or 0
    if buffer := state.compact_buffer or defaults.buffer:
        stated = min(stated, window or stated) - buffer
    return stated if stated > 0 else None
