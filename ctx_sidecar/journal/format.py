"""Records as they arrive, and as they stand on a line of the journal."""

from collections.abc import Iterator
from sys import intern
from typing import get_args

import msgspec
from msgspec.structs import replace

from ctx_sidecar.core import limits
from ctx_sidecar.core.branch.record_index import SAME_CLOCK, LostRecord, key_of
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.hashes import blake2b
from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_text, as_time
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.protocol.base import Problem
from ctx_sidecar.protocol.records import (
    ContentRecord,
    HintsRecord,
    Record,
    RequestRecord,
    SnapshotRecord,
    StateRecord,
    UsageRecord,
)

VERSION = 1
# Appended once earlier lines have been overwritten, so that those who have read them read them again.
EXPIRY_MARK = {"v": VERSION, "type": "expired"}
# The first release stored lines of any length that a message could bring, and those must still open.
LONGEST_LINE_READ = 2 * limits.FRAME_BYTES
_MOST_LOSSES_NAMED = 16
# Converting to one of these is several times as fast as converting to their union.
_RECORD_TYPES: dict[object, type[Record]] = {each.__struct_config__.tag: each for each in get_args(Record)}
# Every record repeats these, and a long session keeps tens of thousands in memory.
_REPEATED_FIELDS = frozenset(("kernel", "sessionId", "model", "provider", "cwd", "transcript"))
_CONTENT_FIELDS: dict[type, tuple[str, ...]] = {
    RequestRecord: ("body", "sources"),
    SnapshotRecord: ("system_prompt", "tools", "messages", "sources"),
    HintsRecord: ("sources",),
}
_WIRE_NAMES = {"system_prompt": "systemPrompt"}


def check(records: list[Record]) -> None:
    """Raises SidecarError for a bad time, a missing body or list of hints, or nesting that is too deep."""
    for place, record in enumerate(records):
        if fault := _bad_field(record):
            field, expected = fault
            raise SidecarError("invalidParams", f"Expected {expected} - at `$.records[{place}].{field}`")
        if _is_too_deep([content_of(record), record.usage if isinstance(record, UsageRecord) else None]):
            raise SidecarError("limitExceeded", f"records[{place}] is nested more than {limits.NESTING} deep")


def _bad_field(record: Record) -> tuple[str, str] | None:
    """The first bad field, and what it should hold."""
    if not as_time(record.at):
        return "at", "an ISO 8601 time"
    if isinstance(record, StateRecord) and record.since and not as_time(record.since):
        return "since", "an ISO 8601 time"
    if isinstance(record, RequestRecord) and record.body is None:
        return "body", "the request's body"
    if isinstance(record, HintsRecord) and record.sources is None:
        return "sources", "a list of source hints"
    return None


def _is_too_deep(level: list[object]) -> bool:
    for _ in range(limits.NESTING + 1):
        containers = [value for value in level if isinstance(value, dict | list)]
        if not containers:
            return False
        level = [
            inner for value in containers for inner in (value.values() if isinstance(value, dict) else value)
        ]
    return True


def content_of(record: Record) -> Json:
    """The fields that hold prompt text, under their names on the wire."""
    return {
        _WIRE_NAMES.get(field, field): msgspec.to_builtins(value) if field == "sources" else value
        for field in _CONTENT_FIELDS.get(type(record), ())
        if (value := getattr(record, field)) is not None
    }


def without_content(record: Record) -> Record:
    if isinstance(record, ContentRecord):
        return replace(with_digest(record), packed=None, **dict.fromkeys(_CONTENT_FIELDS[type(record)]))
    return record


def with_digest(record: Record) -> Record:
    if isinstance(record, SnapshotRecord) and (record.system_prompt, record.tools) != (None, None):
        halves = (record.system_prompt, record.tools)
        return replace(record, digest=".".join("" if half is None else _digest(half) for half in halves))
    return record


def with_arrival(record: Record, now: float) -> Record:
    return replace(record, received_at=now if as_time(record.at) > now + SAME_CLOCK else None)


def loss_mark(records: list[Record], cause: str) -> Json | None:
    """A line that stands in for records that could not be stored. None if no figure depends on them."""
    side_calls = {
        r.request_id for r in records if isinstance(r, RequestRecord) and r.purpose not in (None, "turn")
    }
    missed = [r for r in filter(_may_be_news, records) if getattr(r, "request_id", None) not in side_calls]
    times = {key_of(record): record.at for record in missed[-_MOST_LOSSES_NAMED:]}
    return {"v": VERSION, "type": "lost", "cause": cause, "times": times} if times else None


def _may_be_news(record: Record) -> bool:
    if isinstance(record, StateRecord):
        return bool(record.leaf_id or record.model or record.provider or record.changed or record.kernel_used)
    return not isinstance(record, HintsRecord)


def losses_in(line: Json) -> dict[str, LostRecord]:
    if line.get("type") != "lost":
        return {}
    problem = Problem(
        "storeFailed", tr("A later record was not stored. {cause}", cause=as_text(line.get("cause")))
    )
    times = as_dict(line.get("times"))
    return {key: LostRecord(as_time(at), problem) for key, at in times.items()}


def encode_line(records: list[Record]) -> bytes:
    """The records as one line, so that they are stored all or not at all."""
    line = msgspec.json.encode(
        records[0] if len(records) == 1 else {"v": VERSION, "type": "batch", "records": records}
    )
    if len(line) > limits.LINE_BYTES:
        megabytes = limits.LINE_BYTES // limits.MIB
        message = f"One session's records, without their bodies, are over {megabytes} MB. None was stored"
        raise SidecarError("limitExceeded", message)
    return line


def decode_line(line: Json) -> Iterator[Record]:
    """The line's records. Raises ValueError if one is damaged, or in a format that is newer than ours."""
    if line.get("v") != VERSION:
        raise ValueError(f"its format version is not {VERSION}")
    for data in as_dicts(line.get("records")) if line.get("type") == "batch" else [line]:
        if record_type := _RECORD_TYPES.get(as_text(data.get("type"))):
            for field in _REPEATED_FIELDS.intersection(data):
                if isinstance(data[field], str):
                    data[field] = intern(data[field])
            yield with_digest(msgspec.convert(data, record_type))


def _digest(value: object) -> str:
    return blake2b(msgspec.json.encode(value, order="sorted"), digest_size=8).hexdigest()
