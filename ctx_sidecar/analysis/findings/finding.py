"""A finding, and what the rules look at."""

from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import Struct

from ctx_sidecar.analysis.history import History
from ctx_sidecar.analysis.limit import Limit
from ctx_sidecar.analysis.parts import Piece, pieces, whole_size
from ctx_sidecar.analysis.phrases import percent
from ctx_sidecar.core.answers import Answer, RequestInfo, Wire
from ctx_sidecar.core.exchanges import CountedRequest
from ctx_sidecar.core.prompt import Block, Missing
from ctx_sidecar.core.remedies import ANY_AGENT, Remedies

Rule = Literal[
    "oldResults",
    "supersededResults",
    "thinking",
    "unusedConnector",
    "unusedTool",
    "oversizedResult",
    "duplicate",
    "leftoverResults",
    "largeInstructions",
    "largeSkillListing",
    "buriedInstructions",
    "foldedMessages",
]

# For this many requests after a compaction, to compact is advice that has just been followed.
_JUST_COMPACTED = 3


class Finding(Wire, frozen=True):
    rule: Rule
    tokens: int  # the most that acting on it would free in each request
    title: str
    evidence: str
    step: str
    part_ids: list[str]  # the largest first; for "foldedMessages", the oldest first

    @property
    def headline(self) -> str:
        return f"{self.title} (frees up to {self.tokens:,} tokens)" if self.tokens else self.title


class Findings(Answer, frozen=True):
    request: RequestInfo | None
    findings: list[Finding]
    missing: list[Missing]  # what could not be examined


class Circumstances(Struct, frozen=True, kw_only=True):
    """What is known around a request. A saved body has none of it."""

    history: History | None = None
    remedies: Remedies = ANY_AGENT
    limit: Limit | None = None
    warning_percent: float = 100
    # The next request, where the context has been reshaped since this one: what it lacks is dealt with.
    reshaped: CountedRequest | None = None
    # The calls of the session's subagents, and of the project's other recent sessions.
    calls_elsewhere: Callable[[], list[Block]] = list


class Examination:
    """One request, as the rules go through it."""

    def __init__(self, request: CountedRequest, circumstances: Circumstances) -> None:
        self.request, self.circumstances = request, circumstances
        self.history, self.remedies = circumstances.history, circumstances.remedies
        self.index = self.history.index_of(request) if self.history else None
        self.whole = whole_size(request)
        self.pieces = list(pieces(request))
        remaining = {part.id for part in (circumstances.reshaped or request).parts}
        # Parts of known size that are still sent, and that no finding has claimed yet.
        self.open = [p for p in self.pieces if p.part.tokens is not None and p.part.id in remaining]

    def claim(self, part_ids: list[str]) -> None:
        claimed = set(part_ids)
        self.open = [piece for piece in self.open if piece.part.id not in claimed]

    def amount(self, tokens: int) -> str:
        return f"{tokens:,} tokens, {percent(tokens / self.whole)} of the request"

    @property
    def has_just_compacted(self) -> bool:
        if self.history is None or self.index is None:
            return False
        latest = len(self.history.requests) if self.circumstances.reshaped else self.index
        return "compaction" in self.history.events_between(max(latest - _JUST_COMPACTED, 0), latest)

    @property
    def way_to_shed(self) -> str | None:
        """How to be rid of what has piled up. None if there is no way, or it has just been taken."""
        return None if self.has_just_compacted else self.remedies.compact or self.remedies.start_afresh


def ids_of(some: Iterable[Piece]) -> list[str]:
    return [piece.part.id for piece in sorted(some, key=lambda piece: -piece.size)]


def by_group(some: Iterable[Piece]) -> dict[str, list[Piece]]:
    groups: dict[str, list[Piece]] = {}
    for piece in some:
        groups.setdefault(piece.part.group, []).append(piece)
    return groups


def advised(occasion: str, remedy: str, name: str = "") -> str:
    """For example "Unless this work needs it, run /mcp and disable maps."."""
    return f"{occasion}, {remedy[0].lower()}{remedy[1:].replace('{name}', name)}."
