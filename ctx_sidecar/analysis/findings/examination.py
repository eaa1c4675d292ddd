"""What the rules of findings look at, and the phrases that they share."""

from collections.abc import Callable, Iterable
from itertools import chain

from msgspec import Struct

from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.parts import whole_size
from ctx_sidecar.analysis.tool_use import UseElsewhere
from ctx_sidecar.core.prompt.cohorts import Cohort, PartWithBlock, without
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.remedies import ANY_AGENT, Remedies
from ctx_sidecar.core.text.language import tr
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
        self.history, self.remedies = inputs.history, inputs.remedies.translated()
        self.index = self.history.index_of(request) if self.history else None
        self.whole = whole_size(request)
        self.pieces = request.pieces
        # Parts that are no longer sent, or that a finding has claimed.
        self.closed_ids = set[str]()
        if inputs.reshaped:
            self.closed_ids = {part.id for part in request.parts} - {
                part.id for part in inputs.reshaped.parts
            }

    def open_cohorts(self, is_wanted: Callable[[PartWithBlock], object]) -> list[Cohort]:
        """Of the parts of known size that are not closed. `is_wanted` is asked once for each cohort."""
        cohorts = [c for c in self.request.cohorts if c.first.part.tokens is not None and is_wanted(c.first)]
        return without(cohorts, self.closed_ids) if self.closed_ids else cohorts

    def open_pieces(self, is_wanted: Callable[[PartWithBlock], object]) -> list[PartWithBlock]:
        """The same parts, in the order sent."""
        places = sorted(chain.from_iterable(cohort.places for cohort in self.open_cohorts(is_wanted)))
        return [self.pieces[place] for place in places]

    def amount(self, tokens: int) -> str:
        return tr(
            "{tokens:,} tokens, {share} of the request", tokens=tokens, share=percent(tokens / self.whole)
        )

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
    return tr(
        "{occasion}, {step}.", occasion=occasion, step=remedy[0].lower() + remedy[1:].replace("{name}", name)
    )
