"""The panel's tree: categories or kinds, then groups, then parts, with a cell for each request."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from operator import attrgetter

from msgspec.structs import replace

from ctx_sidecar.analysis.panel.files import path_of
from ctx_sidecar.analysis.panel.first_view import unfolded
from ctx_sidecar.analysis.parts import KIND_LABELS, arrival_of, lacks, whole_size
from ctx_sidecar.analysis.report import best_total, category_detail, connector_halves, share_of
from ctx_sidecar.analysis.search import SearchText
from ctx_sidecar.analysis.sources import source_of
from ctx_sidecar.analysis.unknowns import FRAMING_NOTE, remainder_holds
from ctx_sidecar.core.prompt.breakdown import known_sum, weakest_precision
from ctx_sidecar.core.prompt.content import CATEGORIES, Block
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.prompt.labels import short_path
from ctx_sidecar.core.text.wording import CATEGORY_LABELS, figure, one_line, plural, short_count
from ctx_sidecar.protocol.base import Category, Precision
from ctx_sidecar.protocol.breakdown import Part
from ctx_sidecar.protocol.panel import Cell, PartRef, Row
from ctx_sidecar.protocol.report import Grouping

# The rest of a longer group becomes one row.
_PAGE = 100
# For a client that can ask for more, so that an unfolded group does not push the others off the screen.
_SHORT_PAGE = 10
_LEAST_CARRIED = 10_000
_UNKNOWN = Cell(None, "unknown", None, "unknown", "unknown")

Columns = list[list[Part]]  # the parts of one row, in each request


def paging(more: list[str] | None) -> Callable[[str], int]:
    """How many parts stand before the row with a given id, which sums the rest. See `PanelParams.more`."""
    first_page, pages = _PAGE if more is None else _SHORT_PAGE, Counter(more)
    return lambda rest_id: first_page + _PAGE * pages[rest_id]


class Tree:
    """`times_resent` says how many requests have resent a part of the first column."""

    def __init__(
        self,
        requests: list[CountedRequest],
        search: SearchText | None,
        times_resent: Callable[[Part], int],
        parts_before: Callable[[str], int],
    ) -> None:
        self._parts_before = parts_before
        self._requests, self._times_resent, self._is_filtered = requests, times_resent, search is not None
        self._wholes = [whole_size(request) for request in requests]
        self._parts = [[m.part for m in search.in_request(r)] if search else r.parts for r in requests]

    def rows(self, by: Grouping) -> list[Row]:
        if not self._requests:
            return []
        if by == "category":
            rows = list(self._categories())
        else:
            rows = _largest_first(self._kinds() if by == "kind" else self._sources())
        return rows if self._is_filtered else [*unfolded(rows), self._unattributed()]

    @cached_property
    def _blocks(self) -> list[dict[str, Block]]:
        return [dict(zip(map(attrgetter("id"), r.parts), r.blocks, strict=True)) for r in self._requests]

    def _categories(self) -> Iterator[Row]:
        grouped = _divided(self._parts, attrgetter("category"))
        for category in CATEGORIES:
            if category in grouped or not self._is_filtered:
                yield self._category(category, grouped.get(category) or [[] for _ in self._requests])

    def _category(self, category: Category, parts: Columns) -> Row:
        cells: list[Cell | None] = [
            cell or (_UNKNOWN if lacks(request, category) else _nothing(request))
            for cell, request in zip(self._cells(parts), self._requests, strict=True)
        ]
        note = _part_count(parts) if any(parts) else ""
        is_unsized = None in [part.tokens for some in parts for part in some]
        if note and (is_unsized or any(lacks(request, category) for request in self._requests)):
            note += ", partly known"
        if not self._is_filtered and (detail := category_detail(self._requests[0], category)):
            note += f", {detail}"
        return Row(category, CATEGORY_LABELS[category], note, cells, None, self._groups(category, parts))

    def _kinds(self) -> Iterator[Row]:
        grouped = _divided(self._parts, attrgetter("kind"))
        for kind, label in KIND_LABELS.items():
            if parts := grouped.get(kind):
                groups = self._groups(kind, parts)
                yield Row(kind, label.capitalize(), _part_count(parts), self._cells(parts), None, groups)

    def _sources(self) -> Iterator[Row]:
        names = {piece.part.id: source_of(piece, r.workspace) for r in self._requests for piece in r.pieces}
        for source_id, parts in _divided(self._parts, lambda part: names[part.id].id).items():
            name = names[next(filter(None, parts))[0].id]
            row = self._group(one_line(source_id), name.label, parts)
            yield replace(row, note=f"{row.note}, {'set-up' if name.fixed else 'piled up'}")

    def _groups(self, parent: str, parts: Columns) -> list[Row]:
        workspace = self._requests[0].workspace
        return _largest_first(
            self._group(one_line(f"{parent}/{name}"), short_path(name, workspace), some)
            for name, some in _divided(parts, attrgetter("group")).items()
        )

    def _group(self, row_id: str, name: str, parts: Columns) -> Row:
        rest_id = f"{row_id}/rest"
        largest = heapq.nlargest(self._parts_before(rest_id), (sizes := _sizes(parts)), key=sizes.__getitem__)
        by_id = [{part.id: part for part in some} for some in parts]
        members = [[[held.pop(part_id)] if part_id in held else [] for held in by_id] for part_id in largest]
        rows = [self._part(row_id, member) for member in members]
        # A tool's definition is its group's only part. A level that only repeats the name is left out.
        # A group that can grow keeps that level, or its first part's row would change its id.
        part = next(filter(None, parts))[0]
        if len(rows) == 1 and rows[0].label == one_line(name) and (part.fixed or part.kind == "summary"):
            return replace(rows[0], id=row_id)
        if smaller := len(sizes) - len(largest):
            cells = self._cells([list(held.values()) for held in by_id])
            rows.append(Row(rest_id, plural(smaller, "smaller part"), "", cells, None, [], has_more=True))
        note = ", ".join(filter(None, [_part_count(parts), connector_halves(next(filter(None, parts)))]))
        return Row(row_id, one_line(name), note, self._cells(parts), None, rows)

    def _part(self, parent: str, member: Columns) -> Row:
        column = next(place for place, some in enumerate(member) if some)
        request, part = self._requests[column], member[column][0]
        notes = [KIND_LABELS[part.kind], arrival_of(part), "may be gone" if part.maybe_gone else ""]
        resent = self._times_resent(part) if member[0] else 0
        if (carried := resent * (part.tokens or 0)) >= _LEAST_CARRIED:
            notes.append(f"{short_count(carried)} resent in {plural(resent, 'request')}")
        note = one_line(", ".join(filter(None, notes)))
        text = None if part.kind == "image" else PartRef(request.id, part.id)
        path = path_of(self._blocks[column][part.id], request.workspace)
        return Row(
            f"{parent}/{part.id}", one_line(part.label), note, self._cells(member), text, [], path=path
        )

    def _cells(self, parts: Columns) -> list[Cell | None]:
        return [_cell(some, whole) if some else None for some, whole in zip(parts, self._wholes, strict=True)]

    def _unattributed(self) -> Row:
        gaps = [
            None if r.total is None and r.expected is None else best_total(r)[0] - r.counted
            for r in self._requests
        ]
        framings = [request.framing for request in self._requests]
        rests = [None if gap is None else gap - framing for gap, framing in zip(gaps, framings, strict=True)]
        holds = remainder_holds(self._requests[0])
        children = [
            Row(
                "unattributed/framing",
                "Framing",
                FRAMING_NOTE,
                self._gap_cells(framings, "estimate"),
                None,
                [],
            ),
            Row("unattributed/rest", "The rest", holds, self._gap_cells(rests, "estimate"), None, []),
        ]
        cells = self._gap_cells(gaps, None)
        return Row("unattributed", "Unattributed", "the total minus the parts", cells, None, children)

    def _gap_cells(self, gaps: Sequence[int | None], precision: Precision | None) -> list[Cell | None]:
        """With no precision given, a gap is as exact as the count of the parts."""
        cells: list[Cell | None] = []
        for gap, request, whole in zip(gaps, self._requests, self._wholes, strict=True):
            share = share_of(gap, whole) if gap is not None and gap >= 0 else None
            how = (precision, precision) if precision else _how_counted(request.parts)
            cells.append(
                _UNKNOWN if gap is None else Cell(gap, figure(gap, precision or "tokenizer"), share, *how)
            )
        return cells


def _divided(parts: Columns, key: Callable[[Part], str]) -> dict[str, Columns]:
    divided: dict[str, Columns] = {}
    for place, some in enumerate(parts):
        own: defaultdict[str, list[Part]] = defaultdict(list)
        for name, part in zip(map(key, some), some, strict=True):
            own[name].append(part)
        for name, members in own.items():
            divided.setdefault(name, [[] for _ in parts])[place] = members
    return divided


def _cell(parts: list[Part], whole: int) -> Cell:
    tokens, (precision, method) = known_sum(parts), _how_counted(parts)
    if tokens is None:
        return _UNKNOWN
    return Cell(tokens, figure(tokens, precision), share_of(tokens, whole), precision, method)


def _how_counted(parts: list[Part]) -> tuple[Precision, str]:
    """The weakest precision, and its method if there is only one."""
    ways = set(map(attrgetter("precision", "tokenizer"), parts))
    for precision in ("estimate", "tokenizer"):
        if methods := {tokenizer or "estimate" for each, tokenizer in ways if each == precision}:
            return precision, one_line(methods.pop()) if len(methods) == 1 else precision
    return "unknown", "unknown"


def _nothing(request: CountedRequest) -> Cell:
    return Cell(0, "0", 0.0, weakest_precision(request.parts), "nothing sent")


def _part_count(parts: Columns) -> str:
    return plural(len(next(filter(None, parts))), "part")


def _sizes(parts: Columns) -> dict[str, int]:
    """Each part's largest size in any column, by its id."""
    sizes = {part.id: part.tokens or 0 for part in parts[0]}
    for part in chain.from_iterable(parts[1:]):
        sizes[part.id] = max(sizes.get(part.id, 0), part.tokens or 0)
    return sizes


def _largest_first(rows: Iterator[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: -max(cell.tokens or 0 for cell in row.cells if cell))
