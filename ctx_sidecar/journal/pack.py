"""Request bodies, with each message and tool stored once however often it is sent."""

import os
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import IO

import msgspec

from ctx_sidecar.core import limits
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, decode_json
from ctx_sidecar.files.reading import open_regular
from ctx_sidecar.files.writing import appending, ends_mid_line, write_whole
from ctx_sidecar.protocol.records import Packed

ByteSpan = tuple[int, int]

_MOST_SPANS = 32
# A new writer learns only the pack's end, which is where the live conversation is.
_INDEXED_BYTES = 32 * limits.MIB
_ATTEMPTS = 20
# Old records have no check. If their pack is deleted and begun again, this keeps their spans from fitting.
_FIRST_LINE = b"# ctx-sidecar pack\n"


class PackWriter:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[bytes, ByteSpan] = {}
        self._indexed_to = 0
        self._last_bytes = b""

    def store(self, content: Json) -> Packed:
        lines = list(_cut(content, levels=2))
        if sum(map(len, lines)) + len(lines) > limits.FRAME_BYTES:
            megabytes = limits.FRAME_BYTES // limits.MIB
            raise SidecarError("limitExceeded", f"A request or snapshot is over {megabytes} MB")
        with appending(self._path) as file:
            os.utime(self._path)  # retention goes by this time, and there may be no line to add
            for _ in range(_ATTEMPTS):
                self._catch_up(file)
                addition = _Addition(self._lines, self._indexed_to, self._opening(file))
                packed = addition.place(lines)
                write_whole(file, bytes(addition.data))
                file.seek(self._indexed_to)
                if file.read(len(addition.data)) == addition.data:
                    return packed
        raise OSError(f"other processes keep writing to {self._path}")

    def _opening(self, file: IO[bytes]) -> bytes:
        if ends_mid_line(file):
            return b"\n"
        return b"" if self._indexed_to else _FIRST_LINE

    def _catch_up(self, file: IO[bytes]) -> None:
        size = file.seek(0, os.SEEK_END)
        file.seek(self._indexed_to - len(self._last_bytes))
        if file.read(len(self._last_bytes)) != self._last_bytes:  # it was deleted or cut short
            self._lines, self._indexed_to, self._last_bytes = {}, 0, b""
        offset = max(self._indexed_to, size - _INDEXED_BYTES)
        file.seek(offset)
        gained = file.read(size - offset)
        for line in gained.split(b"\n")[:-1]:
            self._lines.setdefault(_digest(line), (offset, len(line) + 1))
            offset += len(line) + 1
        self._indexed_to, self._last_bytes = size, (self._last_bytes + gained[-256:])[-256:]


class _Addition:
    """The bytes to append for one object, worked out for a pack that ends at `end`."""

    def __init__(self, stored: dict[bytes, ByteSpan], end: int, opening: bytes) -> None:
        self._stored, self._end = stored, end
        self._added: dict[bytes, ByteSpan] = {}
        self.data = bytearray(opening)

    def place(self, lines: list[bytes]) -> Packed:
        digests = list(map(_digest, lines))
        depth, spans = 0, _merged(map(self._span_of, lines, digests))
        while len(spans) > _MOST_SPANS:
            starts = range(0, len(spans), _MOST_SPANS)
            runs = [msgspec.json.encode(spans[start : start + _MOST_SPANS]) for start in starts]
            depth, spans = depth + 1, _merged(map(self._span_of, runs, map(_digest, runs)))
        return Packed(depth, tuple(spans), _check(digests))

    def _span_of(self, line: bytes, digest: bytes) -> ByteSpan:
        span = self._stored.get(digest) or self._added.get(digest)
        if span is None:
            span = self._added[digest] = (self._end + len(self.data), len(line) + 1)
            self.data += line + b"\n"
        return span


def unpack(path: Path, packed: Packed) -> Json:
    """The object that `packed` points to. Raises ValueError if the pack does not hold it whole."""
    content = decode_json(_checked_text(path, packed))
    if not isinstance(content, dict):
        raise ValueError("not an object")
    return content


def _checked_text(path: Path, packed: Packed) -> bytes:
    """That object's JSON. Raises ValueError if the pack does not hold it whole."""
    spans: Iterable[ByteSpan] = packed.spans
    with open_regular(path) as file:
        for _ in range(packed.depth):
            lines = _read(file, spans).splitlines()
            spans = [span for line in lines for span in msgspec.json.decode(line, type=list[ByteSpan])]
        text = _read(file, spans)
    if packed.check and packed.check != _check(map(_digest, _lines_in(text))):
        raise ValueError("the pack holds other text there")
    return text


def _lines_in(text: bytes) -> Iterator[bytes]:
    """The whole lines, one at a time, since a body of screenshots is too large to copy."""
    start = 0
    while (end := text.find(b"\n", start)) >= 0:
        yield text[start:end]
        start = end + 1


def _read(file: IO[bytes], spans: Iterable[ByteSpan]) -> bytes:
    pieces, total = [], 0
    size = file.seek(0, os.SEEK_END)
    for offset, length in spans:
        total += length
        if min(offset, length) < 0 or offset + length > size or total > limits.FRAME_BYTES:
            raise ValueError("a span lies outside the pack")
        file.seek(offset)
        pieces.append(file.read(length))
    return b"".join(pieces)


def _cut(value: object, levels: int, prefix: bytes = b"") -> Iterator[bytes]:
    """The value's JSON text in pieces: one for each list item, down to `levels` of objects."""
    encode = msgspec.json.encode
    if isinstance(value, list) and value:
        yield prefix + b"["
        yield from ((b"," if place else b"") + encode(item) for place, item in enumerate(value))
        yield b"]"
    elif isinstance(value, dict) and value and levels:
        for place, (key, inner) in enumerate(value.items()):
            yield from _cut(inner, levels - 1, (b"," if place else prefix + b"{") + encode(key) + b":")
        yield b"}"
    else:
        yield prefix + encode(value)


def _merged(spans: Iterable[ByteSpan]) -> list[ByteSpan]:
    merged: list[ByteSpan] = []
    for offset, length in spans:
        if merged and sum(merged[-1]) == offset:
            merged[-1] = (merged[-1][0], merged[-1][1] + length)
        else:
            merged.append((offset, length))
    return merged


def _digest(line: bytes) -> bytes:
    return sha256(line).digest()


def _check(digests: Iterable[bytes]) -> str:
    """A checksum of the lines, made from their digests so that no text is hashed twice."""
    return sha256(b"".join(digests)).hexdigest()[:16]
