"""`context/breakdown` and `context/partText`."""

from typing import Annotated, Literal

from msgspec import Meta

from ctx_sidecar.protocol.base import Category, Positive, Precision, RequestChoice, SessionParams, Wire
from ctx_sidecar.protocol.breakdown import Breakdown, Part
from ctx_sidecar.protocol.findings import Finding

Detail = Literal["categories", "groups", "parts"]
Grouping = Literal["category", "kind", "group"]
Basis = Literal["provider", "estimate", "counted"]


class BreakdownParams(SessionParams, frozen=True, kw_only=True):
    request: RequestChoice = "latest"  # "answered": the sample's; "next": a projection
    detail: Detail = "parts"
    include_text: bool = False
    by: Grouping | None = None  # "group": by tool, server, skill and file
    top: Annotated[int, Meta(ge=0)] | None = None
    budget: Positive | None = None
    findings: bool = False


class Sum(Wire, frozen=True):
    id: str
    label: str
    tokens: int | None
    share: float | None  # 0 to 1, of the larger of `total` and `counted`
    part_count: int
    precision: Precision
    detail: str = ""  # "in 61 files"
    category: Category | None = None  # of a source, as is `fixed`
    fixed: bool | None = None


class LargePart(Wire, frozen=True):
    part: Part
    share: float | None  # 0 to 1, of the larger of `total` and `counted`


class Budget(Wire, frozen=True):
    limit: int
    used: int
    basis: Basis  # "counted": the request is only partly known, so `used` is a lower bound
    percent: float
    remaining: int  # negative when over


class Report(Breakdown, frozen=True):
    """`sums`, `largest`, `budget` and `findings` are null unless they were asked for."""

    size: int | None = None  # the window recorded for this request
    assumed_size: int | None = None  # without one: as in `context/usage`
    compact_at: int | None = None  # as in `context/usage`, for the live model only
    assumed_compact_at: int | None = None
    used: int | None = None  # the best figure for the whole request
    basis: Basis | None = None  # of `used`, as in a `Budget`
    leading: list[Sum] | None = None  # the few sources that hold most of it; "unattributed" may be one
    sums: list[Sum] | None = None  # with `by`: the five categories in order, or else the largest first
    largest: list[LargePart] | None = None  # with `top`
    budget: Budget | None = None
    findings: list[Finding] | None = None


class PartTextParams(SessionParams, frozen=True, kw_only=True):
    request_id: str
    part_id: str


class PartText(Wire, frozen=True):
    text: str
