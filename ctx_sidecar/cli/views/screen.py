"""A terminal, a pipe or a console that knows only ASCII.

Everything reaches rich as `Text`, never as a string that it could read markup in, and through `one_line`.
"""

from collections.abc import Iterable, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ctx_sidecar.core.wording import one_line

_WIDEST = 120
_INDENT = 2
_LONGEST_TEXT = 2_000
_EIGHTHS = " ▏▎▍▌▋▊▉"
_DRAWN = "█▉▊▋▌▍▎▏▇▆▅▄▃▂▁│…"
_IN_ASCII = str.maketrans(_DRAWN, "#####   ##==__.|~")

Cell = str | Text


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # `main` ends quietly, where rich would exit with 1


def styled(text: str, style: str = "") -> Text:
    return Text(one_line(text, _LONGEST_TEXT), style)


def bar(share: float | None, width: int, style: str) -> Text:
    if not share or share < 0:
        return Text()
    whole, eighths = divmod(max(round(8 * width * min(share, 1)), 1), 8)
    return Text(("█" * whole + _EIGHTHS[eighths]).rstrip(), style)


class Screen:
    def __init__(self) -> None:
        self._console = _Console(markup=False, emoji=False, highlight=False)
        self._console.width = self.width = min(self._console.width, _WIDEST)
        self._can_draw = (
            _DRAWN.encode(self._console.encoding, "ignore").decode(self._console.encoding) == _DRAWN
        )
        self._is_blank = True

    def heading(self, title: str) -> None:
        self.gap()
        self._show(styled(title, "bold"), 0)

    def gap(self) -> None:
        if not self._is_blank:
            self._console.line()

    def say(self, text: Cell, depth: int = 1) -> None:
        self._show(_as_text(text), depth)

    def facts(self, facts: Iterable[tuple[str, Cell]]) -> None:
        self.table("<<", None, [(styled(label, "dim"), value) for label, value in facts])

    def table(self, layout: str, titles: Sequence[str] | None, rows: Iterable[Sequence[Cell]]) -> None:
        """`layout` has a sign for each column: `>` for figures, `<` for text. Text folds; nothing is cut."""
        table = Table(box=None, pad_edge=False, show_header=titles is not None, header_style="dim")
        for place, sign in enumerate(layout):
            title = Text(titles[place] if titles else "")
            table.add_column(
                title, justify="right" if sign == ">" else "left", no_wrap=sign == ">", overflow="fold"
            )
        for row in rows:
            table.add_row(*map(_as_text, row))
        self._show(table, 1)

    def _show(self, content: RenderableType, depth: int) -> None:
        indented = Padding(content, (0, 0, 0, _INDENT * depth))
        for segments in self._console.render_lines(indented, pad=False):
            line = Text.assemble(*((self._drawable(piece.text), piece.style or "") for piece in segments))
            line.rstrip()
            self._console.print(line, soft_wrap=True)
        self._is_blank = False

    def _drawable(self, text: str) -> str:
        return text if self._can_draw else text.translate(_IN_ASCII)


def _as_text(cell: Cell) -> Text:
    return styled(cell) if isinstance(cell, str) else cell
