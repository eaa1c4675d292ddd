"""The server's end of the child process: started when needed, and ended when idle to give its memory back."""

import asyncio
import os
import subprocess
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import msgspec

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.job import OnProgress
from ctx_sidecar.core.json_values import decode_json
from ctx_sidecar.files.own_program import own_command
from ctx_sidecar.log import logger
from ctx_sidecar.server.child_protocol import CANCEL, RESULT_OPENING, ChildParams
from ctx_sidecar.server.framing import framed, next_frame
from ctx_sidecar.server.rpc import from_rpc_error
from ctx_sidecar.subscriptions.background import in_background

_IDLE_SECONDS = 45
# A job stops at its next checkpoint. If the child is stuck before that, it is killed.
_CANCEL_GRACE_SECONDS = 3

_Outcome = msgspec.Raw | SidecarError | None  # None: the child has died


class _Waiting(NamedTuple):
    outcome: asyncio.Future[_Outcome]
    on_progress: OnProgress | None


class Child:
    def __init__(self) -> None:
        self._process: Process | None = None
        self._waiting: dict[int, _Waiting] = {}  # the requests that this process has yet to answer
        self._starting = asyncio.Lock()
        self._ids = count(1)
        self._heard_at = 0.0
        self._idle_timer: asyncio.TimerHandle | None = None

    async def ask(
        self, method: str, params: ChildParams, on_progress: OnProgress | None = None
    ) -> msgspec.Raw:
        """Returns the result as JSON. Cancelling this cancels the child's work."""
        is_reused = self._process is not None
        outcome = await self._attempt(method, params, on_progress)
        if outcome is None and is_reused:  # it may have been dead already, and a job can be repeated
            outcome = await self._attempt(method, params, on_progress)
        if isinstance(outcome, msgspec.Raw):
            return outcome
        raise outcome or SidecarError("internalError", "The counting process ended before it answered")

    def stop(self) -> None:
        process, waiting = self._process, self._waiting
        self._process, self._waiting = None, {}
        if process and process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
        for request in waiting.values():
            request.outcome.set_result(None)

    async def close(self) -> None:
        """Like `stop`, for an event loop that is about to end."""
        process = self._process
        self.stop()
        if process:
            await process.wait()

    async def _attempt(self, method: str, params: ChildParams, on_progress: OnProgress | None) -> _Outcome:
        process, request_id, loop = await self._started(), next(self._ids), asyncio.get_running_loop()
        assert process.stdin
        request = self._waiting[request_id] = _Waiting(loop.create_future(), on_progress)
        process.stdin.write(framed(id=request_id, method=method, params=params))
        try:
            return await asyncio.shield(request.outcome)
        except asyncio.CancelledError:
            if request_id in self._waiting:
                self._waiting[request_id] = request._replace(on_progress=None)
                process.stdin.write(framed(method=CANCEL, params={"id": request_id}))
                loop.call_later(_CANCEL_GRACE_SECONDS, self._stop_if_stuck, request_id, loop.time())
            raise

    def _stop_if_stuck(self, request_id: int, since: float) -> None:
        """A cancelled job may also be waiting for a more urgent one, which is heard from."""
        if request_id in self._waiting and (len(self._waiting) == 1 or self._heard_at < since):
            self.stop()

    async def _started(self) -> Process:
        async with self._starting:
            if self._process is None:
                self._process = await asyncio.create_subprocess_exec(
                    *own_command(),
                    "--as-child",
                    stdin=PIPE,
                    stdout=PIPE,
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                    # Ctrl-C in our terminal is for us. The child ends when its input does.
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                )
                in_background(self._listen(self._process))
            if self._idle_timer:
                self._idle_timer.cancel()
            return self._process

    async def _listen(self, process: Process) -> None:
        assert process.stdout
        try:
            with suppress(asyncio.IncompleteReadError):
                while (body := await next_frame(process.stdout)) and process is self._process:
                    self._take(body)
        finally:
            if process is self._process:
                logger.warning("The counting process ended unasked")
                self.stop()

    def _take(self, body: bytes) -> None:
        loop = asyncio.get_running_loop()
        self._heard_at = loop.time()
        if opening := RESULT_OPENING.match(body):
            self._waiting.pop(int(opening[1])).outcome.set_result(
                msgspec.Raw(memoryview(body)[opening.end() : -1])
            )
        elif "error" in (message := decode_json(body)):
            self._waiting.pop(message["id"]).outcome.set_result(from_rpc_error(message["error"]))
        elif on_progress := self._waiting[message["params"]["token"]].on_progress:
            on_progress(*message["params"]["value"])
        if not self._waiting:
            self._idle_timer = loop.call_later(_IDLE_SECONDS, self.stop)
