"""Finding a workspace's threads among thousands. Codex files them by day, so their places say nothing."""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from ctx_sidecar.core.json_values import as_name, as_time, decode_json
from ctx_sidecar.files.folders import children, comparable, is_within
from ctx_sidecar.files.opening import open_to_read
from ctx_sidecar.files.stamps import Stamp, settled_before, stamp
from ctx_sidecar.kernels.base import Location
from ctx_sidecar.kernels.codex.layout import is_rollout_name, parse_name, recency

# The header names the cwd ahead of the base prompt, which makes the line long.
_HEAD_BYTES = 2048
_CWD = re.compile(rb'"session_meta".*?"cwd": ?("(?:[^"\\\n]|\\.)*")')
_TAIL_BYTES = 256 << 10
_ROW_TIME = re.compile(rb'\{"timestamp": ?"([^"]+)"')


class _Listing(NamedTuple):
    stamp: Stamp | None  # None if the folder could still change without its stamp doing so
    # The rollouts, by their comparable cwd. A rollout's cwd never changes, but may be unknown.
    paths: dict[str | None, list[str]]


class Rollouts:
    """Remembers each folder's rollouts for as long as its listing stays the same."""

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
            try:
                yield Location(path, self._written_at(path) if workspace else os.path.getmtime(path))
            except OSError:
                continue

    def _written_at(self, path: str) -> float:
        """Windows may leave a file's time as it is for as long as Codex holds the file open."""
        status, known = os.stat(path), self._last_rows.get(path)
        if known is None or known[0] != status.st_size:
            known = self._last_rows[path] = (
                status.st_size,
                min(_last_row_at(path, status.st_size), time.time()),
            )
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
            if cwd is None and (recorded := _recorded_cwd(path)):
                cwd = made_comparable(recorded)
            listing.paths.setdefault(cwd, []).append(path)
        self._listings[folder] = listing
        return listing


def _rollouts_in(folders: Iterable[str]) -> Iterator[str]:
    entries = (entry for folder in folders for entry in children(folder))
    return (entry.path for entry in entries if is_rollout_name(entry.name) and entry.is_file())


def _last_row_at(path: str, size: int) -> float:
    """By a search for bytes. 0 if no row starts near the end, or the file cannot be read."""
    with suppress(OSError), open(open_to_read(path), "rb", buffering=0) as file:
        for length in (_HEAD_BYTES, _TAIL_BYTES):
            file.seek(max(0, size - length))
            tail = file.read(length)
            if found := _ROW_TIME.match(tail, tail.rfind(b'\n{"timestamp"') + 1):
                return as_time(found[1].decode(errors="replace"))
    return 0.0


def _recorded_cwd(path: str) -> str | None:
    """By a search for bytes. Where that fails, as in a compressed file, the header is read later."""
    try:
        with open(open_to_read(path), "rb", buffering=0) as file:
            found = _CWD.search(file.read(_HEAD_BYTES))
        return as_name(decode_json(found[1])) if found else None
    except (OSError, ValueError):
        return None
