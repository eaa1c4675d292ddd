"""Joining a branch's replies with the requests that were recorded for them."""

from collections.abc import Iterator
from itertools import takewhile

from ctx_sidecar.core.branch import BOOKKEEPING, Branch
from ctx_sidecar.core.entries import Entry, Outcome, TokenUsage
from ctx_sidecar.core.exchanges import Exchange, Step
from ctx_sidecar.core.ledger import Ledger
from ctx_sidecar.core.loose import as_time
from ctx_sidecar.core.records import RequestRecord

UNKNOWN_MODEL = "unknown"
# A hook and its kernel stamp one event a moment apart.
_CLOCK_SLACK = 1.0


def steps(branch: Branch) -> Iterator[Step]:
    """The branch, newest first, with each reply or request as an Exchange."""
    ledger, entries = branch.ledger, branch.entries()
    if not branch.has_transcript:
        yield from (_from_record(ledger, entry.handle) for entry in entries)
        return
    following, reply = _until_reply(entries)
    before, previous = _until_reply(entries)
    record = _request_of(ledger, reply, before, previous) if reply else None
    yield from _with_open_requests(branch, following, reply, record)
    while reply:
        yield _from_reply(ledger, reply, before, record)
        yield from (_as_step(ledger, entry) for entry in before)
        reply, (before, previous) = previous, _until_reply(entries)
        record = _request_of(ledger, reply, before, previous) if reply else None


def _until_reply(entries: Iterator[Entry]) -> tuple[list[Entry], Entry | None]:
    passed: list[Entry] = []
    for entry in entries:
        if entry.reply:
            return passed, entry
        passed.append(entry)
    return passed, None


def _earliest_send(entries: list[Entry], reply: Entry | None) -> float:
    """A request that is older than the reply before it, or than a switch since then, is another's."""
    forks = [entry.fork.left_at for entry in entries if entry.fork]
    return max([reply.at if reply else 0.0, *forks])


def _request_of(
    ledger: Ledger, reply: Entry, before: list[Entry], previous: Entry | None
) -> RequestRecord | None:
    assert reply.reply
    response_id = reply.reply.response_id
    earliest = _earliest_send(before, previous)
    # Some servers reuse response ids, so even a match has to fit in time.
    named = [r for r in ledger.turns_answered_by(response_id) if as_time(r.at) >= earliest - _CLOCK_SLACK]
    if named:
        return min(named, key=lambda r: (as_time(r.at) > reply.at, abs(as_time(r.at) - reply.at)))
    for _, record in takewhile(lambda turn: turn[0] >= earliest, ledger.turns.back_from(reply.at)):
        ending = ledger.ending(record.request_id)
        if not (response_id and ending and ending.response_id):
            return record
    return None


def _with_open_requests(
    branch: Branch, following: list[Entry], reply: Entry | None, answered: RequestRecord | None
) -> list[Step]:
    """What follows the last reply, with the recorded requests that the transcript has no reply to."""
    ledger = branch.ledger
    recent = [*following, reply] if reply else following
    earliest = max(_earliest_send(recent, reply), branch.moved_at or 0.0)
    switched = any(entry.fork for entry in following)
    on_branch = {None, *(entry.id for entry in branch.head)}
    merged = [_as_step(ledger, entry) for entry in following]
    for _, record in reversed(list(takewhile(lambda turn: turn[0] >= earliest, ledger.turns.back_from()))):
        if record is not answered and (not switched or record.leaf_id in on_branch):
            exchange = _from_record(ledger, record)
            merged.insert(sum(step.at > exchange.at for step in merged), exchange)
    return merged


def _as_step(ledger: Ledger, entry: Entry) -> Step:
    if entry.kind != "request":
        return entry
    model = entry.model or UNKNOWN_MODEL
    size = entry.size or _stated_size(ledger, model, entry.at)
    return Exchange(entry.id, model, entry.at, entry.at, None, size=size, entry=entry)


def _from_record(ledger: Ledger, record: RequestRecord) -> Exchange:
    sent_at, ending = as_time(record.at), ledger.ending(record.request_id)
    return Exchange(
        record.request_id,
        record.model,
        sent_at,
        max(sent_at, ending.at) if ending else sent_at,
        ending.outcome if ending else None,
        _unless_failed(ending.outcome, ending.usage) if ending else None,
        record.size or _stated_size(ledger, record.model, sent_at),
        record=record,
    )


def _from_reply(ledger: Ledger, entry: Entry, before: list[Entry], record: RequestRecord | None) -> Exchange:
    reply = entry.reply
    assert reply
    ending = ledger.ending(record.request_id) if record else None
    model = entry.model or (record.model if record else UNKNOWN_MODEL)
    if record:
        sent_at = as_time(record.at)
    else:
        inputs = [earlier.at for earlier in before if earlier.kind not in BOOKKEEPING]
        sent_at = min(entry.at, max([reply.sent_at or entry.at, *inputs]))
    return Exchange(
        record.request_id if record else reply.request_id or entry.id,
        model,
        sent_at,
        entry.at,
        reply.outcome,
        _unless_failed(reply.outcome, reply.usage or (ending.usage if ending else None)),
        (record.size if record else None) or reply.size or _stated_size(ledger, model, entry.at),
        entry,
        record,
    )


def _unless_failed(outcome: Outcome, usage: TokenUsage | None) -> TokenUsage | None:
    return None if outcome == "failed" else usage


def _stated_size(ledger: Ledger, model: str, at: float) -> int | None:
    state = ledger.window_state(model, at)
    return state.size if state else None
