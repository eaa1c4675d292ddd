"""Telling that a file has only grown: what was read of it is still there, byte for byte."""

import time
import zlib

from msgspec import Struct

from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.files.stamps import Stamp, settled_before, stamp

_CHUNK = 256 << 10


class Checksums(Struct, frozen=True):
    """Of a file's chunks, from some chunk on to its end."""

    stamp: Stamp | None
    is_settled: bool  # any later write is sure to give another stamp
    size: int
    first: int
    sums: list[int]

    @classmethod
    def of_nothing(cls, file: JsonlFile) -> "Checksums":
        found = stamp(file.path)
        return cls(found, settled_before([found], time.time_ns()), file.size, -(-file.size // _CHUNK), [])

    def reaching_back(self, file: JsonlFile, offset: int) -> "Checksums":
        """With the chunks from this offset on."""
        first = max(offset, 0) // _CHUNK
        if first >= self.first:
            return self
        sums = _sums(file, range(first, self.first), self.size) + self.sums
        return Checksums(self.stamp, self.is_settled, self.size, first, sums)

    def renewed(self, file: JsonlFile, live_from: int | None) -> "Checksums | None":
        """The same for the file as it is now, or None if it has changed other than by growing.

        Where it has grown, or still has its stamp, only the bytes from `live_from` on are compared. With
        None, all are.
        """
        now = Checksums.of_nothing(file)
        is_untouched = now.stamp == self.stamp and now.size == self.size
        if is_untouched and self.is_settled and live_from is not None:
            return self
        is_same_file = now.stamp and self.stamp and now.stamp.inode == self.stamp.inode
        has_grown = is_same_file and now.size > self.size
        if now.size < self.size or (self.first and not (is_untouched or has_grown)):
            return None
        start = max((live_from or 0) // _CHUNK, self.first) if is_untouched or has_grown else self.first
        if (
            _sums(file, range(start, self.first + len(self.sums)), self.size)
            != self.sums[start - self.first :]
        ):
            return None
        first = min(self.first, self.size // _CHUNK)
        whole = self.sums[: self.size // _CHUNK - first]
        added = _sums(file, range(first + len(whole), now.first), now.size)
        return Checksums(now.stamp, now.is_settled, now.size, first, whole + added)


def _sums(file: JsonlFile, chunks: range, size: int) -> list[int]:
    return [zlib.crc32(file.read(chunk * _CHUNK, min(_CHUNK, size - chunk * _CHUNK))) for chunk in chunks]
