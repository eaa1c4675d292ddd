"""`context/sessions`."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from ctx_sidecar.protocol.base import Status, Wire
from ctx_sidecar.protocol.usage import Level, Sample


class SessionsParams(Wire, frozen=True):
    cwd: str | None = None  # without it, every session on the machine
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 50
    cursor: str | None = None


class SessionSummary(Wire, frozen=True):
    kernel: str
    id: str
    parent_id: str | None
    path: str | None
    title: str | None  # the kernel's, else the user's first prompt, shortened
    cwd: str | None
    model: str | None
    updated_at: str
    sample: Sample | None  # as in `context/usage`, as are `status` and `staleReasons`
    status: Status
    stale_reasons: list[str]
    figure: str  # the status item's words, without the kernel's name; they say so if it is old
    level: Level
    active: bool  # written to within 30 minutes, and not known to have ended
    depth: int  # 0, or how many of the sessions before it in the list are its ancestors


class SessionPage(Wire, frozen=True):
    sessions: list[SessionSummary]  # each followed by its subagents; the family last written to first
    cursor: str | UnsetType = UNSET  # pass it on for the next page
