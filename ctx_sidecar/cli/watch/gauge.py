"""One session's fullness, as a bar and in a few characters."""

from rich.text import Text

from ctx_sidecar.core.text.wording import short_count
from ctx_sidecar.core.window import Limits
from ctx_sidecar.protocol.usage import Usage

_COLOURS = {"ok": "green", "warning": "yellow", "critical": "red"}
MARK = "┃"
_FILLED, _OLD, _EMPTY = "▇", "▒", "─"
_NO_WINDOW = ("window unknown", "no window", "?")


def limits_of(usage: Usage) -> Limits:
    """Those that the figure is measured against. The compaction point is the live model's."""
    size, assumed = usage.sample.size if usage.sample else None, usage.assumed.size if usage.assumed else None
    if "modelChange" in usage.stale_reasons and "compaction" not in usage.stale_reasons:
        return Limits(size, assumed)
    return Limits(size, assumed, usage.compact_at, usage.assumed_compact_at)


def is_old(usage: Usage) -> bool:
    """A turn under way has not made its last figure old, as in the status item."""
    is_turn = usage.activity == "working" and set(usage.stale_reasons) <= {"newTurn"}
    return usage.status == "stale" and not is_turn


def bar(usage: Usage, width: int) -> Text:
    """It spans the window. With no limit there is no scale, so words take its place."""
    limits = limits_of(usage)
    if usage.sample is None:
        return Text(" " * width)
    if limits.nearest is None:
        return Text(next((words for words in _NO_WINDOW if len(words) <= width), "").ljust(width), "dim")
    span, used = limits.window or limits.nearest.tokens, _used(usage)
    filled = min(max(width * used // span, 1), width) if used else 0
    colour = _COLOURS[usage.display.level]
    cell = (_OLD, "dim" if usage.display.level == "ok" else colour) if is_old(usage) else (_FILLED, colour)
    cells = [cell] * filled + [(_EMPTY, "dim")] * (width - filled)
    if limits.nearest.is_compaction and cells:
        cells[min(width * limits.nearest.tokens // span, width - 1)] = MARK, "bold"
    return Text.assemble(*cells)


def brief_figure(usage: Usage) -> str:
    """For where the whole figure has no room. `~` marks what rests on an assumption or an estimate."""
    if usage.sample is None:
        return "no figure"
    if "compaction" in usage.stale_reasons:
        return "compacted"
    limit = limits_of(usage).nearest
    is_rough = usage.sample.source == "kernel" or (limit and limit.is_assumed)
    amount = f"{100 * usage.sample.used / limit.tokens:.0f}%" if limit else short_count(usage.sample.used)
    amount = f"~{amount}" if is_rough else amount
    if is_old(usage):
        return f"was {amount}"
    return f"{amount} …" if usage.activity == "working" else amount


def _used(usage: Usage) -> int:
    if "compaction" in usage.stale_reasons:  # the sample no longer says even roughly how full it is
        return usage.next.used if usage.next else 0
    return usage.sample.used if usage.sample else 0
