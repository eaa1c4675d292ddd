"""What each request brought in, and what resending each part has come to."""

import heapq
from collections import Counter
from collections.abc import Callable
from functools import cached_property, partial

from ctx_sidecar.analysis.arrivals import Arrival, arrivals, outline
from ctx_sidecar.analysis.cost import Prices, cost_of_resending, resending_rate
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.core.prompt.breakdown import weakest_precision
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.protocol.base import Category
from ctx_sidecar.protocol.breakdown import Part
from ctx_sidecar.protocol.cost import Cost
from ctx_sidecar.protocol.timeline import Carried, Growth

RESENDING = "resending"


class _Stretch:
    """One stretch's parts. It is kept between queries, so it does not hold on to the history."""

    def __init__(self, history: RequestHistory, requests: range) -> None:
        found = outline(history, requests)
        self.requests, self.is_examined = requests, found is not None
        self._arrivals = found or []
        self.stays: dict[str, Arrival] = {}  # of the parts that a measured request sent, by their ids
        self.sent: dict[str, int] = {}  # the tokens that they came to
        for arrival in self._arrivals:
            if tokens := (arrival.part.tokens or 0) * len(
                history.measured_between(arrival.latest, requests[-1])
            ):
                self.stays[arrival.part.id], self.sent[arrival.part.id] = arrival, tokens
        self.resent = {
            name: tokens - (self.stays[name].part.tokens or 0) for name, tokens in self.sent.items()
        }

    @cached_property
    def grew(self) -> dict[int, list[Growth]]:
        """By request, where it is known. The first is left out: it did not grow from the one before it."""
        indexes = self.requests[1:] if self.is_examined else ()
        gains: dict[int, Counter[tuple[Category, str]]] = {index: Counter() for index in indexes}
        for arrival in self._arrivals:
            if arrival.is_known and arrival.latest in gains and arrival.part.tokens:
                gains[arrival.latest][arrival.part.category, arrival.part.group] += arrival.part.tokens
        # The prompt and tools did not grow a request just because they were first recorded with it.
        unplaced = (item for item in self._arrivals if not (item.is_known or item.part.fixed))
        for earliest, latest in {(item.earliest, item.latest) for item in unplaced}:
            for index in range(earliest, latest + 1):
                gains.pop(index, None)
        return {
            index: [Growth(*source, tokens) for source, tokens in gain.most_common()]
            for index, gain in gains.items()
        }


class Resending:
    def __init__(self, history: RequestHistory, prices: Prices) -> None:
        self._history, self._prices = history, prices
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
        resent: dict[str, int] = {}
        for stretch in self._stretches:
            # Only a part's very first sending is no resending.
            again = {name: resent[name] + stretch.sent[name] for name in stretch.sent.keys() & resent.keys()}
            resent |= stretch.resent | again
        heaviest = heapq.nlargest(top, resent, key=resent.__getitem__)
        return [self._carried(part_id, resent[part_id]) for part_id in heaviest if resent[part_id]]

    def _carried(self, part_id: str, tokens: int) -> Carried:
        history = self._history
        stays = [
            (each.stays[part_id], each.requests[-1]) for each in self._stretches if part_id in each.stays
        ]
        sendings = [
            (history.measured[place], arrival.part.tokens or 0)
            for arrival, last in stays
            for place in history.measured_between(arrival.latest, last)
        ]
        latest, last = stays[-1]
        return Carried(
            part=latest.part,
            request_id=history.requests[last].exchange.id,
            requests=len(sendings) - 1,
            tokens=tokens,
            precision=weakest_precision(arrival.part for arrival, _ in stays),
            cost=cost_of_resending(sendings[1:], self._rates),
            exact=not self.unexamined and all(arrival.is_known for arrival, _ in stays),
        )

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
