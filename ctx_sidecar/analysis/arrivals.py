"""Which request first sent each part."""

from collections.abc import Iterator

from msgspec import Struct

from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.parts import gaps_beyond, may_hide
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.protocol.breakdown import Part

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
    """The arrivals of a stretch's parts that have no entry, as far as one of its requests held them."""

    through: str  # that request's id
    requests: dict[str, int]  # by part id
    is_certain: bool  # no request that was looked at could have hidden a part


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
    return found + _searched(history, request, unplaced, start, index) if unplaced else found


def _searched(
    history: RequestHistory, request: CountedRequest, parts: list[Part], start: int, end: int
) -> list[Arrival]:
    """Looks at earlier requests, but only for the parts that an earlier search has not placed."""
    if not start < end < len(history.requests):
        return list(_Search(history, request, start).between(parts, start, end))
    first, last = history.requests[start].exchange, history.requests[end].exchange
    placed: _Placed | None = history.facts.get("placed", first, _Placed)
    through = history.log.indexes.get(placed.through, end + 1) if placed else end + 1
    known = placed.requests if placed and through <= end else {}
    search = _Search(history, request, start, is_certain=placed.is_certain if placed and known else True)
    earliest = through + 1 if known and search.is_certain and through < end else start
    new = search.between([part for part in parts if part.id not in known], earliest, end)
    found = {arrival.part.id: arrival for arrival in new}
    found |= {part.id: Arrival(part, known[part.id], known[part.id]) for part in parts if part.id in known}
    if through != end and not (placed and end < through <= len(history.requests) - 1):
        requests = {part_id: arrival.latest for part_id, arrival in found.items() if arrival.is_known}
        history.facts.put("placed", first, _Placed(last.id, requests, search.is_certain), last)
    return [found[part.id] for part in parts]


class _Search(Struct):
    history: RequestHistory
    request: CountedRequest
    start: int  # of its stretch
    is_certain: bool = True

    def between(self, parts: list[Part], earliest: int, latest: int) -> Iterator[Arrival]:
        """Halves the span until each part's request is found, or a request that may hide it is met."""
        # The prompt and the tools are nearly always there from the start, so that is tried first.
        middle = earliest if earliest == self.start else (earliest + latest) // 2
        probe = self.history.look(middle) if parts and earliest < latest else None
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
