"""LSP frames on a byte stream. pygls's own reader loses step on odd headers, and sets no size limit."""

import os
import re
import sys
from collections.abc import Iterator
from io import BufferedReader, BufferedWriter
from typing import TYPE_CHECKING, NamedTuple

from ctx_sidecar.core import limits
from ctx_sidecar.core.json_values import encode_json

if TYPE_CHECKING:  # the child does without asyncio
    from asyncio import StreamReader

_LENGTH = re.compile(rb"content-length:[ \t]*(\d{1,30})[ \t]*\r?\n", re.IGNORECASE)
_LONGEST_HEADER = 1 << 16


class Oversized(NamedTuple):
    length: int
    opening: bytes  # the first bytes after its header, which may hold its id


def read_frames(stream: BufferedReader, longest: int = limits.FRAME_BYTES) -> Iterator[bytes | Oversized]:
    """Each frame's body, until the stream ends. Whatever lies between frames is passed over."""
    length, tail = None, b""
    while line := stream.readline(_LONGEST_HEADER):
        line, tail = tail + line, b"" if line.endswith(b"\n") else line[-64:]
        if found := _LENGTH.search(line[-128:]):
            length = int(found[1])
        elif length is not None and not line.strip():
            if length > longest:
                # The length may be a lie, so the body is not awaited but skipped like any other noise.
                yield Oversized(length, stream.peek(1)[:256])
            elif len(body := stream.read(length)) == length:
                yield body
            length = None


async def next_frame(stream: "StreamReader") -> bytes:
    """The next body from our child, whose frames are well formed. At the end: IncompleteReadError."""
    length = _LENGTH.search(await stream.readuntil(b"\r\n\r\n"))
    assert length
    return await stream.readexactly(int(length[1]))


def framed(**message: object) -> bytes:
    return frame(encode_json({"jsonrpc": "2.0", **message}))


def frame(body: bytes) -> bytes:
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def take_stdout() -> BufferedWriter:
    """Keep stdout for the protocol. From now on a stray print goes to stderr."""
    output = open(os.dup(sys.stdout.fileno()), "wb")  # noqa: SIM115 (open until the process ends)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return output
