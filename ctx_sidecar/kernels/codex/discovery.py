"""Finding a workspace's threads among thousands. Codex files them by day, so their places say nothing."""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from ctx_sidecar.core.loose import as_name, decode_json
from ctx_sidecar.files.folders import children, comparable, is_within
from ctx_sidecar.files.opening import open_to_read
from ctx_sidecar.files.stamps import Stamp, settled_before, stamp
from ctx_sidecar.kernels.base import Location
from ctx_sidecar.kernels.codex.layout import is_rollout_name, parse_name, recency

# The header names the cwd ahead of the base prompt, which makes the line long.
_HEAD_BYTES = 2048
_CWD = re.compile(rb'"session_meta".*?"cwd": ?("(?:[^"\\\n]|\\.)*")')


class _Listing(NamedTuple):
    stamp: Stamp | None  # None if the folder could still change without its stamp doing so
    # The rollouts, by their comparable cwd. A rollout's cwd never changes, but may be unknown.
    paths: dict[str | None, list[str]]


class Rollouts:
    """Remembers each folder's rollouts for as long as its listing stays the same."""

    def __init__(self) -> None:
        self._listings: dict[str, _Listing] = {}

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
                yield Location(path, os.path.getmtime(path))
            except OSError:
                continue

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


def _recorded_cwd(path: str) -> str | None:
    """By a search for bytes. Where that fails, as in a compressed file, the header is read later."""
    try:
        with open(open_to_read(path), "rb", buffering=0) as file:
            found = _CWD.search(file.read(_HEAD_BYTES))
        return as_name(decode_json(found[1])) if found else None
    except (OSError, ValueError):
        return None
