"""Which request first sent each part."""

import heapq
from collections.abc import Iterator

from msgspec import Struct

from ctx_sidecar.analysis.history import History
from ctx_sidecar.analysis.parts import gaps_beyond, may_hide
from ctx_sidecar.core.answers import Part
from ctx_sidecar.core.exchanges import CountedRequest


class Arrival(Struct, frozen=True):
    """The part came in with one of the requests from `earliest` to `latest`, within its stretch."""

    part: Part
    earliest: int
    latest: int

    @property
    def is_known(self) -> bool:
        return self.earliest == self.latest


def arrivals(history: History, request: CountedRequest, index: int) -> list[Arrival]:
    """An arrival for each part of `request`, which stands at `index`."""
    start = history.stretch_start(index)
    found, unplaced = [], []
    for part in request.parts:
        sender = history.first_sender(part.entry_id)
        if sender is None:
            unplaced.append(part)
        else:
            place = min(max(sender, start), index)
            found.append(Arrival(part, place, place))
    return [*found, *_bisected(history, request, unplaced, start, index)]


def _bisected(
    history: History, request: CountedRequest, parts: list[Part], start: int, end: int
) -> Iterator[Arrival]:
    """Halve the span that holds the most tokens, for as long as the history can afford it."""
    spans = [(0, start, end, parts)] if parts else []
    while spans:
        _, earliest, latest, open_parts = heapq.heappop(spans)
        # The prompt and the tools are nearly always there from the start, so that is tried first.
        middle = start if earliest == start else (earliest + latest) // 2
        probe = history.look(middle) if earliest < latest else None
        if probe is None:
            yield from (Arrival(part, earliest, latest) for part in open_parts)
            continue
        held, gaps = {part.id for part in probe.parts}, gaps_beyond(probe, request)
        early = [part for part in open_parts if part.id in held]
        absent = [part for part in open_parts if part.id not in held]
        yield from (Arrival(part, earliest, latest) for part in absent if may_hide(gaps, part))
        late = [part for part in absent if not may_hide(gaps, part)]
        for first, last, some in ((earliest, middle, early), (middle + 1, latest, late)):
            if some:
                heapq.heappush(spans, (-sum(part.tokens or 0 for part in some), first, last, some))


def resendings(history: History, request: CountedRequest) -> dict[str, int]:
    """How many measured requests, up to this one, have resent each part whose arrival is known."""
    index = history.index_of(request)
    if index is None:
        return {}
    start = history.stretch_start(index)
    # A part that was there when the stretch began may have been sent any number of times before that.
    is_first = start == 0 and history.is_whole
    return {
        arrival.part.id: len(history.measured_between(arrival.latest, index)[1:])
        for arrival in arrivals(history, request, index)
        if arrival.is_known and (is_first or arrival.latest > start)
    }
