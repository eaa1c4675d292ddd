"""One query's use of the index: it checks what is known, reads what is new, and leaves both for the next."""

import time

from msgspec.structs import replace

from ctx_sidecar.analysis.arrivals import OUTLINE
from ctx_sidecar.analysis.request_log import RequestLog, StatedChanges
from ctx_sidecar.analysis.resending import RESENDING
from ctx_sidecar.analysis.stacks import STACKS
from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.facts import Facts
from ctx_sidecar.core.job import Job
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.files.data_folder import DataFolder
from ctx_sidecar.index import store
from ctx_sidecar.index.kept_prompts import KeptPrompts
from ctx_sidecar.index.walk import IndexedWalk
from ctx_sidecar.index.warm import WarmIndex, checked
from ctx_sidecar.sessions.kept_bodies import KeptBodies
from ctx_sidecar.sessions.open_session import OpenSession

# The index is written once it has gained this many steps. A fact saves about as much time as 16 of them.
UNSAVED_STEPS = 256
_STEPS_PER_FACT = 16


class SessionIndex:
    def __init__(
        self, session: OpenSession, folder: DataFolder, settings: Settings, job: Job, warm: WarmIndex | None
    ) -> None:
        self._session, self._folder = session, folder
        self._path = store.path_of(folder, session.info)
        self.tallies = warm.tallies if warm else []  # they go by content, so no rewrite can mislead them
        self._warm = warm = checked(warm, session, folder, settings)
        self._walk = IndexedWalk(session, warm.known, job)
        self._log = warm.log
        self._derived_for = settings, time.gmtime()[:3]  # list prices go by the day
        self.branch, self.calm = self._walk.branch, warm.calm
        self.facts = Facts(warm.known.facts)
        self.derived = dict(warm.derived) if warm.derived_for == self._derived_for else {}
        self.prompts = KeptPrompts(session.transcript, warm.prompts)
        self.bodies = KeptBodies(warm.bodies)
        self._opened = self._forget_estimates(warm.known.opened)

    def request_log(self, changes: StatedChanges) -> tuple[RequestLog, int]:
        """The whole branch's log, and how many of its requests are settled."""
        steps = self.branch.oldest_first()
        settled = self._walk.settled_count(steps)
        log = self._log
        if log is None or len(log.steps) > settled or log.steps != steps[: len(log.steps)]:
            log, self.derived = RequestLog(self._session.transcript.holds_messages), {}
        self._log = log.extended(steps[len(log.steps) : settled], changes)
        return self._log.extended(steps[settled:], changes), len(self._log.requests)

    def note_opened(self, exchange: Exchange) -> None:
        """This request's counts are in the cache now, so every process is to count its stretch anew."""
        store.note_opened(self._folder, self._path, exchange.at)

    def finish(self) -> WarmIndex:
        """What the next query starts from. It goes to disk too, if it has gained enough."""
        known = replace(self._walk.known_now(), facts=self.facts.known, opened=self._opened)
        gained = abs(len(known.steps) - len(self._warm.known.steps)) + _STEPS_PER_FACT * self.facts.added
        unsaved = self._warm.unsaved + gained
        # A walk of the live stretch alone is not worth a file, and would replace one that holds more.
        if unsaved >= UNSAVED_STEPS and (known.is_whole or self.facts.added):
            store.save(self._folder, self._path, known)
            unsaved = 0
        return WarmIndex(
            known=known,
            records=self._session.records,
            unsaved=unsaved,
            log=self._log,
            derived=self.derived if self._log else {},
            derived_for=self._derived_for,
            prompts=self.prompts.kept,
            bodies=self.bodies.kept,
            tallies=self.tallies,
            calm=self.calm,
        )

    def _forget_estimates(self, seen: list[float]) -> list[float]:
        """Drops the outline of each stretch that has a newly opened request. Returns all opened ones."""
        opened = store.opened_requests(self._path)
        for at in set(opened).difference(seen):
            if self.facts.drop_next(OUTLINE, at):
                self.derived.pop(RESENDING, None)
                self.derived.pop(STACKS, None)
        return opened
