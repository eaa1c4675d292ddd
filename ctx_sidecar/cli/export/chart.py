"""The page's chart of every request, stacked by category."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ctx_sidecar.analysis.timeline_words import MARK_LABELS
from ctx_sidecar.cli.export.elements import tag
from ctx_sidecar.protocol.panel import Chart, ChartBar

_FEWEST_SLOTS = 24  # so that a few requests do not become a few slabs
_MOST_WITH_GAPS = 120
_SIGNS = {"compaction": "▼", "untracedFall": "?", "modelChange": "◆", "cacheBreak": "\u00d7"}
_NO_PARTS = "unknown"


def chart_figure(chart: Chart) -> Element:
    slots, (top, scale) = max(len(chart.bars), _FEWEST_SLOTS), _scale(chart)
    width = 0.85 if slots <= _MOST_WITH_GAPS else 1
    bars = (_bar(chart, bar, place, width, top) for place, bar in enumerate(chart.bars))
    marks = (
        tag("span", _SIGNS[bar.mark], class_=bar.mark, title=bar.text, style=f"left:{(at + 0.5) / slots:.2%}")
        for at, bar in enumerate(chart.bars)
        if bar.mark
    )
    first, last = chart.bars[0].first, chart.bars[-1].last
    ends = [f"Request {first:,}", f"{last:,}" if last != first else ""]
    return tag(
        "figure",
        tag("p", scale, class_="muted"),
        tag("div", *marks, class_="marks"),
        tag(
            "svg",
            *bars,
            viewBox=f"0 0 {slots} 100",
            preserveAspectRatio="none",
            aria_label="Input by request",
        ),
        tag(
            "p",
            *(tag("span", end) for end in ends),
            class_="axis muted",
            style=f"width:{len(chart.bars) / slots:.2%}",
        ),
        tag("ul", *_key(chart), class_="key"),
    )


def key_entry(fill: str, *content: Element | str) -> Element:
    return tag("li", tag("span", class_="swatch", data_fill=fill), *content)


def _scale(chart: Chart) -> tuple[int, str]:
    """A limit far above every request would flatten the bars."""
    limit = chart.compact_at or chart.window
    if limit and chart.height <= limit <= 2 * chart.height:
        return limit, f"{'Compacts at' if chart.compact_at else 'Window'} {limit:,}"
    return max(chart.height, 1), f"Peak {chart.height:,}"


def _bar(chart: Chart, bar: ChartBar, place: int, width: float, top: int) -> Element:
    shared = f", the largest of {bar.first} to {bar.last}" if bar.first != bar.last else ""
    bands = (
        tag(
            "rect",
            x=place,
            y=f"{100 * (1 - high / top):.2f}",
            width=width,
            height=f"{100 * (high - low) / top:.2f}",
            data_fill=fill,
        )
        for fill, low, high in _bands(chart, bar)
    )
    return tag("g", tag("title", bar.text + shared), *bands)


def _bands(chart: Chart, bar: ChartBar) -> Iterator[tuple[str, int, int]]:
    """A bar is as high as the provider's total, so what estimates put beyond that is cut off."""
    low = 0
    for layer, tokens in zip(chart.layers, bar.stack or (), strict=False):
        if (high := min(low + tokens, bar.input)) > low:
            yield layer.id, low, high
            low = high
    if low < bar.input:
        yield _NO_PARTS, low, bar.input


def _key(chart: Chart) -> Iterator[Element]:
    drawn = {fill for bar in chart.bars for fill, _, _ in _bands(chart, bar)}
    labels = {layer.id: layer.label for layer in chart.layers} | {_NO_PARTS: "Not broken down"}
    yield from (key_entry(fill, label) for fill, label in labels.items() if fill in drawn)
    marks = {bar.mark for bar in chart.bars}
    for mark, label in MARK_LABELS.items():
        if mark in marks:
            yield tag("li", tag("span", _SIGNS[mark], class_=mark), f" {label.capitalize()}")
