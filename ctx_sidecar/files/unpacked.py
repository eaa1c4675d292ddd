"""The content of a compressed file, unpacked once for as long as the file stays the same."""

import io
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, Any, cast

from ctx_sidecar.core.lru import Lru
from ctx_sidecar.files.reading import spool
from ctx_sidecar.files.stamps import Stamp, settled_before, stamp

_MOST_KEPT = 4


class _Content:
    """A spool that several readers share. It is closed when the last of them lets go."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._lock = stream, threading.Lock()
        self.size = stream.seek(0, os.SEEK_END)
        weakref.finalize(self, stream.close)

    def read_at(self, offset: int, length: int) -> bytes:
        with self._lock:
            self._stream.seek(offset)
            return self._stream.read(length)


class _Reader(io.RawIOBase):
    def __init__(self, content: _Content) -> None:
        self._content, self._position = content, 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._content.size}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._content.read_at(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


_KEPT = Lru[Path, tuple[Stamp | None, _Content]](_MOST_KEPT)


def open_unpacked(path: Path, unpack: Callable[[Path], Iterable[bytes]]) -> IO[bytes]:
    """A seekable stream of what `unpack` makes of the file."""
    now, found = time.time_ns(), stamp(path)
    known = _KEPT.pop(path)
    content = known[1] if known and known[0] == found else _Content(spool(unpack(path), path))
    if found and settled_before([found], now):
        _KEPT[path] = found, content
    return cast(IO[bytes], _Reader(content))
