"""What each request brought in, and what resending each part has come to."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from ctx_sidecar.analysis.cost import Prices, cost_of_resending, resending_rates
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.parts import gaps_beyond, may_hide
from ctx_sidecar.core.prompt.breakdown import weakest_precision
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.protocol.base import Category
from ctx_sidecar.protocol.breakdown import Part
from ctx_sidecar.protocol.cost import Cost
from ctx_sidecar.protocol.timeline import Carried, Growth


class Arrival(Struct, frozen=True):
    """The part came in with one of the requests from `earliest` to `latest`, within its stretch."""

    part: Part
    earliest: int
    latest: int

    @property
    def is_known(self) -> bool:
        return self.earliest == self.latest


class Resending(Struct, frozen=True):
    grew: Mapping[int, list[Growth]] = {}  # by request, where that is known
    carried: list[Carried] = []  # the most tokens first
    unexamined: int = 0  # requests whose parts were out of reach


class _Stay(NamedTuple):
    """A part's time in one stretch."""

    arrival: Arrival
    request_id: str
    senders: list[int]  # measured requests


def resending(history: RequestHistory, prices: Prices, top: int) -> Resending:
    """One pass over the branch, which rebuilds the last request of each stretch, newest first."""
    grew: dict[int, list[Growth]] = {}
    stays: dict[str, list[_Stay]] = defaultdict(list)
    unexamined = 0
    for stretch in reversed(history.stretches):
        request = history.look(stretch[-1])
        if request is None:
            unexamined += len(stretch)
            continue
        found = arrivals(history, request, stretch[-1])
        grew |= _growth_by_request(found, stretch)
        for arrival in found:
            if arrival.part.tokens and (senders := history.measured_between(arrival.latest, stretch[-1])):
                stays[arrival.part.id].append(_Stay(arrival, request.id, senders))
    heaviest = sorted(filter(_resent_tokens, stays.values()), key=_resent_tokens, reverse=True)[:top]
    rates = resending_rates(history, prices)
    return Resending(grew, [_carried(some, rates, not unexamined) for some in heaviest], unexamined)


def _resent_tokens(stays: list[_Stay]) -> int:
    """`stays` come newest first, so the last one holds the first sending, which is no resending."""
    sent = sum((stay.arrival.part.tokens or 0) * len(stay.senders) for stay in stays)
    return sent - (stays[-1].arrival.part.tokens or 0)


def _carried(stays: list[_Stay], rates: Mapping[int, Cost], saw_everything: bool) -> Carried:
    sendings = [(index, stay.arrival.part.tokens or 0) for stay in reversed(stays) for index in stay.senders]
    return Carried(
        part=stays[0].arrival.part,
        request_id=stays[0].request_id,
        requests=len(sendings) - 1,
        tokens=_resent_tokens(stays),
        precision=weakest_precision(stay.arrival.part for stay in stays),
        cost=cost_of_resending(sendings[1:], rates),
        exact=saw_everything and all(stay.arrival.is_known for stay in stays),
    )


def _growth_by_request(found: list[Arrival], stretch: range) -> dict[int, list[Growth]]:
    """The first request of a stretch is left out: it did not grow from the one before it."""
    gains: dict[int, Counter[tuple[Category, str]]] = {index: Counter() for index in stretch[1:]}
    for arrival in found:
        if arrival.is_known and arrival.latest in gains and arrival.part.tokens:
            gains[arrival.latest][arrival.part.category, arrival.part.group] += arrival.part.tokens
    # The prompt and tools did not grow a request just because they were first recorded with it.
    unplaced = (item for item in found if not (item.is_known or item.part.fixed))
    for earliest, latest in {(item.earliest, item.latest) for item in unplaced}:
        for index in range(earliest, latest + 1):
            gains.pop(index, None)
    return {
        index: [Growth(*source, tokens) for source, tokens in gain.most_common()]
        for index, gain in gains.items()
    }


def arrivals(history: RequestHistory, request: CountedRequest, index: int) -> list[Arrival]:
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
    history: RequestHistory, request: CountedRequest, parts: list[Part], start: int, end: int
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


def resendings(history: RequestHistory, request: CountedRequest) -> dict[str, int]:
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
