"""One quick question to a transcript, without the records and the rules that opening a session brings."""

from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.kernels import kernel_named
from ctx_sidecar.kernels.base import Transcript

_Answer = TypeVar("_Answer")


def glance(info: SessionInfo, question: Callable[[Transcript], _Answer]) -> _Answer | None:
    """None if the session has no transcript that can be read."""
    kernel = kernel_named(info.kernel)
    with suppress(SidecarError, OSError):
        if kernel and info.path and (transcript := kernel.open(Path(info.path), info.id, Problems())):
            with closing(transcript):
                return question(transcript)
    return None
