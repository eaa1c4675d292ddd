"""Which request first sent each part."""

from collections.abc import Iterator

from msgspec import Struct

from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.parts import gaps_beyond, may_hide
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.protocol.base import Missing
from ctx_sidecar.protocol.breakdown import Origin, Part

OUTLINE = "outline"


class Arrival(Struct, frozen=True, array_like=True):
    """The part came in with one of the requests from `earliest` to `latest`, within its stretch."""

    part: Part
    earliest: int
    latest: int

    @property
    def is_known(self) -> bool:
        return self.earliest == self.latest


class _Placed(Struct):
    """The arrivals of a stretch's parts that have no entry, up to one of its requests."""

    through: str  # that request's id
    requests: dict[str, int]  # by part id
    gaps: tuple[Origin, list[Missing]]  # of that request, which decide what the others could have hidden


def outline(history: RequestHistory, stretch: range) -> list[Arrival] | None:
    """An arrival for each part of the stretch's last request. None if that cannot be read."""
    last = history.requests[stretch[-1]].exchange
    known: list[Arrival] | None = history.facts.get(OUTLINE, last, list[Arrival])
    if known is None and (request := history.look(stretch[-1])):
        known = arrivals(history, request, stretch[-1], request.parts)
        if stretch.stop < len(history.requests):
            history.facts.put(OUTLINE, last, known)
    return known


def arrivals(
    history: RequestHistory, request: CountedRequest, index: int, parts: list[Part]
) -> list[Arrival]:
    """An arrival for each of these parts of `request`, which stands at `index`."""
    start = history.stretch_start(index)
    found, unplaced = [], []
    for part in parts:
        sender = history.first_sender(part.entry_id)
        if sender is None:
            unplaced.append(part)
        else:
            place = min(max(sender, start), index)
            found.append(Arrival(part, place, place))
    if not unplaced:
        return found
    searched = {arrival.part.id: arrival for arrival in _searched(history, request, unplaced, start, index)}
    return found + [searched[part.id] for part in unplaced]


def _searched(
    history: RequestHistory, request: CountedRequest, parts: list[Part], start: int, end: int
) -> list[Arrival]:
    """Looks at earlier requests, but only for the parts that an earlier search has not placed."""
    if not start < end < len(history.requests):
        return list(_Search(history, request, start).between(parts, start, end))
    first, last = history.requests[start].exchange, history.requests[end].exchange
    placed: _Placed | None = history.facts.get("placed", first, _Placed)
    through, gaps = (
        history.log.indexes.get(placed.through) if placed else None,
        (request.origin, request.missing),
    )
    known, earliest = {}, start
    if placed and placed.gaps == gaps and through is not None and through <= end:
        known, earliest = placed.requests, min(through + 1, end)
    search = _Search(history, request, start)
    new = list(search.between([part for part in parts if part.id not in known], earliest, end))
    if known and not search.is_certain:  # then the order of the looks matters, and must be the usual one
        return list(_Search(history, request, start).between(parts, start, end))
    requests = known | {arrival.part.id: arrival.latest for arrival in new}
    if not search.is_certain:
        return new
    if through is None or through < end:
        history.facts.put("placed", first, _Placed(last.id, requests, gaps), last)
    return [Arrival(part, requests[part.id], requests[part.id]) for part in parts]


class _Search(Struct):
    history: RequestHistory
    request: CountedRequest
    start: int  # of its stretch
    is_certain: bool = True  # no request that was looked at could have hidden a part

    def between(self, parts: list[Part], earliest: int, latest: int) -> Iterator[Arrival]:
        """Halves the span until each part's request is found, or a request that may hide it is met."""
        # The prompt and the tools are nearly always there from the start, so that is tried first.
        middle = earliest if earliest == self.start else (earliest + latest) // 2
        # A failed request may be rebuilt without parts that those around it hold.
        while middle > earliest and self.history.requests[middle].exchange.state == "failed":
            middle -= 1
        probe = self.history.look(middle, needs_counts=False) if parts and earliest < latest else None
        if probe is None:
            self.is_certain = self.is_certain and (earliest == latest or not parts)
            yield from (Arrival(part, earliest, latest) for part in parts)
            return
        held, gaps = {part.id for part in probe.parts}, gaps_beyond(probe, self.request)
        self.is_certain = self.is_certain and not gaps
        absent = [part for part in parts if part.id not in held]
        yield from (Arrival(part, earliest, latest) for part in absent if may_hide(gaps, part))
        yield from self.between([part for part in parts if part.id in held], earliest, middle)
        yield from self.between([part for part in absent if not may_hide(gaps, part)], middle + 1, latest)
