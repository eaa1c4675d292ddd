"""JSON Lines, read from either end at a cost that does not depend on the file's size."""

import codecs
import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple, Self

from msgspec import Struct

from ctx_sidecar.core import limits
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, decode_json
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.files.reading import as_utf8, open_regular

_LINES_TO_FIRST_ROW = 50
_FIRST_CHUNK = 32 << 10
_LARGEST_CHUNK = 256 << 10  # small enough to stay in the processor's cache
# Naming a line by its number means counting all lines before it.
_NUMBERED_BYTES = 4 * limits.MIB


class JsonRow(Struct, frozen=True):
    offset: int
    end: int  # the offset of the next line
    data: Json


class Damaged(NamedTuple):
    offset: int
    content: bytes


class FileShrank(OSError):
    """What was read so far belongs to a state of the file that is gone."""


class JsonlFile:
    """A file as it was when opened: what is appended later is not seen.

    A damaged line is skipped and named in `problems`. An unfinished last line is passed over in silence.
    `containing` skips, without parsing them, the lines that lack those bytes; it makes a search about as
    fast as reading. Pick bytes that survive re-spacing, such as one quoted key or value.
    """

    def __init__(
        self,
        path: Path,
        problems: Problems,
        stream: IO[bytes] | None = None,
        *,
        line_bytes: int | None = None,
    ) -> None:
        self.path = path
        self._line_bytes = line_bytes or limits.LINE_BYTES
        self._problems = problems
        self._stream = as_utf8(stream or open_regular(path), path)
        self.size = self._stream.seek(0, os.SEEK_END)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stream.close()

    def forward(self, start: int = 0, end: int | None = None, containing: bytes = b"") -> Iterator[JsonRow]:
        return _rows_in(self.lines(start, end, containing))

    def lines(
        self, start: int = 0, end: int | None = None, containing: bytes = b""
    ) -> Iterator[JsonRow | Damaged]:
        """Like `forward`, with the damaged lines too."""
        for offset, chunk in self._chunks_forward(start, self.size if end is None else min(end, self.size)):
            position = 0
            while position < len(chunk) and (found := chunk.find(containing, position)) >= 0:
                first = chunk.rfind(b"\n", 0, found) + 1
                position = chunk.find(b"\n", found) + 1 or len(chunk)
                if line := self._parse(offset + first, chunk[first:position]):
                    yield line

    def opening(self) -> Iterator[JsonRow]:
        """Like `forward`, but it soon gives up on a file that is not JSON Lines at all."""
        lines = self.lines()
        first = next(_rows_in(islice(lines, _LINES_TO_FIRST_ROW)), None)
        return chain([first], _rows_in(lines)) if first else iter(())

    def backward(self, end: int | None = None, start: int = 0, containing: bytes = b"") -> Iterator[JsonRow]:
        """The rows that end at or before `end` and after `start`, last first."""
        for offset, chunk in self._chunks_backward(self.size if end is None else min(end, self.size), start):
            position = len(chunk)
            while position > 0 and offset + position > start:
                found = chunk.rfind(containing, 0, position) if containing else position - 1
                if found < 0:
                    break
                last = (chunk.find(b"\n", found) + 1 or len(chunk)) if containing else position
                position = chunk.rfind(b"\n", 0, found) + 1
                if offset + last > start:
                    line = self._parse(offset + position, chunk[position:last])
                    if isinstance(line, JsonRow):
                        yield line

    def row_at(self, offset: int) -> JsonRow | None:
        row = next(self.forward(offset), None)
        return row if row and row.offset == offset else None

    def name_line(self, offset: int) -> str:
        if offset > _NUMBERED_BYTES:
            return tr("the line at byte {offset}", offset=offset)
        number = self.read(0, offset).count(b"\n") + 1
        return tr("line {number}", number=number)

    def read(self, offset: int, length: int) -> bytes:
        self._stream.seek(offset)
        return self._stream.read(length)

    def _read_exactly(self, offset: int, length: int) -> bytes:
        chunk = self.read(offset, length)
        if len(chunk) < length:
            raise FileShrank("it was cut short while it was being read")
        return chunk

    def _chunks_forward(self, offset: int, end: int) -> Iterator[tuple[int, bytes]]:
        """Runs of whole lines, each with its offset. A long line comes alone, so that it is never copied."""
        length = _FIRST_CHUNK
        while offset < end:
            chunk = self._read_exactly(offset, min(length, end - offset))
            if offset + length < end:
                chunk = chunk[: chunk.rfind(b"\n") + 1] or self._line_from(offset, end)
            yield offset, chunk
            offset, length = offset + len(chunk), min(length * 2, _LARGEST_CHUNK)

    def _chunks_backward(self, end: int, start: int) -> Iterator[tuple[int, bytes]]:
        length = _FIRST_CHUNK
        while end > max(start, 0):
            chunk = self._read_exactly(max(0, end - length), min(length, end))
            if length < end:
                cut = chunk.find(b"\n", 0, length - 1) + 1
                chunk = chunk[cut:] if cut else self._line_until(end)
            end, length = end - len(chunk), min(length * 2, _LARGEST_CHUNK)
            yield end, chunk

    def _line_from(self, start: int, limit: int) -> bytes:
        end, found = start, -1
        while found < 0 and end < limit and end - start <= self._line_bytes + 1:
            piece = self._read_exactly(end, min(_LARGEST_CHUNK, limit - end))
            found = piece.find(b"\n")
            end += found + 1 or len(piece)
        return self._line_between(start, end)

    def _line_until(self, end: int) -> bytes:
        start, found = end - 1, -1
        while found < 0 and start > 0 and end - start <= self._line_bytes + 1:
            offset = max(0, start - _LARGEST_CHUNK)
            found = self._read_exactly(offset, start - offset).rfind(b"\n")
            start = offset + found + 1
        return self._line_between(start, end)

    def _line_between(self, start: int, end: int) -> bytes:
        if end - start > self._line_bytes + 1:
            megabytes = self._line_bytes // limits.MIB
            raise SidecarError("limitExceeded", f"{self.path} has a line of more than {megabytes} MB")
        return self._read_exactly(start, end - start)

    def _parse(self, offset: int, line: bytes) -> JsonRow | Damaged | None:
        try:
            data = decode_json(line)
        except ValueError:
            data = None
        if isinstance(data, dict):
            return JsonRow(offset, offset + len(line), data)
        if not (line.endswith(b"\n") and line.removeprefix(codecs.BOM_UTF8).strip()):
            return None
        if not self._problems.full:
            self._problems.add(
                "damagedLine",
                tr(
                    "Skipped {line} of {path}: not a JSON object",
                    line=self.name_line(offset),
                    path=self.path,
                ),
            )
        return Damaged(offset, line)


def _rows_in(lines: Iterable[JsonRow | Damaged]) -> Iterator[JsonRow]:
    return (line for line in lines if isinstance(line, JsonRow))
