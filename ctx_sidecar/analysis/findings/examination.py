"""What the rules of findings look at, and the phrases that they share."""

from collections.abc import Callable, Collection, Iterable

from msgspec import Struct

from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.parts import whole_size
from ctx_sidecar.analysis.tool_use import UseElsewhere
from ctx_sidecar.core.prompt.counted import CountedRequest, PartWithBlock
from ctx_sidecar.core.remedies import ANY_AGENT, Remedies
from ctx_sidecar.core.text.wording import percent
from ctx_sidecar.core.window import Limit

# For this many requests after a compaction, to compact is advice that has just been followed.
_JUST_COMPACTED = 3


class FindingInputs(Struct, frozen=True, kw_only=True):
    """What is known around a request. A saved body has none of it."""

    history: RequestHistory | None = None
    remedies: Remedies = ANY_AGENT
    limit: Limit | None = None
    warning_percent: float = 100
    # The next request, where the context has been reshaped since this one: what it lacks is dealt with.
    reshaped: CountedRequest | None = None
    use_elsewhere: Callable[[], UseElsewhere] = UseElsewhere


class Examination:
    """One request, as the rules go through it."""

    def __init__(self, request: CountedRequest, inputs: FindingInputs) -> None:
        self.request, self.inputs = request, inputs
        self.history, self.remedies = inputs.history, inputs.remedies
        self.index = self.history.index_of(request) if self.history else None
        self.whole = whole_size(request)
        self.pieces = request.pieces
        # Parts of known size that are still sent, and that no finding has claimed yet; and all the others.
        self.open, self.closed_ids = self.pieces, set[str]()
        self.claim([part.id for part in request.parts if part.tokens is None])
        if inputs.reshaped:
            self.claim({part.id for part in request.parts} - {part.id for part in inputs.reshaped.parts})

    def claim(self, part_ids: Collection[str]) -> None:
        if part_ids:
            self.closed_ids.update(part_ids)
            self.open = [piece for piece in self.open if piece.part.id not in self.closed_ids]

    def amount(self, tokens: int) -> str:
        return f"{tokens:,} tokens, {percent(tokens / self.whole)} of the request"

    @property
    def has_just_compacted(self) -> bool:
        if self.history is None or self.index is None:
            return False
        latest = len(self.history.requests) if self.inputs.reshaped else self.index
        return "compaction" in self.history.events_between(max(latest - _JUST_COMPACTED, 0), latest)

    @property
    def way_to_shed(self) -> str | None:
        """How to be rid of what has piled up. None if there is no way, or it has just been taken."""
        return None if self.has_just_compacted else self.remedies.compact or self.remedies.start_afresh


def ids_of(some: Iterable[PartWithBlock]) -> list[str]:
    return [part.id for part in sorted([part for part, _ in some], key=lambda part: -(part.tokens or 0))]


def by_group(some: Iterable[PartWithBlock]) -> dict[str, list[PartWithBlock]]:
    groups: dict[str, list[PartWithBlock]] = {}
    for piece in some:
        groups.setdefault(piece.part.group, []).append(piece)
    return groups


def advised(occasion: str, remedy: str, name: str = "") -> str:
    """For example "Unless this work needs it, run /mcp and disable maps."."""
    return f"{occasion}, {remedy[0].lower()}{remedy[1:].replace('{name}', name)}."
