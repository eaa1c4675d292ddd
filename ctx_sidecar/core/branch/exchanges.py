"""A request with what became of it, whether the transcript, the records or both tell of it."""

from collections.abc import Iterable

from msgspec import Struct

from ctx_sidecar.core.branch.entries import Entry, Outcome, TokenUsage
from ctx_sidecar.protocol.base import RequestState
from ctx_sidecar.protocol.records import RequestRecord


class Exchange(Struct, frozen=True):
    id: str  # the request's id on the wire
    model: str
    sent_at: float
    at: float  # when it ended; `sent_at` while it is pending
    outcome: Outcome | None  # None while it is pending
    usage: TokenUsage | None = None
    size: int | None = None  # its window, if one was recorded
    entry: Entry | None = None  # its reply or request entry in the transcript
    record: RequestRecord | None = None
    requested_model: str | None = None  # what the kernel asked for, if the reply names another model

    @property
    def state(self) -> RequestState:
        if self.outcome is None:
            return "pending"
        return "answered" if self.usage or self.outcome in ("complete", "toolUse") else "failed"


# A branch as the rules see it: each reply or request entry has become an Exchange.
Step = Entry | Exchange


def entry_of(step: Step | None) -> Entry | None:
    return step.entry if isinstance(step, Exchange) else step


def back_to_sample(branch: Iterable[Step]) -> tuple[list[Step], Exchange | None]:
    """The steps after the newest request that has usage, and that request. Takes the newest step first."""
    since: list[Step] = []
    for step in branch:
        if isinstance(step, Exchange) and step.usage:
            return since, step
        since.append(step)
    return since, None
