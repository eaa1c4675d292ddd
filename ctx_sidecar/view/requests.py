"""The requests of an open session, cut into parts and counted: those that were sent, and the next one."""

from functools import cached_property
from itertools import islice

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import TokenUsage
from ctx_sidecar.core.branch.exchanges import Exchange, back_to_sample
from ctx_sidecar.core.branch.step_cache import StepCache
from ctx_sidecar.core.job import Job
from ctx_sidecar.core.model_names import UNKNOWN_MODEL
from ctx_sidecar.core.prompt import falls
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.prompt.falls import Fall
from ctx_sidecar.core.prompt.held_replies import HeldReply, replies_by_entry, replies_in_order
from ctx_sidecar.core.prompt.next_size import expected_total
from ctx_sidecar.counting.request import count_prompt
from ctx_sidecar.sessions.open_session import OpenSession
from ctx_sidecar.sessions.sent_prompt import PromptReader, SentPrompt
from ctx_sidecar.sidecar import Sidecar

NEXT_ID = "next"


class SessionRequests:
    def __init__(self, sidecar: Sidecar, job: Job, session: OpenSession) -> None:
        self._sidecar, self._job, self._session = sidecar, job, session
        self.branch = StepCache(session.steps())
        self.prompts = PromptReader(session, sidecar.library.journal)
        self._since, self._measured = back_to_sample(self.branch.steps())
        self._falls: dict[str, Fall | None] = {}

    def count(self, exchange: Exchange, rough: bool = False) -> CountedRequest:
        """With `rough`, an estimate may replace a slow tokenizer."""
        if exchange == self._pending and self.projected:
            return replace(
                self.projected, id=exchange.id, model=exchange.model, state="pending", size=exchange.size
            )
        return self._after_falls(self._as_rebuilt(exchange, rough), exchange)

    @cached_property
    def projected(self) -> CountedRequest | None:
        """The request that would go out now. Its `expected` is the one estimate of that request's size."""
        sent = self.upcoming()
        if sent is None:
            return None
        assessment = self._session.assessment
        request = count_prompt(
            self._sidecar.counter,
            self._job,
            sent.prompt,
            request_id=NEXT_ID,
            model=assessment.identity.model or UNKNOWN_MODEL,
            state="projected",
            origin=sent.origin,
            size=assessment.live_size,
            workspace=self._session.info.cwd,
            replies=self._replies_in(sent.prompt, self._newest),
        )
        if self._measured and "compaction" not in assessment.events:
            request = self._after_falls(request, self._measured)
        return replace(request, expected=expected_total(request, assessment, self.branch, self.count))

    def upcoming(self) -> SentPrompt | None:
        return self.prompts.upcoming(self._since, self._measured, self._session.assessment.is_reshaped)

    def fall_between(self, earlier: Exchange, later: Exchange) -> Fall | None:
        """For two requests that `falls.suspected_falls` gave."""
        if later.id not in self._falls:
            transcript = self._session.transcript
            # A kernel that prunes in place leaves a trace, but none in the earlier request as we rebuild it.
            was_pruned = transcript and earlier.entry and transcript.rewritten_since(earlier.entry)
            pair = (self._as_rebuilt(exchange, rough=True) for exchange in (earlier, later))
            self._falls[later.id] = None if was_pruned else falls.untraced_fall(*pair)
        return self._falls[later.id]

    @cached_property
    def _newest(self) -> Exchange | None:
        return next((step for step in self._since if isinstance(step, Exchange)), self._measured)

    @property
    def _pending(self) -> Exchange | None:
        return self._newest if self._newest and self._newest.outcome is None else None

    def _as_rebuilt(self, exchange: Exchange, rough: bool = False) -> CountedRequest:
        prompt, origin = self.prompts.sent(exchange)
        return count_prompt(
            self._sidecar.counter,
            self._job,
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

    def _after_falls(self, request: CountedRequest, exchange: Exchange) -> CountedRequest:
        suspected = falls.suspected_falls(self.branch.back_from(exchange))
        fall = next(filter(None, (self.fall_between(*pair) for pair in suspected)), None)
        return falls.in_doubt(request, fall) if fall else request

    def _replies_in(self, prompt: Prompt, exchange: Exchange | None) -> list[HeldReply]:
        def earlier() -> list[TokenUsage | None]:
            before = islice(self.branch.back_from(exchange), 1, None) if exchange else ()
            return [s.usage for s in before if isinstance(s, Exchange) and s.state == "answered"][::-1]

        if self._session.transcript.holds_messages:
            return replies_by_entry(prompt.blocks, self.branch.usage_of_reply)
        return replies_in_order(prompt.blocks, earlier)
