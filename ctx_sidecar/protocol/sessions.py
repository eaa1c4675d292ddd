"""`context/sessions`."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from ctx_sidecar.protocol.base import Wire


class SessionsParams(Wire, frozen=True):
    cwd: str | None = None  # without it, every session on the machine
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 50
    cursor: str | None = None


class SessionSummary(Wire, frozen=True):
    kernel: str
    id: str
    parent_id: str | None
    path: str | None
    title: str | None
    cwd: str | None
    model: str | None
    updated_at: str


class SessionPage(Wire, frozen=True):
    sessions: list[SessionSummary]  # newest first, subagents included
    cursor: str | UnsetType = UNSET  # pass it on for the next page
