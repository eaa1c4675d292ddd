"""The requests of an open session, cut into parts and counted: those that were sent, and the next one."""

from collections import deque
from functools import cached_property
from itertools import islice, takewhile

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import Entry, TokenUsage
from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.branch.freshness import back_to_sample
from ctx_sidecar.core.branch.pairing import UNKNOWN_MODEL
from ctx_sidecar.core.branch.step_cache import StepCache
from ctx_sidecar.core.prompt import falls, projection
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.prompt.falls import Fall
from ctx_sidecar.core.prompt.held_replies import HeldReply, replies_by_entry, replies_in_order
from ctx_sidecar.queries.counting import count_prompt
from ctx_sidecar.sessions.open_session import OpenSession
from ctx_sidecar.sessions.sent_prompt import PromptReader, SentPrompt
from ctx_sidecar.sidecar import Sidecar

NEXT_ID = "next"


class Requests:
    def __init__(self, sidecar: Sidecar, session: OpenSession) -> None:
        self._sidecar, self._session = sidecar, session
        self.past = StepCache(session.steps())
        self.prompts = PromptReader(session, sidecar.library.journal)
        self._since, self._measured = back_to_sample(self.past.steps())
        self._falls: dict[str, Fall | None] = {}

    def count(self, exchange: Exchange, rough: bool = False) -> CountedRequest:
        """With `rough`, an estimate may replace a slow tokenizer."""
        if exchange == self._pending and self.projected:
            return replace(
                self.projected, id=exchange.id, model=exchange.model, state="pending", size=exchange.size
            )
        return self._doubted(self._as_rebuilt(exchange, rough), exchange)

    @cached_property
    def projected(self) -> CountedRequest | None:
        """The request that would go out now. Its `expected` is the one estimate of that request's size."""
        sent = self.upcoming()
        if sent is None:
            return None
        assessment = self._session.assessment
        request = count_prompt(
            self._sidecar,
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
            request = self._doubted(request, self._measured)
        return replace(request, expected=self._expected(request))

    def upcoming(self) -> SentPrompt | None:
        reshaped = not self._session.assessment.events.keys().isdisjoint(projection.RESHAPING)
        return self.prompts.upcoming(self._since, self._measured, reshaped)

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

    def _doubted(self, request: CountedRequest, exchange: Exchange) -> CountedRequest:
        suspected = falls.suspected_falls(self.past.back_from(exchange))
        fall = next(filter(None, (self.fall_between(*pair) for pair in suspected)), None)
        return falls.in_doubt(request, fall) if fall else request

    def _replies_in(self, prompt: Prompt, exchange: Exchange | None) -> list[HeldReply]:
        def earlier() -> list[TokenUsage | None]:
            before = islice(self.past.back_from(exchange), 1, None) if exchange else ()
            return [s.usage for s in before if isinstance(s, Exchange) and s.state == "answered"][::-1]

        if self._session.transcript:
            return replies_by_entry(prompt.blocks, self.past.usage_of_reply)
        return replies_in_order(prompt.blocks, earlier)

    def _expected(self, projected: CountedRequest) -> int | None:
        """The measured total plus a local count of the change, so that what we cannot count cancels out."""
        events, measured = self._session.assessment.events, self._measured
        if "transcriptGone" in events or (measured is None and projected.missing):
            return None
        afresh = "compaction" in events or "modelChange" in events
        if measured is None or (afresh and not projected.missing):
            return projected.estimated_total
        if "compaction" in events:
            # The prompt and tools show best in the stretch's first request, before anything unseen piled up.
            opening = self.count(self._opening(measured))
            gained = projection.newly_known(opening, projected)
            unseen = projection.as_preamble(
                projection.uncounted(opening) - gained, self._session.assessment.live_size
            )
            return max(
                projected.estimated_total + unseen, 0 if unseen or gained else self._kernels_estimate()
            )
        base = self.count(measured)
        carried = projection.uncounted(base) - projection.newly_known(base, projected)
        return max(projected.estimated_total + (max(carried, 0) if afresh else carried), 0) or None

    def _opening(self, measured: Exchange) -> Exchange:
        """The first measured request since the compaction before this one."""
        earlier = self.past.back_from(measured)
        stretch = takewhile(lambda step: isinstance(step, Exchange) or step.kind != "compaction", earlier)
        return deque((step for step in stretch if isinstance(step, Exchange) and step.usage), maxlen=1)[0]

    def _kernels_estimate(self) -> int:
        """Of what the latest compaction left."""
        entries = (step for step in self._since if isinstance(step, Entry))
        return next((entry.tokens_after or 0 for entry in entries if entry.kind == "compaction"), 0)
