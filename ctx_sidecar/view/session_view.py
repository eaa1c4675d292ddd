"""The one object that a method's handler is given."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property

from ctx_sidecar.analysis.findings.examination import FindingInputs
from ctx_sidecar.analysis.history import THOROUGH, Effort, RequestHistory
from ctx_sidecar.analysis.timeline import Bill
from ctx_sidecar.core.branch.exchanges import Exchange, Step
from ctx_sidecar.core.branch.expectations import require
from ctx_sidecar.core.branch.step_cache import StepCache
from ctx_sidecar.core.job import Job
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.prompt.counted import CountedRequest
from ctx_sidecar.core.remedies import ANY_AGENT
from ctx_sidecar.core.usage import Header
from ctx_sidecar.core.window import Capacity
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
    sidecar: Sidecar, job: Job, ref: SessionRef | None, expect: Expect | None = None
) -> Iterator["SessionView"]:
    """Chooses and opens the session. Raises if it is not the one that is expected."""
    choice = sidecar.library.choose(ref or SessionRef(), sidecar.workspace)
    with sidecar.library.open(choice.session) if choice.session else nullcontext() as session:
        require(expect, session.assessment if session else None)
        yield SessionView(sidecar, job, session, choice)


class SessionView:
    """Read-only, and good only while its session is open. Where a workspace has no session, it is empty."""

    def __init__(self, sidecar: Sidecar, job: Job, session: OpenSession | None, choice: Choice) -> None:
        self.session, self.settings, self.prices = session, sidecar.settings, sidecar.catalog.price
        self._sidecar, self._job, self._choice = sidecar, job, choice
        self._requests = SessionRequests(sidecar, job, session) if session else None
        self._relatives = Relatives(sidecar.library, session.info) if session else None

    def open_another(self, ref: SessionRef) -> AbstractContextManager["SessionView"]:
        return open_view(self._sidecar, Job(on_progress=self._job.on_progress), ref)

    def header(self) -> Header:
        """The fields that every answer has, with the problems that have been met so far."""
        return self._sidecar.header_of(self._observation(), *self._job.problems) | {
            "revision": self._job.revision
        }

    def usage(self) -> Usage:
        """With `next`, so it may wait for a tokenizer."""
        next_used = self.next_used()
        return self._sidecar.usage_of(self._observation(), next_used, *self._job.problems)

    @cached_property
    def capacity(self) -> Capacity:
        return self._sidecar.capacity(self.session.reading()) if self.session else Capacity()

    def steps(self) -> Iterator[Step]:
        """The live branch, newest first."""
        return self._requests.branch.steps() if self._requests else iter(())

    def exchange(self, choice: RequestChoice) -> Exchange | None:
        return (self._requests.branch if self._requests else StepCache(iter(()))).exchange(choice)

    def count(self, exchange: Exchange, rough: bool = False) -> CountedRequest:
        assert self._requests
        return self._requests.count(exchange, rough)

    def counted(self, choice: RequestChoice) -> CountedRequest | None:
        """None if the branch has no such request yet."""
        if choice in ("next", RequestId(NEXT_ID)):
            return self._requests.projected if self._requests else None
        exchange = self.exchange(choice)
        return self.count(exchange) if exchange else None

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

    def history(self, effort: Effort = THOROUGH) -> RequestHistory:
        if self.session is None or self._requests is None:
            return RequestHistory((), self.count)
        states = self.session.records.stating("changed").after(0)
        changes = [(at, reason) for at, state in states for reason in state.changed or ()]
        return RequestHistory(self.steps(), self.count, effort, changes, self._requests.fall_between)

    def bill(self) -> Bill:
        if self.session is None or self._relatives is None:
            return Bill(self.prices, None, [])
        return Bill(self.prices, self.session.kernel_cost(), self._relatives.subagent_requests())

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
            calls_elsewhere=lambda: relatives.calls,
        )

    def _observation(self) -> Observation:
        reading = self.session.reading() if self.session else None
        return Observation(reading, self._choice.others, [*self._job.doubts, *self._choice.doubts])
