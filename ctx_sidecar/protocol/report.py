"""`context/breakdown` and `context/partText`."""

from typing import Annotated, Literal

from msgspec import Meta

from ctx_sidecar.protocol.base import Category, Positive, Precision, RequestChoice, SessionParams, Wire
from ctx_sidecar.protocol.breakdown import Breakdown, Part
from ctx_sidecar.protocol.findings import Finding

Detail = Literal["categories", "groups", "parts"]
Grouping = Literal["category", "kind", "group"]
# "counted" is a lower bound: the request is only partly known.
Basis = Literal["provider", "estimate", "counted"]


class BreakdownParams(SessionParams, frozen=True, kw_only=True):
    request: RequestChoice = "latest"
    detail: Detail = "parts"
    include_text: bool = False
    by: Grouping | None = None
    top: Annotated[int, Meta(ge=0)] | None = None
    budget: Positive | None = None
    findings: bool = False


class Sum(Wire, frozen=True):
    id: str
    label: str
    tokens: int | None
    share: float | None
    part_count: int
    precision: Precision
    detail: str = ""
    category: Category | None = None
    fixed: bool | None = None


class LargePart(Wire, frozen=True):
    part: Part
    share: float | None


class Budget(Wire, frozen=True):
    limit: int
    used: int
    basis: Basis
    percent: float
    remaining: int  # negative when over


class Report(Breakdown, frozen=True):
    """Each addition but the limits and the lead is None unless it was asked for."""

    size: int | None = None  # the window on record
    assumed_size: int | None = None
    compact_at: int | None = None
    assumed_compact_at: int | None = None
    used: int | None = None  # the best figure for the whole request
    basis: Basis | None = None
    leading: list[Sum] | None = None
    sums: list[Sum] | None = None
    largest: list[LargePart] | None = None
    budget: Budget | None = None
    findings: list[Finding] | None = None


class PartTextParams(SessionParams, frozen=True, kw_only=True):
    request_id: str
    part_id: str


class PartText(Wire, frozen=True):
    text: str
