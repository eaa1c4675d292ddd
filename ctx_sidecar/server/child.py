"""The server's end of the child process: started when needed, and ended when idle to give its memory back."""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from itertools import count

import msgspec

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.job import OnProgress
from ctx_sidecar.core.json_values import decode_json
from ctx_sidecar.log import logger
from ctx_sidecar.server.child_protocol import CANCEL, ChildParams, result_opening
from ctx_sidecar.server.framing import framed, next_frame
from ctx_sidecar.server.rpc import from_rpc_error

_IDLE_SECONDS = 45
# Counting stops at its next slice. Reading a huge transcript does not, and then the child is killed.
_CANCEL_GRACE_SECONDS = 3

_Outcome = msgspec.Raw | SidecarError | None  # None: the child has died


class Child:
    def __init__(self) -> None:
        self._process: Process | None = None
        self._turn = asyncio.Lock()
        self._ids = count(1)
        self._idle_timer: asyncio.TimerHandle | None = None

    async def ask(
        self, method: str, params: ChildParams, on_progress: OnProgress | None = None
    ) -> msgspec.Raw:
        """Waits its turn, and returns the result as JSON. Cancelling this cancels the child's work."""
        async with self._turn:
            is_reused = self._process is not None
            outcome = await self._attempt(method, params, on_progress)
            if outcome is None and is_reused:  # it may have been dead already, and a job can be repeated
                outcome = await self._attempt(method, params, on_progress)
        if isinstance(outcome, msgspec.Raw):
            return outcome
        raise outcome or SidecarError("internalError", "The counting process ended before it answered")

    def stop(self) -> None:
        process, self._process = self._process, None
        if process and process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()

    async def _attempt(self, method: str, params: ChildParams, on_progress: OnProgress | None) -> _Outcome:
        process, request_id = await self._started(), next(self._ids)
        assert process.stdin and process.stdout
        process.stdin.write(framed(id=request_id, method=method, params=params))
        reply = asyncio.ensure_future(_reply_to(request_id, process.stdout, on_progress))
        try:
            outcome = await asyncio.shield(reply)
        except asyncio.CancelledError:
            process.stdin.write(framed(method=CANCEL, params={"id": request_id}))
            if not (await asyncio.wait([reply], timeout=_CANCEL_GRACE_SECONDS))[0]:
                self.stop()
            raise
        finally:
            self._idle_timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self.stop)
        if outcome is None:
            logger.warning("The counting process ended during %s", method)
            self.stop()
        return outcome

    async def _started(self) -> Process:
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._process is None or self._process.returncode is not None:
            # -P keeps the working folder, which may be an untrusted project, off the child's import path.
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "ctx_sidecar.server.worker"),
                stdin=PIPE,
                stdout=PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            )
        return self._process


async def _reply_to(
    request_id: int, output: asyncio.StreamReader, on_progress: OnProgress | None
) -> _Outcome:
    opening = result_opening(request_id)
    with suppress(asyncio.IncompleteReadError):
        while not (body := await next_frame(output)).startswith(opening):
            message = decode_json(body)
            if "error" in message:
                return from_rpc_error(message["error"])
            if on_progress:
                on_progress(*message["params"]["value"])
        return msgspec.Raw(body[len(opening) : -1])
    return None
