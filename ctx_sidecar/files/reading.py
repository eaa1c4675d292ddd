"""Opening a file as UTF-8 bytes, and reading a small one whole."""

import codecs
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from ctx_sidecar.core import limits
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import decode_json
from ctx_sidecar.files.opening import open_to_read


def open_regular(path: Path) -> IO[bytes]:
    """Open a file to read, and refuse a FIFO, device or folder without waiting on it."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise SidecarError("unreadableSession", f"{path} is not a regular file")
        return open(open_to_read(path), "rb")
    except (FileNotFoundError, NotADirectoryError):
        raise SidecarError("sessionNotFound", f"{path} does not exist") from None
    except (OSError, ValueError) as error:
        raise SidecarError("unreadableSession", f"{path} cannot be read: {reason(error)}") from None


def read_json(path: Path) -> object:
    """The file's one JSON document. Raises ValueError if it holds anything else."""
    return decode_json(_read_whole(path))


def read_text(path: Path) -> str:
    return _read_whole(path).decode("utf-8-sig")


def _read_whole(path: Path) -> bytes:
    with as_utf8(open_regular(path), path) as stream:
        if stream.seek(0, os.SEEK_END) > limits.FRAME_BYTES:
            raise SidecarError("limitExceeded", f"{path} is over {limits.FRAME_BYTES // limits.MIB} MB")
        stream.seek(0)
        return stream.read()


def spool(chunks: Iterable[bytes], path: Path) -> IO[bytes]:
    """Collect the unpacked form of `path` in a seekable stream, which spills to an unnamed file."""
    import tempfile

    stream = tempfile.SpooledTemporaryFile(8 * limits.MIB)  # noqa: SIM115 (the caller closes it)
    try:
        for chunk in chunks:
            stream.write(chunk)
            if stream.tell() > limits.UNPACKED_BYTES:
                megabytes = limits.UNPACKED_BYTES // limits.MIB
                raise SidecarError("limitExceeded", f"{path} unpacks to more than {megabytes} MB")
    except BaseException:
        stream.close()
        raise
    return stream


def is_missing(error: Exception) -> bool:
    return isinstance(error, SidecarError) and error.kind == "sessionNotFound"


def reason(error: Exception) -> str:
    return (error.strerror if isinstance(error, OSError) else None) or str(error)


def as_utf8(stream: IO[bytes], path: Path) -> IO[bytes]:
    stream.seek(0)
    if stream.read(2) not in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return stream
    with stream:
        stream.seek(0)
        texts = codecs.iterdecode(iter(lambda: stream.read(limits.MIB), b""), "utf-16", "replace")
        return spool((text.encode() for text in texts), path)
