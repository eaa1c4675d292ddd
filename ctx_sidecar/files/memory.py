"""What this process has found in a file at some cost, kept for as long as the file only grows."""

from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ctx_sidecar.core.lru import Lru
from ctx_sidecar.files.checksums import Checksums
from ctx_sidecar.files.jsonl import JsonlFile, JsonRow
from ctx_sidecar.files.stamps import stamp

# A shorter stretch is read again in about the time that it takes to check the file.
WORTH_REMEMBERING = 256 << 10
# A rewrite that makes a file longer moves its old end, so comparing that end tells it from an append.
_COMPARED_BYTES = 64 << 10
_MOST_FILES = 128
_MOST_FINDINGS = 64


class _Kept(NamedTuple):
    checksums: Checksums
    findings: Lru[Hashable, Any]


class FileMemory:
    """The findings that hold for one open file. Get it from `memory_of`, before reading what they rest on."""

    def __init__(self, file: JsonlFile) -> None:
        self._file, self._stamp = file, stamp(file.path)
        kept = _KEPT.pop(file.path)
        checksums = kept and kept.checksums.renewed(file, max(kept.checksums.size - _COMPARED_BYTES, 0))
        self._kept = _Kept(checksums, kept.findings) if kept and checksums else None
        if self._kept:
            _KEPT[file.path] = self._kept

    def get(self, key: Hashable) -> Any:
        return self._kept.findings.get(key) if self._kept else None

    def __setitem__(self, key: Hashable, finding: object) -> None:
        if self._kept is None:
            file = self._file
            checksums = Checksums.of_nothing(file).reaching_back(file, file.size - _COMPARED_BYTES)
            if stamp(file.path) != self._stamp:
                return  # the checksums may be of other bytes than the finding
            self._kept = _KEPT[file.path] = _Kept(checksums, Lru(_MOST_FINDINGS))
        self._kept.findings[key] = finding


class _Gap(NamedTuple):
    """No row that ends after `start`, and at or before `end`, holds the bytes that were searched for."""

    end: int
    start: int


_KEPT = Lru[Path, _Kept](_MOST_FILES)
_OF_OPEN_FILES = Lru[JsonlFile, FileMemory](4)


def memory_of(file: JsonlFile) -> FileMemory:
    """The file is checked once, however often a query calls this."""
    memory = _OF_OPEN_FILES.get(file)
    if memory is None:
        memory = _OF_OPEN_FILES[file] = FileMemory(file)
    return memory


def search_back(file: JsonlFile, end: int | None, start: int, containing: bytes) -> Iterator[JsonRow]:
    """Like `JsonlFile.backward`, but it skips the long stretches in which an earlier search found nothing."""
    memory, key = memory_of(file), ("gaps", containing)
    position = file.size if end is None else min(end, file.size)

    def note_gap(gap: _Gap) -> None:
        if gap.end - gap.start >= WORTH_REMEMBERING:
            memory[key] = sorted([*(memory.get(key) or ()), gap], reverse=True)

    for known in [*(memory.get(key) or ()), _Gap(0, 0)]:
        floor = max(known.end, start)
        if position > floor:
            for row in file.backward(position, floor, containing):
                note_gap(_Gap(position, row.end))
                yield row
                position = row.offset
            note_gap(_Gap(position, floor))
        position = min(position, known.start)
