"""Finding the marks that oh-my-pi leaves on pruned results. Nearly always there is none."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ctx_sidecar.core import limits
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.files.memory import memory_of

_KEY = b'"prunedAt"'
_MARK = re.compile(_KEY + rb"\s*:\s*(\d{1,16})")
_LONGEST_MARK = 64
# Pruned entries stay on disk with their details, so a context takes far more bytes there than it has tokens.
_BYTES_PER_TOKEN = 64
_LEAST_REACH = 4 * limits.MIB
_CHUNK = limits.MIB // 4


class _Searched(NamedTuple):
    marks: list[tuple[int, int]]  # each one's offset, and its time in milliseconds
    has_compaction: bool


def pruned_after(file: JsonlFile, end: int, moment: float, tokens: int) -> Iterator[tuple[int, int]]:
    """The offset and time of each later mark in a context of so many tokens, which ends at that offset."""
    memory, floor = memory_of(file), max(0, end - max(tokens * _BYTES_PER_TOKEN, _LEAST_REACH))
    known: dict[int, _Searched] = memory.get(_Searched) or {}  # by where the chunk starts
    start = end // _CHUNK * _CHUNK
    while start + _CHUNK > floor:
        is_whole = start + _CHUNK + _LONGEST_MARK <= end
        searched = (known.get(start) if is_whole else None) or _search(file, start, end)
        if is_whole:
            known[start] = searched
        yield from ((offset, at) for offset, at in searched.marks if at > moment * 1000)
        if searched.has_compaction:  # only what this compaction kept lies further back
            floor = max(floor, start - 2 * _CHUNK)
        start -= _CHUNK
    if known:
        memory[_Searched] = known


def _search(file: JsonlFile, start: int, end: int) -> _Searched:
    chunk = file.read(start, min(_CHUNK + _LONGEST_MARK, end - start))
    marks, position = [], 0
    while (position := chunk.find(_KEY, position, _CHUNK + len(_KEY) - 1)) >= 0:
        if mark := _MARK.match(chunk, position):
            marks.append((start + position, int(mark[1])))
        position += 1
    return _Searched(marks, b'"firstKeptEntryId"' in chunk)
