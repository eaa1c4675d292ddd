"""Work on the event loop that nobody awaits."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from ctx_sidecar.log import log_failure

_tasks: set[asyncio.Task[None]] = set()  # asyncio itself keeps only weak references


def in_background(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """Starts work that nobody awaits. Its failure is logged."""
    task = asyncio.ensure_future(work)
    _tasks.add(task)
    task.add_done_callback(_tasks.discard)
    task.add_done_callback(lambda done: log_failure(None if done.cancelled() else done.exception()))
    return task
