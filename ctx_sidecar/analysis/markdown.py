"""The panel as a Markdown document, for an LSP client that can only open files.

Many such clients show the source, so it is laid out to read well unrendered. Names from a transcript
stand in fenced blocks or are escaped: nothing in them takes effect in a preview.
"""

import re
from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from ctx_sidecar.core.text.language import tr, voice
from ctx_sidecar.core.text.page import flush_right
from ctx_sidecar.core.text.wording import percent
from ctx_sidecar.protocol.panel import Cell, Panel, Row

_MOST_CHILDREN = 15
_FIGURE_WIDTH = 18
# Markup, and the punctuation by which a renderer spots a bare link, an address or an emoji.
_SPECIAL = re.compile(
    r"[\\`*_\[\]<>&|~#!@$]|:(?=//|\w+:)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?!\d)", re.IGNORECASE
)


def render(panel: Panel, is_brief: bool = False) -> str:
    """A brief one fits a chat: it has single parts only where the panel would open on them."""
    panel = replace(panel, rows=list(map(_briefly, panel.rows))) if is_brief else panel
    sections = [
        ["# " + tr("Context"), "", escaped(panel.display.text), *_tooltip(panel)],
        [*(f"- {fact.label}: {escaped(fact.value)}" for fact in panel.facts)]
        + [f"- {escaped(column.title)}: {escaped(column.summary)}" for column in panel.columns],
        _section(tr("Not known"), [_notice(notice.text, notice.setup) for notice in panel.notices]),
        _section(tr("Matches"), [f"- {escaped(match)}" for match in panel.matches]),
        _section(tr("What fills it"), fenced(list(_tree(panel)))),
        _section(tr("Findings"), list(_advice(panel))),
    ]
    if panel.chart:
        plot = fenced(panel.chart.plot)
        sentences = [f"- {escaped(sentence)}" for sentence in panel.chart.summary]
        sections.append(_section(tr("Timeline"), [*plot, "", *sentences] if plot else sentences))
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _briefly(top: Row) -> Row:
    groups = [group if group.is_open else replace(group, children=[]) for group in top.children]
    return replace(top, children=groups)


def _tooltip(panel: Panel) -> list[str]:
    """Where there is no request to show, it has all that is known."""
    return (
        [] if panel.columns else ["", *(f"- {escaped(line)}" for line in panel.display.tooltip.split("\n"))]
    )


def _section(title: str, lines: list[str]) -> list[str]:
    return [f"## {title}", "", *lines] if lines else []


def _notice(text: str, setup: str | None) -> str:
    return f"- {escaped(text)}" + (
        tr(" (to record it: ctx-sidecar setup {setup})", setup=escaped(setup))
        if setup and voice().advises_commands
        else ""
    )


def _advice(panel: Panel) -> Iterator[str]:
    for number, advice in enumerate(panel.advice, start=1):
        yield f"{number}. {escaped(advice.title)}"
        yield from (f"   - {escaped(line)}" for line in (advice.evidence, advice.step))


def _tree(panel: Panel) -> Iterator[str]:
    if panel.rows:
        yield "".join(flush_right(column.title, _FIGURE_WIDTH) for column in panel.columns)
        yield from chain.from_iterable(_lines(row, 0) for row in panel.rows)


def _lines(row: Row, depth: int) -> Iterator[str]:
    """The figures come first, so that wide characters in a name cannot push them out of line."""
    note = f"  ({row.note})" if row.note else ""
    yield f"{''.join(map(_figure, row.cells))}  {'  ' * depth}{row.label}{note}"
    for child in row.children[:_MOST_CHILDREN]:
        yield from _lines(child, depth + 1)
    if rest := len(row.children[_MOST_CHILDREN:]):
        yield f"{' ' * _FIGURE_WIDTH * len(row.cells)}  {'  ' * (depth + 1)}" + tr(
            "and {rest} more", rest=rest
        )


def _figure(cell: Cell | None) -> str:
    share = percent(cell.share) if cell and cell.share is not None else ""
    return flush_right(cell.text if cell else "", _FIGURE_WIDTH - 7) + share.rjust(7)


def fenced(lines: list[str]) -> list[str]:
    longest = max((len(run) for line in lines for run in re.findall("`+", line)), default=0)
    fence = "`" * max(3, longest + 1)
    return [f"{fence}text", *lines, fence] if lines else []


def escaped(text: str) -> str:
    return _SPECIAL.sub(lambda found: f"\\{found[0]}", text)
