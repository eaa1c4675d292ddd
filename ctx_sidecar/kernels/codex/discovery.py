"""Where Codex keeps a thread's files, and finding a workspace's threads among thousands.

A thread starts in `sessions/YYYY/MM/DD/rollout-<time>-<thread>.jsonl`. Each revert moves it on to
`rollout-<time>-<thread>_<rollout>.jsonl` in that day's folder. Any file may become `.jsonl.zst`.
"""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ctx_sidecar.core.json_values import as_time
from ctx_sidecar.files.folders import children, comparable, is_within, names_in
from ctx_sidecar.files.opening import open_to_read
from ctx_sidecar.files.stamps import Stamp, settled_before, stamp
from ctx_sidecar.kernels.base import Location
from ctx_sidecar.kernels.header_cwd import cwd_after, header_cwd

SESSIONS = "sessions"
ARCHIVE = "archived_sessions"

_NAME = re.compile(r"rollout-(\d{4}-\d\d-\d\d)T\d\d-\d\d-\d\d-([^_.]+)(?:_([^_.]+))?\.jsonl(?:\.zst)?")
_ANY_NAME = re.compile(rf"{_NAME.pattern}|[^.]+\.jsonl")  # a copy left by a backup or a sync has more dots
TIME_ORDERED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")  # UUID version 7
_CWD = cwd_after("session_meta")  # it stands ahead of the base prompt, which makes the line long
_TAIL_BYTES = (2048, 256 << 10)
_ROW_TIME = re.compile(rb'\{"timestamp": ?"([^"]+)"')


class RolloutName(NamedTuple):
    day: str
    thread_id: str
    revert_id: str | None

    @property
    def rollout_id(self) -> str:
        """What another file calls this one when it continues from it."""
        return self.revert_id or self.thread_id


def parse_name(path: str | Path) -> RolloutName | None:
    found = _NAME.fullmatch(os.path.basename(path))
    return RolloutName(*found.groups()) if found else None


def day_folders(sessions: str, since: str = "", listing: Callable[[str], list[str]] = names_in) -> list[str]:
    """The folders from the day `since` (YYYY-MM-DD) on, newest first."""
    level = [(sessions, "")]
    for _ in ("year", "month", "day"):
        level = [
            (folder + os.sep + name, f"{day}{name}-")
            for folder, day in level
            for name in sorted(listing(folder), reverse=True)
            if name.isdigit() and day + name >= since[: len(day + name)]
        ]
    return [folder for folder, _ in level]


class RolloutFinder:
    """Finds the rollouts that belong with one file, in the Codex home that this file lies in."""

    def __init__(self, path: Path) -> None:
        self._folder = str(path.parent)
        self._home = _home_of(path.parent)
        self._listings: dict[str, list[str]] = {}

    @property
    def searched(self) -> list[Path]:
        """The folders in which a new file could change what was found."""
        return [Path(folder) for folder in self._listings]

    def of_thread(self, name: RolloutName) -> list[Path]:
        """The thread's files from this one's day on, the live one first."""
        paths = self._matching(name.thread_id, _day_before(name.day))
        own = [path for path, other in paths if other.thread_id == name.thread_id]
        return [Path(path) for path in sorted(own, key=recency, reverse=True)]

    def rollout(self, rollout_id: str) -> Path | None:
        paths = self._matching(rollout_id, "")
        return next((Path(path) for path, name in paths if name.rollout_id == rollout_id), None)

    def _matching(self, wanted: str, since: str) -> Iterator[tuple[str, RolloutName]]:
        for folder in self._folders(since):
            # Sorting puts a file before its compressed copy, which may be unfinished.
            for file_name in sorted(name for name in self._listing(folder) if wanted in name):
                if name := parse_name(file_name):
                    yield folder + os.sep + file_name, name

    def _folders(self, since: str) -> Iterator[str]:
        yield self._folder
        if self._home:
            days = day_folders(str(self._home / SESSIONS), since, self._listing)
            yield from (folder for folder in (*days, str(self._home / ARCHIVE)) if folder != self._folder)

    def _listing(self, folder: str) -> list[str]:
        if folder not in self._listings:
            self._listings[folder] = names_in(folder)
        return self._listings[folder]


def _home_of(folder: Path) -> Path | None:
    if folder.name == ARCHIVE:
        return folder.parent
    day = folder.parts[-3:]
    dated = folder.parts[-4:-3] == (SESSIONS,) and all(map(str.isdigit, day))
    return folder.parents[3] if dated else None


def recency(path: str) -> tuple[bool, str, str, bool]:
    """A sort key for a thread's files. A version 7 id beats the name's local time, which can go back."""
    name = parse_name(path)
    assert name
    clock = name.revert_id if name.revert_id and TIME_ORDERED_ID.match(name.revert_id) else ""
    plain = path.removesuffix(".zst")
    return name.revert_id is not None, clock, os.path.basename(plain), path == plain


def _day_before(day: str) -> str:
    """Where a search starts: after a change of time zone, a later file can lie in an earlier folder."""
    try:
        return (date.fromisoformat(day) - timedelta(days=1)).isoformat()
    except (ValueError, OverflowError):
        return ""


class _Listing(NamedTuple):
    stamp: Stamp | None  # None if the folder could still change without its stamp doing so
    # The rollouts, by their comparable cwd. A rollout's cwd never changes, but may be unknown.
    paths: dict[str | None, list[str]]


class Rollouts:
    """Codex files threads by day, so each one's cwd is read, and kept while its folder stays the same."""

    def __init__(self) -> None:
        self._listings: dict[str, _Listing] = {}
        self._last_rows: dict[str, tuple[int, float]] = {}  # a file's size, and its last row's time

    def live_files(self, folders: Iterable[str], workspace: str | None) -> Iterator[Location]:
        """For each thread that may have run in or below the workspace, the file that it last moved to."""
        paths = self._within(folders, comparable(workspace)) if workspace else _rollouts_in(folders)
        threads: dict[str, str] = {}
        for path in paths:
            name = parse_name(path)
            thread_id = name.thread_id if name else path
            if thread_id not in threads or recency(path) > recency(threads[thread_id]):
                threads[thread_id] = path
        for path in threads.values():
            with suppress(OSError):
                yield Location(path, self._written_at(path) if workspace else os.path.getmtime(path))

    def _written_at(self, path: str) -> float:
        """The file's time, or its last row's if later: Windows may not update the time of an open file."""
        status, known = os.stat(path), self._last_rows.get(path)
        if known is None or known[0] != status.st_size:
            row_at = min(_last_row_at(path, status.st_size), time.time())
            known = self._last_rows[path] = status.st_size, row_at
        return max(status.st_mtime, known[1])

    def _within(self, folders: Iterable[str], outer: str) -> Iterator[str]:
        made_comparable = cache(comparable)
        for folder in folders:
            for cwd, paths in self._listing(folder, made_comparable).paths.items():
                if cwd is None or is_within(cwd, outer):
                    yield from paths

    def _listing(self, folder: str, made_comparable: Callable[[str], str]) -> _Listing:
        now, current = time.time_ns(), stamp(folder)
        earlier = self._listings.get(folder) or _Listing(None, {})
        if current and current == earlier.stamp:
            return earlier
        known = {path: cwd for cwd, paths in earlier.paths.items() for path in paths}
        listing = _Listing(current if settled_before([current], now) else None, {})
        for path in _rollouts_in([folder]):
            cwd = known.get(path)
            if cwd is None and (written := header_cwd(path, _CWD)):
                cwd = made_comparable(written)
            listing.paths.setdefault(cwd, []).append(path)
        self._listings[folder] = listing
        return listing


def _rollouts_in(folders: Iterable[str]) -> Iterator[str]:
    entries = (entry for folder in folders for entry in children(folder))
    return (entry.path for entry in entries if _ANY_NAME.fullmatch(entry.name) and entry.is_file())


def _last_row_at(path: str, size: int) -> float:
    """The last row's time, found without parsing. 0 if no row starts near the end, or on an error."""
    with suppress(OSError), open(open_to_read(path), "rb", buffering=0) as file:
        for length in _TAIL_BYTES:
            file.seek(max(0, size - length))
            tail = file.read(length)
            if found := _ROW_TIME.match(tail, tail.rfind(b'\n{"timestamp"') + 1):
                return as_time(found[1].decode(errors="replace"))
    return 0.0
