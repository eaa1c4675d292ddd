"""Warnings, at the line of the user's own code. A meter that cannot measure must not stop the agent."""

import sys
import traceback
import warnings
from itertools import takewhile


def warn(message: str) -> None:
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
    ours = takewhile(lambda name: name.partition(".")[0] in ("ctx_sidecar", "contextlib"), modules)
    warnings.warn(f"ctx-sidecar: {message}", RuntimeWarning, stacklevel=len(list(ours)) + 1)


def warn_without_raising(message: str) -> None:
    """Also where warnings have been made errors."""
    try:
        warn(message)
    except RuntimeWarning as warning:
        warnings.showwarning(warning, RuntimeWarning, __file__, 0)
