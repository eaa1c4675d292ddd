"""A finding, and the request that the rules look at."""

from collections.abc import Iterable
from typing import Literal

from ctx_sidecar.analysis.history import History
from ctx_sidecar.analysis.parts import Piece, pieces, whole_size
from ctx_sidecar.analysis.phrases import percent
from ctx_sidecar.core.answers import Answer, RequestInfo, Wire
from ctx_sidecar.core.exchanges import CountedRequest
from ctx_sidecar.core.prompt import Missing

Rule = Literal[
    "unusedConnector",
    "unusedTool",
    "oversizedResult",
    "duplicate",
    "leftoverResults",
    "largeInstructions",
    "largeSkillListing",
    "buriedInstructions",
]


class Finding(Wire, frozen=True):
    rule: Rule
    tokens: int  # the most that acting on it would free in each request
    title: str
    evidence: str
    step: str
    part_ids: list[str]  # the largest first

    @property
    def headline(self) -> str:
        return f"{self.title} (frees up to {self.tokens:,} tokens)" if self.tokens else self.title


class Findings(Answer, frozen=True):
    request: RequestInfo | None
    findings: list[Finding]
    missing: list[Missing]  # what could not be examined


class Subject:
    def __init__(self, request: CountedRequest, history: History | None) -> None:
        self.request = request
        self.index = history.index_of(request) if history else None
        self.history = history
        self.whole = whole_size(request)
        self.pieces = list(pieces(request))
        # Parts of known size that no finding has claimed yet.
        self.open = [piece for piece in self.pieces if piece.part.tokens is not None]

    def claim(self, part_ids: list[str]) -> None:
        claimed = set(part_ids)
        self.open = [piece for piece in self.open if piece.part.id not in claimed]

    def amount(self, tokens: int) -> str:
        return f"{tokens:,} tokens, {percent(tokens / self.whole)} of the request"


def ids_of(some: Iterable[Piece]) -> list[str]:
    return [piece.part.id for piece in sorted(some, key=lambda piece: -piece.size)]


def by_group(some: Iterable[Piece]) -> dict[str, list[Piece]]:
    groups: dict[str, list[Piece]] = {}
    for piece in some:
        groups.setdefault(piece.part.group, []).append(piece)
    return groups
