"""The pieces of the view. Each line is within the width it was given, and a number is whole or left out."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from rich.cells import cell_len, chop_cells
from rich.text import Text

from ctx_sidecar.cli.screen import styled
from ctx_sidecar.cli.watch.gauge import bar, brief_figure, is_old, limits_of
from ctx_sidecar.cli.watch.scene import Filling, Watched
from ctx_sidecar.core.text.wording import one_line, short_count, whole_percent
from ctx_sidecar.kernels import title_of
from ctx_sidecar.protocol.report import Sum
from ctx_sidecar.protocol.usage import Usage

_INDENT = 2
_DEEPEST = 3
_GUTTER = "  "
_LEAST_NAME = 12
_NAME_BESIDE_FACTS = 32
# Bars depend on the width alone, so that they line up and keep still.
_WIDEST_BAR, _LEAST_BAR_BESIDE, _FIGURE_ROOM = 48, 20, 46
_BRIEF_FIGURE, _BRIEF_BAR_FROM = len("compacted"), 36
_SHARE_BAR, _SHARE_BAR_FROM, _WIDEST_LABEL = 12, 64, 40
_NO_WINDOW = " (window unknown)"
_KIND_FROM = 36
_STATES = {"working": ("working", "cyan"), "idle": ("idle", "dim"), "unknown": ("", "")}


def session_in_full(session: Watched, name: str, width: int, with_folder: bool) -> list[Text]:
    margin = _INDENT * (1 + min(session.row.depth, _DEEPEST))
    figure = styled(session.row.figure, "" if session.row.level == "ok" else "bold")
    lines, room = [_heading(session, name, width, with_folder)], width - margin
    beside = min(width - _FIGURE_ROOM, _WIDEST_BAR)
    if session.usage.sample is None:
        below = folded(figure, room)
    elif limits_of(session.usage).nearest is None and figure.cell_len + len(_NO_WINDOW) <= room:
        below = [Text.assemble(figure, (_NO_WINDOW, "dim"))]
    elif beside >= _LEAST_BAR_BESIDE:
        gauge = bar(session.usage, beside + _INDENT - margin) + Text(_GUTTER)
        first, *rest = folded(figure, room - gauge.cell_len)
        below = [Text.assemble(gauge, first), *(Text(" " * gauge.cell_len) + line for line in rest)]
    elif all(cell_len(word) <= room for word in figure.plain.split()):
        below = [bar(session.usage, room), *folded(figure, room)]
    else:
        return [session_in_brief(session, name, width)]
    return lines + [cut(Text(" " * margin) + line, width) for line in below]


def session_in_brief(session: Watched, name: str, width: int) -> Text:
    figure = Text(brief_figure(session.usage), "" if session.row.level == "ok" else "bold")
    if figure.cell_len > width:
        return cut(_named(session, name, width), width)
    if width >= _BRIEF_BAR_FROM:
        figure.align("right", max(_BRIEF_FIGURE, figure.cell_len))
        figure = Text.assemble(bar(session.usage, width // 4), " ", figure)
    return spread(_named(session, name, width), figure, width)


def filling_heading(filling: Filling, usage: Usage, whose: str, width: int) -> Text:
    """The wording that says the most and fits. None lets old sources pass for those of now."""
    if filling.is_counting and filling.sources:
        wordings = ["Recounting… what filled an earlier request", "Recounting… earlier:", "Earlier:"]
    elif filling.is_counting:
        wordings = ["Counting what fills it…", "Counting…"]
    elif filling.request == "next":
        wordings = ["What would fill the next request (an estimate)", "Next, estimated:", "Next:"]
    elif is_old(usage):
        wordings = ["What filled it when last measured", "Last measured:", "Earlier:"]
    else:
        wordings = ["What fills it"]
    words = Text(next((each for each in wordings if len(each) <= width), wordings[-1]), "bold")
    has_room = whose and width - words.cell_len >= _LEAST_NAME
    return cut(Text.assemble(words, styled(f"{_GUTTER}▸ {whose}", "dim")) if has_room else words, width)


def source_lines(filling: Filling, width: int) -> list[Text]:
    labels = [styled(source.label) for source in filling.sources]
    figures = [_figures_of(source, width) for source in filling.sources]
    room = width - _INDENT - max((figure.cell_len for figure in figures), default=0) - len(_GUTTER)
    label_width = min(max((label.cell_len for label in labels), default=0), room, _WIDEST_LABEL)
    lines = []
    for source, label, figure in zip(filling.sources, labels, figures, strict=True) if room > 3 else ():
        line = Text(" " * _INDENT) + spread(label, figure, width - _INDENT - room + label_width)
        if width >= _SHARE_BAR_FROM and line.cell_len + len(_GUTTER) + _SHARE_BAR <= width:
            cells = max(round(_SHARE_BAR * min(source.share or 0, 1)), 1)
            line += Text(_GUTTER + (("▒" if filling.is_counting else "▇") * cells).ljust(_SHARE_BAR), "blue")
        if detail := _clauses_within(source.detail, width - line.cell_len - len(_GUTTER)):
            line += Text(_GUTTER + detail, "dim")
        if filling.is_counting:
            line.stylize("dim")
        lines.append(line)
    return lines


def _figures_of(source: Sum, width: int) -> Text:
    share = whole_percent(source.share or 0).rjust(4)
    tokens = ("~" if source.precision == "estimate" else "") + short_count(source.tokens or 0)
    return Text(f"{tokens:>6} {share}" if width >= 30 else share)


def _clauses_within(detail: str, room: int) -> str:
    """As much of it as fits, up to a comma or a full stop."""
    text = one_line(detail)
    ends = [place for place in range(len(text)) if text[place : place + 2] in (", ", ". ")]
    return next((text[:end] for end in [len(text), *reversed(ends)] if cell_len(text[:end]) <= room), "")


def _heading(session: Watched, name: str, width: int, with_folder: bool) -> Text:
    row, named = session.row, _named(session, name, width)
    facts = [Text(*_STATES[session.usage.activity])]
    if not row.depth:
        facts.append(styled(title_of(row.kernel), "dim"))
    if with_folder and row.cwd and not row.depth:
        facts.insert(1, styled(Path(row.cwd).name or row.cwd, "dim"))
    facts.append(styled(row.model or "", "dim"))
    shown = Text()
    for fact in filter(None, facts):  # the most wanted first, and furthest to the right
        longer = Text.assemble(fact, _GUTTER, shown) if shown else fact
        least = _NAME_BESIDE_FACTS if shown else _LEAST_NAME
        if min(named.cell_len, least) + len(_GUTTER) + longer.cell_len <= width:
            shown = longer
    return spread(named, shown, width)


def _named(session: Watched, name: str, width: int) -> Text:
    depth = min(session.row.depth, _DEEPEST)
    lead = " " * _INDENT * depth + "└ " if depth else "▸ " if session.is_followed else "  "
    is_plain = depth and width < _KIND_FROM  # its place says what it is, and its name needs the room
    kind = Text("subagent " if session.row.parent_id and not is_plain else "", "dim")
    return Text.assemble(lead, kind, styled(name, "" if depth else "bold"))


def short_folder(folder: str, room: int) -> Text:
    """Its end says the most."""
    path, home = Path(folder), Path.home()
    text = one_line(str("~" / path.relative_to(home) if path.is_relative_to(home) else path), 4096)
    if cell_len(text) > room:
        text = "…" + next((text[start:] for start in range(len(text)) if cell_len(text[start:]) < room), "")
    return cut(Text(text, "dim"), room)


def spread(left: Text, right: Text, width: int) -> Text:
    """`right` must fit. It stands at the right edge, and `left` is cut to leave it room."""
    left = cut(left, width - right.cell_len - (len(_GUTTER) if right else 0))
    return Text.assemble(left, " " * (width - left.cell_len - right.cell_len) if right else "", right)


def cut(text: Text, width: int) -> Text:
    if text.cell_len <= width:
        return text
    if width < 1:
        return Text()
    kept = next(end for end in range(len(text), -1, -1) if cell_len(text.plain[:end]) < width)
    return text[:kept] + Text("…") if kept else Text("…")


def folded(text: Text, width: int) -> list[Text]:
    """For a text in one style."""
    lines: list[str] = []
    for word in _pieces(text.plain.split(), max(width, 2)):
        if lines and cell_len(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return [cut(Text(line, text.style), width) for line in lines]


def _pieces(words: Iterable[str], width: int) -> Iterator[str]:
    for word in words:
        yield from chop_cells(word, width)
