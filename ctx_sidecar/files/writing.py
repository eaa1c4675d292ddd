"""Writing files that other processes read and write at the same time."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ctx_sidecar.files.opening import open_to_append, open_to_read

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)


def appending(path: Path) -> IO[bytes]:
    """An unbuffered private file, to read anywhere, in which each write lands whole at the end."""
    return open(open_to_append(path), "a+b", buffering=0)


def write_whole(file: IO[bytes], data: bytes) -> None:
    """Write once, and raise OSError if that is short: the rest could land after another's write."""
    if file.write(data) != len(data):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def ends_mid_line(file: IO[bytes]) -> bool:
    if file.seek(0, os.SEEK_END) == 0:
        return False
    file.seek(-1, os.SEEK_END)
    return file.read(1) != b"\n"


def append_line(path: Path, line: bytes) -> int:
    """Returns the number of bytes written."""
    with appending(path) as file:
        # A writer that died left half a line, which must not swallow this one.
        data = (b"\n" if ends_mid_line(file) else b"") + line + b"\n"
        write_whole(file, data)
    return len(data)


def replace_file(path: Path, content: bytes | bytearray) -> None:
    """Readers see the old content or the new. Links are followed, and the file keeps its mode."""
    with _drafted(path, content) as (draft, target):
        draft.replace(target)


def replace_if_unchanged(path: Path, found: bytes | None, content: bytes | None) -> bool:
    """Replace a file only if it still holds `found`, and return whether it did. None stands for no file."""
    if content is None:
        if is_unchanged := _holds(path, found):
            path.unlink(missing_ok=True)
        return is_unchanged
    # All slow work comes before the comparison, so that next to no time passes after it.
    with _drafted(path, content, to_disk=True) as (draft, target):
        if not _holds(target, found):
            return False
        # A swap keeps the displaced file, so an edit that came after the comparison can be put back.
        is_swapped = _swap(draft, target)
        if is_swapped and _holds(draft, found):
            return True
        os.replace(draft, target)
        return not is_swapped


def _swap(one: Path, other: Path) -> bool:
    """Exchange two files in one step. False if that cannot be done, as anywhere but on Linux."""
    import ctypes  # the status line does without it

    call = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    return bool(call and call(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE) == 0)


def _holds(path: Path, content: bytes | None) -> bool:
    try:
        with open(open_to_read(path), "rb", buffering=0) as file:
            opened, is_same = os.fstat(file.fileno()), file.read() == content
        return is_same and os.path.samestat(opened, os.stat(path))
    except FileNotFoundError:
        return content is None


@contextmanager
def _drafted(path: Path, content: bytes | bytearray, to_disk: bool = False) -> Iterator[tuple[Path, Path]]:
    """A temporary file with that content, and the file that it is to replace."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            if to_disk:
                file.flush()
                os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode & 0o777)
        yield draft, target
    finally:
        draft.unlink(missing_ok=True)
