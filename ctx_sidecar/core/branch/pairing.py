"""Joining a branch's replies with the requests that were recorded for them."""

from collections.abc import Iterator
from itertools import takewhile

from msgspec import Struct

from ctx_sidecar.core.branch.entries import Entry, Outcome, Reply, TokenUsage
from ctx_sidecar.core.branch.exchanges import Exchange, Step
from ctx_sidecar.core.branch.live_branch import BOOKKEEPING, Branch
from ctx_sidecar.core.branch.record_index import RecordIndex
from ctx_sidecar.core.branch.recorded_branch import RecordedBranch
from ctx_sidecar.core.branch.recorded_window import window_of
from ctx_sidecar.core.json_values import as_time
from ctx_sidecar.core.model_names import UNKNOWN_MODEL, same_model
from ctx_sidecar.protocol.records import RequestRecord

# A hook and its kernel stamp one event a moment apart: oh-my-pi writes a prompt after its request has gone.
_CLOCK_SLACK = 2.0


class _Stretch(Struct):
    """The entries that follow one reply, up to the next."""

    entries: list[Entry]  # newest first
    opening: Entry | None  # that reply; None at the branch's start

    @property
    def forks(self) -> list[float]:
        return [entry.fork.left_at for entry in self.entries if entry.fork]

    @property
    def earliest_send(self) -> float:
        """A request that is older than the reply, or than a switch since then, is another's."""
        return max([self.opening.at if self.opening else 0.0, *self.forks])


def steps(branch: Branch) -> Iterator[Step]:
    """The branch, newest first, with each reply or request as an Exchange."""
    entries = branch.entries()
    if isinstance(branch, RecordedBranch):
        yield from (_from_record(branch, entry.handle) for entry in entries)
        return
    has_records = branch.records.turns.latest() is not None
    after, is_newest = _next_stretch(entries), True
    while True:
        entry, before = after.opening, _next_stretch(entries)
        record = _request_of(branch.records, entry, before, after) if entry and has_records else None
        following = [_as_step(branch, later) for later in after.entries]
        yield from _with_open_requests(branch, following, after, record) if is_newest else following
        if entry is None:
            return
        yield _from_reply(branch, entry, before, record)
        after, is_newest = before, False


def _next_stretch(entries: Iterator[Entry]) -> _Stretch:
    passed: list[Entry] = []
    for entry in entries:
        if entry.reply:
            return _Stretch(passed, entry)
        passed.append(entry)
    return _Stretch(passed, None)


def _request_of(
    records: RecordIndex, entry: Entry, before: _Stretch, after: _Stretch
) -> RequestRecord | None:
    assert entry.reply
    earliest, response_id = before.earliest_send, entry.reply.response_id
    named = records.turns_answered_by(response_id) or records.turns_answered_by(entry.id)
    if not entry.reply.is_copied:
        earliest = max(earliest, records.forked_at)
    # Some servers reuse response ids, so even a match has to fit in time.
    if named := [record for record in named if as_time(record.at) >= earliest - _CLOCK_SLACK]:
        sent_before = [record for record in named if as_time(record.at) <= entry.at]
        return min(sent_before or named, key=lambda record: abs(as_time(record.at) - entry.at))
    meanwhile = takewhile(lambda turn: turn.at >= earliest, records.turns.back_from(entry.at))
    return next((record for _, record in meanwhile if _fits(records, record, entry, before, after)), None)


def _fits(
    records: RecordIndex, record: RequestRecord, entry: Entry, before: _Stretch, after: _Stretch
) -> bool:
    """Whether a request that no id ties to a reply can be that reply's, given that it was sent in time."""
    assert entry.reply
    ending = records.ending(record.request_id)
    if ending and entry.reply.response_id and ending.response_id:
        return False
    if ending and ending.outcome != "complete" and entry.reply.outcome in ("complete", "toolUse"):
        return False
    names = (entry.model or record.model, entry.reply.requested_model)
    if not any(same_model(name, record.model) for name in names):
        return False
    if record.leaf_id in {later.id for later in [entry, *after.entries]}:
        return False
    ancestors = [earlier.id for earlier in [*before.entries, before.opening] if earlier]
    if record.leaf_id and before.forks and record.leaf_id not in ancestors:
        return False
    unseen = takewhile(lambda earlier: earlier.id != record.leaf_id, before.entries)
    return not any(e.kind == "prompt" and e.at > as_time(record.at) + _CLOCK_SLACK for e in unseen)


def _with_open_requests(
    branch: Branch, following: list[Step], stretch: _Stretch, answered: RequestRecord | None
) -> list[Step]:
    """What follows the last reply, with the recorded requests that the transcript has no reply to."""
    rewound = stretch.opening.fork.left_at if stretch.opening and stretch.opening.fork else 0.0
    earliest = max(stretch.earliest_send, rewound, branch.moved_at or 0.0, branch.records.forked_at)
    sent = list(takewhile(lambda turn: turn.at >= earliest, branch.records.turns.back_from()))
    for _, record in reversed(sent):
        left_behind = stretch.forks and record.leaf_id and all(e.id != record.leaf_id for e in branch.head())
        if record is not answered and not left_behind:
            exchange = _from_record(branch, record)
            following.insert(sum(step.at > exchange.at for step in following), exchange)
    return following


def _as_step(branch: Branch, entry: Entry) -> Step:
    if entry.kind != "request":
        return entry
    model = entry.model or UNKNOWN_MODEL
    size = entry.size or window_of(branch, model, entry.at, entry.provider)
    return Exchange(entry.id, model, entry.at, entry.at, None, size=size, entry=entry)


def _from_record(branch: Branch, record: RequestRecord) -> Exchange:
    sent_at, ending = as_time(record.at), branch.records.ending(record.request_id)
    return Exchange(
        record.request_id,
        record.model,
        sent_at,
        max(sent_at, ending.at) if ending else sent_at,
        ending.outcome if ending else None,
        _unless_failed(ending.outcome, ending.usage) if ending else None,
        record.size or window_of(branch, record.model, sent_at),
        record=record,
    )


def _from_reply(branch: Branch, entry: Entry, before: _Stretch, record: RequestRecord | None) -> Exchange:
    reply = entry.reply
    assert reply
    ending = branch.records.ending(record.request_id) if record else None
    model = entry.model or (record.model if record else UNKNOWN_MODEL)
    sent_at = as_time(record.at) if record else _sent_at(entry, reply, before)
    requested = None
    if reply.is_named_by_server:
        requested = reply.requested_model or (
            record.model if record else _stated_model(branch.records, entry, before, sent_at)
        )
    size = (record.size if record else None) or reply.size
    return Exchange(
        record.request_id if record else reply.request_id or entry.id,
        model,
        sent_at,
        entry.at,
        reply.outcome,
        _unless_failed(reply.outcome, reply.usage or (ending.usage if ending else None)),
        size or window_of(branch, requested or model, entry.at, entry.provider),
        entry,
        record,
        None if same_model(requested, model) else requested,
    )


def _stated_model(records: RecordIndex, entry: Entry, before: _Stretch, sent_at: float) -> str | None:
    """The model that the states show this reply was asked of. None if a switch may have gone unstated."""
    states = records.stating("model")
    earlier, later = states.latest(sent_at), states.first_after(entry.at)
    if earlier and same_model(earlier.record.model, entry.model):
        return None
    if later and later.since and as_time(later.since) <= entry.at:
        return later.model
    if earlier is None or any(e.kind == "modelChange" and e.at > earlier.at for e in before.entries):
        return None
    stated_at, model = earlier.at, earlier.record.model
    if later and not later.opened and same_model(later.model, model):
        return model
    # It was stated between two replies that give one name, so that name did not follow it.
    previous = before.opening
    return model if previous and previous.at < stated_at and same_model(previous.model, entry.model) else None


def _sent_at(entry: Entry, reply: Reply, before: _Stretch) -> float:
    """Where the kernel does not say, a request went out as soon as its last input was there."""
    inputs = [earlier.at for earlier in before.entries if earlier.kind not in BOOKKEEPING]
    return min(entry.at, max(filter(None, [reply.sent_at, *inputs]), default=entry.at))


def _unless_failed(outcome: Outcome, usage: TokenUsage | None) -> TokenUsage | None:
    return None if outcome == "failed" else usage
