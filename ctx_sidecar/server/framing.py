"""LSP frames on a byte stream. pygls's own reader loses step on odd headers, and sets no size limit."""

import re
from collections.abc import Iterator
from io import BufferedReader
from typing import NamedTuple

from ctx_sidecar.core import limits

_LENGTH = re.compile(rb"content-length:[ \t]*(\d{1,30})[ \t]*\r?\n", re.IGNORECASE)
_LONGEST_HEADER = 1 << 16


class Oversized(NamedTuple):
    length: int
    opening: bytes  # the first bytes after its header, which may hold its id


def read_frames(stream: BufferedReader) -> Iterator[bytes | Oversized]:
    """Each frame's body, until the stream ends. Whatever lies between frames is passed over."""
    length, tail = None, b""
    while line := stream.readline(_LONGEST_HEADER):
        line, tail = tail + line, b"" if line.endswith(b"\n") else line[-64:]
        if found := _LENGTH.search(line[-128:]):
            length = int(found[1])
        elif length is not None and not line.strip():
            if length > limits.FRAME_BYTES:
                # The length may be a lie, so the body is not awaited but skipped like any other noise.
                yield Oversized(length, stream.peek(1)[:256])
            elif len(body := stream.read(length)) == length:
                yield body
            length = None


def frame(body: bytes) -> bytes:
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
