"""A request with what became of it, whether the transcript, the records or both tell of it."""

from msgspec import Struct

from ctx_sidecar.core.answers import Origin, Part, RequestState
from ctx_sidecar.core.entries import Entry, Outcome, TokenUsage
from ctx_sidecar.core.prompt import Block, Missing
from ctx_sidecar.core.records import RequestRecord


class Exchange(Struct, frozen=True):
    id: str  # the request's id on the wire
    model: str
    sent_at: float
    at: float  # when it ended; `sent_at` while it is pending
    outcome: Outcome | None  # None while it is pending
    usage: TokenUsage | None = None
    size: int | None = None  # its window, if one was recorded
    entry: Entry | None = None  # its reply or request entry in the transcript
    record: RequestRecord | None = None
    requested_model: str | None = None  # what the kernel asked for, if the reply names another model

    @property
    def state(self) -> RequestState:
        if self.outcome is None:
            return "pending"
        return "answered" if self.usage or self.outcome in ("complete", "toolUse") else "failed"


# A branch as the rules see it: each reply or request entry has become an Exchange.
Step = Entry | Exchange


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
