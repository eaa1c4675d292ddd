"""What a session's new records mean for what the index knows. A record may be about any earlier time."""

import zlib
from math import inf

from msgspec import Struct

from ctx_sidecar.core.branch.exchanges import Exchange, Step
from ctx_sidecar.core.branch.record_index import RecordIndex, key_of
from ctx_sidecar.core.json_values import as_time
from ctx_sidecar.protocol.records import (
    EndRecord,
    HintsRecord,
    Record,
    SnapshotRecord,
    StateRecord,
    UsageRecord,
)

# A hook and its kernel stamp one event a moment apart.
_CLOCK_SLACK = 2.0


class SeenRecords(Struct, frozen=True):
    count: int = 0
    checksum: int = 0

    def with_more(self, records: list[Record]) -> "SeenRecords":
        checksum = self.checksum
        for record in records:
            has_content = any(
                getattr(record, field, None) for field in ("packed", "body", "tools", "sources")
            )
            checksum = zlib.crc32(
                f"{key_of(record)} {record.at} {has_content}".encode(errors="replace"), checksum
            )
        return SeenRecords(self.count + len(records), checksum)


def contents_unsettled_from(new: list[Record], records: RecordIndex, steps: list[Step]) -> float:
    """The time from which these records may change what a request is known to have held."""
    times = [_earliest_concerned(record, records) for record in new]
    # A response's id ties a record to a reply, whatever their times.
    if named := {record.response_id for record in new if isinstance(record, UsageRecord)} - {None}:
        replies = (step.entry for step in steps if isinstance(step, Exchange) and step.entry)
        times += [
            each.at
            for each in replies
            if each.id in named or (each.reply and each.reply.response_id in named)
        ]
    return min(times, default=inf)


def steps_unsettled_from(new: list[Record], records: RecordIndex, contents_from: float) -> float:
    """The same for steps, whose windows and model names also rest on states that came after them."""
    times = [contents_from]
    for state in (record for record in new if isinstance(record, StateRecord)):
        at = as_time(state.at)
        times.append(as_time(state.since) or at)
        if state.model:  # it may tell which model the replies since the state before it were asked of
            times.append(
                next((when for when, _ in records.stating("model").back_from(at) if when < at), -inf)
            )
    return min(times) - _CLOCK_SLACK


def _earliest_concerned(record: Record, records: RecordIndex) -> float:
    match record:
        case HintsRecord() | SnapshotRecord(digest=None):
            return -inf
        case UsageRecord() | EndRecord() if request := records.requests.get(record.request_id):
            return min(as_time(record.at), as_time(request.at))
    return as_time(record.at)
