"""What each request brought in, and what resending each part has come to."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

from ctx_sidecar.analysis.arrivals import Arrival, arrivals
from ctx_sidecar.analysis.cost import Cost, Prices, cost_of_resending, resending_rates
from ctx_sidecar.analysis.history import History
from ctx_sidecar.core.answers import Part, Wire
from ctx_sidecar.core.breakdown import weakest_precision
from ctx_sidecar.core.prompt import Category, Precision


class Growth(Wire, frozen=True):
    category: Category
    group: str
    tokens: int


class Carried(Wire, frozen=True):
    part: Part
    request_id: str  # the last request known to hold it
    requests: int  # the measured requests that sent it again, after the first
    tokens: int  # the part's tokens, summed over those requests
    precision: Precision
    cost: Cost | None
    exact: bool  # false: it may have come in earlier than could be seen, so these are lower bounds


class Traffic(Struct, frozen=True):
    grew: Mapping[int, list[Growth]] = {}  # by request, where that is known
    carried: list[Carried] = []  # the most tokens first
    unexamined: int = 0  # requests whose parts were out of reach


class _Stay(NamedTuple):
    """A part's time in one stretch."""

    arrival: Arrival
    request_id: str
    senders: list[int]  # measured requests


def traffic(history: History, prices: Prices, top: int) -> Traffic:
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
    return Traffic(grew, [_carried(some, rates, not unexamined) for some in heaviest], unexamined)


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
