"""One session's records, indexed by the time that each gives, whatever order they came in."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from math import inf, nextafter
from typing import Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import Ancestor, Outcome, TokenUsage
from ctx_sidecar.core.json_values import Json, as_time
from ctx_sidecar.core.model_names import other_provider, same_model
from ctx_sidecar.protocol.base import Problem
from ctx_sidecar.protocol.records import (
    EndRecord,
    HintsRecord,
    Record,
    RequestRecord,
    SnapshotRecord,
    StateRecord,
    UsageRecord,
)

_Value = TypeVar("_Value")

# Two clocks that differ by no more than this many seconds count as one.
SAME_CLOCK = 1.0


class Dated(NamedTuple, Generic[_Value]):
    at: float
    record: _Value


class Series(Generic[_Value]):
    """Records in order of time. Adding the same record at the same time again changes nothing."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._values: list[_Value] = []

    def add(self, at: float, value: _Value) -> bool:
        place = bisect_right(self._times, at)
        is_new = value not in self._values[bisect_left(self._times, at) : place]
        if is_new:
            self._times.insert(place, at)
            self._values.insert(place, value)
        return is_new

    def back_from(self, at: float = inf) -> Iterator[Dated[_Value]]:
        for place in reversed(range(bisect_right(self._times, at))):
            yield Dated(self._times[place], self._values[place])

    def latest(self, at: float = inf) -> Dated[_Value] | None:
        return next(self.back_from(at), None)

    def first_after(self, at: float) -> _Value | None:
        place = bisect_right(self._times, at)
        return self._values[place] if place < len(self._values) else None

    def after(self, at: float) -> list[Dated[_Value]]:
        place = bisect_right(self._times, at)
        return list(map(Dated, self._times[place:], self._values[place:]))


class Ending(NamedTuple):
    at: float
    outcome: Outcome
    usage: TokenUsage | None
    response_id: str | None


class LostRecord(NamedTuple):
    """A record that could not be stored, or not be read back."""

    at: float
    problem: Problem


def key_of(record: Record) -> str:
    """The same for a record and for a second try at storing it."""
    return f"{record.__struct_config__.tag} {getattr(record, 'request_id', record.at)}"


class RecordIndex:
    def __init__(
        self, read_usage: Callable[[Json], TokenUsage | None], ancestors: Sequence[Ancestor] = ()
    ) -> None:
        self.read_usage = read_usage
        self.ancestors = list(ancestors)  # nearest first
        self.arrived: list[Record] = []  # as they came
        self.written_at = inf  # when the last of them came, on this machine's clock
        self.furthest: Record | None = None  # the one with the latest date
        self.losses: dict[str, LostRecord] = {}
        self._furthest_at = -inf
        self.requests: dict[str, RequestRecord] = {}
        self.turns: Series[RequestRecord] = Series()
        self.side_requests: list[RequestRecord] = []
        self.snapshots: Series[SnapshotRecord] = Series()
        self.hints: Series[HintsRecord] = Series()
        self.hint_records = 0  # how many hold for the whole session: those, and snapshots of hints alone
        self.states: Series[StateRecord] = Series()
        self._stated = defaultdict[str, Series[StateRecord]](Series)
        self._windows = defaultdict[tuple[str | None, str | None], Series[StateRecord]](Series)
        self._leaves_first_stated: dict[str, float] = {}
        self._usages: dict[str, Ending] = {}
        self._orphans: dict[str, float] = {}  # the times of the usages whose requests are unknown
        self._ends: dict[str, Ending] = {}
        self._requests_by_response: dict[str, list[str]] = {}

    @property
    def forked_at(self) -> float:
        """The requests before this time are inherited."""
        return self.ancestors[0].left_at if self.ancestors else 0.0

    def inherit(self, record: Record, left_at: float) -> None:
        """Add what a record of an ancestor's says of the requests that were sent before it was left."""
        at = as_time(record.at)
        if isinstance(record, HintsRecord | UsageRecord | EndRecord):
            self.add(record)  # these may come later than the requests that they are about
        elif isinstance(record, StateRecord) and at <= left_at:
            # Its leaf, its model and its turns may be those of the branch that the fork has left.
            self._add_window(at, record)
            if record.compact_at is not None:
                self._stated["compact_at"].add(at, record)
            if "configChange" in (record.changed or ()):
                change = replace(record, changed=("configChange",))
                self._stated["changed"].add(at, change)
        elif at <= left_at:
            self.add(record)

    def add(self, record: Record) -> None:
        self.arrived.append(record)
        at = as_time(record.at)
        if at >= self._furthest_at and not isinstance(record, HintsRecord):
            self.furthest, self._furthest_at = record, at
        if self.losses:  # nearly always empty, and the key takes time to make
            self.losses.pop(key_of(record), None)
        match record:
            case StateRecord():
                self._add_state(at, record)
            case RequestRecord() if record.request_id not in self.requests:
                self.requests[record.request_id] = record
                self._orphans.pop(record.request_id, None)
                if self.turn(record.request_id):
                    self.turns.add(at, record)
                else:
                    self.side_requests.append(record)
            case UsageRecord():
                self._add_usage(at, record)
            case EndRecord():
                self._ends.setdefault(record.request_id, Ending(at, record.outcome, None, None))
            case SnapshotRecord():
                self.hint_records += self.snapshots.add(at, record) and not record.digest
            case HintsRecord():
                self.hint_records += self.hints.add(at, record)

    def arrival_of(self, record: Record) -> float:
        """The latest time, on this machine's clock, at which it can have come."""
        return record.received_at or self.written_at

    def is_ahead(self, record: Record) -> bool:
        return as_time(record.at) > self.arrival_of(record) + SAME_CLOCK

    def stating(self, field: str) -> Series[StateRecord]:
        """The states that give this field."""
        return self._stated[field]

    def latest_stating(self, field: str) -> StateRecord | None:
        found = self.stating(field).latest()
        return found.record if found else None

    def window_state(
        self, model: str | None, at: float = inf, provider: str | None = None
    ) -> StateRecord | None:
        """The latest state that gave this model's window, and held at that time.

        With None, it is the latest of the states that gave a window and no model.
        """
        found = [
            series.latest(at)
            for (name, served_by), series in self._windows.items()
            if same_model(name, model) and not other_provider(served_by, provider)
        ]
        return max(filter(None, found), key=lambda state: state.at).record if any(found) else None

    def compaction_state(self, model: str | None, provider: str | None = None) -> StateRecord | None:
        """The latest state that said where the kernel compacts with this model."""
        for _, state in self.stating("compact_at").back_from():
            if same_model(state.model or model, model) and not other_provider(state.provider, provider):
                return state
        return None

    def ending(self, request_id: str) -> Ending | None:
        usage, end = self._usages.get(request_id), self._ends.get(request_id)
        return usage._replace(outcome=end.outcome) if usage and end else usage or end

    def has_orphan_usage_after(self, at: float) -> bool:
        """Whether a request was answered whose own record never came, or was damaged."""
        return any(answered_at > at for answered_at in reversed(self._orphans.values()))

    def turn(self, request_id: str | None) -> RequestRecord | None:
        record = self.requests.get(request_id or "")
        return record if record and record.purpose in (None, "turn") else None

    def turns_answered_by(self, response_id: str | None) -> list[RequestRecord]:
        return list(filter(None, map(self.turn, self._requests_by_response.get(response_id or "", ()))))

    def turn_at_leaf(self, leaf_id: str | None) -> RequestRecord | None:
        """The request that a leaf stands for. A host's own id means the latest when it was first stated."""
        if named := self.turn(leaf_id) or next(iter(self.turns_answered_by(leaf_id)), None):
            return named
        latest = self.turns.latest(self._leaves_first_stated.get(leaf_id or "", -inf))
        return latest.record if latest else None

    def _add_state(self, at: float, state: StateRecord) -> None:
        if not self.states.add(at, state):
            return
        turn = self.turns.latest(at)
        if turn and turn.at == at and state.changed:
            at = nextafter(at, inf)  # within one millisecond, only the order of arrival can tell
        for field in _TRACKED_FIELDS:
            if getattr(state, field) or (field == "compact_at" and state.compact_at == 0):
                self._stated[field].add(at, state)
        if state.leaf_id:
            earlier = self._leaves_first_stated.get(state.leaf_id, at)
            self._leaves_first_stated[state.leaf_id] = min(at, earlier)
        self._add_window(at, state)

    def _add_window(self, at: float, state: StateRecord) -> None:
        if state.size:
            self._windows[state.model, state.provider].add(min(at, as_time(state.since) or at), state)

    def _add_usage(self, at: float, record: UsageRecord) -> None:
        ending = Ending(at, "complete", self.read_usage(record.usage), record.response_id)
        known = self._usages.get(record.request_id)
        # A stream may report more than once. The last figure that is not zero stands.
        if known is None or (bool(ending.usage), at) > (bool(known.usage), known.at):
            self._usages[record.request_id] = ending
            if record.request_id not in self.requests:
                self._orphans[record.request_id] = at
        if record.response_id:
            self._requests_by_response.setdefault(record.response_id, []).append(record.request_id)


_TRACKED_FIELDS = (
    "changed",
    "compact_at",
    "cwd",
    "kernel_cost",
    "kernel_used",
    "leaf_id",
    "model",
    "opened",
    "parent_id",
    "provider",
    "transcript",
)
