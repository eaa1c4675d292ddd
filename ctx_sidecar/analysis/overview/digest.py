"""One session in labels and numbers: all that a look across sessions needs, and no message text."""

from msgspec import Struct

from ctx_sidecar.analysis.tool_use import ToolUse
from ctx_sidecar.protocol.base import Category
from ctx_sidecar.protocol.cost import Cost, CostSource
from ctx_sidecar.protocol.overview import EvidentCause, IntakeKind, OfferKind, SetupBasis

OfferName = tuple[OfferKind, str]


class Spent(Struct, frozen=True, array_like=True, gc=False):
    """A request that is on this session's bill."""

    at: float
    input: int | None  # None unless it was measured
    dollars: float | None
    source: CostSource | None
    rate: float | None = None  # what it paid for one token of the set-up


class LostCache(Struct, frozen=True, array_like=True, gc=False):
    at: float
    cause: EvidentCause
    tokens: int
    cost: Cost | None


class FirstRequest(Struct, frozen=True, array_like=True):
    """What the session paid before any work."""

    at: float
    tokens: int
    basis: SetupBasis
    known: dict[Category, int]


class Offered(Struct, frozen=True, array_like=True):
    """What every request from `first_at` to `last_at` sent, with the tokens of each."""

    first_at: float
    last_at: float
    sizes: list[tuple[OfferKind, str, int]]


class Uses(Struct, frozen=True, array_like=True):
    """The calls of one tool or connector, or the loadings of one skill."""

    kind: OfferKind
    name: str
    times: list[float] = []  # oldest first


class Results(Struct, frozen=True, array_like=True):
    """What one command, file or tool brought in."""

    kind: IntakeKind
    name: str
    times: list[float] = []  # of the requests that first sent them, oldest first
    sizes: list[int] = []


class Contents(Struct, frozen=True):
    """What the session's requests held. Finding it takes rebuilding some of them."""

    first: FirstRequest | None
    offered: list[Offered]
    used: list[Uses]
    intake: list[Results]
    tool_use: ToolUse
    has_messages: bool  # some of them are on record


class Digest(Struct, frozen=True):
    requests: list[Spent]  # oldest first; without those that failed, or that a fork copied
    side_calls: list[Spent]
    compactions: list[float]  # their times
    cache_breaks: list[LostCache] | None  # None where no cached tokens are reported
    contents: Contents | None = None  # None until someone needs them
    damage: str | None = None  # the first thing that could not be read
