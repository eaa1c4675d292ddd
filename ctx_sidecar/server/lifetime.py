"""Running the server on stdio, for as long as its editor lives."""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from io import BufferedWriter
from typing import NoReturn

from ctx_sidecar.log import log_failure, log_to_stderr, unexpected
from ctx_sidecar.server.framing import Oversized, read_frames, take_stdout
from ctx_sidecar.server.language_server import SidecarServer

_EDITOR_CHECK_SECONDS = 2.0
# Frames that wait to be handled, so that a flood of large ones cannot fill the memory.
_FRAMES_AHEAD = 4


class _Output:
    def __init__(self, stream: BufferedWriter, leave: Callable[[], NoReturn]) -> None:
        self._stream, self._leave = stream, leave

    def write(self, data: bytes) -> None:
        try:
            self._stream.write(data)
            self._stream.flush()
        except OSError:
            self._leave()

    def close(self) -> None:
        pass


def serve() -> NoReturn:
    log_to_stderr()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(_serve(take_stdout()))


async def _serve(output: BufferedWriter) -> NoReturn:
    server = SidecarServer()
    server.protocol.set_writer(_Output(output, server.leave))
    loop = asyncio.get_running_loop()
    # Python's own reports of a failed callback or thread would quote messages and arguments.
    loop.set_exception_handler(lambda _, context: log_failure(context.get("exception")))
    threading.excepthook = lambda failure: log_failure(failure.exc_value)
    threading.Thread(target=_read, args=(server, loop), name="stdin", daemon=True).start()
    await server.initialized.wait()
    await _editor_gone(server.process_id)
    server.leave()


def _read(server: SidecarServer, loop: asyncio.AbstractEventLoop) -> None:
    room = threading.Semaphore(_FRAMES_AHEAD)

    def receive(body: bytes | Oversized) -> None:
        try:
            server.protocol.receive(body)
        except Exception as fault:
            unexpected(fault)
        finally:
            room.release()

    with suppress(OSError), open(os.dup(sys.stdin.fileno()), "rb") as stream:
        for body in read_frames(stream):
            room.acquire()
            loop.call_soon_threadsafe(receive, body)
    loop.call_soon_threadsafe(server.leave)


async def _editor_gone(process_id: int | None) -> None:
    """Another process may hold stdin open after the editor has died."""
    if not (process_id and _is_visible(process_id)):
        await asyncio.Event().wait()  # in a container the editor's id means nothing, and only stdin tells
    await asyncio.sleep(_EDITOR_CHECK_SECONDS)  # the first answers go before this import
    import psutil

    with suppress(psutil.NoSuchProcess):
        editor = psutil.Process(process_id)
        while editor.is_running() and editor.status() != psutil.STATUS_ZOMBIE:
            await asyncio.sleep(_EDITOR_CHECK_SECONDS)


def _is_visible(process_id: int) -> bool:
    try:
        if os.name == "posix" and process_id > 0:  # on Windows this call would end the process
            os.kill(process_id, 0)
    except (OSError, OverflowError):
        return False
    return process_id > 0
