"""`context/timeline`."""

from typing import Annotated, Literal

from msgspec import Meta

from ctx_sidecar.protocol.base import Answer, Category, Positive, Precision, RequestState, SessionParams, Wire
from ctx_sidecar.protocol.breakdown import Part
from ctx_sidecar.protocol.cost import CacheBreak, Cost, TotalCost

BranchEvent = Literal["compaction", "historyRewritten", "modelChange", "configChange"]
Mark = BranchEvent | Literal["cacheBreak", "untracedFall"]


class TimelineParams(SessionParams, frozen=True, kw_only=True):
    top: Annotated[int, Meta(ge=0)] = 10  # the length of `carried`
    limit: Positive | None = None  # only this many requests, the newest; numbers and sums stay the session's
    before: Positive | None = None  # only the requests with a lower number


class Growth(Wire, frozen=True):
    category: Category
    group: str
    tokens: int


class Carried(Wire, frozen=True):
    part: Part
    request_id: str  # the last request known to hold it
    requests: int  # the measured requests that sent it again, after the first
    tokens: int  # the part's tokens, summed over those requests
    precision: Precision
    cost: Cost | None  # from a price list; null unless each of those requests has a price
    exact: bool  # false: it may have come in earlier than could be seen, so these are lower bounds


class Forecast(Wire, frozen=True):
    growth_per_turn: float
    turns_seen: int  # the mean is over this many turns
    turns_to_warning: int | None  # whole turns that still fit below it; null without that limit, or growth
    turns_to_window: int | None
    turns_to_compaction: int | None


class SubagentShare(Wire, frozen=True):
    count: int
    requests: int
    sent: int
    cost: TotalCost | None


class TimelineRequest(Wire, frozen=True):
    number: int  # from 1, as is `turn`
    turn: int
    id: str
    model: str
    state: RequestState  # never "projected"
    at: str
    input: int | None
    cached: int | None
    output: int | None
    change: int | None  # from the measured request before it
    sent_so_far: int
    cost: Cost | None
    marks: list[Mark]
    grew: list[Growth] | None  # its new parts by source, largest first; null where that is unknown
    cache_break: CacheBreak | None
    is_copied: bool  # a fork took it over from its parent, so it has no cost here


class KernelTotal(Wire, frozen=True):
    dollars: float  # with subagents and side calls
    requests_since: int


class SideCalls(Wire, frozen=True):
    requests: int
    sent: int
    cost: TotalCost | None


class Timeline(Answer, frozen=True):
    requests: list[TimelineRequest]  # the live branch, oldest first
    sent: int  # summed over the measured requests, as are `cached` and `output`
    cached: int | None
    output: int
    growth_factor: float | None  # the last measured input over the first
    forecast: Forecast | None  # null without enough history
    window: int | None  # for the live model, as are `compactAt` and `warningAt`
    window_is_assumed: bool
    compact_at: int | None
    compact_at_is_assumed: bool
    warning_at: int | None
    cost: TotalCost | None  # of `requests`, without those that a fork copied
    unpriced_models: list[str]  # why a cost is absent
    kernel_total: KernelTotal | None
    subagents: SubagentShare | None
    side_calls: SideCalls | None  # such as a compaction's summary; in none of the sums above
    unrecorded_summaries: int  # compactions whose summarising request left no usage
    carried: list[Carried]  # the most tokens first; only parts that were resent
    unexamined: int  # requests whose parts could not be read
    request_count: int  # on the whole branch
