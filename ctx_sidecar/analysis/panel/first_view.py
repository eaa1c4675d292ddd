"""Which rows are unfolded when the panel opens: those that hold the answer, as far as a screen has room."""

from msgspec.structs import replace

from ctx_sidecar.protocol.panel import Row

_LEAST_SHARE = 0.15
_MOST_CHILDREN = 25  # of a group; with more, the rows below it would be out of sight
_MOST_GROUPS = 2


def unfolded(rows: list[Row]) -> list[Row]:
    """The largest top row and the other large ones are open, and so are the largest groups of parts."""
    with_children = [row for row in rows if row.children]
    groups = [each for row in with_children for each in (row.children if _holds_groups(row) else [row])]
    short = [group for group in groups if 0 < len(group.children) <= _MOST_CHILDREN]
    chosen = {group.id for group in _largest(short)[:_MOST_GROUPS] if _share(group) >= _LEAST_SHARE}
    for place, row in enumerate(_largest(with_children)):
        if _holds_groups(row) and (place == 0 or _share(row) >= _LEAST_SHARE):
            chosen.add(row.id)
    return [_opened(row, chosen) for row in rows]


def _opened(row: Row, chosen: set[str]) -> Row:
    if row.id not in chosen:
        return row
    return replace(row, is_open=True, children=[_opened(child, chosen) for child in row.children])


def _holds_groups(row: Row) -> bool:
    return any(child.children for child in row.children)


def _largest(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=_share, reverse=True)


def _share(row: Row) -> float:
    return max((cell.share or 0.0 for cell in row.cells if cell), default=0.0)
