"""A branch that is read once, and no further back than any question about it needs."""

from collections import deque
from collections.abc import Iterator
from itertools import count

from ctx_sidecar.core.branch.entries import TokenUsage
from ctx_sidecar.core.branch.exchanges import Exchange, Step, back_to_sample
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.protocol.base import RequestChoice, RequestId


class StepCache:
    def __init__(self, newest_first: Iterator[Step]) -> None:
        self._unread = newest_first
        self._steps: list[Step] = []
        self._requests: dict[str, int] = {}  # places in `_steps`, by request id
        self._usages: dict[str, TokenUsage | None] = {}  # by entry id

    def steps(self, start: int = 0) -> Iterator[Step]:
        """Newest first."""
        for place in count(start):
            if place == len(self._steps) and not self._read_one():
                return
            yield self._steps[place]

    def back_from(self, exchange: Exchange) -> Iterator[Step]:
        """This request, and then the steps before it."""
        while exchange.id not in self._requests and self._read_one():
            pass
        return self.steps(self._requests.get(exchange.id, len(self._steps)))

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
        while entry_id not in self._usages and self._read_one():
            pass
        return self._usages.get(entry_id)

    def _read_one(self) -> bool:
        step = next(self._unread, None)
        if step is None:
            return False
        if isinstance(step, Exchange):
            self._requests.setdefault(step.id, len(self._steps))
            if step.entry:
                self._usages.setdefault(step.entry.id, step.usage)
        else:
            self._usages.setdefault(step.id, None)
        self._steps.append(step)
        return True
