"""The requests of one branch, and what each of them held, rebuilt when it is asked for.

Rebuilding every request would cost the square of the session's length. So analyses look at the last request
of each stretch, and have the history index remember what they found.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from math import inf
from typing import Any, Protocol, TypeVar

from msgspec.structs import replace

from ctx_sidecar.analysis.request_log import RequestLog, StatedChanges
from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.facts import Facts
from ctx_sidecar.core.prefixes import shared_length
from ctx_sidecar.core.prompt.cohorts import Grouper
from ctx_sidecar.core.prompt.counted import Accuracy, CountedRequest
from ctx_sidecar.core.prompt.falls import Fall
from ctx_sidecar.protocol.breakdown import Part
from ctx_sidecar.protocol.timeline import BranchEvent

_Value = TypeVar("_Value")

# Closed stretches of no more than this many tokens in all are counted like the live one, in under a second.
_FEW_TOKENS = 200_000


class RequestSource(Protocol):
    def count(self, exchange: Exchange, accuracy: Accuracy) -> CountedRequest: ...
    def fall_between(self, earlier: Exchange, later: Exchange) -> Fall | None: ...


class RequestHistory:
    """`facts` outlast the process, and `derived` the query; it holds for the first `settled` requests."""

    def __init__(
        self,
        log: RequestLog,
        changes: StatedChanges,
        source: RequestSource,
        facts: Facts,
        derived: dict[str, Any],
        settled: int,
        more_side_calls: Sequence[Exchange] = (),
    ) -> None:
        self.side_calls = [*log.side_calls, *more_side_calls]
        self.log, self.requests, self.measured, self.facts = log, log.requests, log.measured, facts
        self.events_since = log.events_at_end(changes)
        # Runs of requests within which the context only grew, so that the last one holds it all.
        self.stretches = [range(*ends) for ends in pairwise([*log.stretch_starts, len(log.requests)])]
        self._source, self._derived, self._settled = source, derived, settled
        self.look = lru_cache(maxsize=4)(self._rebuild)

    def index_of(self, request: CountedRequest) -> int | None:
        """A projected request stands after the last one. None is a request of another branch."""
        return len(self.requests) if request.state == "projected" else self.log.indexes.get(request.id)

    def number_of(self, request_id: str) -> int | None:
        index = self.log.indexes.get(request_id)
        return None if index is None else index + 1

    def numbered(self, request: CountedRequest) -> CountedRequest:
        """The request with its number, and each part with that of the request that first sent it."""
        index = self.index_of(request)
        plain, numbered = self._derived.get("numbered", ([], []))
        shared = shared_length(plain, request.parts)
        parts = numbered[:shared] + [self._numbered(part) for part in request.parts[shared:]]
        # An entry's number can still change while its request has not settled.
        settled = next((at for at in range(shared, len(parts)) if self._may_change(parts[at])), len(parts))
        if settled >= len(numbered) or index == len(self.requests) - 1:
            self._derived["numbered"] = request.parts[:settled], parts[:settled]
        is_recent = index is not None and index >= self._settled
        grouper = self._derived.setdefault("grouper", Grouper()) if is_recent else None
        return replace(request, parts=parts, number=None if index is None else index + 1, grouper=grouper)

    def each_request(self, name: str, describe: Callable[[int], _Value]) -> list[_Value]:
        """`describe` of every index. It may rest only on that request and earlier ones, since it is kept."""
        return self._each(name, describe, len(self.requests), self._settled)

    def each_stretch(self, name: str, describe: Callable[[range], _Value]) -> list[_Value]:
        """The same for stretches."""
        settled = sum(stretch.stop < self._settled for stretch in self.stretches)
        return self._each(name, lambda place: describe(self.stretches[place]), len(self.stretches), settled)

    @cached_property
    def falls(self) -> dict[int, Fall]:
        """The falls of the input that left no trace on disk, by the request that was smaller."""
        return {
            index: fall
            for earlier, index in self.log.suspected_falls
            if not self.requests[index].events
            and (fall := self._source.fall_between(earlier, self.requests[index].exchange))
        }

    def first_sender(self, entry_id: str | None) -> int | None:
        """The request that follows this entry, and so is the first to send it."""
        return self.log.first_senders.get(entry_id) if entry_id else None

    def measured_before(self, index: int) -> int | None:
        place = bisect_left(self.measured, index)
        return self.measured[place - 1] if place else None

    def measured_between(self, first: int, last: int) -> range:
        """The places in `measured` of the requests from `first` to `last`, both included."""
        return range(bisect_left(self.measured, first), bisect_right(self.measured, last))

    def stretch_start(self, index: int) -> int:
        if index == len(self.requests) and {"compaction", "historyRewritten"} & set(self.events_since):
            return index
        starts = self.log.stretch_starts
        return starts[bisect_right(starts, index) - 1] if starts and index >= 0 else 0

    def runs_back_from(self, index: int) -> list[range]:
        """The requests up to `index`, newest first, in runs whose last request holds all that the run sent.

        An agent with no transcript may drop old messages without a word, so there each run is one request.
        """
        if not self.log.has_transcript:
            return [range(place, place + 1) for place in reversed(range(index + 1))]
        start = self.stretch_start(index)
        return [range(start, index + 1), *(span for span in reversed(self.stretches) if span.stop <= start)]

    def events_between(self, earlier: int, later: int) -> set[BranchEvent]:
        events = {event for sent in self.requests[earlier + 1 : later + 1] for event in sent.events}
        return events | set(self.events_since) if later == len(self.requests) else events

    def idle_before(self, index: int) -> float:
        """The seconds since the last request that reached the model."""
        earlier = (self.requests[place].exchange for place in reversed(range(index)))
        ended_at = next((exchange.at for exchange in earlier if exchange.state != "failed"), None)
        return max(self.requests[index].exchange.sent_at - ended_at, 0.0) if ended_at else 0.0

    def _rebuild(self, index: int, needs_counts: bool = True) -> CountedRequest | None:
        """What this request held, or None if it cannot be read."""
        is_closed = index < self.stretches[-1].start
        is_cheap = not needs_counts or (is_closed and self.estimates_closed_stretches)
        accuracy: Accuracy = "cheap" if is_cheap else "quick"
        try:
            return self.numbered(self._source.count(self.requests[index].exchange, accuracy))
        except SidecarError:
            return None

    @cached_property
    def estimates_closed_stretches(self) -> bool:
        ends = (self.measured_before(stretch.stop) for stretch in self.stretches[:-1])
        sizes = (usage.input for end in ends if end is not None and (usage := self.requests[end].usage))
        return sum(sizes) > _FEW_TOKENS

    def _numbered(self, part: Part) -> Part:
        sender = None if part.fixed else self.first_sender(part.entry_id)
        return part if sender is None else replace(part, first_request=sender + 1)

    def _may_change(self, part: Part) -> bool:
        return bool(part.entry_id) and not part.fixed and (part.first_request or inf) > self._settled

    def _each(self, name: str, describe: Callable[[int], _Value], count: int, settled: int) -> list[_Value]:
        known: list[_Value] = self._derived.get(name, [])[:settled]
        values = known + [describe(place) for place in range(len(known), count)]
        self._derived[name] = values[:settled]
        return values
