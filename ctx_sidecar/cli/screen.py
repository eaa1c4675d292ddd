"""A terminal, a pipe or a console that knows only ASCII.

Everything reaches rich as `Text`, never as a string that it could read markup in, and through `one_line`.
"""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.text import Text

from ctx_sidecar.core.text.wording import one_line

_WIDEST = 120
_NARROW_BELOW = 60
_INDENT = 2
_GUTTER = Text("  ")
# A last column with less room than this is not folded, but moved to a line of its own.
_NARROWEST_FOLD = 20
_LONGEST_TEXT = 2_000
_BAR_WIDTH = 16
_EIGHTHS = " ▏▎▍▌▋▊▉"
_DRAWN = "█▉▊▋▌▍▎▏▇▆▅▄▃▂▁│…▒─┃▸└"
_IN_ASCII = str.maketrans(_DRAWN, "#####   ##==__.|~:-|>`")

ScreenText = str | Text


class TextConsole(Console):
    def __init__(self) -> None:
        super().__init__(markup=False, emoji=False, highlight=False)
        self._can_draw = _DRAWN.encode(self.encoding, "ignore").decode(self.encoding) == _DRAWN

    def print_line(self, line: Text, end: str = "\n") -> None:
        if not self._can_draw:
            line = line.copy()
            line.plain = line.plain.translate(_IN_ASCII)
        self.print(line, soft_wrap=True, end=end)

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # `main` ends quietly, where rich would exit with 1


def styled(text: str, style: str = "") -> Text:
    return Text(one_line(text, _LONGEST_TEXT), style)


class Screen:
    def __init__(self) -> None:
        self._console = TextConsole()
        self._console.width = self.width = min(self._console.width, _WIDEST)
        self.is_narrow = self.width < _NARROW_BELOW
        self._is_blank = True

    def heading(self, title: str) -> None:
        self.gap()
        self.say(styled(title, "bold"), depth=0)

    def gap(self) -> None:
        if not self._is_blank:
            self._console.line()

    def say(self, text: ScreenText, depth: int = 1) -> None:
        margin = _INDENT * depth
        for line in self._folded(_as_text(text), self.width - margin):
            self._print(Text(" " * margin) + line)

    def say_left_out(self, count: int) -> None:
        if count > 0:
            self.say(f"--all lists {count:,} more.")

    def bar(self, share: float | None, style: str) -> Text:
        if not share or share < 0 or self.is_narrow:
            return Text()
        whole, eighths = divmod(max(round(8 * _BAR_WIDTH * min(share, 1)), 1), 8)
        return Text(("█" * whole + _EIGHTHS[eighths]).rstrip(), style)

    def facts(self, title: str, facts: Iterable[tuple[str, ScreenText]]) -> None:
        self.heading(title)
        self.table("<<", [(styled(label, "dim"), value) for label, value in facts])

    def table(self, layout: str, rows: Iterable[Sequence[ScreenText]], titles: Sequence[str] = ()) -> None:
        """`layout` has a sign for each column: `>` for figures, `<` for text. Only last-column text folds.

        rich's own table cuts digits off a figure when the terminal is narrow.
        """
        grid = [[styled(title, "dim") for title in titles]] if titles else []
        grid += [list(map(_as_text, row)) for row in rows]
        fixed = layout.removesuffix("<")
        widths = [max((row[place].cell_len for row in grid), default=0) for place in range(len(fixed))]
        for row in grid:
            cells = _GUTTER.join(map(_padded, row, fixed, widths))
            self._show_row(cells, row[-1] if fixed != layout else Text())

    def _show_row(self, cells: Text, last: Text) -> None:
        lead = Text(" " * _INDENT) + cells + _GUTTER
        room = self.width - lead.cell_len
        if room >= min(last.cell_len, _NARROWEST_FOLD):
            for line in self._folded(last, room):
                self._print(lead + line)
                lead = Text(" " * lead.cell_len)
            return
        if cells.plain.strip():
            self.say(cells)
        if last:
            self.say(last, depth=2)

    def _folded(self, text: Text, room: int) -> Iterable[Text]:
        return text.wrap(self._console, max(room, 2), overflow="fold")

    def _print(self, line: Text) -> None:
        line.rstrip()
        self._console.print_line(line)
        self._is_blank = False


def _padded(cell: Text, sign: str, width: int) -> Text:
    padding = " " * (width - cell.cell_len)
    return Text.assemble(padding, cell) if sign == ">" else Text.assemble(cell, padding)


def _as_text(cell: ScreenText) -> Text:
    return styled(cell) if isinstance(cell, str) else cell
