"""The branches of a session that is made of records alone."""

from collections.abc import Iterator
from itertools import chain, pairwise

from ctx_sidecar.core.branch.entries import Entry, Fork, Reply
from ctx_sidecar.core.branch.record_index import RecordIndex
from ctx_sidecar.core.json_values import as_time
from ctx_sidecar.protocol.records import RequestRecord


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
                moved = Fork(f"{wanted.request_id}<{record.request_id}", at)
            continue
        parent = _parent(records, record, at, earlier[0]) if earlier else None
        fork = None
        if earlier and parent and parent is not earlier[1]:
            fork = Fork(f"{parent.request_id}<{earlier[1].request_id}", earlier[0])
        yield _as_entry(records, record, moved or fork)
        wanted, moved, is_leaf = parent, None, False


def _parent(
    records: RecordIndex, record: RequestRecord, at: float, previous_at: float
) -> RequestRecord | None:
    """The request that it names, or that a state has moved to. None stands for the one before it."""
    stated = records.stating("leaf_id").latest(at)
    named = records.turn(record.parent_request_id)
    parent = named or (
        records.turn_at_leaf(stated[1].leaf_id) if stated and stated[0] > previous_at else None
    )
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
