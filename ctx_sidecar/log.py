"""The server's log. It never holds an exception's message, which may quote a prompt."""

import logging
import traceback

from ctx_sidecar.core.errors import SidecarError

logger = logging.getLogger("ctx_sidecar")


def log_to_stderr() -> None:
    logging.basicConfig(format="ctx-sidecar: %(message)s")
    for library in ("pygls", "watchfiles"):  # pygls logs the messages that it handles, prompts and all
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)


def unexpected(fault: BaseException) -> SidecarError:
    """Logs where a bug struck, and returns the error to answer with."""
    name = type(fault).__name__
    logger.error("%s at\n%s", name, "".join(traceback.format_tb(fault.__traceback__)))
    return SidecarError("internalError", f"ctx-sidecar failed with {name}; its log shows where")


def as_refusal(fault: Exception) -> SidecarError:
    return fault if isinstance(fault, SidecarError) else unexpected(fault)


def log_failure(fault: BaseException | None) -> None:
    if fault:
        unexpected(fault)
