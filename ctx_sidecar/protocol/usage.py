"""`context/usage`, and the subscriptions to it."""

from typing import Literal

from ctx_sidecar.protocol.base import Answer, RequestState, Wire

Level = Literal["ok", "warning", "critical"]


class Sample(Wire, frozen=True):
    used: int
    size: int | None
    percent: float | None
    model: str
    request_id: str | None
    entry_id: str | None
    sampled_at: str
    source: Literal["provider", "kernel"]


class Assumed(Wire, frozen=True):
    size: int
    percent: float
    source: Literal["setting", "catalog", "kernel"]


class Next(Wire, frozen=True):
    used: int


class ActiveSession(Wire, frozen=True):
    kernel: str
    id: str


class Display(Wire, frozen=True):
    text: str
    tooltip: str  # plain text, one fact a line
    level: Level


class LatestRequest(Wire, frozen=True):
    id: str
    state: RequestState


class Usage(Answer, frozen=True):
    sample: Sample | None
    assumed: Assumed | None
    compact_at: int | None
    next: Next | None
    latest_request: LatestRequest | None
    other_active: list[ActiveSession]
    display: Display
    assumed_compact_at: int | None = None


class Subscribed(Wire, frozen=True):
    subscription_id: str
    usage: Usage


class UnsubscribeParams(Wire, frozen=True):
    subscription_id: str


class DidChange(Wire, frozen=True):
    subscription_id: str
    reasons: list[str]
    usage: Usage
