"""What a session's new records mean for what the index knows. A record may be about any earlier time."""

import zlib
from math import inf
from operator import attrgetter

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


def unsettled_from(new: list[Record], records: RecordIndex, steps: list[Step]) -> float:
    """The time from which these records may change a step, or what its request is known to have held."""
    earliest = min((_reach_of(record, records) for record in new), default=inf)
    # A response's id ties a record to a reply, whatever their times.
    if named := {record.response_id for record in new if isinstance(record, UsageRecord)} - {None}:
        replies = (step.entry for step in steps if isinstance(step, Exchange) and step.entry)
        tied = (
            entry
            for entry in replies
            if entry.id in named or (entry.reply and entry.reply.response_id in named)
        )
        earliest = min([earliest, *map(attrgetter("at"), tied)])
    return earliest - _CLOCK_SLACK


def _reach_of(record: Record, records: RecordIndex) -> float:
    at = as_time(record.at)
    match record:
        case HintsRecord() | SnapshotRecord(digest=None):
            return -inf
        case UsageRecord() | EndRecord() if request := records.requests.get(record.request_id):
            return min(at, as_time(request.at))
        case StateRecord(model=str()):
            # It may tell which model the replies since the state before it were asked of.
            earlier = (when for when, _ in records.stating("model").back_from(at) if when < at)
            return min(next(earlier, -inf), as_time(record.since) or at)
        case StateRecord():
            return min(at, as_time(record.since) or at)
    return at
