"""The breakdown panel, worded and ordered, so that an editor only has to draw it.

Every string is plain text on one line, free of control characters. A client must never read markup in it.
"""

from typing import Annotated, Literal

from msgspec import Meta

from ctx_sidecar.protocol.base import Answer, Positive, Precision, RequestChoice, RequestState, Wire
from ctx_sidecar.protocol.find import LONGEST_SEARCH
from ctx_sidecar.protocol.report import Grouping
from ctx_sidecar.protocol.usage import Display, SetupOffer, UsageParams


class Fact(Wire, frozen=True):
    label: str  # "Session", "Model", "Branch", "Status"
    value: str
    id: str = ""  # in the one with the id "status", show `display.status` of a later push at once
    is_detail: bool = False  # an id or the like, for a hover or a key


class Segment(Wire, frozen=True):
    id: str  # a category's id, "unattributed" or "free"; empty segments are left out
    label: str
    text: str  # "4,318 (25.0%)"; the share is of the request, as in the rows
    share: float  # of the whole bar, 0 to 1


class BarLimit(Wire, frozen=True):
    kind: Literal["compaction", "window"]
    share: float  # where to mark the bar: at its end, 1, unless the request is past the limit
    text: str  # "compacts at 167,000", "window of 200,000 (assumed)"


class Column(Wire, frozen=True):
    """One request. "latest" gives the last answered one, then a pending one if there is any."""

    request_id: str
    state: RequestState
    title: str  # "Last answered", "Pending"
    summary: str  # "17,071 of 262,144 tokens (6.5%), reported by the provider"
    bar: list[Segment]  # spans the limit where one is known, else the request
    limit: BarLimit | None = None
    limit_note: str | None = None  # says that no limit is known; the bar must then not look full
    number: int | None = None  # as in the chart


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
    children: list["Row"]  # groups, then parts; beyond a page of parts, one row sums the rest
    is_open: bool = False  # unfold it at first view
    path: str | None = None  # absolute, of the file that the part came from; it may no longer exist
    has_more: bool = False  # it sums smaller parts; with its id in `more`, a page of them stands before it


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
    number: int  # from 1
    stack: list[int] | None  # tokens for each layer; their sum is `input`, or more where estimates are high


class ChartLayer(Wire, frozen=True):
    id: str  # a category's id, or "unattributed"
    label: str


class ChartBar(ChartPoint, frozen=True):
    """The largest of a run of requests. `mark` is the weightiest of them all."""

    first: int  # the numbers of the run's first and last request
    last: int


class Chart(Wire, frozen=True):
    points: list[ChartPoint]  # the measured requests, oldest first; empty with `chartWidth`
    window: int | None  # only a recorded one
    plot: list[str]  # the same chart in characters, at most 72 columns wide
    summary: list[str]  # totals, growth, turns left, cost, the latest cache break
    compact_at: int | None  # only a recorded one
    layers: list[ChartLayer]  # from the bottom up
    bars: list[ChartBar]  # with `chartWidth`: at most that many, which cover every measured request
    height: int  # the top of the scale, in tokens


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
    counted: str  # how the parts were counted, in one sentence; empty if there are none
    setup: SetupOffer | None  # as in `context/usage`


class PanelParams(UsageParams, frozen=True, kw_only=True):
    request: RequestChoice = "latest"
    by: Grouping = "category"
    filter: Annotated[str, Meta(max_length=LONGEST_SEARCH)] = ""
    number: Positive | None = None  # opens the request with this number, in the place of `request`
    chart_width: Annotated[int, Meta(ge=1, le=10_000)] | None = None  # gives `bars` in the place of `points`
    more: list[str] | None = None  # ids of `hasMore` rows, once a page; even [] makes first pages short
