"""Where Codex keeps a thread's files, as far as their names tell.

A thread starts in `sessions/YYYY/MM/DD/rollout-<time>-<thread>.jsonl`. Each revert moves it on to
`rollout-<time>-<thread>_<rollout>.jsonl` in that day's folder. Any file may become `.jsonl.zst`.
"""

import os
import re
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

SESSIONS = "sessions"
ARCHIVE = "archived_sessions"

_NAME = re.compile(r"rollout-(\d{4}-\d\d-\d\d)T\d\d-\d\d-\d\d-([^_.]+)(?:_([^_.]+))?\.jsonl(\.zst)?")
_OTHER_NAME = re.compile(r"[^.]+\.jsonl")  # a copy left by a backup or a sync has more dots
_UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-")
_UUID_7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")


class Name(NamedTuple):
    day: str
    thread_id: str
    revert_id: str | None
    compressed: bool

    @property
    def rollout_id(self) -> str:
        """What another file calls this one when it continues from it."""
        return self.revert_id or self.thread_id


def parse_name(path: str | Path) -> Name | None:
    found = _NAME.fullmatch(os.path.basename(path))
    return Name(found[1], found[2], found[3], bool(found[4])) if found else None


def is_rollout_name(file_name: str) -> bool:
    return bool(_NAME.fullmatch(file_name) or _OTHER_NAME.fullmatch(file_name))


def may_name(path: str, thread_id: str) -> bool:
    name = os.path.basename(path)
    return thread_id in name or not _UUID.search(name)


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []


def day_folders(sessions: str, since: str = "", listing: Callable[[str], list[str]] = _names_in) -> list[str]:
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


class Relatives:
    """Finds the rollouts that belong with one file, in the Codex home that this file lies in."""

    def __init__(self, path: Path) -> None:
        self._folder = str(path.parent)
        self._home = _home_of(path.parent)
        self._listings: dict[str, list[str]] = {}

    @property
    def searched(self) -> list[Path]:
        """The folders in which a new file could change what was found."""
        return [Path(folder) for folder in self._listings]

    def of_thread(self, name: Name) -> list[Path]:
        """The thread's files from this one's day on, the live one first."""
        paths = self._matching(name.thread_id, _day_before(name.day))
        own = [path for path, other in paths if other.thread_id == name.thread_id]
        return [Path(path) for path in sorted(own, key=recency, reverse=True)]

    def rollout(self, rollout_id: str) -> Path | None:
        paths = self._matching(rollout_id, "")
        return next((Path(path) for path, name in paths if name.rollout_id == rollout_id), None)

    def _matching(self, wanted: str, since: str) -> Iterator[tuple[str, Name]]:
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
            self._listings[folder] = _names_in(folder)
        return self._listings[folder]


def _home_of(folder: Path) -> Path | None:
    if folder.name == ARCHIVE:
        return folder.parent
    dated = folder.parts[-4:-3] == (SESSIONS,) and all(part.isdigit() for part in folder.parts[-3:])
    return folder.parents[3] if dated else None


def recency(path: str) -> tuple[bool, str, str, bool]:
    """The time in a name is local and can run backwards. A version 7 id holds a better clock."""
    name = parse_name(path)
    assert name
    clock = name.revert_id if name.revert_id and _UUID_7.match(name.revert_id) else ""
    return name.revert_id is not None, clock, os.path.basename(path).removesuffix(".zst"), not name.compressed


def _day_before(day: str) -> str:
    """After a change of time zone, a later file can lie in an earlier folder."""
    try:
        return (date.fromisoformat(day) - timedelta(days=1)).isoformat()
    except (ValueError, OverflowError):
        return ""
