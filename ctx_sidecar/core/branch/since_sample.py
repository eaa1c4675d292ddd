"""The steps that follow a branch's sample. Where replies give no usage, they can be the whole session."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.branch.exchanges import Exchange, Step, entry_of

_REASON_FOR_KIND = {
    "prompt": "newTurn",
    "toolResult": "newTurn",
    "input": "newTurn",
    "compaction": "compaction",
    "configChange": "configChange",
    "rewrite": "historyRewritten",
}
# Later rows can still change the newest requests, so this many are never summed up.
_OPEN_REQUESTS = 3
_WORTH_SUMMING = 64  # steps


class StepSummary(Struct, frozen=True):
    """The steps from one request back to the sample, reduced to what the rules ask of them."""

    newest: Exchange | None = None  # that request
    measured: Exchange | None = None
    examples: list[Step] = []  # newest first: of the steps that the rules cannot tell apart, the newest
    times: dict[str, list[float]] = {}  # for each stale reason, when it arose, in order
    entry_ids: frozenset[str] = frozenset()


class SinceSample(Struct, frozen=True):
    fresh: list[Step]  # newest first
    earlier: StepSummary  # of the rest
    after: float = -inf  # steps up to this time are left out

    @classmethod
    def read(cls, newest_first: Iterable[Step], known: StepSummary | None) -> "SinceSample":
        """Reads back to the sample, or only to the step from which `known` sums up the rest."""
        fresh: list[Step] = []
        for step in newest_first:
            if isinstance(step, Exchange) and step.usage:
                return cls(fresh, StepSummary(measured=step))
            if known and step == known.newest:
                return cls(fresh, known)
            fresh.append(step)
        return cls(fresh, StepSummary())

    @property
    def measured(self) -> Exchange | None:
        """The newest request that has usage."""
        return self.earlier.measured

    @property
    def steps(self) -> list[Step]:
        """Newest first. Good for finding the newest step of some sort, but not for counting."""
        return [step for step in [*self.fresh, *self.earlier.examples] if step.at > self.after]

    def later_than(self, moment: float) -> "SinceSample":
        return replace(self, after=moment)

    def reason_counts(self) -> Counter[str]:
        """How often each stale reason arose."""
        counts = Counter(filter(None, (_reason_for(step) for step in self.fresh if step.at > self.after)))
        for reason, times in self.earlier.times.items():
            counts[reason] += len(times) - bisect_right(times, self.after)
        return +counts

    def holds_entry(self, entry_id: str) -> bool:
        """Whether the entry is the sample's or a later one."""
        return entry_id in self.earlier.entry_ids or entry_id in _entry_ids([*self.steps, self.measured])

    def summary(self) -> StepSummary | None:
        """For the next walk to stop at. None while too few steps were read for it to save time."""
        requests = [place for place, step in enumerate(self.fresh) if isinstance(step, Exchange)]
        if len(self.fresh) < _WORTH_SUMMING or len(requests) <= _OPEN_REQUESTS:
            return None
        settled, earlier = self.fresh[requests[_OPEN_REQUESTS] :], self.earlier
        examples: dict[object, Step] = {}
        for step in [*settled, *earlier.examples]:
            examples.setdefault(_sort_of(step), step)
        times = {reason: list(known) for reason, known in earlier.times.items()}
        for step in settled:
            if reason := _reason_for(step):
                times.setdefault(reason, []).append(step.at)
        assert isinstance(settled[0], Exchange)
        return StepSummary(
            newest=settled[0],
            measured=earlier.measured,
            examples=list(examples.values()),
            times={reason: sorted(moments) for reason, moments in times.items()},
            entry_ids=earlier.entry_ids | _entry_ids(settled),
        )


def _reason_for(step: Step) -> str | None:
    return "newTurn" if isinstance(step, Exchange) else _REASON_FOR_KIND.get(step.kind)


def _sort_of(step: Step) -> object:
    """Every field by which a rule searches the steps."""
    entry = entry_of(step)
    nature = (step.outcome, step.requested_model) if isinstance(step, Exchange) else step.kind
    return nature, step.model, step.size, entry and (entry.provider, entry.fork is None)


def _entry_ids(steps: Iterable[Step | None]) -> set[str]:
    return {entry.id for entry in map(entry_of, steps) if entry}
