"""The requests that current versions log in the transcript.

An `api-request` row names its system prompt and tools by the hash of an `api-request-shape` row. Its
messages are hashes too: the first `keep` of the request `base`, then `tail`. A hash is that of an
`api-request-blob` row, or else of a message that can be put together from ordinary rows.
"""

from collections.abc import Iterator
from hashlib import sha256
from itertools import chain, groupby
from typing import NamedTuple

import msgspec

from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_list, as_name, as_text, encode_json
from ctx_sidecar.core.lru import Lru
from ctx_sidecar.files.jsonl import JsonlFile, JsonRow
from ctx_sidecar.kernels.claude_code.messages import Context, Item, with_whole_images
from ctx_sidecar.kernels.claude_code.thread import NEARBY_BYTES
from ctx_sidecar.providers.block_builder import other_fields
from ctx_sidecar.providers.media import cut_images_short

_LONGEST_SPLIT_RUN = 12
# Where a shape was last found. It is only a place to look first, so it can never be out of date.
_shape_offsets: Lru[tuple[str, str], int] = Lru(64)


class LogPlace(NamedTuple):
    """A request whose messages were all found, as far as later ones build on it."""

    request_id: object
    end: int  # of its row
    message_count: int
    known: dict[str, Json]  # messages by their hashes


def request_named(file: JsonlFile, request_id: str, end: int, start: int) -> JsonRow | None:
    rows = file.backward(end, start, request_id.encode(errors="replace"))
    return _first(rows, "api-request", "id", request_id)


def shape_of(file: JsonlFile, request: JsonRow) -> Json:
    """The request's `system` and `tools`, as far as they are on record."""
    wanted = as_name(request.data.get("shapeHash"))
    if wanted is None:
        return {}
    key = str(file.path), wanted
    offset = _shape_offsets.get(key)
    likely = file.row_at(offset) if offset is not None and offset < request.offset else None
    rows = chain([likely] if likely else [], file.backward(request.offset, 0, b'"api-request-shape"'))
    row = _first(rows, "api-request-shape", "shapeHash", wanted)
    if row is None:
        return {}
    _shape_offsets[key] = row.offset
    return as_dict(row.data.get("shape"))


def messages_of(
    file: JsonlFile, request: JsonRow, context: Context
) -> tuple[list[Json], int, LogPlace | None]:
    """The request's messages that are on record, the number of the others, and its place if that is 0."""
    if not isinstance(request.data.get("keep"), int) and not _is_all_tail(request.data, context):
        return [], 0, None  # in a form that we do not know, its tail would pass for all of it
    log = _Log(file.backward(request.offset, context.start - NEARBY_BYTES, b'"api-request'))
    hashes, unlisted = log.hashes_of(request.data)
    log.read_back_to(context.start)
    known = log.blobs
    lacking = _put_together(file, context, hashes, known)
    while lacking and log.read_one():
        lacking -= known.keys()
    found = [known[digest] for digest in hashes if digest in known]
    unknown = unlisted + len(hashes) - len(found)
    return (
        found,
        unknown,
        None if unknown else LogPlace(request.data.get("id"), request.end, len(found), known),
    )


def messages_since(
    file: JsonlFile, earlier: LogPlace, request: JsonRow, gained: Context
) -> tuple[list[Json], LogPlace | None]:
    """The messages that the request adds to an earlier one's, and its place: None unless it only adds."""
    log = _Log(file.backward(request.offset, earlier.end, b'"api-request'))
    hashes, unlisted = log.hashes_of(request.data)
    log.read_back_to(earlier.end)
    if log.unread_base != earlier.request_id or unlisted != earlier.message_count:
        return [], None
    if any(
        encode_json(earlier.known.get(digest, blob)) != encode_json(blob)
        for digest, blob in log.blobs.items()
    ):
        return [], None  # its fields are in another order than in the rows that it was put together from
    known = earlier.known | log.blobs
    if _put_together(file, gained, hashes, known):
        return [], None
    place = LogPlace(request.data.get("id"), request.end, earlier.message_count + len(hashes), known)
    return [known[digest] for digest in hashes], place


def _put_together(file: JsonlFile, context: Context, hashes: list[str], known: dict[str, Json]) -> set[str]:
    """Adds to `known` the messages with these hashes that the rows make. Returns the hashes still lacking."""
    lacking = {digest for digest in hashes if digest not in known}
    for run in _candidates(context.items):
        if not lacking:
            break
        whole = [with_whole_images(file, item, context) for item in run]
        message = _joined(whole)
        digest = sha256(msgspec.json.encode(message, order="sorted")).hexdigest()
        if digest in lacking:
            known[digest] = message if whole == run else _joined(run)
            lacking.remove(digest)
    return lacking


def _is_all_tail(request: Json, context: Context) -> bool:
    """Whether its tail alone is long enough to hold the context, where each reply follows a message."""
    replies = sum(item.role == "assistant" for item in context.items)
    return not request.get("base") and len(as_list(request.get("tail"))) > 2 * replies


class _Log:
    """Reads the log backwards, once, and only as far as it is asked to."""

    def __init__(self, rows: Iterator[JsonRow]) -> None:
        self._rows = rows
        self._offset = float("inf")
        self.blobs: dict[str, Json] = {}
        self.unread_base: str | None = None  # the request at which a chain of them left these rows

    def read_one(self) -> JsonRow | None:
        row = next(self._rows, None)
        if row:
            self._offset = row.offset
            if row.data.get("type") == "api-request-blob" and as_dict(row.data.get("message")):
                cut_images_short(row.data, row.end - row.offset)
                self.blobs[as_text(row.data.get("hash"))] = row.data["message"]
        return row

    def read_back_to(self, offset: int) -> None:
        while self._offset > offset and self.read_one():
            pass

    def hashes_of(self, request: Json) -> tuple[list[str], int]:
        """The request's hashes, and how many more it has that a broken chain no longer gives."""
        runs: list[list[str]] = []
        wanted = as_count(request.get("keep")) + len(as_list(request.get("tail")))
        link: Json | None = request
        while link and wanted:
            keep, tail = as_count(link.get("keep")), as_list(link.get("tail"))
            if wanted > keep + len(tail):
                break
            runs.append([as_text(digest) for digest in tail[: max(wanted - keep, 0)]])
            wanted = min(wanted, keep)
            base = as_name(link.get("base"))
            row = _first(iter(self.read_one, None), "api-request", "id", base) if base and wanted else None
            link, self.unread_base = (row.data, None) if row else (None, base)
        return [digest for run in reversed(runs) for digest in run], wanted


def _candidates(items: list[Item]) -> Iterator[list[Item]]:
    """The runs of rows that could have been sent as one message, the likely ones first."""
    runs: list[list[Item]] = []
    for role, group in groupby((item for item in items if item.node.is_message), key=lambda item: item.role):
        run = list(group)
        runs += [[item] for item in run] if role == "assistant" else [run]
    yield from runs
    for run in runs:
        longest = len(run) - 1 if len(run) <= _LONGEST_SPLIT_RUN else 1
        for length in range(1, longest + 1):
            yield from (run[start : start + length] for start in range(len(run) - length + 1))


def _joined(items: list[Item]) -> Json:
    parts = [part for item in items for part in item.parts]
    content = [other_fields(part, "cache_control") if "cache_control" in part else part for part in parts]
    return {"role": items[0].role, "content": content}


def _first(rows: Iterator[JsonRow], row_type: str, key: str, value: str) -> JsonRow | None:
    return next(
        (row for row in rows if row.data.get("type") == row_type and row.data.get(key) == value), None
    )
