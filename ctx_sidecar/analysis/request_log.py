"""A branch's requests in order, with their turns and stretches. It is made step by step, so it can resume."""

from collections.abc import Sequence
from copy import copy

from msgspec import Struct, field, structs

from ctx_sidecar.analysis.billing import InForce, side_calls
from ctx_sidecar.core.branch.entries import Entry, TokenUsage
from ctx_sidecar.core.branch.exchanges import Exchange, Step
from ctx_sidecar.core.model_names import UNKNOWN_MODEL, same_model
from ctx_sidecar.core.prompt.falls import FallWatch
from ctx_sidecar.protocol.timeline import BranchEvent

_EVENTS: dict[str, BranchEvent] = {
    "compaction": "compaction",
    "rewrite": "historyRewritten",
    "historyRewritten": "historyRewritten",
    "configChange": "configChange",
}
# A smaller fall is ordinary: some providers drop earlier thinking when a turn ends.
_SHRUNK_BELOW = 0.95

StatedChanges = Sequence[tuple[float, str]]  # the time and stale reason of each, oldest first


class RequestInTurn(Struct, frozen=True):
    exchange: Exchange
    turn: int
    events: tuple[BranchEvent, ...]  # what happened since the request before
    sent_so_far: int  # the reported input of all up to it

    @property
    def usage(self) -> TokenUsage | None:
        return self.exchange.usage


class RequestLog(Struct):
    """Requests go by their index in `requests`."""

    has_transcript: bool
    steps: list[Step] = []  # that it was made of
    requests: list[RequestInTurn] = []
    indexes: dict[str, int] = {}  # by request id
    first_senders: dict[str, int] = {}  # by entry id, the request that follows it
    measured: list[int] = []  # the requests that have usage
    stretch_starts: list[int] = []
    suspected_falls: list[tuple[Exchange, int]] = []  # a request, and the next one, which was much smaller
    side_calls: list[Exchange] = []
    unrecorded_summaries: int = 0  # compactions of which the kernel does not say what the summary took
    # What the next step meets.
    events: list[BranchEvent] = []
    changes_taken: int = 0
    is_prompted: bool = True
    last_with_model: Exchange | None = None
    in_force: InForce = field(default_factory=InForce)
    fall_watch: FallWatch = field(default_factory=FallWatch)

    def extended(self, steps: list[Step], changes: StatedChanges) -> "RequestLog":
        """A new log with these further steps, which come oldest first."""
        log = RequestLog(*map(copy, structs.astuple(self)))
        log.steps += steps
        for step in map(log.in_force.applied_to, steps):
            if (fell_from := log.fall_watch.take(step)) is not None:
                log.suspected_falls.append((fell_from, len(log.requests)))
            if isinstance(step, Exchange):
                log._add_request(step, changes)
            else:
                log._add_entry(step)
        return log

    def events_at_end(self, changes: StatedChanges) -> tuple[BranchEvent, ...]:
        """What has happened since the last request."""
        stated = [_EVENTS[reason] for _, reason in changes[self.changes_taken :] if reason in _EVENTS]
        return tuple(dict.fromkeys(self.events + stated))

    def _add_entry(self, entry: Entry) -> None:
        self.first_senders[entry.id] = len(self.requests)
        self.is_prompted = self.is_prompted or entry.kind == "prompt"
        if entry.kind in _EVENTS:
            self.events.append(_EVENTS[entry.kind])
        if entry.side_calls:
            self.side_calls += side_calls([entry])
        self.unrecorded_summaries += entry.kind == "compaction" and entry.side_calls is None

    def _add_request(self, exchange: Exchange, changes: StatedChanges) -> None:
        index, events = len(self.requests), self._events_before(exchange, changes)
        turn = (self.requests[-1].turn if index else 0) + self.is_prompted
        if not index or "compaction" in events or "historyRewritten" in events or self._has_shrunk(exchange):
            self.stretch_starts.append(index)
        sent = (self.requests[-1].sent_so_far if index else 0) + (
            exchange.usage.input if exchange.usage else 0
        )
        self.requests.append(RequestInTurn(exchange, turn, events if index else (), sent))
        self.indexes[exchange.id] = index
        if exchange.entry:
            self.first_senders[exchange.entry.id] = index + 1
        if exchange.usage:
            self.measured.append(index)
        # Records alone do not show who typed what, so there each request is a turn.
        self.is_prompted = not self.has_transcript

    def _events_before(self, exchange: Exchange, changes: StatedChanges) -> tuple[BranchEvent, ...]:
        events, self.events = self.events, []
        while self.changes_taken < len(changes) and changes[self.changes_taken][0] <= exchange.sent_at:
            events += filter(None, [_EVENTS.get(changes[self.changes_taken][1])])
            self.changes_taken += 1
        if exchange.model != UNKNOWN_MODEL and exchange.state != "failed":
            if self.last_with_model and not _share_a_model(self.last_with_model, exchange):
                events.append("modelChange")
            self.last_with_model = exchange
        return tuple(dict.fromkeys(events))

    def _has_shrunk(self, exchange: Exchange) -> bool:
        """Whether it is smaller than the measured request before it, with no new stretch between them."""
        if not (exchange.usage and self.measured) or self.stretch_starts[-1] > self.measured[-1]:
            return False
        before = self.requests[self.measured[-1]].usage
        return before is not None and exchange.usage.input < _SHRUNK_BELOW * before.input


def _share_a_model(one: Exchange, other: Exchange) -> bool:
    """By the names that were answered or asked for: a request in flight has only the latter."""
    requested = (each.requested_model or each.model for each in (one, other))
    return same_model(one.model, other.model) or same_model(*requested)
