"""Telling, from their metadata alone, that files have not changed."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

_NANOSECONDS = 1_000_000_000


class Stamp(NamedTuple):
    device: int
    inode: int
    size: int
    modified_ns: int
    changed_ns: int


def stamp(path: Path | str) -> Stamp | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    changed_ns = 0 if is_write_ahead_log(path) else status.st_ctime_ns
    return Stamp(status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, changed_ns)


def last_modified(stamps: Iterable[Stamp | None]) -> float:
    """The latest write to any of these files, in epoch seconds. 0 if none of them exists."""
    return max((found.modified_ns / 1e9 for found in stamps if found), default=0.0)


def nearest_stamp(path: Path) -> Stamp | None:
    """The file's stamp, or if it is gone, that of the nearest folder above it."""
    return stamp(path) or next(filter(None, map(stamp, path.parents)), None)


def is_write_ahead_log(path: Path | str) -> bool:
    """Whether this is SQLite's log, whose ctime moves even when root only reads the database."""
    return os.fspath(path).endswith("-wal")


def settled_before(stamps: Iterable[Stamp | None], moment_ns: int) -> bool:
    """Whether any write from that moment on is sure to give another stamp.

    File times advance in ticks, so a second write within one tick could keep size and times as they were.
    """
    for known in filter(None, stamps):
        written = max(known.modified_ns, known.changed_ns)
        tick = 2 * _NANOSECONDS if written % _NANOSECONDS == 0 else _NANOSECONDS // 20
        if written + tick > moment_ns:
            return False
    return True
