"""The branches of a session that is made of records alone."""

from collections.abc import Iterator
from itertools import chain, pairwise

from ctx_sidecar.core.branch.entries import Entry, Fork, Reply
from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.branch.live_branch import Branch
from ctx_sidecar.core.branch.record_index import RecordIndex
from ctx_sidecar.core.json_values import as_time
from ctx_sidecar.protocol.records import RequestRecord, StateRecord


class RecordedBranch(Branch):
    """Its entries are the recorded requests. All that sets it apart from a kernel's branch is here."""

    is_confirmed = True  # only the kernel could have recorded it

    def leaf_ids(self) -> list[str]:
        record = self.leaf.handle if self.leaf else None
        return list(filter(None, [self.stated_leaf, record and record.leaf_id, record and record.request_id]))

    def entry_named_by(self, state: StateRecord) -> None:
        """A host's own ids for its leaves are no ids of entries."""

    def awaits_reply_to(self, exchange: Exchange) -> bool:
        return False

    def has_unlisted_turn_after(self, moment: float) -> bool:
        return self.records.has_orphan_usage_after(moment)

    def _past_requests(self) -> Iterator[Entry]:
        return self.entries()  # a pending request is the leaf too, since no prompt stands before it


def walk_records(records: RecordIndex, leaf_id: str | None) -> Iterator[Entry]:
    """Like `Transcript.walk`, with one entry for each request. Its handle is the record."""
    wanted = records.turn_at_leaf(leaf_id) if leaf_id else None
    if leaf_id and wanted is None:
        return
    moved, is_leaf = None, True
    for turn, earlier in pairwise(chain(records.turns.back_from(), [None])):
        assert turn
        at, record = turn
        if wanted is not None and wanted is not record:
            if is_leaf and moved is None:
                moved = Fork.between(wanted.request_id, record.request_id, at)
            continue
        parent = _parent(records, record, at, earlier.at) if earlier else None
        fork = None
        if earlier and parent and parent is not earlier.record:
            fork = Fork.between(parent.request_id, earlier.record.request_id, earlier.at)
        yield _as_entry(records, record, moved or fork)
        wanted, moved, is_leaf = parent, None, False


def _parent(
    records: RecordIndex, record: RequestRecord, at: float, previous_at: float
) -> RequestRecord | None:
    """The request that it names, or that a state has moved to. None stands for the one before it."""
    stated = records.stating("leaf_id").latest(at)
    parent = records.turn(record.parent_request_id)
    if parent is None and stated and stated.at > previous_at:
        parent = records.turn_at_leaf(stated.record.leaf_id)
    return parent if parent and parent is not record and as_time(parent.at) <= at else None


def _as_entry(records: RecordIndex, record: RequestRecord, fork: Fork | None) -> Entry:
    ending = records.ending(record.request_id)
    return Entry(
        record.request_id,
        "reply" if ending else "request",
        ending.at if ending else as_time(record.at),
        model=record.model,
        reply=Reply(ending.outcome, ending.usage) if ending else None,
        fork=fork,
        handle=record,
    )
