"""What has happened on a branch since its sample, and what casts doubt on that.

A doubt is something later than the sample that could not be read, stored or put in order. It counts as stale.
Doubts about a transcript's rows come from its kernel's reader, and those about which session is live from
`sessions/active_session.py`.
"""

from collections import Counter
from collections.abc import Iterator
from math import inf, nextafter

from ctx_sidecar.core.branch.exchanges import Exchange, Step
from ctx_sidecar.core.branch.live_branch import Branch
from ctx_sidecar.core.branch.record_index import SAME_CLOCK, RecordIndex
from ctx_sidecar.core.branch.since_sample import SinceSample
from ctx_sidecar.core.json_values import as_time
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.protocol.base import Problem

# These happen to one branch. A change of model, prompt or tools holds for all of them.
_BRANCH_BOUND = ("newTurn", "compaction", "historyRewritten")
_NO_USAGE = marked("A recent reply gives no token usage, or none in a known form")


def events_since(branch: Branch, since: SinceSample, taken_at: float) -> dict[str, str]:
    """Each stale reason, with a token that changes whenever it happens again."""
    seen, measured = since.reason_counts(), since.measured
    if measured and measured.outcome == "aborted":
        seen["newTurn"] += 1
    if branch.has_unlisted_turn_after(taken_at):
        seen["newTurn"] += 1
    # A state and the transcript may both tell of one event, so the larger count stands, and not the sum.
    counts = seen | Counter(_stated(branch, since, taken_at))
    events = {reason: f"{taken_at} {count}" for reason, count in counts.items()}
    if digest := _changed_snapshot(branch.records, taken_at):
        events["configChange"] = digest
    return events


def _stated(branch: Branch, since: SinceSample, taken_at: float) -> Iterator[str]:
    measured = since.measured
    # A host may tell of a turn, or of the compaction that made room for it, after its prompt was written.
    # Without a record of the request, only a state that is not older than the reply is surely news.
    news_after = nextafter(measured.at, -inf) if measured and not measured.record else taken_at
    for at, state in branch.records.stating("changed").after(min(taken_at, news_after)):
        left_behind = _is_left_behind(branch, since, at, branch.entry_named_by(state), taken_at)
        for reason in state.changed or ():
            if reason == "configChange" or (
                at > news_after and not (reason in _BRANCH_BOUND and left_behind)
            ):
                yield reason


def _is_left_behind(
    branch: Branch, since: SinceSample, at: float, leaf_id: str | None, taken_at: float
) -> bool:
    """Whether a state was about a branch that has been left since."""
    switches = (entry.fork.left_at for entry in branch.head() if entry.fork)
    switched_at = branch.moved_at or max(switches, default=0.0)
    if switched_at <= taken_at:
        return False
    if leaf_id is None:
        return at < switched_at
    return not since.holds_entry(leaf_id)


def _changed_snapshot(records: RecordIndex, taken_at: float) -> str | None:
    """A snapshot that leaves out the prompt, or the tools, says nothing about them."""
    in_force, newest = (
        next(filter(None, (snapshot.digest for _, snapshot in records.snapshots.back_from(at))), "")
        for at in (taken_at, inf)
    )
    halves = zip(in_force.split("."), newest.split("."), strict=False)
    return newest if any(old and new and old != new for old, new in halves) else None


def doubts_since(branch: Branch, since: SinceSample) -> Iterator[Problem]:
    yield from _unmeasured_reply(since.steps)
    measured_at = _measured_at(branch.records, since.measured)
    yield from (loss.problem for loss in branch.records.losses.values() if loss.at > measured_at)
    yield from _misdated_record(branch)


def _measured_at(records: RecordIndex, measured: Exchange | None) -> float:
    if measured and measured.record and records.is_ahead(measured.record):
        return records.arrival_of(measured.record)
    return measured.at if measured else -inf


def _unmeasured_reply(since: list[Step]) -> Iterator[Problem]:
    """Only a reply that ended the turn counts: within a turn, some kernels write the usage later."""
    ended = next((step for step in since if isinstance(step, Exchange) and step.outcome == "complete"), None)
    if ended:
        note = ended.entry.reply.usage_note if ended.entry and ended.entry.reply else None
        yield Problem("unreadableUsage", tr(note or _NO_USAGE))


def _misdated_record(branch: Branch) -> Iterator[Problem]:
    """A record from the future hides all that follows it, unless everything is on that same clock."""
    records, record = branch.records, branch.records.furthest
    if record is None or not records.is_ahead(record):
        return
    if (newest := branch.own_leaf) and newest.at > as_time(record.at):
        return
    hides_record = as_time(records.arrived[-1].at) < as_time(record.at) - SAME_CLOCK
    if hides_record or branch.was_written_after(records.arrival_of(record)):
        yield Problem(
            "clockAhead",
            tr(
                "A record is dated {at}, which is later than what was written after it. Its writer's clock"
                " is ahead, or it left out the time zone",
                at=record.at,
            ),
        )
