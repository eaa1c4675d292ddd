"""Choosing, opening and reading the sessions on this machine."""

import os
import time
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from math import inf
from pathlib import Path
from typing import NamedTuple

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.lru import Lru
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.files.data_folder import DataFolder
from ctx_sidecar.files.folders import is_windows_path
from ctx_sidecar.files.jsonl import FileShrank
from ctx_sidecar.files.reading import reason
from ctx_sidecar.files.stamps import Stamp, nearest_stamp, settled_before, stamp
from ctx_sidecar.journal.store import Journal
from ctx_sidecar.kernels.base import Environment
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.sessions.active_session import ActiveSessionFinder, Choice, scopes
from ctx_sidecar.sessions.discovery import Discovery
from ctx_sidecar.sessions.open_session import OpenSession, Reading
from ctx_sidecar.sessions.resolver import Resolver
from ctx_sidecar.sessions.samples import SampleStore

_MOST_CACHED = 512


class _Cached(NamedTuple):
    stamps: list[Stamp | None]
    reading: Reading


class Library:
    def __init__(self, environment: Environment, folder: DataFolder) -> None:
        self._environment, self._folder = environment, folder
        self.journal = Journal(folder)
        self.discovery = Discovery(environment, folder)
        self.samples = SampleStore(folder)
        self.seeks_damage = True  # also in lines that the rules do not need
        self._resolver = Resolver(self.discovery, self.journal, self.samples)
        self._finder = ActiveSessionFinder(self.discovery, self._resolver)
        self._cache = Lru[SessionRef, _Cached](_MOST_CACHED)
        self._is_undamaged = Lru[SessionRef, bool](_MOST_CACHED)

    def choose(self, ref: SessionRef, workspace: str | None) -> Choice:
        """A session that is named stays bound. Otherwise it is the one that the folder's user is at."""
        folder = self.folder_of(ref, workspace)
        if ref.path or ref.id:
            path = self._absolute(ref.path, folder) if ref.path else None
            named = SessionRef(ref.kernel or None, ref.id or None, path, folder if ref.cwd else None)
            if self._resolver.has_met_namesake(named):
                self._cache.pop(named)
            return Choice(named, [], [])
        return self._finder.choose(folder, ref.kernel or None) if folder else Choice(None, [], [])

    def choose_among(self, sessions: Collection[SessionRef]) -> SessionRef | None:
        """By the same rule, for sessions of any folders. One that cannot be read comes last."""

        def rank(session: SessionRef) -> tuple[float, str]:
            try:
                return self._finder.claim_of(session), session.id or ""
            except (SidecarError, OSError):
                return -inf, session.id or ""

        return max(sessions, key=rank, default=None)

    @contextmanager
    def open(self, ref: SessionRef) -> Iterator[OpenSession]:
        """`ref` names a session by path or id."""
        try:
            with ExitStack() as files:
                try:
                    session = self._assess(ref, files)
                except FileShrank:  # its kernel is writing it anew
                    session = self._assess(ref, files)
                yield session
        except OSError as error:
            message = tr("{path} cannot be read: {cause}", path=ref.path or ref.id, cause=reason(error))
            raise SidecarError("unreadableSession", message) from None

    def read(self, ref: SessionRef) -> Reading:
        with self.open(ref) as session:
            return session.reading()

    def serve(self, ref: SessionRef) -> Reading:
        """The reading to show as usage, with its sample stored. A cached one is checked against its files."""
        cached = self._cache.pop(ref)
        if cached is None or cached.stamps != [stamp(path) for path in cached.reading.files]:
            started_ns = time.time_ns()
            with self.open(ref) as session:
                self.store_sample(session)
                self._look_for_damage(ref, session)
                reading, has_transcript = session.reading(), session.transcript.holds_messages
            if reading.expires_at:
                return reading
            cached = _Cached([stamp(path) for path in reading.files], reading)
            # These stamps are younger than the reading. They vouch for it only if nothing came between.
            if not (has_transcript and settled_before(map(nearest_stamp, reading.files), started_ns)):
                return reading
        self._cache[ref] = cached
        return cached.reading

    def store_sample(self, session: OpenSession) -> None:
        """Only for a sample that is served as usage. No other query writes to the store."""
        self.samples.add(session.info, session.sample_to_store(), session.problems)

    def _assess(self, ref: SessionRef, files: ExitStack) -> OpenSession:
        problems = Problems()
        resolved = self._resolver.resolve(ref, problems)
        files.callback(resolved.transcript.close)
        return OpenSession(resolved, self._folder, self.samples, problems)

    def _look_for_damage(self, ref: SessionRef, session: OpenSession) -> None:
        """The rules may need only the last lines. Damage further up is sought once, and while it lasts."""
        if self.seeks_damage and not self._is_undamaged.get(ref):
            deque(session.branch.head(), maxlen=0)
        self._is_undamaged[ref] = all(problem.kind != "damagedLine" for problem in session.problems)

    def drop_cached(self) -> None:
        self._cache.clear()

    def note_changes(self, paths: Collection[str]) -> None:
        """For the files that a watcher heard of. With none, anything may have changed."""
        journals = os.path.realpath(self._folder.journal)
        names = [name for folder, name in map(os.path.split, paths) if folder == journals]
        self.discovery.journals_by_folder.doubt(names)
        # Every write to a journal changes its stamp, and most are other projects'.
        if not paths or len(names) < len(paths):
            self.drop_cached()

    def folders_to_watch(self, ref: SessionRef, workspace: str | None, reading: Reading | None) -> set[Path]:
        folders = {self._folder.journal}
        for path in reading.files if reading else ():
            if path.parent != self._folder.samples:
                if path.is_dir():
                    folders.add(path)
                else:
                    folders |= {path.parent, Path(os.path.realpath(path)).parent}
        folder = self.folder_of(ref, workspace)
        if not (ref.path or ref.id) and folder:
            for scope in scopes(folder):
                folders.update(self.discovery.folders(scope.folder, ref.kernel))
        elif reading is None:  # a session that is awaited
            folders.update(
                [Path(ref.path).parent] if ref.path else self.discovery.folders(folder, ref.kernel)
            )
        elif not reading.info.path:  # its kernel may yet write a transcript
            folders.update(self.discovery.folders(reading.info.cwd or folder, reading.info.kernel))
        return folders

    def folder_of(self, ref: SessionRef, workspace: str | None) -> str | None:
        return self._absolute(ref.cwd, workspace) if ref.cwd else workspace

    def _absolute(self, path: str, base: str | None) -> str:
        if "\0" in path:
            raise SidecarError("invalidParams", "A `path` or `cwd` cannot hold a NUL character")
        if is_windows_path(path):
            return path
        return os.path.abspath(os.path.join(base or "", self._environment.expand(path)))
