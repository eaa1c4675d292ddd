"""A page of headings, paragraphs and tables, which a terminal draws, or an editor gets as plain lines."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal
from unicodedata import east_asian_width

from msgspec import Struct

from ctx_sidecar.core.text.wording import one_line

_INDENT = "  "
_GUTTER = "  "
_FILLER = "\0"  # `one_line` leaves none in a text
_LONGEST_TEXT = 2_000
# A last column with less room than this is not folded, but moved to a line of its own.
_NARROWEST_FOLD = 20


class Styled(Struct, frozen=True):
    text: str
    style: Literal["bold", "dim"]


TableRow = Sequence[str | Styled]


class Heading(Struct, frozen=True):
    text: str


class Paragraph(Struct, frozen=True):
    text: str | Styled


class Table(Struct, frozen=True):
    layout: str  # a sign for each column: `>` for figures, `<` for text. The last is text, and only it folds
    rows: Sequence[TableRow]


PageItem = Heading | Paragraph | Table


def plain_lines(page: Iterable[PageItem], width: int) -> list[str]:
    lines: list[str] = []
    for item in page:
        if isinstance(item, Heading):
            lines += [*([""] if lines else []), *_folded(_plain(item.text), "", width)]
        elif isinstance(item, Paragraph):
            lines += _folded(_plain(item.text), _INDENT, width)
        else:
            lines += _table_lines(item, width)
    return lines


def _table_lines(table: Table, width: int) -> Iterator[str]:
    grid = [list(map(_plain, row)) for row in table.rows]
    widths = [max(map(_width, column)) for column in zip(*grid, strict=True)]
    for *cells, last in grid:
        fixed = _GUTTER.join(map(_padded, cells, table.layout, widths))
        lead = _INDENT + fixed + _GUTTER
        if width - _width(lead) >= min(_width(last), _NARROWEST_FOLD):
            yield from _folded(last, lead, width) or [lead.rstrip()]
        else:
            yield from _folded(fixed, _INDENT, width) + _folded(last, 2 * _INDENT, width) or [""]


def flush_right(text: str, width: int) -> str:
    return _padded(text, ">", width)


def _padded(text: str, side: str, width: int) -> str:
    padding = " " * (width - _width(text))
    return padding + text if side == ">" else text + padding


def _width(text: str) -> int:
    return len(text) if text.isascii() else len(_in_cells(text))


def _in_cells(text: str) -> str:
    """With a filler after each character that takes two cells, so that `len` and `textwrap` count cells."""
    return "".join(each + _FILLER * (east_asian_width(each) in "WF") for each in text)


def _folded(text: str, lead: str, width: int) -> list[str]:
    opening, margin = _in_cells(lead), " " * _width(lead)
    lines = textwrap.wrap(
        _in_cells(text), width, initial_indent=opening, subsequent_indent=margin, break_on_hyphens=False
    )
    return [line.replace(_FILLER, "") for line in lines]


def _plain(text: str | Styled) -> str:
    return one_line(text if isinstance(text, str) else text.text, _LONGEST_TEXT)
