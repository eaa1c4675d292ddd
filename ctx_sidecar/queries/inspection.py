"""A close look at one session: the request that a caller chose, and the fields that every answer has."""

from collections import deque
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from ctx_sidecar.core.branch.exchanges import Exchange, Step
from ctx_sidecar.core.branch.freshness import back_to_sample
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.prompt.breakdown import part_ids
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.protocol.base import Answer, Problem, RequestChoice, RequestId
from ctx_sidecar.protocol.usage import ActiveSession, Usage
from ctx_sidecar.queries.relatives import Relatives
from ctx_sidecar.queries.requests import NEXT_ID, Requests
from ctx_sidecar.sessions.open_session import OpenSession
from ctx_sidecar.sidecar import Observation, Sidecar


class Inspection:
    """Good only while its session is open. Without a session, every answer is empty."""

    def __init__(
        self,
        sidecar: Sidecar,
        session: OpenSession | None,
        others: list[ActiveSession],
        doubts: list[Problem],
    ) -> None:
        self._sidecar, self.session, self._others, self._doubts = sidecar, session, others, doubts
        self.requests = Requests(sidecar, session) if session else None
        self.relatives = Relatives(sidecar.library, session.info) if session else None

    @cached_property
    def usage(self) -> Usage:
        """With `next`, so it may wait for a tokenizer."""
        return self._usage(self.next_used())

    def usage_without_next(self) -> Usage:
        return self._usage(None)

    def header(self) -> dict[str, Any]:
        """The fields that every answer has. Ask last: reading may have added to the problems."""
        usage = self._usage(None)
        return {field: getattr(usage, field) for field in Answer.__struct_fields__}

    def steps(self) -> Iterator[Step]:
        """The live branch, newest first."""
        return self.requests.past.steps() if self.requests else iter(())

    @property
    def live_size(self) -> int | None:
        """The live model's window, where one was recorded."""
        return self.session.assessment.live_size if self.session else None

    def stated_changes(self) -> list[tuple[float, str]]:
        """The time and stale reason of each change that a state reported, oldest first."""
        states = self.session.records.stating("changed").after(0) if self.session else []
        return [(at, reason) for at, state in states for reason in state.changed or ()]

    def exchange(self, choice: RequestChoice) -> Exchange | None:
        exchanges = (step for step in self.steps() if isinstance(step, Exchange))
        if isinstance(choice, RequestId):
            found = next((exchange for exchange in exchanges if choice.id in _names_of(exchange)), None)
            if found is None:
                raise SidecarError(
                    "requestNotFound", f"No request on the live branch has the id {choice.id!r}"
                )
            return found
        if choice == "first":
            return next(iter(deque(exchanges, maxlen=1)), None)
        if choice == "answered":
            return back_to_sample(exchanges)[1]
        return next(exchanges, None) if choice == "latest" else None

    def count(self, exchange: Exchange, rough: bool = False) -> CountedRequest:
        assert self.requests
        return self.requests.count(exchange, rough)

    def counted(self, choice: RequestChoice) -> CountedRequest | None:
        if choice in ("next", RequestId(NEXT_ID)):
            return self.requests.projected if self.requests else None
        exchange = self.exchange(choice)
        return self.count(exchange) if exchange else None

    def next_used(self) -> int | None:
        projected = self.counted("next")
        return projected.expected if projected else None

    def part_text(self, request_id: str, part_id: str) -> str:
        if request_id == NEXT_ID:
            sent = self.requests.upcoming() if self.requests else None
        else:
            exchange = self.exchange(RequestId(request_id))
            sent = self.requests.prompts.sent(exchange) if self.requests and exchange else None
        blocks = sent.prompt.blocks if sent else []
        for known_id, block in zip(part_ids(blocks), blocks, strict=True):
            if known_id == part_id:
                return block.text
        raise SidecarError("partNotFound", f"Request {request_id!r} has no part {part_id!r}")

    def _usage(self, next_used: int | None) -> Usage:
        reading = self.session.reading() if self.session else None
        return self._sidecar.usage_of(
            Observation(reading, self._others, self._doubts), next_used, *self._sidecar.counting_problems
        )


def _names_of(exchange: Exchange) -> tuple[str, ...]:
    return (exchange.id, exchange.entry.id) if exchange.entry else (exchange.id,)
