"""The breakdown panel, worded and ordered, so that an editor only has to draw it.

Every string is plain text on one line, free of control characters. A client must never read markup in it.
"""

from typing import Annotated

from msgspec import Meta

from ctx_sidecar.protocol.base import Answer, Precision, RequestChoice, RequestState, SessionParams, Wire
from ctx_sidecar.protocol.find import LONGEST_SEARCH
from ctx_sidecar.protocol.report import Grouping
from ctx_sidecar.protocol.usage import Display


class Fact(Wire, frozen=True):
    label: str  # "Session", "Model", "Branch", "Status"
    value: str


class Segment(Wire, frozen=True):
    id: str  # a category's id, "unattributed" or "free"; empty segments are left out
    label: str
    text: str  # "4,318 (25%)"
    share: float  # of the whole bar, 0 to 1


class Column(Wire, frozen=True):
    """One request. "latest" gives the last answered one, then a pending one if there is any."""

    request_id: str
    state: RequestState
    title: str  # "Last answered", "Pending"
    summary: str  # "17,071 of 262,144 tokens (6.5%), reported by the provider"
    bar: list[Segment]  # spans the limit where one is known, else the request


class Cell(Wire, frozen=True):
    tokens: int | None  # for sorting
    text: str  # "4,318", "~4,318" for an estimate, or "unknown"
    share: float | None  # of the request, 0 to 1
    precision: Precision
    method: str  # "o200k_base", "estimate", ...


class PartRef(Wire, frozen=True):
    """The params that `context/partText` needs, beside the session."""

    request_id: str
    part_id: str


class Row(Wire, frozen=True):
    id: str  # the same from one panel to the next, so that folds and the cursor can be kept
    label: str
    note: str  # "12 parts", "tool result, request 7"
    cells: list[Cell | None]  # one for each column; null where that request does not hold it
    part: PartRef | None  # on a row that has text to open, at any depth
    children: list["Row"]  # groups, then parts; beyond 100 parts, one row sums the rest


class Notice(Wire, frozen=True):
    """Something missing, or a problem."""

    text: str
    setup: str | None  # a kernel's name, if `context/setup` would mend it


class Advice(Wire, frozen=True):
    title: str  # says what was found, and the tokens that it would free
    evidence: str
    step: str
    part: PartRef | None


class ChartPoint(Wire, frozen=True):
    request_id: str  # pass {"id": ...} as `request` to open it
    input: int
    cached: int | None
    mark: str | None  # "compaction", "untracedFall", "modelChange" or "cacheBreak"
    text: str  # describes the request in one line


class Chart(Wire, frozen=True):
    points: list[ChartPoint]  # the measured requests, oldest first
    window: int | None  # only a recorded one
    plot: list[str]  # the same chart in characters, at most 72 columns wide
    summary: list[str]  # totals, growth, turns left, cost, the latest cache break
    compact_at: int | None  # only a recorded one


class Panel(Answer, frozen=True):
    display: Display
    facts: list[Fact]  # session, model, branch, status, and the change since the request before
    columns: list[Column]
    rows: list[Row]  # categories, kinds or sources, then "unattributed"; with a filter, only what matches
    notices: list[Notice]
    advice: list[Advice]  # the first eight findings of the last column
    chart: Chart | None
    matches: list[str]  # with a filter: whether the text is there, and where it dropped out
    shown: RequestChoice  # the `request` that was asked for
    lead: list[str]  # the few sources that hold most of the first column, a line each


class PanelParams(SessionParams, frozen=True, kw_only=True):
    request: RequestChoice = "latest"
    by: Grouping = "category"
    filter: Annotated[str, Meta(max_length=LONGEST_SEARCH)] = ""
