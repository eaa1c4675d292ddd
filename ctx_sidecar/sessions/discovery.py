"""Listing the sessions on disk, newest first, while opening as few of them as possible."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from operator import attrgetter
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.lru import Lru
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.data_folder import DataFolder
from ctx_sidecar.files.folders import comparable, files_in, is_within, with_times
from ctx_sidecar.files.stamps import Stamp, settled_before, stamp
from ctx_sidecar.journal.catalogue import JournalsByFolder
from ctx_sidecar.journal.store import describe_journal
from ctx_sidecar.kernels import all_kernels, kernel_named
from ctx_sidecar.kernels.base import Environment, Kernel, Location, Transcript
from ctx_sidecar.sessions.samples import last_in

_MOST_REMEMBERED = 50_000
_MOST_WORKSPACES = 64
_MOST_SEARCHED_FOR_MOVES = 200

Holder = Kernel | Literal["journal", "samples"]


class Candidate(NamedTuple):
    modified: float
    holder: Holder
    location: Location

    def narrowed_to(self, session_id: str) -> "Candidate":
        return self._replace(location=self.location._replace(session_id=session_id))


class Described(NamedTuple):
    info: SessionInfo
    folder: str | None  # the comparable form of its cwd


class FolderScope(NamedTuple):
    folder: str  # where the kernels are asked to look
    accepts: Callable[[str], bool]  # whether a session with this comparable cwd belongs

    def holds(self, found: Described) -> bool:
        return found.folder is not None and self.accepts(found.folder)

    def was_left_by(self, found: Described) -> bool:
        return found.info.first_cwd is not None and self.accepts(comparable(found.info.first_cwd))


class Discovery:
    def __init__(self, environment: Environment, folder: DataFolder) -> None:
        self._environment, self._folder = environment, folder
        self._described = Lru[tuple[Holder, str, str | None], tuple[Location, Described]](_MOST_REMEMBERED)
        self.journals_by_folder = JournalsByFolder(folder)
        self._samples_within = Lru[str, tuple[Stamp | None, list[str]]](_MOST_WORKSPACES)

    def live(self, workspace: str | None, kernel: str | None) -> list[Candidate]:
        """Transcripts and journals. One session may appear as both."""
        return _newest_first([*self.transcripts(workspace, kernel), *self.journals()])

    def live_within(self, workspace: str, kernel: str | None) -> list[Candidate]:
        """Like `live`, without the journals that are known to be of other folders."""
        journals = _stored(with_times(self.journals_by_folder.paths(workspace)), "journal")
        return _newest_first([*self.transcripts(workspace, kernel), *journals])

    def journals(self) -> Iterator[Candidate]:
        return _stored(files_in(self._folder.journal, ".jsonl"), "journal")

    def remembered(self) -> list[Candidate]:
        """Sessions with stored samples, whose transcripts may be gone."""
        return _newest_first(_stored(files_in(self._folder.samples, ".jsonl"), "samples"))

    def remembered_within(self, workspace: str) -> list[Candidate]:
        """Like `remembered`, without those of other folders. These are sorted out when a file is added."""
        now, listing = time.time_ns(), stamp(self._folder.samples)
        known = self._samples_within.get(workspace)
        if known is None or known[0] != listing:
            outer = comparable(workspace)
            paths = [each.location.path for each in self.remembered() if self._may_lie_within(each, outer)]
            known = listing, paths
            if settled_before([listing], now):
                self._samples_within[workspace] = known
        return _newest_first(_stored(with_times(known[1]), "samples"))

    def _may_lie_within(self, candidate: Candidate, outer: str) -> bool:
        found = self.describe(candidate)
        return found is None or found.folder is None or is_within(found.folder, outer)

    def transcripts(self, workspace: str | None, name: str | None) -> Iterator[Candidate]:
        for kernel in _kernels_for(name):
            for location in kernel.find(self._environment, workspace):
                yield Candidate(location.modified, kernel, location)

    def moved_from(self, scope: FolderScope, since: float) -> Iterator[Candidate]:
        """The recent sessions that began in this scope, and have been moved since."""
        movers = (kernel.name for kernel in all_kernels() if kernel.moves_sessions)
        candidates = [candidate for name in movers for candidate in self.transcripts(None, name)]
        for candidate in sorted(candidates, key=attrgetter("modified"))[-_MOST_SEARCHED_FOR_MOVES:]:
            found = self.describe(candidate) if candidate.modified >= since else None
            if found and scope.was_left_by(found):
                yield candidate

    def folders(self, workspace: str | None, name: str | None) -> Iterator[Path]:
        """Where to watch for such sessions."""
        for kernel in _kernels_for(name):
            yield from kernel.folders(self._environment, workspace)

    def describe(self, candidate: Candidate) -> Described | None:
        """None if it is no session after all, or cannot be read."""
        try:
            return self.examine(candidate)
        except (SidecarError, OSError):
            return None

    def sessions(self, candidates: Iterable[Candidate]) -> Iterator[SessionInfo]:
        """Those of the candidates that are sessions, and can be read."""
        return (found.info for found in map(self.describe, candidates) if found)

    def examine(self, candidate: Candidate) -> Described | None:
        """None if it is no session after all. Raises if it cannot be read."""
        key = (candidate.holder, candidate.location.path, candidate.location.session_id)
        known = self._described.get(key)
        if known and known[0] == candidate.location:
            return known[1]
        info = _read_info(candidate)
        if info is None:
            return None
        found = Described(info, comparable(info.cwd) if info.cwd else None)
        self._described[key] = candidate.location, found
        return found

    def subagents_in(self, candidate: Candidate) -> Iterable[SessionInfo]:
        """The subagents that share a transcript's file."""
        if not isinstance(candidate.holder, Kernel):
            return []
        inner_ids = []
        with suppress(SidecarError, OSError), _opened(candidate.holder, candidate.location) as transcript:
            inner_ids = transcript.inner_ids() if transcript else []
        return self.sessions(map(candidate.narrowed_to, inner_ids))


def _kernels_for(name: str | None) -> Iterable[Kernel]:
    return filter(None, [kernel_named(name)]) if name else all_kernels()


def _newest_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=attrgetter("modified"), reverse=True)


def _stored(files: Iterable[tuple[str, float]], holder: Holder) -> Iterator[Candidate]:
    for path, modified in files:
        yield Candidate(modified, holder, Location(path, modified))


def _read_info(candidate: Candidate) -> SessionInfo | None:
    path = Path(candidate.location.path)
    if isinstance(candidate.holder, Kernel):
        with _opened(candidate.holder, candidate.location) as transcript:
            info = transcript.info if transcript else None
        return replace(info, cwd=info.cwd or candidate.location.cwd) if info else None
    if candidate.holder == "journal":
        return describe_journal(path)
    stored = last_in(path)
    return stored.info if stored else None


def _opened(kernel: Kernel, location: Location) -> AbstractContextManager[Transcript | None]:
    problems = Problems()
    transcript = kernel.open(Path(location.path), location.session_id, problems)
    if transcript is None and (damage := next(iter(problems), None)):
        raise SidecarError("unreadableSession", damage.message)
    return closing(transcript) if transcript else nullcontext()
