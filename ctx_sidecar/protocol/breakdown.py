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
    number: int | None = None  # in the timeline; it takes a whole walk, so a breakdown needs `findings`


class Part(Wire, frozen=True):
    id: str  # the same from one request to the next
    category: Category
    group: str
    kind: Kind
    label: str
    source: str  # where it sits in the request, or came from
    entry_id: str | None
    tool_call_id: str | None
    tokens: int | None
    precision: Precision
    tokenizer: str | None
    text: str | UnsetType = UNSET  # only with `includeText`
    fixed: bool = False  # it comes with the set-up; otherwise the session has piled it up
    maybe_gone: bool = False  # the input has since fallen with no trace on disk, so `tokens` is null
    first_request: int | None = None  # the number of the request that first sent it


class Group(Wire, frozen=True):
    id: str
    label: str
    tokens: int | None
    part_count: int


class CategoryTotal(Wire, frozen=True):
    id: Category
    tokens: int | None  # the sum of its known parts; null when none is known
    precision: Precision  # the weakest of its counted parts
    groups: list[Group]


class Breakdown(Answer, frozen=True):
    request: RequestInfo | None
    coverage: Literal["complete", "partial"]  # "complete": every part is known, if not its size
    missing: list[Missing]
    total: int | None  # the provider's, for this very request
    counted: int  # the sum of the parts
    unattributed: int | None  # total - counted; may be negative
    estimated_total: int | None  # counted + framing; made without looking at `total`
    categories: list[CategoryTotal]  # always the five, in a fixed order
    parts: list[Part]
    framing: int | None = None  # the provider's known framing, a part of `unattributed`
