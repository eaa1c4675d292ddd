"""A close look at one session: its requests, cut into parts and counted."""

from collections import deque
from collections.abc import Iterator
from functools import cached_property
from itertools import dropwhile, islice, takewhile
from typing import Any

from ctx_sidecar.core import projection
from ctx_sidecar.core.answers import ActiveSession, Answer, RequestChoice, RequestId, Usage
from ctx_sidecar.core.breakdown import part_ids
from ctx_sidecar.core.entries import Entry, TokenUsage
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.exchanges import CountedRequest, Exchange, Step
from ctx_sidecar.core.pairing import UNKNOWN_MODEL
from ctx_sidecar.core.prompt import Prompt
from ctx_sidecar.core.replies import HeldReply, replies_by_entry, replies_in_order
from ctx_sidecar.core.standing import back_to_sample
from ctx_sidecar.queries.counting import count_prompt
from ctx_sidecar.queries.prompts import PromptReader, Witnessed
from ctx_sidecar.queries.sidecar import Observation, Sidecar
from ctx_sidecar.sessions.session import Session

NEXT_ID = "next"


class Inspection:
    """Good only while its session is open. Without a session, every answer is empty."""

    def __init__(self, sidecar: Sidecar, session: Session | None, others: list[ActiveSession]) -> None:
        self._sidecar, self._session, self._others = sidecar, session, others
        self._prompts = PromptReader(session, sidecar.library.journal) if session else None
        self._unread_steps = self.steps()
        self._usages: dict[str, TokenUsage | None] = {}

    @cached_property
    def usage(self) -> Usage:
        """With `next`, so it may wait for a tokenizer."""
        return self._usage(self.next_used())

    def header(self) -> dict[str, Any]:
        """The fields that every answer has. Ask last: reading may have added to the problems."""
        usage = self._usage(None)
        return {field: getattr(usage, field) for field in Answer.__struct_fields__}

    def steps(self) -> Iterator[Step]:
        """The live branch, newest first."""
        return self._session.steps() if self._session else iter(())

    @property
    def live_size(self) -> int | None:
        """The live model's window, where one was recorded."""
        return self._session.standing.live_size if self._session else None

    def stated_changes(self) -> list[tuple[float, str]]:
        """The time and stale reason of each change that a state reported, oldest first."""
        states = self._session.ledger.stating("changed").after(0) if self._session else []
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
        assert self._prompts and self._session
        prompt, origin = self._prompts.sent(exchange)
        return count_prompt(
            self._sidecar,
            prompt,
            request_id=exchange.id,
            model=exchange.model,
            state=exchange.state,
            origin=origin,
            total=exchange.usage.input if exchange.usage else None,
            size=exchange.size,
            rough=rough,
            workspace=self._session.info.cwd,
            replies=self._replies_in(prompt, exchange),
        )

    def counted(self, choice: RequestChoice) -> CountedRequest | None:
        if choice in ("next", RequestId(NEXT_ID)):
            return self._projected
        exchange = self.exchange(choice)
        return self.count(exchange) if exchange else None

    def next_used(self) -> int | None:
        """The measured total plus a local count of the change, so that what we cannot count cancels out."""
        events = self._session.standing.events if self._session else {}
        projected = None if "transcriptGone" in events else self._projected
        measured = self.exchange("answered")
        if projected is None or (measured is None and projected.missing):
            return None
        afresh = "compaction" in events or "modelChange" in events
        if measured is None or (afresh and not projected.missing):
            return projected.estimated_total
        if "compaction" in events:
            unseen = self._unseen_preamble(measured)
            return max(projected.estimated_total + unseen, 0 if unseen else self._kernels_estimate())
        carried = projection.uncounted(self.count(measured))
        return max(projected.estimated_total + (max(carried, 0) if afresh else carried), 0) or None

    def part_text(self, request_id: str, part_id: str) -> str:
        if request_id == NEXT_ID:
            witnessed = self._upcoming()
        else:
            exchange = self.exchange(RequestId(request_id))
            witnessed = self._prompts.sent(exchange) if self._prompts and exchange else None
        blocks = witnessed.prompt.blocks if witnessed else []
        for known_id, block in zip(part_ids(blocks), blocks, strict=True):
            if known_id == part_id:
                return block.text
        raise SidecarError("partNotFound", f"Request {request_id!r} has no part {part_id!r}")

    def _replies_in(self, prompt: Prompt, exchange: Exchange | None) -> list[HeldReply]:
        def earlier() -> list[TokenUsage | None]:
            before = islice(dropwhile(lambda step: step != exchange, self.steps()), 1, None)
            return [s.usage for s in before if isinstance(s, Exchange) and s.state == "answered"][::-1]

        if self._session and self._session.transcript:
            return replies_by_entry(prompt.blocks, self._usage_of_reply)
        return replies_in_order(prompt.blocks, earlier)

    def _usage_of_reply(self, entry_id: str) -> TokenUsage | None:
        """One walk serves every request that is counted, and goes no further back than it is asked to."""
        while entry_id not in self._usages and (step := next(self._unread_steps, None)):
            if not isinstance(step, Exchange):
                self._usages[step.id] = None
            elif step.entry:
                self._usages[step.entry.id] = step.usage
        return self._usages.get(entry_id)

    def _unseen_preamble(self, measured: Exchange) -> int:
        """The size of a prompt and tools that are not on record, which a compaction leaves in place.

        It shows in the request that opened the compacted stretch, before unseen thinking had piled up.
        """
        earlier = dropwhile(lambda step: step != measured, self.steps())
        stretch = takewhile(lambda step: isinstance(step, Exchange) or step.kind != "compaction", earlier)
        opening = deque((step for step in stretch if isinstance(step, Exchange) and step.usage), maxlen=1)[0]
        return projection.as_preamble(projection.uncounted(self.count(opening)), self.live_size)

    def _kernels_estimate(self) -> int:
        """Of what the latest compaction left."""
        since = (step for step in back_to_sample(self.steps())[0] if isinstance(step, Entry))
        return next((entry.tokens_after or 0 for entry in since if entry.kind == "compaction"), 0)

    @cached_property
    def _projected(self) -> CountedRequest | None:
        witnessed = self._upcoming()
        if self._session is None or witnessed is None:
            return None
        standing = self._session.standing
        return count_prompt(
            self._sidecar,
            witnessed.prompt,
            request_id=NEXT_ID,
            model=standing.identity.model or UNKNOWN_MODEL,
            state="projected",
            origin=witnessed.origin,
            size=standing.live_size,
            workspace=self._session.info.cwd,
            replies=self._replies_in(witnessed.prompt, self.exchange("latest")),
        )

    def _upcoming(self) -> Witnessed | None:
        if self._session is None or self._prompts is None:
            return None
        reshaped = not self._session.standing.events.keys().isdisjoint(projection.RESHAPING)
        return self._prompts.upcoming(*back_to_sample(self.steps()), reshaped)

    def _usage(self, next_used: int | None) -> Usage:
        reading = self._session.reading() if self._session else None
        return self._sidecar.usage_of(
            Observation(reading, self._others), next_used, *self._sidecar.counting_problems
        )


def _names_of(exchange: Exchange) -> tuple[str, ...]:
    return (exchange.id, exchange.entry.id) if exchange.entry else (exchange.id,)
