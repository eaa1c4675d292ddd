"""`context/diff`."""

from ctx_sidecar.protocol.base import (
    Answer,
    Category,
    Missing,
    Precision,
    RequestChoice,
    SessionParams,
    SessionRef,
    Wire,
)
from ctx_sidecar.protocol.breakdown import Part, RequestInfo
from ctx_sidecar.protocol.cost import CacheBreak


class DiffParams(SessionParams, frozen=True, kw_only=True):
    request: RequestChoice = "latest"  # with `session`, the later side
    base_request: RequestChoice | None = None  # by default the one before, or `baseSession`'s latest
    base_session: SessionRef | None = None
    include_text: bool = False  # in `compaction.userMessages`


class Side(Wire, frozen=True):
    kernel: str
    session_id: str
    request: RequestInfo
    total: int | None
    counted: int


class PartChange(Wire, frozen=True):
    before: Part
    after: Part

    @property
    def tokens(self) -> int | None:
        if self.before.tokens is None or self.after.tokens is None:
            return None
        return self.after.tokens - self.before.tokens


class CategoryChange(Wire, frozen=True):
    id: Category
    before: int | None
    after: int | None
    change: int | None  # null unless both are known to the same extent
    precision: Precision  # the weaker of the two


class Dropped(Wire, frozen=True):
    """What a compaction took out of the conversation, and what it put in its place."""

    part_count: int
    tokens: int
    summary_tokens: int | None
    user_messages: list[Part]  # oldest first


class Diff(Answer, frozen=True):
    before: Side
    after: Side
    categories: list[CategoryChange]
    added: list[Part]  # in the order sent, as are `removed` and `changed`
    removed: list[Part]
    changed: list[PartChange]
    unchanged: int
    missing: list[Missing]  # of either side
    compaction: Dropped | None  # if one lies between them; `removed` holds what it dropped
    cache_break: CacheBreak | None  # within one session only
