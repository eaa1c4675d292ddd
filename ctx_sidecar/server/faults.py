"""Keeping accidents off the wire, and prompt text out of the log."""

import os
import sys
import traceback
from io import BufferedWriter

from ctx_sidecar.core.errors import SidecarError


def take_stdout() -> BufferedWriter:
    """Keep stdout for the protocol. From now on a stray print goes to stderr."""
    output = open(os.dup(sys.stdout.fileno()), "wb")  # noqa: SIM115 (open until the process ends)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return output


def as_refusal(fault: Exception) -> SidecarError:
    return fault if isinstance(fault, SidecarError) else unexpected(fault)


def unexpected(fault: BaseException) -> SidecarError:
    """Log where a bug struck, but not its message, which may quote a transcript."""
    name = type(fault).__name__
    print(
        f"ctx-sidecar: {name} at\n{''.join(traceback.format_tb(fault.__traceback__))}",
        file=sys.stderr,
        flush=True,
    )
    return SidecarError("internalError", f"ctx-sidecar failed with {name}; its log shows where")
