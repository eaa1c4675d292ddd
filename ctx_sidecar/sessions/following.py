"""Which of a workspace's sessions the user is at."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import NamedTuple

from ctx_sidecar.core.answers import ActiveSession, SessionRef
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.folders import comparable, is_within
from ctx_sidecar.files.stamps import stamp
from ctx_sidecar.kernels.base import Transcript
from ctx_sidecar.sessions.discovery import Candidate, Discovery
from ctx_sidecar.sessions.locating import Located, Locator

ACTIVE_SECONDS = 30 * 60
# A scripted run is followed only where nobody has typed a prompt for this long.
_HEADLESS_HANDICAP = 12 * 3600
_MOST_CONTENDERS = 32
_MOST_REMEMBERED = 1024


class Scope(NamedTuple):
    folder: str  # where the kernels are asked to look
    accepts: Callable[[str], bool]  # whether a session with this comparable cwd belongs


class Choice(NamedTuple):
    session: SessionRef | None
    others: list[ActiveSession]


class _Contender(NamedTuple):
    claim: float  # when the user last acted in it, less any handicap
    modified: float
    session: SessionRef
    is_closed: bool


class _LastPrompt(NamedTuple):
    leaf: tuple[str, float] | None
    at: float


def scopes(workspace: str) -> Iterator[Scope]:
    """The folder with its subfolders; failing that, the folders above it within its repository."""
    here = comparable(workspace)
    yield Scope(workspace, lambda cwd: is_within(cwd, here))
    root = next(
        (above for above in [Path(workspace), *Path(workspace).parents] if stamp(above / ".git")), None
    )
    if root and root != Path(workspace):
        top = comparable(str(root))
        yield Scope(str(root), lambda cwd: is_within(cwd, top) and is_within(here, cwd))


class Follower:
    def __init__(self, discovery: Discovery, locator: Locator) -> None:
        self._discovery, self._locator = discovery, locator
        self._last_prompts: dict[SessionRef, _LastPrompt] = {}

    def choose(self, workspace: str, kernel: str | None) -> Choice:
        for scope in scopes(workspace):
            if contenders := self._contenders(self._discovery.live(scope.folder, kernel), scope, kernel):
                break
        else:
            contenders = self._contenders(self._discovery.remembered(), next(scopes(workspace)), kernel)
        if not contenders:
            return Choice(None, [])
        chosen, *rest = sorted(contenders, key=lambda c: (c.claim, c.session.id), reverse=True)
        active_since = time.time() - ACTIVE_SECONDS
        active = [other.session for other in rest if other.modified > active_since and not other.is_closed]
        return Choice(chosen.session, [ActiveSession(ref.kernel or "", ref.id or "") for ref in active])

    def _contenders(
        self, newest_first: list[Candidate], scope: Scope, kernel: str | None
    ) -> list[_Contender]:
        contenders: dict[tuple[str, str], _Contender] = {}
        best, active_since = float("-inf"), time.time() - ACTIVE_SECONDS
        for candidate in newest_first:
            # No prompt is later than its file's last change, so the older files need not be opened.
            if candidate.modified < min(best, active_since) or len(contenders) == _MOST_CONTENDERS:
                break
            found = self._discovery.describe(candidate)
            if found is None or found.folder is None or not scope.accepts(found.folder):
                continue
            info = found.info
            if info.parent_id or kernel not in (None, info.kernel) or (info.kernel, info.id) in contenders:
                continue
            if contender := self._contender(SessionRef(info.kernel, info.id, info.path), candidate.modified):
                contenders[info.kernel, info.id] = contender
                best = max(best, contender.claim)
        return list(contenders.values())

    def _contender(self, session: SessionRef, modified: float) -> _Contender | None:
        try:
            located = self._locator.locate(session, Problems())
            with closing(located.transcript) if located.transcript else nullcontext():
                acted_at = self._acted_at(session, located)
                is_closed = bool(located.transcript and located.transcript.is_closed())
        except (SidecarError, OSError):
            return None
        if located.info.parent_id:
            return None
        claim = acted_at - (_HEADLESS_HANDICAP if located.info.headless else 0)
        return _Contender(claim, modified, session, is_closed)

    def _acted_at(self, session: SessionRef, located: Located) -> float:
        """When the user last typed a prompt in the session, or switched to it."""
        ledger, opened = located.ledger, located.ledger.stating("opened").latest()
        times = [opened[0] if opened else 0.0, located.info.started_at]
        if located.transcript:
            return max(*times, self._last_prompt_at(session, located.transcript))
        if prompted := next((at for at, turn in ledger.turns.back_from() if not turn.continues), None):
            return max(*times, prompted)
        # A kernel that has merely started takes over only from sessions that are no longer active.
        state = ledger.states.latest()
        return max(*times, state[0] - ACTIVE_SECONDS if state else 0.0)

    def _last_prompt_at(self, session: SessionRef, transcript: Transcript) -> float:
        known = self._last_prompts.get(session)
        leaf, at = None, 0.0
        for entry in transcript.walk():
            leaf = leaf or (entry.id, entry.at)
            if entry.kind == "prompt" or entry.fork:
                at = max(entry.at, entry.fork.left_at if entry.fork else 0.0)
                break
            if known and known.leaf == (entry.id, entry.at):  # a long tool loop is walked only once
                at = known.at
                break
        if len(self._last_prompts) >= _MOST_REMEMBERED:
            self._last_prompts.clear()
        self._last_prompts[session] = _LastPrompt(leaf, at)
        return at
