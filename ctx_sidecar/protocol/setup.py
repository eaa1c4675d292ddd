"""`context/setup`."""

from ctx_sidecar.protocol.base import Wire


class SetupParams(Wire, frozen=True):
    kernel: str
    dry_run: bool = False  # gives the changes without making them
    remove: bool = False


class SetupChange(Wire, frozen=True):
    path: str
    summary: str


class SetupResult(Wire, frozen=True):
    changes: list[SetupChange]
