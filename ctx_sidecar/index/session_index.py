"""One query's use of the index: it checks what is known, reads what is new, and leaves both for the next."""

import time
from collections.abc import Iterator
from itertools import islice
from math import inf
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.analysis.arrivals import OUTLINE
from ctx_sidecar.analysis.request_log import RequestLog, StatedChanges
from ctx_sidecar.analysis.resending import RESENDING
from ctx_sidecar.core import limits
from ctx_sidecar.core.branch.entries import Entry
from ctx_sidecar.core.branch.exchanges import Exchange, Step, entry_of
from ctx_sidecar.core.branch.record_index import RecordIndex
from ctx_sidecar.core.branch.step_cache import StepCache
from ctx_sidecar.core.facts import Facts
from ctx_sidecar.core.job import Job
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.files.checksums import Checksums
from ctx_sidecar.files.data_folder import DataFolder, pack_beside
from ctx_sidecar.files.stamps import settled_before, stamp
from ctx_sidecar.index import store
from ctx_sidecar.index.kept_prompts import KeptPrompts
from ctx_sidecar.index.late_records import SeenRecords, contents_unsettled_from, steps_unsettled_from
from ctx_sidecar.index.store import Known
from ctx_sidecar.sessions.open_session import OpenSession

if TYPE_CHECKING:
    from ctx_sidecar.counting.request import Tally

# Later rows can still change the newest requests. So this many are never kept, and as many more are read
# again and compared, before the known steps are taken for the rest.
_OPEN_REQUESTS = 3
# A reader takes in rows ahead of the entry that it yields, and a compaction keeps some from before it.
_READ_AHEAD = 2 * limits.MIB
_STEPS_PER_CHECKPOINT = 32
_MET_BY_READERS = ("damagedLine", "missingHistory")
_NEAR = 128  # a walk nearly always meets the known steps within this many of either's end
# The index is written once it has gained this many steps. A fact saves about as much time as 16 of them.
UNSAVED_STEPS = 256
_STEPS_PER_FACT = 16


class WarmIndex(Struct, frozen=True):
    """What a process keeps of a session. Nothing in it is ever changed, so queries may overlap."""

    known: Known
    records: RecordIndex | None = None  # while the journal has only grown, this is the same object
    unsaved: int = 0
    log: RequestLog | None = None  # of the first of the known steps
    derived: dict[str, Any] = {}  # from that log
    derived_for: object = None
    prompts: list[tuple[Entry, Prompt]] = []
    tallies: "list[Tally]" = []
    calm: Exchange | None = None  # a request up to which its stretch's input never dropped by much


class SessionIndex:
    def __init__(
        self, session: OpenSession, folder: DataFolder, settings: Settings, job: Job, warm: WarmIndex | None
    ) -> None:
        self._session, self._folder, self._job = session, folder, job
        self._path = folder.index_of(session.info.kernel, session.info.id)
        self._log_file = session.transcript.log()
        self._warm = self._checked(warm, self._basis(settings))
        known, derived_for = self._warm.known, (settings, time.gmtime()[:3])  # list prices go by the day
        self._checksums = known.checksums
        self._cover(self._log_file.file.size if self._log_file else 0)
        session.branch.forget_head()  # those entries were read before the checksums were taken
        self._damage = dict(known.damage)
        live_start = _live_start(known.steps)
        self._name_damage(since=known.steps[live_start].at if live_start else -inf)
        self._shared: int | None = None  # how many of the known steps the branch has, once that is seen
        self._is_whole = False
        self._unasked: list[Step] = []  # the branch's closed stretches, while this query has not needed them
        self._log, self._derived_for = self._warm.log, derived_for
        self.branch = StepCache(self._batches())
        self.facts = Facts(known.facts)
        self.derived = dict(self._warm.derived) if self._warm.derived_for == derived_for else {}
        self.prompts = KeptPrompts(session.transcript, self._warm.prompts)
        self.calm = self._warm.calm
        self._opened = self._forget_estimates(known.opened)
        self.tallies = warm.tallies if warm else []  # they go by content, so no rewrite can mislead them

    def request_log(self, changes: StatedChanges) -> tuple[RequestLog, int]:
        """The whole branch's log, and how many of its requests are settled."""
        steps = self.branch.oldest_first()
        settled = _settled_count(steps) if self._keeps_steps else 0
        log = self._log
        if log is None or log.step_count > settled:
            log, self.derived = RequestLog(self._session.transcript.holds_messages), {}
        self._log = log.extended(steps[log.step_count : settled], changes)
        return self._log.extended(steps[settled:], changes), len(self._log.requests)

    def note_opened(self, exchange: Exchange) -> None:
        """This request's counts are in the cache now, so every process is to count its stretch anew."""
        store.note_opened(self._folder, self._path, exchange.at)

    def finish(self) -> WarmIndex:
        """What the next query starts from. It goes to disk too, if it has gained enough."""
        known, read = self._warm.known, self.branch.read
        steps, is_whole = known.steps, known.is_whole
        if self._keeps_steps and (self._shared is not None or len(read) > len(steps)):
            steps, is_whole = self._unasked + read[::-1], self._is_whole
            del steps[_settled_count(steps) :]
        unsaved = self._warm.unsaved + abs(len(steps) - len(known.steps)) + _STEPS_PER_FACT * self.facts.added
        self._note_damage(read[-1].at if read else inf)
        known = replace(
            known,
            checksums=self._checksums,
            steps=steps,
            is_whole=is_whole,
            facts=self.facts.known,
            damage=list(self._damage.items()),
            opened=self._opened,
        )
        # A walk of the live stretch alone is not worth a file, and would replace one that holds more.
        if unsaved >= UNSAVED_STEPS and (is_whole or self.facts.added):
            store.save(self._folder, self._path, known)
            unsaved = 0
        log = self._log if self._log and is_whole and self._log.step_count <= len(steps) else None
        return WarmIndex(
            known=known,
            records=self._session.records,
            unsaved=unsaved,
            log=log,
            derived=self.derived if log else {},
            derived_for=self._derived_for,
            prompts=self.prompts.kept,
            tallies=self.tallies,
            calm=self.calm,
        )

    @property
    def _keeps_steps(self) -> bool:
        return self._log_file is not None or not self._session.transcript.holds_messages

    def _forget_estimates(self, seen: list[float]) -> list[float]:
        """Drops the outline of each stretch that has a newly opened request. Returns all opened ones."""
        opened = store.opened_requests(self._path)
        for at in set(opened).difference(seen):
            if self.facts.drop_next(OUTLINE, at):
                self.derived.pop(RESENDING, None)
        return opened

    def _basis(self, settings: Settings) -> str:
        session, log = self._session, self._log_file
        stamps = [stamp(path) for path in (log.earlier_files if log else session.transcript.files())]
        now = time.time_ns()
        # Without checksums, a file that was written this very moment cannot be told from its next state.
        unsettled_at = None if settled_before(stamps, now) else now
        has_bodies = pack_beside(self._folder.records_of(session.info.kernel, session.info.id)).exists()
        about = (
            session.info.path,
            session.info.cwd,
            session.records.ancestors,
            has_bodies,
            session.is_from_store,
        )
        return ascii((store.BUILD, settings.tokenizers, about, stamps, unsettled_at))

    def _checked(self, warm: WarmIndex | None, basis: str) -> WarmIndex:
        """As much of the index, in memory or else on disk, as the files and the records leave standing."""
        records, log = self._session.records, self._log_file
        nothing = WarmIndex(Known(basis, Checksums.of_nothing(log.file) if log else None))
        if warm is None or warm.known.basis != basis:
            known = store.load(self._path, basis, log.handle_type if log else int, records)
            warm = WarmIndex(known) if known else nothing
        known = warm.known
        is_first_use = warm.records is None
        if log and warm is not nothing:
            live_from = None if is_first_use else self._live_offset(known.steps)
            checksums = known.checksums and known.checksums.renewed(log.file, live_from)
            warm = replace(warm, known=replace(known, checksums=checksums)) if checksums else nothing
        seen = warm.known.records
        if warm.records is not records and seen != SeenRecords().with_more(records.arrived[: seen.count]):
            warm = nothing
        return _after_new_records(warm, records)

    def _live_offset(self, steps: list[Step]) -> int:
        start = _live_start(steps)
        return max(self._offset_of(steps[start]) - _READ_AHEAD, 0) if start else 0

    def _note_damage(self, reached: float) -> None:
        """Known steps are not read again, so what their reader met is kept, with how far back it had come."""
        for problem in self._session.problems:
            if problem.kind in _MET_BY_READERS:
                self._damage.setdefault(problem, reached)

    def _name_damage(self, since: float) -> None:
        for problem, reached in self._damage.items():
            if reached >= since:
                self._session.problems.add(problem.kind, problem.message)

    def _offset_of(self, step: Step | None) -> int:
        entry = entry_of(step)
        return self._log_file.offset_of(entry.handle) if self._log_file and entry else 0

    def _cover(self, offset: int) -> None:
        """Checksums are taken before the rows are read, so that a rewrite in between fails the next check."""
        if self._log_file and self._checksums:
            self._checksums = self._checksums.reaching_back(self._log_file.file, offset - _READ_AHEAD)

    def _batches(self) -> Iterator[list[Step]]:
        """The branch, newest first: from the file until it meets the known steps, and then those."""
        known, fresh = self._warm.known, self._fresh_steps()
        places = _places(known.steps, len(known.steps) - _NEAR)
        place = matched = matched_requests = 0
        for count, step in enumerate(fresh):
            yield [step]
            if count == _NEAR:  # it may have been rewound far
                places = _places(known.steps, 0)
            expected, place = place - 1, places.get(step.id, -1)
            is_match = place >= 0 and known.steps[place] == step
            if not (is_match and matched and place == expected):
                matched = matched_requests = 0
            matched += is_match
            matched_requests += is_match and isinstance(step, Exchange)
            if matched_requests == _OPEN_REQUESTS:
                self._note_shared(place + matched, known.is_whole)
                live_start = min(_live_start(known.steps), place)
                self._unasked = known.steps[:live_start]
                yield known.steps[live_start:place][::-1]
                self._name_damage(since=-inf)
                self._unasked = []
                yield known.steps[:live_start][::-1]
                if not known.is_whole:
                    yield from ([older] for older in islice(fresh, place, None))
                break
        else:
            self._note_shared(0, is_whole=True)
        self._is_whole = True

    def _note_shared(self, count: int, is_whole: bool) -> None:
        self._shared, self._is_whole = count, is_whole
        if self._log and self._log.step_count > count:
            self._log = None

    def _fresh_steps(self) -> Iterator[Step]:
        for count, step in enumerate(self._session.steps()):
            if count % _STEPS_PER_CHECKPOINT == 0:
                self._job.checkpoint()
            if entry_of(step):
                self._cover(self._offset_of(step))
            if isinstance(step, Entry) and step.kind == "compaction":
                self._note_damage(step.at)
            yield step
        self._cover(0)


def _live_start(oldest_first: list[Step]) -> int:
    """The place of the last compaction, or 0."""
    for place, step in enumerate(reversed(oldest_first), start=1):
        if isinstance(step, Entry) and step.kind == "compaction":
            return len(oldest_first) - place
    return 0


def _places(steps: list[Step], first: int) -> dict[str, int]:
    return {steps[place].id: place for place in range(max(first, 0), len(steps))}


def _settled_count(oldest_first: list[Step]) -> int:
    requests = (
        place for place in reversed(range(len(oldest_first))) if isinstance(oldest_first[place], Exchange)
    )
    return next(islice(requests, _OPEN_REQUESTS - 1, None), 0)


def _after_new_records(warm: WarmIndex, records: RecordIndex) -> WarmIndex:
    """Without the steps and facts that records which came since may have changed."""
    known = warm.known
    new = records.arrived[known.records.count :]
    if not new:
        return warm
    contents_from = contents_unsettled_from(new, records, known.steps)
    since = steps_unsettled_from(new, records, contents_from)
    kept = next((place for place, step in enumerate(known.steps) if step.at >= since), len(known.steps))
    facts = {key: fact for key, fact in known.facts.items() if fact.at < contents_from}
    known = replace(known, records=known.records.with_more(new), steps=known.steps[:kept], facts=facts)
    log = warm.log if warm.log and warm.log.step_count <= kept else None
    return replace(warm, known=known, log=log, calm=warm.calm if warm.calm and warm.calm.at < since else None)
