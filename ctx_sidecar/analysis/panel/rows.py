"""The panel's tree: categories or kinds, then groups, then parts, with a cell for each request."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import TypeVar

from msgspec.structs import replace

from ctx_sidecar.analysis.panel.files import path_of
from ctx_sidecar.analysis.panel.first_view import unfolded
from ctx_sidecar.analysis.parts import KIND_LABELS, arrival_of, lacks, whole_size
from ctx_sidecar.analysis.report import best_total, category_detail, connector_halves, share_of
from ctx_sidecar.analysis.search import SearchText
from ctx_sidecar.analysis.sources import source_of
from ctx_sidecar.analysis.unknowns import FRAMING_NOTE, remainder_holds
from ctx_sidecar.core.prompt.breakdown import weakest_precision
from ctx_sidecar.core.prompt.cohorts import (
    Cohort,
    PartWithBlock,
    cohorts_of,
    first_parts,
    known_size,
    part_count,
    without,
)
from ctx_sidecar.core.prompt.content import CATEGORIES
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.prompt.own_names import group_name
from ctx_sidecar.core.text.language import Labels, marked, tr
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

_SEVERAL_WAYS = Labels[Precision]({"estimate": marked("estimate"), "tokenizer": marked("tokenizer")})

_Name = TypeVar("_Name")
Columns = list[list[Cohort]]  # the parts of one row, in each request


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
        self._workspace = requests[0].workspace if requests else None
        self._wholes = [whole_size(request) for request in requests]
        self._parts = [_matching(search, request) if search else request.cohorts for request in requests]

    def rows(self, by: Grouping) -> list[Row]:
        if not self._requests:
            return []
        if by == "category":
            rows = list(self._categories())
        else:
            rows = _largest_first(self._kinds() if by == "kind" else self._sources())
        return rows if self._is_filtered else [*unfolded(rows), self._unattributed()]

    def _categories(self) -> Iterator[Row]:
        grouped = _divided(self._parts, attrgetter("part.category"))
        for category in CATEGORIES:
            if category in grouped or not self._is_filtered:
                yield self._category(category, grouped.get(category) or [[] for _ in self._requests])

    def _category(self, category: Category, parts: Columns) -> Row:
        cells: list[Cell | None] = [
            cell or (_unknown() if lacks(request, category) else _nothing(request))
            for cell, request in zip(self._cells(parts), self._requests, strict=True)
        ]
        note = _part_count(parts) if any(parts) else ""
        is_unsized = any(cohort.first.part.tokens is None for some in parts for cohort in some)
        if note and (is_unsized or any(lacks(request, category) for request in self._requests)):
            note += tr(", partly known")
        if not self._is_filtered and (detail := category_detail(self._requests[0], category)):
            note += f", {detail}"
        return Row(category, CATEGORY_LABELS[category], note, cells, None, self._groups(category, parts))

    def _kinds(self) -> Iterator[Row]:
        grouped = _divided(self._parts, attrgetter("part.kind"))
        for kind, label in KIND_LABELS.items():
            if parts := grouped.get(kind):
                groups = self._groups(kind, parts)
                yield Row(kind, label.capitalize(), _part_count(parts), self._cells(parts), None, groups)

    def _sources(self) -> Iterator[Row]:
        for name, parts in _divided(self._parts, partial(source_of, workspace=self._workspace)).items():
            row = self._group(one_line(name.id), name.label, parts)
            yield replace(row, note=f"{row.note}, {tr('set-up') if name.fixed else tr('piled up')}")

    def _groups(self, parent: str, parts: Columns) -> list[Row]:
        return _largest_first(
            self._group(one_line(f"{parent}/{name}"), group_name(_first(some).block, self._workspace), some)
            for name, some in _divided(parts, attrgetter("part.group")).items()
        )

    def _group(self, row_id: str, name: str, parts: Columns) -> Row:
        rest_id = f"{row_id}/rest"
        largest = _largest_ids(parts, self._parts_before(rest_id))
        shown = [
            {p.part.id: p for cohort in some for p in cohort.pieces if p.part.id in largest} for some in parts
        ]
        rows = [self._part(row_id, [by_id.get(part_id) for by_id in shown]) for part_id in largest]
        # A tool's definition is its group's only part. A level that only repeats the name is left out.
        # A group that can grow keeps that level, or its first part's row would change its id.
        part = _first(parts).part
        if len(rows) == 1 and rows[0].label == one_line(name) and (part.fixed or part.kind == "summary"):
            return replace(rows[0], id=row_id)
        if any(rest := [without(some, largest) for some in parts]):
            smaller = plural(_distinct_count(rest), "smaller part")
            rows.append(Row(rest_id, smaller, "", self._cells(rest), None, [], has_more=True))
        note = ", ".join(filter(None, [_part_count(parts), connector_halves(next(filter(None, parts)))]))
        return Row(row_id, one_line(name), note, self._cells(parts), None, rows)

    def _part(self, parent: str, member: list[PartWithBlock | None]) -> Row:
        request, (part, block) = next(
            (r, piece) for r, piece in zip(self._requests, member, strict=True) if piece
        )
        notes = [KIND_LABELS[part.kind], arrival_of(part), tr("may be gone") if part.maybe_gone else ""]
        resent = self._times_resent(part) if member[0] else 0
        if (carried := resent * (part.tokens or 0)) >= _LEAST_CARRIED:
            notes.append(
                tr(
                    "{carried} resent in {requests}",
                    carried=short_count(carried),
                    requests=plural(resent, "request"),
                )
            )
        note = one_line(", ".join(filter(None, notes)))
        text = None if part.kind == "image" else PartRef(request.id, part.id)
        cells = self._cells([[Cohort([piece], [], piece.size)] if piece else [] for piece in member])
        path = path_of(block, request.workspace)
        return Row(f"{parent}/{part.id}", one_line(part.label), note, cells, text, [], path=path)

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
                tr("Framing"),
                tr(FRAMING_NOTE),
                self._gap_cells(framings, "estimate"),
                None,
                [],
            ),
            Row("unattributed/rest", tr("The rest"), holds, self._gap_cells(rests, "estimate"), None, []),
        ]
        cells = self._gap_cells(gaps, None)
        return Row("unattributed", tr("Unattributed"), tr("the total minus the parts"), cells, None, children)

    def _gap_cells(self, gaps: Sequence[int | None], precision: Precision | None) -> list[Cell | None]:
        """With no precision given, a gap is as exact as the count of the parts."""
        cells: list[Cell | None] = []
        for gap, request, whole in zip(gaps, self._requests, self._wholes, strict=True):
            share = share_of(gap, whole) if gap is not None and gap >= 0 else None
            how = (precision, tr("estimate")) if precision else _how_counted(request.cohorts)
            cells.append(
                _unknown() if gap is None else Cell(gap, figure(gap, precision or "tokenizer"), share, *how)
            )
        return cells


def _matching(search: SearchText, request: CountedRequest) -> list[Cohort]:
    found = {match.part.id for match in search.in_request(request)}
    return cohorts_of([piece for piece in request.pieces if piece.part.id in found])


def _divided(parts: Columns, key: Callable[[PartWithBlock], _Name]) -> dict[_Name, Columns]:
    divided: dict[_Name, Columns] = {}
    for place, some in enumerate(parts):
        for cohort in some:
            divided.setdefault(key(cohort.first), [[] for _ in parts])[place].append(cohort)
    return divided


def _cell(cohorts: list[Cohort], whole: int) -> Cell:
    tokens, (precision, method) = known_size(cohorts), _how_counted(cohorts)
    if tokens is None:
        return _unknown()
    return Cell(tokens, figure(tokens, precision), share_of(tokens, whole), precision, method)


def _how_counted(cohorts: list[Cohort]) -> tuple[Precision, str]:
    """The weakest precision, and its method if there is only one."""
    ways = {(part.precision, part.tokenizer) for part in first_parts(cohorts)}
    for precision in ("estimate", "tokenizer"):
        if methods := {tokenizer or "estimate" for each, tokenizer in ways if each == precision}:
            return precision, one_line(tr(methods.pop())) if len(methods) == 1 else _SEVERAL_WAYS[precision]
    return "unknown", tr("unknown")


def _unknown() -> Cell:
    return Cell(None, tr("unknown"), None, "unknown", tr("unknown"))


def _nothing(request: CountedRequest) -> Cell:
    return Cell(0, "0", 0.0, weakest_precision(first_parts(request.cohorts)), tr("nothing sent"))


def _first(parts: Columns) -> PartWithBlock:
    return next(filter(None, parts))[0].first


def _part_count(parts: Columns) -> str:
    return plural(part_count(next(filter(None, parts))), "part")


def _distinct_count(parts: Columns) -> int:
    if len(parts) == 1:
        return part_count(parts[0])
    return len({part.id for some in parts for cohort in some for part, _ in cohort.pieces})


def _largest_ids(parts: Columns, count: int) -> dict[str, None]:
    """By each part's largest size in any column, the largest first."""
    held = [part for some in parts for cohort in some for part, _ in cohort.pieces]
    # A part stands once in each column, so this many hold `count` different ones.
    largest = heapq.nlargest(count * len(parts), held, key=lambda part: part.tokens or 0)
    return dict.fromkeys(islice(dict.fromkeys(part.id for part in largest), count))


def _largest_first(rows: Iterator[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: -max(cell.tokens or 0 for cell in row.cells if cell))
