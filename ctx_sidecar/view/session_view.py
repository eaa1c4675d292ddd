"""The one object that a method's handler is given."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property, partial

from ctx_sidecar.analysis.billing import recorded_side_calls
from ctx_sidecar.analysis.findings.examination import FindingInputs
from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.request_log import RequestLog
from ctx_sidecar.analysis.timeline import Bill
from ctx_sidecar.core.branch.exchanges import Exchange, Step
from ctx_sidecar.core.branch.expectations import require
from ctx_sidecar.core.branch.step_cache import StepCache
from ctx_sidecar.core.facts import Facts
from ctx_sidecar.core.job import Job
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.prompt.counted import Accuracy, CountedRequest
from ctx_sidecar.core.prompt.falls import Fall
from ctx_sidecar.core.remedies import ANY_AGENT
from ctx_sidecar.core.text.display import SessionName
from ctx_sidecar.core.usage import Header
from ctx_sidecar.core.window import Capacity
from ctx_sidecar.index.session_index import SessionIndex
from ctx_sidecar.kernels import kernel_named
from ctx_sidecar.protocol.base import Expect, RequestChoice, RequestId, SessionRef
from ctx_sidecar.protocol.usage import Usage
from ctx_sidecar.sessions.active_session import Choice
from ctx_sidecar.sessions.open_session import OpenSession
from ctx_sidecar.sidecar import Observation, Sidecar
from ctx_sidecar.view.relatives import Relatives
from ctx_sidecar.view.requests import NEXT_ID, SessionRequests


@contextmanager
def open_view(
    sidecar: Sidecar,
    job: Job,
    ref: SessionRef | None,
    expect: Expect | None = None,
    *,
    stays_warm: bool = True,
) -> Iterator["SessionView"]:
    """Chooses and opens the session. Raises if it is not the one that is expected.

    Without `stays_warm`, its index does not take the place of another's in memory.
    """
    choice = sidecar.library.choose(ref or SessionRef(), sidecar.workspace)
    if choice.session and choice.session.kernel and choice.session.id:
        sidecar.library.journal.read_ahead(choice.session.kernel, choice.session.id, job.checkpoint)
    with sidecar.library.open(choice.session) if choice.session else nullcontext() as session:
        require(expect, session.assessment if session else None)
        if session is None:
            yield SessionView(sidecar, job, None, None, choice)
            return
        name = session.info.kernel, session.info.id
        index = SessionIndex(session, sidecar.folder, sidecar.settings, job, sidecar.warm_indexes.get(name))
        try:
            yield SessionView(sidecar, job, session, index, choice)
        finally:  # what a cancelled job has read is as good as any
            warm = index.finish()
            if stays_warm:
                sidecar.warm_indexes[name] = warm


def open_in_passing(sidecar: Sidecar, job: Job, ref: SessionRef) -> AbstractContextManager["SessionView"]:
    """For one of many sessions that a job looks at. Its problems and its progress are not the job's."""
    return open_view(sidecar, Job(checkpoint=job.checkpoint), ref, stays_warm=False)


class SessionView:
    """Read-only, and good only while its session is open. Where a workspace has no session, it is empty."""

    def __init__(
        self,
        sidecar: Sidecar,
        job: Job,
        session: OpenSession | None,
        index: SessionIndex | None,
        choice: Choice,
        accuracy: Accuracy = "exact",
    ) -> None:
        self.session, self.settings, self.prices = session, sidecar.settings, sidecar.catalog.price
        self._sidecar, self._job, self._index, self._choice = sidecar, job, index, choice
        self._accuracy = accuracy
        self._requests = (
            SessionRequests(sidecar, job, session, index, accuracy) if session and index else None
        )
        self._relatives = (
            Relatives(sidecar, session.info, partial(open_in_passing, sidecar, job)) if session else None
        )

    def with_accuracy(self, accuracy: Accuracy) -> "SessionView":
        """The same view, in which labelled estimates may stand in for counts that would take long."""
        return SessionView(self._sidecar, self._job, self.session, self._index, self._choice, accuracy)

    def open_another(self, ref: SessionRef) -> AbstractContextManager["SessionView"]:
        return open_view(
            self._sidecar, Job(on_progress=self._job.on_progress, checkpoint=self._job.checkpoint), ref
        )

    def header(self) -> Header:
        """The fields that every answer has, with the problems that have been met so far."""
        return self._sidecar.header_of(self._observation(), *self._job.problems) | {
            "revision": self._job.revision
        }

    def usage(self) -> Usage:
        """With `next`, so it may wait for a tokenizer."""
        next_used = self.next_used()
        return self._sidecar.usage_of(self._observation(), next_used, *self._job.problems)

    def name(self, *, with_title: bool) -> SessionName | None:
        return self._sidecar.name_of(self.session.reading(), with_title=with_title) if self.session else None

    @cached_property
    def capacity(self) -> Capacity:
        return self._sidecar.capacity(self.session.reading()) if self.session else Capacity()

    def steps(self) -> Iterator[Step]:
        """The live branch, newest first."""
        return self._requests.branch.steps() if self._requests else iter(())

    def exchange(self, choice: RequestChoice) -> Exchange | None:
        return (self._requests.branch if self._requests else StepCache(iter(()))).exchange(choice)

    def count(self, exchange: Exchange, accuracy: Accuracy = "exact") -> CountedRequest:
        assert self._requests
        return self._requests.count(exchange, accuracy)

    def counted(self, choice: RequestChoice) -> CountedRequest | None:
        """None if the branch has no such request yet."""
        if choice in ("next", RequestId(NEXT_ID)):
            return self._requests.projected if self._requests else None
        exchange = self.exchange(choice)
        request = self.count(exchange) if exchange else None
        if exchange and self._index and self._accuracy == "exact" and choice not in ("latest", "answered"):
            self._index.note_opened(exchange)
        return request

    def next_used(self) -> int | None:
        projected = self.counted("next")
        return projected.expected if projected else None

    def prompt(self, request_id: str) -> Prompt:
        """What this request held, uncounted."""
        if request_id == NEXT_ID:
            sent = self._requests.upcoming() if self._requests else None
        else:
            exchange = self.exchange(RequestId(request_id))
            sent = self._requests.prompts.sent(exchange) if self._requests and exchange else None
        return sent.prompt if sent else Prompt([])

    def fall_between(self, earlier: Exchange, later: Exchange) -> Fall | None:
        assert self._requests
        return self._requests.fall_between(earlier, later)

    def history(self) -> RequestHistory:
        """The whole live branch."""
        if self.session is None or self._index is None:
            return RequestHistory(RequestLog(has_transcript=False), (), self, Facts({}), {}, 0)
        states = self.session.records.stating("changed").after(0)
        changes = [(at, reason) for at, state in states for reason in state.changed or ()]
        log, settled = self._index.request_log(changes)
        # A transcript may hold the same calls as the records do.
        side_calls = () if log.has_transcript else recorded_side_calls(self.session.records)
        return RequestHistory(log, changes, self, self._index.facts, self._index.derived, settled, side_calls)

    def bill(self) -> Bill:
        if self.session is None or self._relatives is None:
            return Bill(self.prices, None, None)
        return Bill(self.prices, self.session.kernel_cost(), self._relatives.subagent_share())

    def finding_inputs(self, request: CountedRequest, history: RequestHistory) -> FindingInputs:
        session, relatives = self.session, self._relatives
        assert session and relatives
        kernel, latest = kernel_named(session.info.kernel), self.exchange("latest")
        is_reshaped = latest and latest.id == request.id and session.assessment.is_reshaped
        return FindingInputs(
            history=history,
            remedies=kernel.remedies() if kernel else ANY_AGENT,
            limit=self.capacity.limits_for(request).nearest,
            warning_percent=self.settings.warning_percent,
            reshaped=self.counted("next") if is_reshaped and request.state != "pending" else None,
            use_elsewhere=lambda: relatives.use_elsewhere,
        )

    def _observation(self) -> Observation:
        reading = self.session.reading() if self.session else None
        return Observation(reading, self._choice.others, [*self._job.doubts, *self._choice.doubts])
