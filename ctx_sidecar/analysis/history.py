"""The requests of one branch in order, and what each of them held, rebuilt when it is asked for.

Rebuilding every request would cost the square of the session's length. So analyses ask for as few as
they can, and `RequestHistory.look` refuses once an allowance is spent. What they then cannot tell is unknown.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.analysis.billing import side_calls, unrecorded_summaries, with_settings
from ctx_sidecar.core.branch.entries import TokenUsage
from ctx_sidecar.core.branch.exchanges import Exchange, Step
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.model_names import UNKNOWN_MODEL, same_model
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.prompt.falls import Fall, suspected_falls
from ctx_sidecar.protocol.timeline import BranchEvent

_EVENTS: dict[str, BranchEvent] = {
    "compaction": "compaction",
    "rewrite": "historyRewritten",
    "historyRewritten": "historyRewritten",
    "configChange": "configChange",
}
# A smaller fall is ordinary: some providers drop earlier thinking when a turn ends.
_SHRUNK_BELOW = 0.95
# Rebuilding even a tiny request takes about as long as this many tokens do.
_LEAST_WORK = 5_000


class Effort(Struct, frozen=True):
    """How much an analysis may read."""

    requests: int | None  # the newest ones; None for the whole branch
    tokens: int  # rebuilt beyond the requests that were asked about
    passes: int = 0  # and this many times the branch's own content
    rough_after: float = inf  # beyond this many tokens, an estimate may replace a slow tokenizer


QUICK = Effort(requests=2_000, tokens=400_000)
THOROUGH = Effort(requests=None, tokens=4_000_000, passes=4, rough_after=200_000)


class RequestInTurn(Struct, frozen=True):
    exchange: Exchange
    turn: int
    events: tuple[BranchEvent, ...]  # what happened since the request before

    @property
    def usage(self) -> TokenUsage | None:
        return self.exchange.usage


class RequestHistory:
    """`steps` come newest first. `stated` are the changes that records gave, as (time, reason).

    `count` rebuilds a request, and is told whether a rough count will do. `fall_between` says whether a
    suspected fall of the input is one with no trace on disk.
    """

    def __init__(
        self,
        steps: Iterable[Step],
        count: Callable[[Exchange, bool], CountedRequest],
        effort: Effort = THOROUGH,
        stated: Sequence[tuple[float, str]] = (),
        fall_between: Callable[[Exchange, Exchange], Fall | None] = lambda *_: None,
    ) -> None:
        recent, self.is_whole = _newest(steps, effort.requests)
        recent = list(with_settings(recent))
        self.side_calls, self.unrecorded_summaries = side_calls(recent), unrecorded_summaries(recent)
        self.requests, self.events_since = _in_order(recent, stated)
        self._first_sender = _first_senders(recent)
        self._places = {sent.exchange.id: index for index, sent in enumerate(self.requests)}
        self.measured = [(index, sent.usage) for index, sent in enumerate(self.requests) if sent.usage]
        self._measured_places = [index for index, _ in self.measured]
        self.stretches = self._stretches()
        self.has_transcript = any(sent.exchange.entry for sent in self.requests)
        self._allowance = effort.tokens + effort.passes * self._content_size()
        self._spent, self._rough_after = 0, effort.rough_after
        self._count, self._steps, self._fall_between = count, recent, fall_between
        self._rebuilt = lru_cache(maxsize=8)(self._rebuild)

    def index_of(self, request: CountedRequest) -> int | None:
        """A projected request stands after the last one. None is a request older than those read."""
        return len(self.requests) if request.state == "projected" else self._places.get(request.id)

    def number_of(self, request_id: str | None) -> int | None:
        """In the timeline, which is known only if the whole branch was read."""
        index = self._places.get(request_id or "")
        return index + 1 if index is not None and self.is_whole else None

    def numbered(self, request: CountedRequest) -> CountedRequest:
        """The request with its number, and each part with that of the request that first sent it."""
        if not self.is_whole:
            return request
        senders = (None if part.fixed else self.first_sender(part.entry_id) for part in request.parts)
        parts = [
            part if sender is None else replace(part, first_request=sender + 1)
            for part, sender in zip(request.parts, senders, strict=True)
        ]
        number = len(self.requests) + 1 if request.state == "projected" else self.number_of(request.id)
        return replace(request, parts=parts, number=number)

    @cached_property
    def falls(self) -> dict[int, Fall]:
        """The falls of the input that left no trace on disk, by the request that was smaller."""
        runs = groupby(reversed(self._steps), lambda s: isinstance(s, Exchange) or s.kind != "compaction")
        pairs = (pair for _, run in runs for pair in suspected_falls(run))
        found = (
            self._fall_between(*pair) for pair in pairs if not self.requests[self._places[pair[1].id]].events
        )
        return {self._places[fall.request_id]: fall for fall in found if fall}

    def first_sender(self, entry_id: str | None) -> int | None:
        """The request that follows this entry, and so is the first to send it."""
        return self._first_sender.get(entry_id) if entry_id else None

    def measured_between(self, first: int, last: int) -> list[int]:
        """The measured requests from `first` to `last`, both included."""
        places = self._measured_places
        return places[bisect_left(places, first) : bisect_right(places, last)]

    def stretch_start(self, index: int) -> int:
        if index == len(self.requests) and {"compaction", "historyRewritten"} & set(self.events_since):
            return index
        return next((span.start for span in reversed(self.stretches) if span.start <= index), 0)

    def runs_back_from(self, index: int) -> list[range]:
        """The requests up to `index`, newest first, in runs whose last request holds all that the run sent.

        An agent with no transcript may drop old messages without a word, so there each run is one request.
        """
        if not self.has_transcript:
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

    def look(self, index: int) -> CountedRequest | None:
        """What this request held, or None if that is out of reach."""
        try:
            return self._rebuilt(index)
        except SidecarError:
            return None

    def _rebuild(self, index: int) -> CountedRequest:
        if self._spent >= self._allowance:
            raise SidecarError("limitExceeded", "The allowance for rebuilding requests is spent")
        self._spent += _LEAST_WORK
        request = self._count(self.requests[index].exchange, self._spent > self._rough_after)
        self._spent += request.counted
        return self.numbered(request)

    def _stretches(self) -> list[range]:
        """Runs of requests within which the context only grew, so that the last one holds it all."""
        starts = {0} if self.requests else set()
        for index, sent in enumerate(self.requests):
            if "compaction" in sent.events or "historyRewritten" in sent.events:
                starts.add(index)
        for (earlier, before), (index, usage) in pairwise(self.measured):
            explained = any(between in starts for between in range(earlier + 1, index))
            if usage.input < _SHRUNK_BELOW * before.input and not explained:
                starts.add(index)
        return [range(*ends) for ends in pairwise([*sorted(starts), len(self.requests)])]

    def _content_size(self) -> int:
        inputs = [0, *(usage.input for _, usage in self.measured)]
        return sum(max(after - before, 0) for before, after in pairwise(inputs))


def _newest(steps: Iterable[Step], limit: int | None) -> tuple[list[Step], bool]:
    """The steps of the newest `limit` requests, oldest first, and whether they are all there are."""
    taken: list[Step] = []
    requests = 0
    for step in steps:
        requests += isinstance(step, Exchange)
        if limit is not None and requests > limit:
            return taken[::-1], False
        taken.append(step)
    return taken[::-1], True


def _in_order(
    steps: list[Step], stated: Sequence[tuple[float, str]]
) -> tuple[list[RequestInTurn], tuple[BranchEvent, ...]]:
    """The requests, and the events that follow the last of them."""
    waiting = sorted(((at, _EVENTS[reason]) for at, reason in stated if reason in _EVENTS), reverse=True)
    # Records alone do not show who typed what, so there each request is a turn.
    shows_prompts = any(not isinstance(step, Exchange) or step.entry for step in steps)
    requests: list[RequestInTurn] = []
    events: list[BranchEvent] = []
    turn, prompted, earlier = 0, True, None
    for step in steps:
        if not isinstance(step, Exchange):
            prompted = prompted or step.kind == "prompt"
            events += [_EVENTS[step.kind]] if step.kind in _EVENTS else []
            continue
        while waiting and waiting[-1][0] <= step.sent_at:
            events.append(waiting.pop()[1])
        if step.model != UNKNOWN_MODEL and step.state != "failed":
            events += ["modelChange"] if earlier and not _share_a_model(earlier, step) else []
            earlier = step
        turn += prompted
        requests.append(RequestInTurn(step, turn, tuple(dict.fromkeys(events)) if requests else ()))
        events, prompted = [], not shows_prompts
    return requests, tuple(dict.fromkeys([*events, *(event for _, event in waiting)]))


def _share_a_model(one: Exchange, other: Exchange) -> bool:
    """By the names that were answered or asked for: a request in flight has only the latter."""
    requested = (each.requested_model or each.model for each in (one, other))
    return same_model(one.model, other.model) or same_model(*requested)


def _first_senders(steps: list[Step]) -> dict[str, int]:
    senders: dict[str, int] = {}
    requests = 0
    for step in steps:
        requests += isinstance(step, Exchange)
        if entry := step.entry if isinstance(step, Exchange) else step:
            senders[entry.id] = requests
    return senders
