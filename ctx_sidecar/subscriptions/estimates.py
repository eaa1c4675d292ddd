"""`next`, counted in the background so that usage never waits for a tokenizer."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ctx_sidecar.core.branch.freshness import RESHAPING, Assessment
from ctx_sidecar.core.lru import Lru
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.log import as_refusal
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.sessions.open_session import Reading
from ctx_sidecar.subscriptions.background import in_background

# A tool loop changes the session several times a second. Only the state that it pauses in is counted.
_PAUSE_SECONDS = 0.15
_MOST_KEPT = 512


class NextEstimate(NamedTuple):
    used: int | None  # for the session exactly as it stands; None while that is being counted
    outgrown: int = 0  # meanwhile the last one, if the session has only grown since


class _Basis(NamedTuple):
    footing: object  # if this changes, the last estimate says nothing of the next
    growth: object  # if only this does, the session has grown since


class Estimates:
    def __init__(
        self, count: Callable[[SessionRef], Awaitable[int | None]], on_ready: Callable[[], None]
    ) -> None:
        self._count, self._on_ready = count, on_ready
        self._ready = Lru[SessionRef, tuple[_Basis, int | None]](_MOST_KEPT)
        self._wanted: dict[SessionRef, _Basis] = {}
        self._task: asyncio.Task[None] | None = None

    def of(self, reading: Reading, settings: Settings) -> NextEstimate:
        basis = _basis_of(reading.assessment, settings)
        counted_for, used = self._ready.get(reading.info.ref) or (None, None)
        if counted_for == basis:
            self._wanted.pop(reading.info.ref, None)
            return NextEstimate(used)
        self._wanted[reading.info.ref] = basis
        if self._task is None or self._task.done():
            self._task = in_background(self._work())
        return NextEstimate(None, (used or 0) if counted_for and counted_for.footing == basis.footing else 0)

    async def _work(self) -> None:
        while True:
            await asyncio.sleep(_PAUSE_SECONDS)
            if not self._wanted:
                return
            session, basis = next(iter(self._wanted.items()))
            try:
                used = await self._count(session)
            except Exception as fault:
                as_refusal(fault)  # which logs it, unless it is one
                used = None
            wanted = self._wanted.pop(session, None)
            if wanted == basis:
                self._ready[session] = basis, used
                self._on_ready()
            elif wanted:  # it moved on meanwhile, and goes to the back of the queue
                self._wanted[session] = wanted


def _basis_of(assessment: Assessment, settings: Settings) -> _Basis:
    identity, reshaping = assessment.identity, [assessment.events.get(reason) for reason in RESHAPING]
    return _Basis(
        footing=(identity.branch_id, identity.model, assessment.sample, reshaping, settings.tokenizers),
        growth=(assessment.events, assessment.latest_request, assessment.snapshot_at),
    )
