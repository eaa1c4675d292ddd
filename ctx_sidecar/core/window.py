"""Which window and which compaction point a figure is measured against. Every screen takes them from here.

A window that was recorded comes from `branch/recorded_window.py`. This module assumes one where none was.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct

from ctx_sidecar.core.branch.freshness import Assessment
from ctx_sidecar.core.branch.live_model import ModelInUse
from ctx_sidecar.core.model_names import same_model
from ctx_sidecar.protocol.records import StateRecord
from ctx_sidecar.protocol.usage import Assumed

if TYPE_CHECKING:  # the status line does without it
    from ctx_sidecar.core.prompt.counted import CountedRequest

# Kernels decide between requests, so the last one before a compaction may be a little past the point.
_OVERSHOOT = 1.05

ListedWindow = tuple[int, Literal["setting", "catalog"]]


class Defaults(Struct, frozen=True):
    """How a kernel runs one model when its user has set nothing."""

    windows: tuple[int, ...] = ()  # each that it may be using
    compact_at: Callable[[int], int | None] = lambda window: None
    buffer: int = 0  # how far below the `compactAt` of its states it compacts


def share_or_reserve(percent: int, reserve: int) -> Callable[[int], int]:
    """A kernel that compacts at this share of the window, or sooner to keep so many tokens free if it can."""
    return lambda window: min(window * percent // 100, window - reserve if window > reserve else window)


class Window(NamedTuple):
    size: int
    source: Literal["setting", "catalog", "kernel"]


class Limit(Struct, frozen=True):
    tokens: int
    is_compaction: bool
    is_assumed: bool


class Limits(Struct, frozen=True):
    """One model's window and compaction point. Of each, at most one of recorded and assumed is given."""

    size: int | None = None
    assumed_size: int | None = None
    compact_at: int | None = None
    assumed_compact_at: int | None = None

    @property
    def window(self) -> int | None:
        return self.size or self.assumed_size

    @property
    def compaction_point(self) -> int | None:
        return self.compact_at or self.assumed_compact_at

    @property
    def nearest(self) -> Limit | None:
        """The compaction point if it comes before the window, else the window. None if neither is known."""
        window, point = self.window, self.compaction_point
        if point and (window is None or point < window):
            return Limit(point, is_compaction=True, is_assumed=self.compact_at is None)
        return Limit(window, is_compaction=False, is_assumed=self.size is None) if window else None


class Capacity(Struct, frozen=True):
    """A session's limits. The default is for a workspace with no session."""

    live: Limits = Limits()
    live_model: str | None = None
    assumed: Assumed | None = None  # the sample's window, if it has none on record
    sample_model: str | None = None

    def limits_for(self, request: "CountedRequest") -> Limits:
        """What is known of the sample's model, or of the live one, says nothing of a request to another."""
        assumed = self.assumed if not request.size and same_model(self.sample_model, request.model) else None
        assumed_size = assumed.size if assumed and (request.total or 0) <= assumed.size else None
        live = self.live if same_model(self.live_model, request.model) else Limits()
        return Limits(request.size, assumed_size, live.compact_at, live.assumed_compact_at)


def window_for(listed: ListedWindow | None, defaults: Defaults, largest_request: int = 0) -> Window | None:
    """The window to assume: a setting's, else the kernel's only one, else the catalogue's.

    None if there is none, or if a larger request has been measured.
    """
    own = _only_window(defaults, largest_request)
    if own and not (listed and listed[1] == "setting"):
        return Window(own, "kernel")
    return Window(*listed) if listed and largest_request <= listed[0] else None


def capacity_of(
    assessment: Assessment,
    defaults_of: Callable[[ModelInUse], Defaults],
    listed: Callable[[ModelInUse], ListedWindow | None],
) -> Capacity:
    """`listed` gives a model's window from the settings, or else from the catalogue."""

    def guess_for(model: ModelInUse | None) -> Window | None:
        if model is None:
            return None
        return window_for(listed(model), defaults_of(model), assessment.largest_request(model.name))

    sample, live, size = assessment.sample, assessment.live_model, assessment.live_size
    assumed = None
    if (
        sample
        and not sample.size
        and (guess := guess_for(assessment.sample_model or ModelInUse(sample.model)))
    ):
        assumed = Assumed(guess.size, 100 * sample.used / guess.size, guess.source)
    live_guess = guess_for(live) if sample and not size else None
    points = _compaction_points(assessment, defaults_of(live) if live else Defaults())
    limits = Limits(size, live_guess.size if live_guess else None, *points)
    return Capacity(limits, assessment.identity.model, assumed, sample.model if sample else None)


def _compaction_points(assessment: Assessment, defaults: Defaults) -> tuple[int | None, int | None]:
    """The live model's recorded point and its assumed one."""
    largest = assessment.largest_request(assessment.live_model.name) if assessment.live_model else 0
    # A kernel compacts by the window that it believes in, whatever our settings or catalogue say.
    own_window = assessment.live_size or _only_window(defaults, largest)
    if assessment.compaction:
        return _recorded_point(assessment.compaction, defaults, own_window), None
    point = defaults.compact_at(own_window) if own_window else None
    return None, point if point and largest <= point * _OVERSHOOT else None


def _only_window(defaults: Defaults, largest_request: int) -> int | None:
    possible = [size for size in defaults.windows if largest_request <= size]
    return possible[0] if len(possible) == 1 else None


def _recorded_point(state: StateRecord, defaults: Defaults, window: int | None) -> int | None:
    stated = state.compact_at or 0
    if buffer := state.compact_buffer or defaults.buffer:
        stated = min(stated, window or stated) - buffer
    return stated if stated > 0 else None
