"""The server's end of the child process: started when needed, and ended when idle to give its memory back."""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from contextlib import suppress

import msgspec

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import decode_json, encode_json
from ctx_sidecar.server.jobs import CANCEL, Job

_IDLE_SECONDS = 45
# Counting stops at its next slice. Reading a huge transcript does not, and then the child is killed.
_CANCEL_GRACE_SECONDS = 3
_DIED = b"died"

Progress = Callable[[int, int], None]


class CountingProcess:
    def __init__(self) -> None:
        self._process: Process | None = None
        self._turn = asyncio.Lock()
        self._idle_timer: asyncio.TimerHandle | None = None

    async def run(self, job: Job, on_progress: Progress | None = None) -> msgspec.Raw:
        async with self._turn:
            is_reused = self._process is not None
            outcome, body = await self._attempt(job, on_progress)
            if outcome == _DIED and is_reused:  # it may have been dead already, and a job can be repeated
                outcome, body = await self._attempt(job, on_progress)
        if outcome == b"result":
            return msgspec.Raw(body)
        if outcome == b"error":
            kind, message, details = decode_json(body)
            raise SidecarError(kind, message, **details)
        raise SidecarError("internalError", "The counting process ended before it answered")

    def stop(self) -> None:
        process, self._process = self._process, None
        if process and process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()

    async def _attempt(self, job: Job, on_progress: Progress | None) -> tuple[bytes, bytes]:
        process = await self._started()
        assert process.stdin
        process.stdin.write(encode_json(job) + b"\n")
        reply = asyncio.ensure_future(self._reply(process, on_progress))
        try:
            outcome, body = await asyncio.shield(reply)
        except asyncio.CancelledError:
            process.stdin.write(CANCEL)
            if not (await asyncio.wait([reply], timeout=_CANCEL_GRACE_SECONDS))[0]:
                self.stop()
            raise
        finally:
            self._idle_timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self.stop)
        if outcome == _DIED:
            self.stop()
        return outcome, body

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

    async def _reply(self, process: Process, on_progress: Progress | None) -> tuple[bytes, bytes]:
        assert process.stdout
        with suppress(asyncio.IncompleteReadError):
            while words := (await process.stdout.readline()).split():
                if words[0] != b"progress":
                    return words[0], await process.stdout.readexactly(int(words[1]))
                if on_progress:
                    on_progress(int(words[1]), int(words[2]))
        return _DIED, b""
