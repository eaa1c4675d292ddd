"""What `watch` has the counting process do, so that no figure waits for a tokenizer."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import msgspec

from ctx_sidecar.cli.watch.scene import Filling
from ctx_sidecar.log import as_refusal
from ctx_sidecar.methods import ESTIMATE
from ctx_sidecar.protocol.base import SessionParams, SessionRef
from ctx_sidecar.protocol.report import BreakdownParams, Report
from ctx_sidecar.protocol.usage import Usage
from ctx_sidecar.server.child import Child
from ctx_sidecar.server.child_protocol import ChildParams
from ctx_sidecar.subscriptions.background import in_background


class _Question(NamedTuple):
    session: SessionRef
    request: Literal["answered", "next"]
    basis: object  # if this changes, so may the answer


class Counts:
    def __init__(self, workspace: str | None, on_ready: Callable[[], None]) -> None:
        self._workspace, self._on_ready, self._child = workspace, on_ready, Child()
        self._ready: tuple[_Question, Filling] | None = None
        self._is_counting = False
        self._doubts = 0

    def doubt(self) -> None:
        """For a change that usage does not show, and that may alter an answered request's sources."""
        self._doubts += 1

    def close(self) -> None:
        self._child.stop()

    async def next_of(self, session: SessionRef) -> int | None:
        result = await self._child.ask(
            ESTIMATE, ChildParams(SessionParams(session=session), self._workspace, {})
        )
        return msgspec.json.decode(result, type=dict[str, int]).get("used")

    def filling_of(self, session: SessionRef, usage: Usage) -> Filling | None:
        """Answers at once. If that takes a count, it says so, and `on_ready` is called when it is done."""
        if usage.identity is None or usage.sample is None:
            return None
        branch = usage.identity.branch_id
        if "compaction" in usage.stale_reasons:  # most of the last request is gone
            question = _Question(session, "next", usage.revision)
        else:
            question = _Question(session, "answered", (branch, usage.sample, self._doubts))
        answered, filling = self._ready or (None, None)
        if answered == question:
            return filling
        if not self._is_counting:
            self._is_counting = True
            in_background(self._count(question))
        is_alike = answered and (answered.session, answered.request) == (session, question.request)
        return Filling(question.request, True, filling.sources if filling and is_alike else [])

    async def _count(self, question: _Question) -> None:
        params = BreakdownParams(session=question.session, request=question.request, detail="categories")
        try:
            result = await self._child.ask("context/breakdown", ChildParams(params, self._workspace, {}))
            filling = Filling(question.request, False, msgspec.json.decode(result, type=Report).leading or [])
        except Exception as fault:
            filling = Filling(question.request, False, [], str(as_refusal(fault)))
        self._ready, self._is_counting = (question, filling), False
        self._on_ready()
