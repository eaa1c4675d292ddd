"""Which of a workspace's sessions the user is at."""

import os
import time
from collections.abc import Iterator
from contextlib import closing
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.lru import Lru
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.files.folders import comparable, is_within
from ctx_sidecar.files.reading import is_missing
from ctx_sidecar.files.stamps import stamp
from ctx_sidecar.kernels.base import Kernel, Transcript
from ctx_sidecar.protocol.base import Problem, SessionRef
from ctx_sidecar.protocol.usage import ActiveSession
from ctx_sidecar.sessions.discovery import Candidate, Discovery, FolderScope
from ctx_sidecar.sessions.resolver import Resolved, Resolver

ACTIVE_SECONDS = 30 * 60
# A scripted run is followed only where nobody has typed a prompt for this long.
_HEADLESS_HANDICAP = 12 * 3600
_MOST_OTHERS = 32  # past this many, only a session that could be the live one is opened
_MOST_CONTENDERS = 256
_MOST_REMEMBERED = 1024


class Choice(NamedTuple):
    session: SessionRef | None
    others: list[ActiveSession]
    doubts: list[Problem]  # about whether it is the one


class _Contender(NamedTuple):
    claim: float  # when the user last acted in it, less any handicap
    modified: float
    session: SessionInfo
    is_closed: bool
    files: list[Path]

    @property
    def name(self) -> ActiveSession:
        return ActiveSession(self.session.kernel, self.session.id)

    def covers(self, info: SessionInfo, candidate: Candidate) -> bool:
        """Whether that is this session again: its records, or one of its own files under any name."""
        if self.name != ActiveSession(info.kernel, info.id):
            return False
        is_rival = isinstance(candidate.holder, Kernel) and self.session.path is not None
        return not is_rival or os.path.realpath(candidate.location.path) in map(os.path.realpath, self.files)


class _Unknown(NamedTuple):
    """A file that may hold the live session, and was not compared."""

    modified: float
    problem: Problem


def scopes(workspace: str) -> Iterator[FolderScope]:
    """The folder with its subfolders; failing that, the folders above it within its repository."""
    here = comparable(workspace)
    yield FolderScope(workspace, lambda cwd: is_within(cwd, here))
    path = Path(workspace)
    root = next((above for above in [path, *path.parents] if stamp(above / ".git")), path)
    if root != path:
        top = comparable(str(root))
        yield FolderScope(str(root), lambda cwd: is_within(cwd, top) and is_within(here, cwd))


class ActiveSessionFinder:
    def __init__(self, discovery: Discovery, resolver: Resolver) -> None:
        self._discovery, self._resolver = discovery, resolver
        # For each session, the leaf that was last walked from, and the time of the prompt before it.
        self._last_prompts = Lru[SessionRef, tuple[object, float]](_MOST_REMEMBERED)

    def choose(self, workspace: str, kernel: str | None) -> Choice:
        unknowns: list[_Unknown] = []
        for scope in scopes(workspace):
            candidates = self._discovery.live_within(scope.folder, kernel)
            if contenders := self._contenders(candidates, scope, kernel, unknowns):
                break
        else:
            remembered = self._discovery.remembered_within(workspace)
            contenders = self._contenders(remembered, next(scopes(workspace)), kernel, [])
        if not contenders:
            return Choice(None, [], [unknown.problem for unknown in unknowns[:1]])
        by_claim = attrgetter("claim", "session.id", "modified")
        chosen, *rest = sorted(contenders, key=by_claim, reverse=True)
        active_since = time.time() - ACTIVE_SECONDS
        active = {
            other.name: None
            for other in rest
            if other.modified > active_since and not other.is_closed and other.name != chosen.name
        }
        # The user can be elsewhere only if that file was written to after their last prompt here.
        unknowns += (_as_twin(other, chosen) for other in rest if other.name == chosen.name)
        doubts = [unknown.problem for unknown in unknowns if unknown.modified > chosen.claim]
        return Choice(chosen.session.ref, list(active), doubts)

    def claim_of(self, session: SessionRef) -> float:
        """Of several sessions, the user is at the one whose claim is the greatest."""
        resolved = self._resolver.resolve(session, Problems())
        with closing(resolved.transcript):
            return self._claim(resolved)

    def _contenders(
        self, newest_first: list[Candidate], scope: FolderScope, kernel: str | None, unknowns: list[_Unknown]
    ) -> list[_Contender]:
        """What may be the live session, and could not be looked at, is added to `unknowns`."""
        contenders: list[_Contender] = []
        best, active_since = float("-inf"), time.time() - ACTIVE_SECONDS
        for candidate in newest_first:
            # No prompt is later than its file's last change, so the older files need not be opened.
            is_crowded = len(contenders) >= _MOST_OTHERS
            if candidate.modified < (best if is_crowded else min(best, active_since)):
                break
            if len(contenders) == _MOST_CONTENDERS:
                message = tr(
                    "Only the newest {most} sessions here were compared. Pin the one you mean",
                    most=_MOST_CONTENDERS,
                )
                unknowns.append(_Unknown(candidate.modified, Problem("searchCutShort", message)))
                break
            try:
                info = self._in_scope(candidate, scope, kernel)
                is_beaten = info and is_crowded and candidate.modified - _handicap(info) < best
                contender = self._contender(info, candidate, contenders) if info and not is_beaten else None
            except (SidecarError, OSError) as error:
                unknowns += _as_unreadable(candidate, error)
                continue
            if contender:
                contenders.append(contender)
                best = max(best, contender.claim)
        return contenders

    def _in_scope(self, candidate: Candidate, scope: FolderScope, kernel: str | None) -> SessionInfo | None:
        """The session, if it is a main one of this scope and kernel."""
        if candidate.location.cwd and not scope.accepts(comparable(candidate.location.cwd)):
            found = self._discovery.describe(candidate)  # if it cannot be read, it is another folder's
        else:
            found = self._discovery.examine(candidate)
        if found is None or not scope.holds(found):
            return None
        return None if found.info.parent_id or kernel not in (None, found.info.kernel) else found.info

    def _contender(
        self, info: SessionInfo, candidate: Candidate, known: list[_Contender]
    ) -> _Contender | None:
        """None if the session is known already, or its records show it to be a subagent."""
        if any(other.covers(info, candidate) for other in known):
            return None
        resolved = self._resolver.resolve(info.ref, Problems())
        with closing(resolved.transcript) as transcript:
            claim = self._claim(resolved)
            contender = _Contender(
                claim, candidate.modified, info, transcript.is_closed(), transcript.files()
            )
        return None if resolved.info.parent_id else contender

    def _claim(self, resolved: Resolved) -> float:
        return self._acted_at(resolved) - _handicap(resolved.info)

    def _acted_at(self, resolved: Resolved) -> float:
        """When the user last typed a prompt in the session, or switched to it."""
        records, opened = resolved.records, resolved.records.stating("opened").latest()
        times = [opened.at if opened else 0.0, resolved.info.started_at]
        if resolved.transcript.holds_messages:
            return max(*times, self._last_prompt_at(resolved.transcript))
        if prompted := next((at for at, turn in records.turns.back_from() if not turn.continues), None):
            return max(*times, prompted)
        # A kernel that has merely started takes over only from sessions that are no longer active.
        state = records.states.latest()
        return max(*times, state.at - ACTIVE_SECONDS if state else 0.0)

    def _last_prompt_at(self, transcript: Transcript) -> float:
        session = transcript.info.ref
        known_leaf, known_at = self._last_prompts.get(session) or (None, 0.0)
        leaf, at = None, 0.0
        for entry in transcript.walk():
            leaf = leaf or (entry.id, entry.at)
            if entry.kind == "prompt" or entry.fork:
                at = max(entry.at, entry.fork.left_at if entry.fork else 0.0)
                break
            if known_leaf == (entry.id, entry.at):  # a long tool loop is walked only once
                at = known_at
                break
        self._last_prompts[session] = leaf, at
        return at


def _handicap(info: SessionInfo) -> float:
    return _HEADLESS_HANDICAP if info.headless else 0


def _as_unreadable(candidate: Candidate, error: Exception) -> Iterator[_Unknown]:
    if not is_missing(error):
        message = tr("A session that may be the live one cannot be read: {error}", error=error)
        yield _Unknown(candidate.modified, Problem("unreadableSession", message))


def _as_twin(twin: _Contender, chosen: _Contender) -> _Unknown:
    message = tr(
        "Two files hold this session: {path} was read, and {other} was not",
        path=chosen.session.path,
        other=twin.session.path,
    )
    return _Unknown(twin.modified, Problem("duplicateSession", message))
