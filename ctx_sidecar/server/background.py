"""Work that nobody awaits. Its failures go to the log, without their messages."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any

from ctx_sidecar.server.faults import unexpected


def in_background(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """The caller must keep the task. asyncio would report its failure only once it is let go."""
    task = asyncio.ensure_future(work)
    task.add_done_callback(lambda done: _log(None if done.cancelled() else done.exception()))
    return task


def log_stray_failures() -> None:
    """Of callbacks and threads. Python's own reports would quote messages and arguments."""
    asyncio.get_running_loop().set_exception_handler(lambda _, context: _log(context.get("exception")))
    threading.excepthook = lambda failure: _log(failure.exc_value)


def _log(fault: BaseException | None) -> None:
    if fault:
        unexpected(fault)
