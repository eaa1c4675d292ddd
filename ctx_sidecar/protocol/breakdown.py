"""A request cut into parts. Most methods' results refer to these."""

from typing import Literal

from msgspec import UNSET, UnsetType

from ctx_sidecar.protocol.base import Answer, Category, Kind, Missing, Precision, RequestState, Wire

Origin = Literal["recorded", "transcript", "snapshot"]


class RequestInfo(Wire, frozen=True):
    id: str
    model: str
    state: RequestState
    origin: Origin
    number: int | None = None


class Part(Wire, frozen=True):
    id: str
    category: Category
    group: str
    kind: Kind
    label: str
    source: str
    entry_id: str | None
    tool_call_id: str | None
    tokens: int | None
    precision: Precision
    tokenizer: str | None
    text: str | UnsetType = UNSET
    fixed: bool = False
    maybe_gone: bool = False
    first_request: int | None = None


class Group(Wire, frozen=True):
    id: str
    label: str
    tokens: int | None
    part_count: int


class CategoryTotal(Wire, frozen=True):
    id: Category
    tokens: int | None
    precision: Precision
    groups: list[Group]


class Breakdown(Answer, frozen=True):
    request: RequestInfo | None
    coverage: Literal["complete", "partial"]
    missing: list[Missing]
    total: int | None
    counted: int
    unattributed: int | None
    estimated_total: int | None
    categories: list[CategoryTotal]
    parts: list[Part]
    framing: int | None = None
