"""Whether a row that a reader passed over may have held part of the conversation."""

import re
from collections.abc import Callable, Collection, Iterator
from itertools import islice

from ctx_sidecar.core.json_values import Json, as_text, encode_json
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.files.jsonl import Damaged, JsonlFile, JsonRow
from ctx_sidecar.files.memory import WORTH_REMEMBERING, memory_of
from ctx_sidecar.protocol.base import Problem

# Kernels add bookkeeping rows in most releases, so an unknown type is in itself no cause for alarm.
# Few files have such rows, so these patterns are compiled on first use.
_TURN_FIELD = (
    rb'(?i)"(?:role|user|assistant|prompt|reply|messages?|content|parts|text|summary|\w*usage|\w*tokens)"\s*:'
)
_TURN_TYPE = "(?i)message|_item|user|assistant|prompt|reply|response|turn$|compact|summar"
_ROW_TYPE = rb'"type"\s*:\s*"([^"]*)"'
_SIGN_OF_A_ROW = rb'[{}"\0]'  # a crash can leave zeros in a row's place

UnknownType = Callable[[Json], str | None]


def unread_lines(
    file: JsonlFile, start: int, unknown_type: UnknownType, bookkeeping: Collection[str] = ()
) -> Iterator[Problem]:
    """The torn and unknown rows from `start` on. `unknown_type` names a row that the reader does not know."""
    for line in _odd_lines(file, start, unknown_type):
        if isinstance(line, JsonRow):
            yield unknown_row(
                unknown_type(line.data) or "",
                tr("{line} of {path}", line=file.name_line(line.offset), path=file.path),
            )
        elif _may_be_torn_turn(line.content, bookkeeping):
            yield torn_row(tr("{line} of {path}", line=file.name_line(line.offset), path=file.path))


def _odd_lines(file: JsonlFile, start: int, unknown_type: UnknownType) -> Iterator[JsonRow | Damaged]:
    """The damaged lines, and the unknown rows that may hold a turn.

    After a rewind a whole abandoned branch follows `start`, so a long search is remembered.
    """
    memory, key = memory_of(file), ("odd lines", start)
    searched_to, known = memory.get(key) or (start, [])
    for offset in known:
        yield from islice(file.lines(offset), 1)
    found, resume_at = list(known), searched_to
    for line in file.lines(searched_to):
        # The last line may be unfinished, so the next search takes it in again.
        resume_at = line.offset
        if isinstance(line, Damaged) or _is_unknown_turn(line.data, unknown_type):
            found.append(line.offset)
            yield line
    if resume_at - searched_to >= WORTH_REMEMBERING:
        memory[key] = resume_at, [offset for offset in found if offset < resume_at]


def _is_unknown_turn(data: Json, unknown_type: UnknownType) -> bool:
    kind = unknown_type(data)
    return kind is not None and may_hold_turn(kind, data)


def other_than(known: Collection[str]) -> UnknownType:
    return lambda data: None if (kind := as_text(data.get("type"))) in known else kind


def may_hold_turn(kind: str, data: Json) -> bool:
    return bool(re.search(_TURN_TYPE, kind) or re.search(_TURN_FIELD, encode_json(data)))


def unknown_row(kind: str, place: str) -> Problem:
    return Problem(
        "unknownRow",
        tr("A row of the unknown type {kind!r} may hold a later turn: {place}", kind=kind[:80], place=place),
    )


def torn_row(place: str) -> Problem:
    return Problem("tornRow", tr("A damaged row may hold a later turn: {place}", place=place))


def _may_be_torn_turn(content: bytes, bookkeeping: Collection[str]) -> bool:
    kinds = [kind.decode(errors="replace") for kind in re.findall(_ROW_TYPE, content)]
    if kinds and b"\0" not in content and all(kind in bookkeeping for kind in kinds):
        return False
    return bool(re.search(_SIGN_OF_A_ROW, content))
