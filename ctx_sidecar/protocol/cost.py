"""What requests cost, and what a cache break wasted."""

from typing import Literal

from ctx_sidecar.protocol.base import Wire
from ctx_sidecar.protocol.breakdown import Part

CostSource = Literal["kernel", "setting", "catalog"]
CacheBreakCause = Literal["modelChange", "compaction", "thinkingLevel", "part", "idle", "unknown"]


class Cost(Wire, frozen=True):
    dollars: float
    source: CostSource


class TotalCost(Wire, frozen=True):
    dollars: float
    sources: list[CostSource]
    unpriced: int  # measured requests that it leaves out


class CacheBreak(Wire, frozen=True):
    before: int  # cached tokens, as is `after`
    after: int
    cause: CacheBreakCause
    part: Part | None  # the first that differs
    idle_seconds: float
    text: str
    lost: int  # tokens that the request before had sent, and that were not read from the cache
    cost: Cost | None  # of those, beyond their price when cached
