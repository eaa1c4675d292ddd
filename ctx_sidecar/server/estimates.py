"""`next`, counted in the background so that usage never waits for a tokenizer."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ctx_sidecar.core.answers import SessionRef
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.sessions.session import Reading

# A tool loop changes the session several times a second. Only the state that it pauses in is counted.
_PAUSE_SECONDS = 0.15
_MOST_KEPT = 512


class _Estimate(NamedTuple):
    basis: object
    used: int | None


class Estimates:
    def __init__(
        self, count: Callable[[SessionRef], Awaitable[int | None]], on_ready: Callable[[], None]
    ) -> None:
        self._count, self._on_ready = count, on_ready
        self._ready: dict[SessionRef, _Estimate] = {}
        self._wanted: dict[SessionRef, object] = {}
        self._task: asyncio.Task[None] | None = None

    def of(self, reading: Reading, settings: Settings) -> int | None:
        """The estimate for the session exactly as it stands, or None while that is being counted."""
        standing, identity = reading.standing, reading.standing.identity
        basis = (
            (identity.branch_id, identity.model, standing.sample, standing.events, standing.latest_request),
            (standing.snapshot_at, settings.tokenizers),
        )
        ready = self._ready.get(reading.ref)
        if ready and ready.basis == basis:
            return ready.used
        self._wanted[reading.ref] = basis
        if self._task is None or self._task.done():
            self._task = asyncio.ensure_future(self._work())
        return None

    async def _work(self) -> None:
        while self._wanted:
            await asyncio.sleep(_PAUSE_SECONDS)
            session, basis = next(reversed(self._wanted.items()))
            try:
                used = await self._count(session)
            except SidecarError:
                used = None
            if self._wanted.get(session) == basis:
                del self._wanted[session]
                if len(self._ready) >= _MOST_KEPT:
                    self._ready.clear()
                self._ready[session] = _Estimate(basis, used)
                self._on_ready()
