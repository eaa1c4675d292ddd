"""A branch that is read once, and no further back than any question about it needs."""

from collections import deque
from collections.abc import Iterator

from ctx_sidecar.core.branch.entries import TokenUsage
from ctx_sidecar.core.branch.exchanges import Exchange, Step, back_to_sample
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.protocol.base import RequestChoice, RequestId

_BATCH = 512


class StepCache:
    """Takes the steps newest first, in batches of any size."""

    def __init__(self, batches: Iterator[list[Step]]) -> None:
        self.read: list[Step] = []  # newest first
        self._unread = batches
        self._unnoted = enumerate(self.steps())
        self._requests: dict[str, int] = {}  # places in `read`, by request id
        self._usages: dict[str, TokenUsage | None] = {}  # by entry id

    def steps(self, start: int = 0) -> Iterator[Step]:
        """Newest first."""
        while start < len(self.read) or self._read_more():
            batch = self.read[start : start + _BATCH]
            start += len(batch)
            yield from batch

    def oldest_first(self) -> list[Step]:
        while self._read_more():
            pass
        return self.read[::-1]

    def back_from(self, exchange: Exchange) -> Iterator[Step]:
        """This request, and then the steps before it."""
        while exchange.id not in self._requests and self._note_one():
            pass
        return self.steps(self._requests.get(exchange.id, len(self.read)))

    def exchange(self, choice: RequestChoice) -> Exchange | None:
        """The chosen request. None if the branch has no such request yet; an unknown id raises."""
        exchanges = (step for step in self.steps() if isinstance(step, Exchange))
        if isinstance(choice, RequestId):
            for exchange in exchanges:
                if choice.id in (exchange.id, exchange.entry and exchange.entry.id):
                    return exchange
            raise SidecarError("requestNotFound", f"No request on the live branch has the id {choice.id!r}")
        if choice == "first":
            return next(iter(deque(exchanges, maxlen=1)), None)
        if choice == "answered":
            return back_to_sample(exchanges)[1]
        return next(exchanges, None) if choice == "latest" else None

    def usage_of_reply(self, entry_id: str) -> TokenUsage | None:
        while entry_id not in self._usages and self._note_one():
            pass
        return self._usages.get(entry_id)

    def _read_more(self) -> bool:
        batch = next(self._unread, None)
        self.read += batch or ()
        return batch is not None

    def _note_one(self) -> bool:
        place, step = next(self._unnoted, (0, None))
        if isinstance(step, Exchange):
            self._requests.setdefault(step.id, place)
            if step.entry:
                self._usages.setdefault(step.entry.id, step.usage)
        elif step:
            self._usages.setdefault(step.id, None)
        return step is not None
