"""The panel's tree: categories or kinds, then groups, then parts, with a cell for each request."""

from collections.abc import Callable, Iterator

from ctx_sidecar.analysis.parts import KIND_LABELS, lacks, whole_size
from ctx_sidecar.analysis.phrases import figure, plural
from ctx_sidecar.analysis.report import Grouping, share_of
from ctx_sidecar.analysis.search import Needle
from ctx_sidecar.core.answers import Part
from ctx_sidecar.core.breakdown import known_sum, weakest_precision
from ctx_sidecar.core.exchanges import CountedRequest
from ctx_sidecar.core.panel import Cell, PartRef, Row
from ctx_sidecar.core.prompt import CATEGORIES, Category
from ctx_sidecar.core.wording import CATEGORY_LABELS, one_line, short_count

# The rest of a longer group becomes one row. The filter still reaches its parts.
_MOST_PARTS = 100
_LEAST_CARRIED = 10_000
_UNKNOWN = Cell(None, "unknown", None, "unknown", "unknown")

Columns = list[list[Part]]  # the parts of one row, in each request


class Tree:
    """`resendings` says how many requests have resent a part of the first column, where that is known."""

    def __init__(
        self, requests: list[CountedRequest], needle: Needle | None, resendings: dict[str, int]
    ) -> None:
        self._requests, self._resendings, self._is_filtered = requests, resendings, needle is not None
        self._wholes = [whole_size(request) for request in requests]
        self._parts = [[m.part for m in needle.in_request(r)] if needle else r.parts for r in requests]

    def rows(self, by: Grouping) -> list[Row]:
        if not self._requests:
            return []
        rows = list(self._categories()) if by == "category" else _largest_first(self._kinds())
        return rows if self._is_filtered else [*rows, self._unattributed()]

    def _categories(self) -> Iterator[Row]:
        grouped = _divided(self._parts, lambda part: part.category)
        for category in CATEGORIES:
            if category in grouped or not self._is_filtered:
                yield self._category(category, grouped.get(category) or [[] for _ in self._requests])

    def _category(self, category: Category, parts: Columns) -> Row:
        cells: list[Cell | None] = [
            cell or (_UNKNOWN if lacks(request, category) else _nothing(request))
            for cell, request in zip(self._cells(parts), self._requests, strict=True)
        ]
        note = _part_count(parts) if any(parts) else ""
        if note and any(lacks(request, category) for request in self._requests):
            note += ", partly known"
        return Row(category, CATEGORY_LABELS[category], note, cells, None, self._groups(category, parts))

    def _kinds(self) -> Iterator[Row]:
        grouped = _divided(self._parts, lambda part: part.kind)
        for kind, label in KIND_LABELS.items():
            if parts := grouped.get(kind):
                groups = self._groups(kind, parts)
                yield Row(kind, label.capitalize(), _part_count(parts), self._cells(parts), None, groups)

    def _groups(self, parent: str, parts: Columns) -> list[Row]:
        groups = _divided(parts, lambda part: part.group)
        return _largest_first(
            self._group(one_line(f"{parent}/{name}"), name, some) for name, some in groups.items()
        )

    def _group(self, row_id: str, name: str, parts: Columns) -> Row:
        members = sorted(_divided(parts, lambda part: part.id).values(), key=_size, reverse=True)
        rows = [self._part(row_id, member) for member in members[:_MOST_PARTS]]
        # A tool's definition is its group's only part. A level that only repeats the name is left out.
        if len(rows) == 1 and rows[0].label == one_line(name):
            return Row(row_id, rows[0].label, rows[0].note, rows[0].cells, rows[0].part, [])
        if rest := members[_MOST_PARTS:]:
            merged = [[part for member in rest for part in member[place]] for place in range(len(parts))]
            rows.append(
                Row(f"{row_id}/rest", plural(len(rest), "smaller part"), "", self._cells(merged), None, [])
            )
        return Row(row_id, one_line(name), _part_count(parts), self._cells(parts), None, rows)

    def _part(self, parent: str, member: Columns) -> Row:
        request, part = next((r, some[0]) for r, some in zip(self._requests, member, strict=True) if some)
        notes = [KIND_LABELS[part.kind], part.source]
        resent = self._resendings.get(part.id, 0)
        if (carried := resent * (part.tokens or 0)) >= _LEAST_CARRIED:
            notes.append(f"{short_count(carried)} resent in {plural(resent, 'request')}")
        note = one_line(", ".join(filter(None, notes)))
        text = None if part.kind == "image" else PartRef(request.id, part.id)
        return Row(f"{parent}/{part.id}", one_line(part.label), note, self._cells(member), text, [])

    def _cells(self, parts: Columns) -> list[Cell | None]:
        return [_cell(some, whole) if some else None for some, whole in zip(parts, self._wholes, strict=True)]

    def _unattributed(self) -> Row:
        cells: list[Cell | None] = []
        for request, whole in zip(self._requests, self._wholes, strict=True):
            if request.total is None:
                cells.append(_UNKNOWN)
                continue
            gap = request.total - request.counted
            share = share_of(gap, whole) if gap >= 0 else None
            parts = _cell(request.parts, whole)  # the gap is as exact as their count
            cells.append(Cell(gap, figure(gap), share, parts.precision, parts.method))
        return Row("unattributed", "Unattributed", "the provider's total minus the parts", cells, None, [])


def _divided(parts: Columns, key: Callable[[Part], str]) -> dict[str, Columns]:
    divided: dict[str, Columns] = {}
    for place, some in enumerate(parts):
        for part in some:
            divided.setdefault(key(part), [[] for _ in parts])[place].append(part)
    return divided


def _cell(parts: list[Part], whole: int) -> Cell:
    tokens, precision = known_sum(parts), weakest_precision(parts)
    if tokens is None:
        return _UNKNOWN
    methods = {part.tokenizer or "estimate" for part in parts if part.precision == precision}
    method = one_line(methods.pop()) if len(methods) == 1 else precision
    return Cell(tokens, figure(tokens, precision), share_of(tokens, whole), precision, method)


def _nothing(request: CountedRequest) -> Cell:
    return Cell(0, "0", 0.0, weakest_precision(request.parts), "nothing sent")


def _part_count(parts: Columns) -> str:
    return plural(len(next(filter(None, parts))), "part")


def _size(member: Columns) -> int:
    return max(part.tokens or 0 for some in member for part in some)


def _largest_first(rows: Iterator[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: -max(cell.tokens or 0 for cell in row.cells if cell))
