"""Walking a branch: from its file until the walk meets the known steps, and then through those."""

from collections.abc import Iterator
from itertools import islice
from math import inf

from msgspec.structs import replace

from ctx_sidecar.core import limits
from ctx_sidecar.core.branch.entries import Entry
from ctx_sidecar.core.branch.exchanges import Exchange, Step, entry_of
from ctx_sidecar.core.branch.step_cache import StepCache
from ctx_sidecar.core.job import Job
from ctx_sidecar.index.store import Known
from ctx_sidecar.kernels.base import Log
from ctx_sidecar.sessions.open_session import OpenSession

# Later rows can still change the newest requests. So this many are never kept, and as many more are read
# again and compared, before the known steps are taken for the rest.
_OPEN_REQUESTS = 3
# A reader takes in rows ahead of the entry that it yields, and a compaction keeps some from before it.
READ_AHEAD = 2 * limits.MIB
_STEPS_PER_CHECKPOINT = 32
_MET_BY_READERS = ("damagedLine", "missingHistory")
_NEAR = 128  # a walk nearly always meets the known steps within this many of either's end


class IndexedWalk:
    def __init__(self, session: OpenSession, known: Known, job: Job) -> None:
        self._session, self._known, self._job = session, known, job
        self._log = session.transcript.log()
        self._checksums, self._damage = known.checksums, dict(known.damage)
        self._cover(self._log.file.size if self._log else 0)
        session.branch.forget_head()  # those entries were read before the checksums were taken
        start = known.live_start
        self._name_damage(since=known.steps[start].at if start else -inf)
        self._shared: int | None = None  # how many of the known steps the branch has, once that is seen
        self._is_whole = False
        self._unasked: list[Step] = []  # the closed stretches, while this query has not needed them
        self.branch = StepCache(self._batches())

    def settled_count(self, oldest_first: list[Step]) -> int:
        """How many of these steps can be kept. None can, where later rows may change any of them."""
        if self._log is None and self._session.transcript.holds_messages:
            return 0
        places = reversed(range(len(oldest_first)))
        requests = (place for place in places if isinstance(oldest_first[place], Exchange))
        return next(islice(requests, _OPEN_REQUESTS - 1, None), 0)

    def known_now(self) -> Known:
        """What was known, with what this walk has read."""
        known, read = self._known, self.branch.read
        self._note_damage(read[-1].at if read else inf)
        if self._shared is not None or len(read) > len(known.steps):
            steps = self._unasked + read[::-1]
            steps = steps[: self.settled_count(steps)]
            same = (self._shared or 0) if known.is_whole else 0
            known = replace(with_steps(known, steps, same), is_whole=self._is_whole)
        return replace(known, checksums=self._checksums, damage=list(self._damage.items()))

    def _batches(self) -> Iterator[list[Step]]:
        """The branch, newest first: from the file until it meets the known steps, and then those."""
        known, fresh = self._known, self._fresh_steps()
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
                self._shared, self._is_whole = place + matched, known.is_whole
                start = min(known.live_start, place)
                self._unasked = known.steps[:start]
                yield known.steps[start:place][::-1]
                self._name_damage(since=-inf)
                self._unasked = []
                yield known.steps[:start][::-1]
                if not known.is_whole:
                    yield from ([older] for older in islice(fresh, place, None))
                break
        else:
            self._shared = 0
        self._is_whole = True

    def _fresh_steps(self) -> Iterator[Step]:
        for count, step in enumerate(self._session.steps()):
            if count % _STEPS_PER_CHECKPOINT == 0:
                self._job.checkpoint()
            if entry_of(step):
                self._cover(offset_of(self._log, step))
            if isinstance(step, Entry) and step.kind == "compaction":
                self._note_damage(step.at)
            yield step
        self._cover(0)

    def _cover(self, offset: int) -> None:
        """Checksums are taken before the rows are read, so that a rewrite in between fails the next check."""
        if self._log and self._checksums:
            self._checksums = self._checksums.reaching_back(self._log.file, offset - READ_AHEAD)

    def _note_damage(self, reached: float) -> None:
        """Known steps are not read again, so what their reader met is kept, with how far back it had come."""
        for problem in self._session.problems:
            if problem.kind in _MET_BY_READERS:
                self._damage.setdefault(problem, reached)

    def _name_damage(self, since: float) -> None:
        for problem, reached in self._damage.items():
            if reached >= since:
                self._session.problems.add(problem.kind, problem.message)


def offset_of(log: Log | None, step: Step) -> int:
    entry = entry_of(step)
    return log.offset_of(entry.handle) if log and entry else 0


def with_steps(known: Known, oldest_first: list[Step], same: int) -> Known:
    """The first `same` of the steps are those that were known."""
    searched = same if known.live_start < min(same, len(oldest_first)) else 0
    places = reversed(range(searched, len(oldest_first)))
    compactions = (
        at for at in places if isinstance(step := oldest_first[at], Entry) and step.kind == "compaction"
    )
    return replace(
        known, steps=oldest_first, live_start=next(compactions, known.live_start if searched else 0)
    )


def _places(steps: list[Step], first: int) -> dict[str, int]:
    return {steps[place].id: place for place in range(max(first, 0), len(steps))}
