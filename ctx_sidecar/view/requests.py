"""The requests of an open session, cut into parts and counted: those that were sent, and the next one."""

from functools import cached_property
from itertools import islice

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import TokenUsage
from ctx_sidecar.core.branch.exchanges import Exchange, back_to_sample
from ctx_sidecar.core.job import Job
from ctx_sidecar.core.lru import Lru
from ctx_sidecar.core.model_names import UNKNOWN_MODEL
from ctx_sidecar.core.prompt import falls
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.prompt.counted import Accuracy, CountedRequest
from ctx_sidecar.core.prompt.falls import Fall
from ctx_sidecar.core.prompt.held_replies import HeldReply, replies_by_entry, replies_in_order
from ctx_sidecar.core.prompt.next_size import expected_total
from ctx_sidecar.counting.request import counted_request, tally_of
from ctx_sidecar.index.session_index import SessionIndex
from ctx_sidecar.sessions.open_session import OpenSession
from ctx_sidecar.sessions.sent_prompt import PromptReader, SentPrompt
from ctx_sidecar.sidecar import Sidecar

NEXT_ID = "next"
# The measured request, the one before it and the next one.
_RECENT = 3


class SessionRequests:
    """With an `accuracy` other than exact, that is the best with which anything is counted."""

    def __init__(
        self,
        sidecar: Sidecar,
        job: Job,
        session: OpenSession,
        index: SessionIndex,
        accuracy: Accuracy = "exact",
    ) -> None:
        self._sidecar, self._job, self._session, self._index = sidecar, job, session, index
        self._accuracy, self.branch = accuracy, index.branch
        self.prompts = PromptReader(session, sidecar.library.journal, index.prompts, index.bodies)
        self._since, self._measured = back_to_sample(self.branch.steps())
        self._counted = Lru[tuple[str, float, Accuracy], CountedRequest](_RECENT)

    def count(self, exchange: Exchange, accuracy: Accuracy = "exact") -> CountedRequest:
        if self._pending and exchange.id == self._pending.id and self.projected:
            return replace(
                self.projected, id=exchange.id, model=exchange.model, state="pending", size=exchange.size
            )
        accuracy = accuracy if self._accuracy == "exact" or accuracy == "cheap" else self._accuracy
        request = self._counted.get((exchange.id, exchange.at, accuracy))
        if request is None:
            request = self._as_rebuilt(exchange, accuracy)
            if self._accuracy != "cheap":  # judging a fall takes a tokenizer
                request = self._after_falls(request, exchange)
            self._counted[exchange.id, exchange.at, accuracy] = request
        return request

    @cached_property
    def projected(self) -> CountedRequest | None:
        """The request that would go out now. Its `expected` is the one estimate of that request's size."""
        sent, assessment = self.upcoming(), self._session.assessment
        if sent is None:
            return None
        model = assessment.identity.model or UNKNOWN_MODEL
        head = CountedRequest(NEXT_ID, model, "projected", sent.origin, size=assessment.live_size)
        request = self._filled(head, sent.prompt, self._newest, self._accuracy)
        if self._measured and "compaction" not in assessment.events:
            request = self._after_falls(request, self._measured)
        return replace(request, expected=expected_total(request, assessment, self.branch, self.count))

    def upcoming(self) -> SentPrompt | None:
        return self.prompts.upcoming(self._since, self._measured, self._session.assessment.is_reshaped)

    def fall_between(self, earlier: Exchange, later: Exchange) -> Fall | None:
        """For two requests of which usage alone suggests a fall."""

        def examine() -> Fall | None:
            # A kernel that prunes in place leaves a trace, but none in the earlier request as we rebuild it.
            if earlier.entry and self._session.transcript.rewritten_since(earlier.entry):
                return None
            return falls.untraced_fall(self._as_rebuilt(earlier, "cheap"), self._as_rebuilt(later, "cheap"))

        return self._index.facts.remembered("fall", later, Fall | None, examine)

    @cached_property
    def _newest(self) -> Exchange | None:
        return next((step for step in self._since if isinstance(step, Exchange)), self._measured)

    @property
    def _pending(self) -> Exchange | None:
        return self._newest if self._newest and self._newest.outcome is None else None

    def _as_rebuilt(self, exchange: Exchange, accuracy: Accuracy) -> CountedRequest:
        self._job.checkpoint()
        prompt, origin = self.prompts.sent(exchange)
        total = exchange.usage.input if exchange.usage else None
        head = CountedRequest(exchange.id, exchange.model, exchange.state, origin, total, exchange.size)
        return self._filled(head, prompt, exchange, accuracy)

    def _filled(
        self, head: CountedRequest, prompt: Prompt, newest: Exchange | None, accuracy: Accuracy
    ) -> CountedRequest:
        self._job.checkpoint()
        workspace, earlier = self._session.info.cwd, self._index.tallies
        tally = tally_of(
            self._sidecar.counter,
            self._job,
            prompt,
            head.model,
            accuracy=accuracy,
            workspace=workspace,
            replies=self._replies_in(prompt, newest),
            earlier=earlier,
        )
        is_recent = newest is None or self._measured is None or newest.at >= self._measured.at
        if is_recent and not tally.measurement.is_provisional and all(tally is not each for each in earlier):
            self._index.tallies = [*earlier, tally][-_RECENT:]
        return counted_request(tally, self._job, replace(head, workspace=workspace))

    def _after_falls(self, request: CountedRequest, exchange: Exchange) -> CountedRequest:
        if falls.is_calm(self.branch.back_from(exchange), self._index.calm):
            if exchange == self._measured:  # the one before it serves the panel's comparison too
                since, earlier = back_to_sample(islice(self.branch.back_from(exchange), 1, None))
                is_same_stretch = all(
                    isinstance(step, Exchange) or step.kind != "compaction" for step in since
                )
                self._index.calm = earlier if is_same_stretch else None
            return request
        suspected = falls.suspected_falls(self.branch.back_from(exchange))
        fall = next(filter(None, (self.fall_between(*pair) for pair in suspected)), None)
        return falls.in_doubt(request, fall) if fall else request

    def _replies_in(self, prompt: Prompt, exchange: Exchange | None) -> list[HeldReply]:
        def earlier() -> list[TokenUsage | None]:
            before = islice(self.branch.back_from(exchange), 1, None) if exchange else ()
            return [s.usage for s in before if isinstance(s, Exchange) and s.state == "answered"][::-1]

        if "thinking" not in {block.kind for block in prompt.blocks}:
            return []
        if self._session.transcript.holds_messages:
            return replies_by_entry(prompt.blocks, self.branch.usage_of_reply)
        return replies_in_order(prompt.blocks, earlier)
