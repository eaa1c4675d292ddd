"""Finding the model that the user last chose, which older versions do not repeat with each reply."""

from typing import NamedTuple

from ctx_sidecar.core import limits
from ctx_sidecar.files.memory import WORTH_REMEMBERING, memory_of
from ctx_sidecar.kernels.claude_code.rows import MODEL_CHOICES, model_asked_for
from ctx_sidecar.kernels.claude_code.thread import Thread

# Usage must not cost more as the file grows, so an older choice goes unseen.
_REACH = 2 * limits.MIB


class _Choice(NamedTuple):
    offset: int
    model: str


def choice_before(thread: Thread, session_id: str, end: int) -> str | None:
    """The latest choice that lies within reach of this offset."""
    memory, key = memory_of(thread.file), ("model choice", session_id)
    searched_to, earlier = memory.get(key) or (0, None)
    if searched_to > end:
        searched_to, earlier = 0, None
    start = max(searched_to, end - _REACH)
    choice = _latest_between(thread, start, end) or earlier
    if end - start >= WORTH_REMEMBERING:
        memory[key] = end, choice
    return choice.model if choice and choice.offset >= end - _REACH else None


def _latest_between(thread: Thread, start: int, end: int) -> _Choice | None:
    """Searching the bytes parses no other row."""
    start = max(start - 1, 0)  # with the line break that tells whether a row begins there
    stretch = thread.file.read(start, end - start)
    position = len(stretch)
    while (found := max(stretch.rfind(sign, 0, position) for sign in MODEL_CHOICES)) >= 0:
        position = stretch.rfind(b"\n", 0, found) + 1
        row = thread.file.row_at(start + position) if position or not start else None
        if row and thread.owns(row.data) and (model := model_asked_for(row.data)):
            return _Choice(row.offset, model)
    return None
