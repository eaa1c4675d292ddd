"""Writing files that other processes read and write at the same time."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ctx_sidecar.files.opening import open_to_append


def make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)


@contextmanager
def appending(path: Path) -> Iterator[IO[bytes]]:
    """An unbuffered private file, to read anywhere, in which each write lands whole at the end."""
    with open(open_to_append(path), "a+b", buffering=0) as file:
        yield file


def write_whole(file: IO[bytes], data: bytes) -> None:
    """One write. A second one could land after another process's, so a short write is a failure."""
    if file.write(data) != len(data):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def ends_mid_line(file: IO[bytes]) -> bool:
    if file.seek(0, os.SEEK_END) == 0:
        return False
    file.seek(-1, os.SEEK_END)
    return file.read(1) != b"\n"


def append_line(path: Path, line: bytes) -> None:
    with appending(path) as file:
        # A writer that died left half a line, which must not swallow this one.
        write_whole(file, (b"\n" if ends_mid_line(file) else b"") + line + b"\n")


def replace_file(path: Path, content: bytes) -> None:
    """Readers see the old content or the new. Links are followed, and the file keeps its mode."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
        if target.exists():
            draft.chmod(target.stat().st_mode & 0o777)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
