"""Failures that a caller can act on. The server and the command line show their message as it is."""

from typing import Any

from ctx_sidecar.protocol.base import ErrorKind


class SidecarError(Exception):
    """A refusal with a machine-readable `kind`. Its message never quotes prompt text."""

    def __init__(self, kind: ErrorKind, message: str, **details: Any) -> None:
        super().__init__(message)
        self.kind = kind
        self.details = details
