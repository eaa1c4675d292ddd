"""Where a running Claude Code compacts, from what its user has set and from its own percentage."""

from pathlib import Path
from typing import NamedTuple

from ctx_sidecar.core.json_values import Json, as_count, as_dict
from ctx_sidecar.kernels.base import Environment, read_object
from ctx_sidecar.kernels.claude_code.defaults import MARGIN, SUMMARY_ROOM
from ctx_sidecar.kernels.claude_code.discovery import config_folder

NEVER = 0  # as a compaction window: it does not compact ahead of the model's
_SMALLEST_WINDOW = 100_000
# From this percentage up, its rounding leaves the compaction window certain to within a twentieth.
_TELLING_PERCENT = 10
# A small gap could come from a percentage that is worked out another way, such as with the output.
_CLEARLY_SMALLER = 0.9


class Overrides(NamedTuple):
    window: int | None = None
    percent: float | None = None
    output_limit: int | None = None

    def buffer(self, window: int) -> int | None:
        """How far below this compaction window it compacts. None if that is as far as by default."""
        if not (window and (self.percent or self.output_limit)):
            return None
        usable = window - min(self.output_limit or SUMMARY_ROOM, SUMMARY_ROOM)
        buffer = window - min(usable - MARGIN, int(usable * (self.percent or 100) / 100))
        return None if buffer == SUMMARY_ROOM + MARGIN else buffer


class Share(NamedTuple):
    """The kernel's own percentage. It is of the compaction window, or of the whole one if none applies."""

    used: int
    percent: int

    @property
    def bounds(self) -> tuple[float, float]:
        return 100 * self.used / (self.percent + 0.5), 100 * self.used / (self.percent - 0.5)

    def is_of(self, window: int | None) -> bool:
        return window is not None and self.bounds[0] <= window <= self.bounds[1]

    def window_below(self, size: int) -> int | None:
        """The roundest window that fits, if the percentage is exact enough to show one."""
        lowest, highest = self.bounds
        if self.percent < _TELLING_PERCENT or highest >= size * _CLEARLY_SMALLER:
            return None
        middle = round((lowest + highest) / 2)
        candidates = (round(middle / step) * step for step in (100_000, 50_000, 10_000, 1000))
        return next(filter(self.is_of, candidates), middle)


def read_overrides(environment: Environment, project: str | None, model: str) -> Overrides:
    """The variables are those that the kernel passed on, so they include its settings' `env`."""
    variables = environment.variables
    switches = (variables.get(name, "").lower() for name in ("DISABLE_COMPACT", "DISABLE_AUTO_COMPACT"))
    layers = _settings(environment, project)
    enabled = next((layer["autoCompactEnabled"] for layer in layers if "autoCompactEnabled" in layer), True)
    if enabled is False or any(switch in ("1", "true", "yes", "on") for switch in switches):
        return Overrides(NEVER)
    places = [as_dict(as_dict(layer.get("modelSettings")).get(model)) for layer in layers] + layers
    windows = [_number(variables.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW"))]
    window = next(filter(None, windows + [as_count(place.get("autoCompactWindow")) for place in places]), 0)
    percent = _number(variables.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"))
    return Overrides(
        max(int(window), _SMALLEST_WINDOW) if window else None,
        percent if percent <= 100 and percent else None,
        int(_number(variables.get("CLAUDE_CODE_MAX_OUTPUT_TOKENS"))) or None,
    )


def window_in_force(
    size: int,
    overrides: Overrides,
    default: int | None,
    recorded: int | None,
    share: Share | None,
    is_fresh: bool,
) -> int | None:
    """The compaction window, or None while there is only the default to go by.

    After a resume the share is of the whole window until the next reply. So that counts only if `is_fresh`.
    """
    chosen: int | None
    if overrides.window is not None:
        chosen = min(overrides.window, size)
    elif overrides.percent and default:
        chosen = size  # a percentage switches off the default compaction window
    else:
        chosen = default if overrides.output_limit and recorded is None else None
    known = recorded if chosen is None else chosen
    if share is None or (known and share.is_of(known)):
        return known
    if share.is_of(size):
        expected = default if known is None else known
        return NEVER if is_fresh and chosen is None and expected and not share.is_of(expected) else known
    if (shown := share.window_below(size)) is None:
        return known
    return next(filter(share.is_of, (recorded, default)), shown)


def _settings(environment: Environment, project: str | None) -> list[Json]:
    """The user's and the project's, strongest first."""
    names = ("settings.local.json", "settings.json")
    paths = [Path(project, ".claude", name) for name in names] if project else []
    return [read_object(path) for path in [*paths, config_folder(environment) / "settings.json"]]


def _number(text: str | None) -> float:
    """0 unless it is a positive number of a sensible size."""
    try:
        number = float(text or 0)
    except ValueError:
        return 0
    return number if 0 < number < 1e9 else 0
