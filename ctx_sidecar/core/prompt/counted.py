"""One request, cut into parts and counted."""

from msgspec import Struct

from ctx_sidecar.core.prompt.content import Block
from ctx_sidecar.protocol.base import Missing, Precision, RequestState
from ctx_sidecar.protocol.breakdown import Origin, Part


class CountedRequest(Struct, frozen=True):
    """One request, cut up and counted. `parts[i]` describes `blocks[i]`, in the order sent."""

    id: str
    model: str
    state: RequestState
    origin: Origin
    total: int | None  # the provider's
    size: int | None
    blocks: list[Block]
    parts: list[Part]
    missing: list[Missing]
    framing: int
    workspace: str | None = None
    keeps_thinking: bool = True
    thinking_level: str | None = None
    former_sizes: dict[str, int] = {}  # of the parts that may be gone, by their ids
    number: int | None = None  # in the timeline, where the whole branch has been read
    expected: int | None = None  # the estimate of the next request, if this is that request

    @property
    def counted(self) -> int:
        return sum(part.tokens or 0 for part in self.parts)

    @property
    def estimated_total(self) -> int:
        return self.counted + self.framing if self.expected is None else self.expected


class Count(Struct, frozen=True):
    tokens: int | None  # None exactly when the precision is "unknown"
    precision: Precision
    tokenizer: str | None  # how it was made: "o200k_base", "ctok v3 (reconstruction)", ...


class Measurement(Struct, frozen=True):
    counts: list[Count | None]  # one for each block; None where the provider drops it before the model
    framing: int  # what the provider adds around the blocks
    keeps_thinking: bool  # whether thinking stays once its turn is over
