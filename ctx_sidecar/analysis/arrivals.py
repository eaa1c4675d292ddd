"""Which request first sent each part, and what resending it has come to."""

import heapq
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.analysis.history import History
from ctx_sidecar.analysis.parts import gaps_beyond, may_hide
from ctx_sidecar.core.answers import Part, Wire
from ctx_sidecar.core.exchanges import CountedRequest
from ctx_sidecar.core.prompt import Category


class Growth(Wire, frozen=True):
    category: Category
    group: str
    tokens: int


class Carried(Wire, frozen=True):
    part: Part
    request_id: str  # the last request known to hold it
    requests: int  # the measured requests that sent it
    tokens: int  # the part's tokens, summed over those requests
    exact: bool  # false: it came in earlier than could be seen, so both figures are lower bounds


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


class Sendings:
    """Counts the measured requests in a run of requests."""

    def __init__(self, history: History) -> None:
        self._measured = [index for index, _ in history.measured]

    def between(self, first: int, last: int) -> int:
        return bisect_right(self._measured, last) - bisect_left(self._measured, first)


def resendings(history: History, request: CountedRequest) -> dict[str, int]:
    """How many measured requests, up to this one, have sent each part whose arrival is known."""
    index = history.index_of(request)
    if index is None:
        return {}
    start, sendings = history.stretch_start(index), Sendings(history)
    # A part that was there when the stretch began may have been sent any number of times before that.
    is_first = start == 0 and history.is_whole
    return {
        arrival.part.id: sendings.between(arrival.latest, index)
        for arrival in arrivals(history, request, index)
        if arrival.is_known and (is_first or arrival.latest > start)
    }


class Traffic(Struct, frozen=True):
    grew: dict[int, list[Growth]]  # by request, where that is known
    carried: list[Carried]  # the most costly first
    unexamined: int  # requests whose parts were out of reach


def traffic(history: History) -> Traffic:
    """One pass over the branch, which rebuilds the last request of each stretch, newest first."""
    grew: dict[int, list[Growth]] = {}
    carried: dict[str, Carried] = {}
    sendings, unexamined = Sendings(history), 0
    for stretch in reversed(history.stretches):
        request = history.look(stretch[-1])
        if request is None:
            unexamined += len(stretch)
            continue
        found = arrivals(history, request, stretch[-1])
        grew |= _growth_by_request(found, stretch)
        for arrival in found:
            part, requests = arrival.part, sendings.between(arrival.latest, stretch[-1])
            if part.tokens and requests:
                share = Carried(part, request.id, requests, part.tokens * requests, arrival.is_known)
                carried[part.id] = _joined(carried[part.id], share) if part.id in carried else share
    ranked = sorted(carried.values(), key=lambda item: -item.tokens)
    return Traffic(
        grew, [replace(item, exact=False) for item in ranked] if unexamined else ranked, unexamined
    )


def _joined(later: Carried, earlier: Carried) -> Carried:
    return replace(
        later,
        requests=later.requests + earlier.requests,
        tokens=later.tokens + earlier.tokens,
        exact=later.exact and earlier.exact,
    )


def _growth_by_request(found: list[Arrival], stretch: range) -> dict[int, list[Growth]]:
    """The first request of a stretch is left out: it did not grow from the one before it."""
    gains: dict[int, Counter[tuple[Category, str]]] = {index: Counter() for index in stretch[1:]}
    for arrival in found:
        if arrival.is_known and arrival.latest in gains and arrival.part.tokens:
            gains[arrival.latest][arrival.part.category, arrival.part.group] += arrival.part.tokens
    for earliest, latest in {(item.earliest, item.latest) for item in found if not item.is_known}:
        for index in range(earliest, latest + 1):
            gains.pop(index, None)
    return {
        index: [Growth(*source, tokens) for source, tokens in gain.most_common()]
        for index, gain in gains.items()
    }
