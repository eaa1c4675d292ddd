"""What each request brought in, and what resending each part has come to."""

import heapq
from collections import Counter
from collections.abc import Callable
from functools import cached_property, partial
from sys import intern

from msgspec import Struct

from ctx_sidecar.analysis.arrivals import Arrival, arrivals, outline
from ctx_sidecar.analysis.cost import Prices, cost_of_resending, resending_rate
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.protocol.base import Category
from ctx_sidecar.protocol.breakdown import Part
from ctx_sidecar.protocol.cost import Cost
from ctx_sidecar.protocol.timeline import Carried, Growth

RESENDING = "resending"


class _Stay(Struct, frozen=True, gc=False):
    """A part's time in one stretch. Long sessions have tens of thousands, so the part itself is not kept."""

    tokens: int
    sent: int  # what they came to in all
    since: int  # the request that it had come in by
    is_known: bool  # it came in with that one
    is_estimate: bool


class _Stretch:
    """One stretch's parts. It is kept between queries, so it does not hold on to the history."""

    def __init__(self, history: RequestHistory, requests: range) -> None:
        found = outline(history, requests)
        self.requests, self.is_examined = requests, found is not None
        self.grew = {} if found is None else _growth(found, requests)
        self.stays: dict[str, _Stay] = {}  # of the parts that a measured request sent, by their ids
        self.leaders: tuple[int, list[str]] = 0, []  # so many of the most resent parts up to its end
        self._asked_for: dict[str, Part] = {}
        for arrival in found or ():
            part, sendings = arrival.part, len(history.measured_between(arrival.latest, requests[-1]))
            if part.tokens and sendings:
                sent, is_estimate = part.tokens * sendings, part.precision == "estimate"
                self.stays[part.id] = _Stay(part.tokens, sent, arrival.latest, arrival.is_known, is_estimate)

    def parts(self, history: RequestHistory, ids: set[str]) -> dict[str, Part]:
        """These parts, and perhaps others. They are absent if the stretch can no longer be read."""
        if not ids <= self._asked_for.keys():
            found = outline(history, self.requests) or ()
            self._asked_for |= {arrival.part.id: arrival.part for arrival in found if arrival.part.id in ids}
        return self._asked_for


def _growth(found: list[Arrival], requests: range) -> dict[int, list[Growth]]:
    """By request, where it is known. The first is left out: it did not grow from the one before it."""
    gains: dict[int, Counter[tuple[Category, str]]] = {index: Counter() for index in requests[1:]}
    for arrival in found:
        if arrival.is_known and arrival.latest in gains and arrival.part.tokens:
            gains[arrival.latest][arrival.part.category, intern(arrival.part.group)] += arrival.part.tokens
    # The prompt and tools did not grow a request just because they were first recorded with it.
    unplaced = (item for item in found if not (item.is_known or item.part.fixed))
    for earliest, latest in {(item.earliest, item.latest) for item in unplaced}:
        for index in range(earliest, latest + 1):
            gains.pop(index, None)
    return {
        index: [Growth(*source, tokens) for source, tokens in gain.most_common()]
        for index, gain in gains.items()
    }


def _heaviest(stretches: list[_Stretch], top: int, among: set[str] | None = None) -> dict[str, int]:
    """The tokens that resending came to, for the parts with the most, by their ids."""
    resent: dict[str, int] = {}
    for stays in (stretch.stays for stretch in stretches):
        for part_id in stays if among is None else stays.keys() & among:
            # Only a part's very first sending is no resending.
            resent[part_id] = resent.get(part_id, -stays[part_id].tokens) + stays[part_id].sent
    return {
        name: tokens
        for tokens, name in heapq.nlargest(top, zip(resent.values(), resent, strict=True))
        if tokens
    }


class Resending:
    def __init__(self, history: RequestHistory, prices: Prices) -> None:
        self._history, self._prices = history, prices
        self._run_rates: dict[range, Cost | None] = {}
        if history.requests:
            # Loading a vocabulary takes 40 MB for a moment, which the older stretches can use afterwards.
            history.look(len(history.requests) - 1)
        self._stretches = history.each_stretch(RESENDING, partial(_Stretch, history))
        self.unexamined = sum(len(each.requests) for each in self._stretches if not each.is_examined)

    def growth(self, indexes: range) -> dict[int, list[Growth]]:
        """What these requests, and some around them, brought in, where that is known."""
        touched = (
            s for s in self._stretches if s.requests.start < indexes.stop and indexes.start < s.requests.stop
        )
        return {index: grew for stretch in touched for index, grew in stretch.grew.items()}

    def carried(self, top: int) -> list[Carried]:
        """The parts whose resending came to the most tokens."""
        if not self._stretches:
            return []
        *closed, live = self._stretches
        # A part outside the live stretch has gained nothing since, so it can only lead if it led before.
        candidates = set(live.stays)
        if closed:
            if closed[-1].leaders[0] != top:
                closed[-1].leaders = top, list(_heaviest(closed, top))
            candidates.update(closed[-1].leaders[1])
        heaviest = _heaviest(self._stretches, top, candidates)
        parts: dict[str, Part] = {}
        for stretch in reversed(self._stretches):
            wanted = (stretch.stays.keys() & heaviest.keys()).difference(parts)
            found = stretch.parts(self._history, wanted)
            parts |= {name: found[name] for name in wanted & found.keys()}
        return [self._carried(parts[name], tokens) for name, tokens in heaviest.items() if name in parts]

    def _carried(self, part: Part, tokens: int) -> Carried:
        history = self._history
        stays = [
            (each.stays[part.id], each.requests[-1]) for each in self._stretches if part.id in each.stays
        ]
        runs = [history.measured_between(stay.since, last) for stay, last in stays]
        runs[0] = runs[0][1:]  # its first sending is no resending
        rates = zip(map(self._rate_over, runs), (stay.tokens for stay, _ in stays), strict=True)
        return Carried(
            part=part,
            request_id=history.requests[stays[-1][1]].exchange.id,
            requests=sum(map(len, runs)),
            tokens=tokens,
            precision="estimate" if any(stay.is_estimate for stay, _ in stays) else "tokenizer",
            cost=cost_of_resending(rates),
            exact=not self.unexamined and all(stay.is_known for stay, _ in stays),
        )

    def _rate_over(self, run: range) -> Cost | None:
        """What one token cost in these places of `measured`. The prompt and tools share their runs."""
        if run not in self._run_rates:
            indexes = self._history.measured[run.start : run.stop]
            self._run_rates[run] = cost_of_resending((self._rates[index], 1) for index in indexes)
        return self._run_rates[run]

    @cached_property
    def _rates(self) -> list[Cost | None]:
        return self._history.each_request("rates", partial(resending_rate, self._history, self._prices))


def times_resent(history: RequestHistory, request: CountedRequest) -> Callable[[Part], int]:
    """Gives for a part of this request how many measured requests have resent it; 0 if that is unknown."""
    index = history.index_of(request)
    if index is None:
        return lambda _: 0
    start = history.stretch_start(index)
    unplaced = [part for part in request.parts if part.entry_id not in history.log.first_senders]
    searched = {arrival.part.id: arrival for arrival in arrivals(history, request, index, unplaced)}

    def count(part: Part) -> int:
        arrival = searched.get(part.id) or arrivals(history, request, index, [part])[0]
        # A part that was there when the stretch began may have been sent any number of times before that.
        is_known = arrival.is_known and (start == 0 or arrival.latest > start)
        return len(history.measured_between(arrival.latest, index)[1:]) if is_known else 0

    return count
