"""Hearing that files have changed. It makes changes arrive; it is not what makes answers right."""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterable
from itertools import cycle, islice
from os.path import dirname
from pathlib import Path

from ctx_sidecar.files.reading import reason
from ctx_sidecar.files.stamps import Stamp, is_write_ahead_log, stamp

_STEP_MS = 20
# Each step is a wake-up, and those are most of what an idle server costs.
_IDLE_STEP_MS = 50
_IDLE_AFTER_SECONDS = 5
_LEISURELY_STEP_MS = 200
_DEBOUNCE_MS = 100
_RECHECK_MS = 10_000  # a folder can also go with an ancestor that is moved, which sends no event
_LOOK_SECONDS = 0.4
_FOLDERS_PER_LOOK = 4
_POLL_SECONDS = 1.0
_POLLS_BEFORE_RETRY = 60
# Our own reading touches SQLite's shared memory, and a pack is always followed by its record.
_IGNORED_SUFFIXES = ("-shm", ".pack", ".tmp")


class _Lookout:
    """Compares stamps, for the writes that send no event.

    macOS is silent while a writer holds its file open, and so are network drives and WSL's Windows drives.
    """

    def __init__(self, files: frozenset[str], folders: frozenset[str]) -> None:
        self.files, self.folders = files, folders
        self._turns = cycle(folders)
        self._stamps = {path: stamp(path) for path in folders}
        self._due = 0.0

    def sees_change(self) -> bool:
        """True also at the first look, since a file may have changed after it was read."""
        if time.monotonic() < self._due:
            return False
        self._due = time.monotonic() + _LOOK_SECONDS
        folders = islice(self._turns, min(len(self.folders), _FOLDERS_PER_LOOK))
        return self.note([*self.files, *folders])

    def note(self, paths: Iterable[str]) -> bool:
        """Take these paths' stamps as known. Returns whether any is new."""
        found = {path: stamp(path) for path in paths}
        is_new = not found.items() <= self._stamps.items()
        self._stamps |= found
        return is_new


class Watcher:
    """Watches folders, without their subfolders, on a thread of its own.

    A folder that does not exist yet is watched for through its nearest ancestor that does. The files that
    matter most are also looked at a few times a second.
    """

    def __init__(self, on_change: Callable[[Collection[str]], object], *, is_urgent: bool = True) -> None:
        """`on_change` gets the paths that changed, or none if they are not known.

        One that is not urgent tells of them a few tenths of a second later, and costs less meanwhile.
        """
        self._on_change, self._is_urgent = on_change, is_urgent
        self._wanted: frozenset[str] = frozenset()
        self._lookout = _Lookout(frozenset(), frozenset())
        self._replan = threading.Event()
        self._thread: threading.Thread | None = None
        self._announced = False
        self._heard_at = time.monotonic()
        self._logs: dict[str, Stamp | None] = {}
        self.failure: str | None = None  # why it is polling, if it is

    def watch(self, folders: Iterable[Path], files: Iterable[Path] = ()) -> None:
        wanted = frozenset(map(str, folders))
        named = frozenset(map(str, files))
        if named != self._lookout.files or wanted != self._lookout.folders:
            self._lookout = _Lookout(named, wanted)
        if wanted != self._wanted:
            self._wanted = wanted
            self._replan.set()
        if wanted and self._thread is None:
            self._thread = threading.Thread(target=self._run, name="watcher", daemon=True)
            self._thread.start()

    def is_set(self) -> bool:
        """watchfiles asks this of its stop event at every step, first when its watches are in place."""
        if not self._announced:
            # Whatever was written while they were being set up has gone unheard.
            self._announced, self.failure = True, None
            self._on_change(())
        elif self._lookout.sees_change():
            self._on_change(())
        return self._replan.is_set()

    def _run(self) -> None:
        while True:
            self._replan.clear()
            if not self._wanted:
                self._replan.wait()
                continue
            try:
                self._listen()
            except FileNotFoundError:
                self._replan.wait(_STEP_MS / 1000)  # a folder went away between planning and watching
            except (OSError, RuntimeError, ValueError) as error:
                self.failure = reason(error).partition(". about [")[0]  # watchfiles goes on to dump its error
                self._poll()

    def _listen(self) -> None:
        import watchfiles

        wanted = {os.path.realpath(folder) for folder in self._wanted}
        plan, step, self._announced = _plan(wanted), self._step_ms(), False
        for changes in watchfiles.watch(
            *plan,
            watch_filter=None,
            step=step,
            debounce=_DEBOUNCE_MS,
            stop_event=self,
            rust_timeout=_RECHECK_MS,
            yield_on_timeout=True,
            recursive=False,
            ignore_permission_denied=False,
            force_polling=False,  # on WSL it would poll by itself, and compare whole seconds
        ):
            paths = {path for _, path in changes if self._has_changed(path)}
            if any(dirname(path) in wanted for path in paths):
                self._heard_at = time.monotonic()
                self._lookout.note(self._lookout.files)  # or it would tell the same change again
                self._on_change(paths)
            # A folder that was deleted and made again may get its old inode back, but not its watch.
            deleted = {path for change, path in changes if change == watchfiles.Change.deleted}
            if deleted & plan.keys() or _plan(wanted) != plan or step != self._step_ms():
                return

    def _step_ms(self) -> int:
        if not self._is_urgent:
            return _LEISURELY_STEP_MS
        return _IDLE_STEP_MS if time.monotonic() > self._heard_at + _IDLE_AFTER_SECONDS else _STEP_MS

    def _has_changed(self, path: str) -> bool:
        if not is_write_ahead_log(path):
            return not path.endswith(_IGNORED_SUFFIXES)
        before, self._logs[path] = self._logs.get(path), stamp(path)
        return before != self._logs[path]

    def _poll(self) -> None:
        """Every query compares the files' stamps anyway, so polling is just asking again."""
        for _ in range(_POLLS_BEFORE_RETRY):
            self._on_change(())
            if self._replan.wait(_POLL_SECONDS):
                return


def _plan(wanted: set[str]) -> dict[str, int]:
    """The folders to watch, each with its inode."""
    plan = {}
    for folder in wanted:
        while not (os.path.isdir(folder) and os.access(folder, os.R_OK)) and folder != dirname(folder):
            folder = dirname(folder)
        plan[folder] = os.stat(folder).st_ino
    return plan
