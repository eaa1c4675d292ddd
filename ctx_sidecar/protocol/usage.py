"""`context/usage`, and the subscriptions to it."""

from typing import Literal

from ctx_sidecar.protocol.base import Answer, RequestState, SessionParams, Wire

Level = Literal["ok", "warning", "critical"]


class Sample(Wire, frozen=True):
    used: int  # one request's input, cached tokens included once
    size: int | None  # the limit on input, as recorded
    percent: float | None  # 0 to 100, always of `size`; null without one
    model: str
    request_id: str | None
    entry_id: str | None
    sampled_at: str
    source: Literal["provider", "kernel"]  # a kernel's own figure mixes in estimates, and is a last resort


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
    title: str | None = None  # only with `withTitle`: the kernel's, else the user's first prompt, shortened
    status: str = ""  # "current", "last measured; since then: compacted"; as in the panel's "status" fact


class SetupOffer(Wire, frozen=True):
    """The one action that would record the missing window."""

    kernel: str  # pass it to `context/setup`
    text: str  # for a button


class LatestRequest(Wire, frozen=True):
    id: str
    state: RequestState  # never "projected"


class Usage(Answer, frozen=True):
    sample: Sample | None
    assumed: Assumed | None  # a window for a sample that has none
    compact_at: int | None  # where the kernel compacts the live model's context, buffer included
    next: Next | None  # an estimate of the next request; null until it has been counted
    latest_request: LatestRequest | None
    other_active: list[ActiveSession]
    display: Display
    assumed_compact_at: int | None = None  # without `compactAt`: where it would, by its defaults
    setup: SetupOffer | None = None


class UsageParams(SessionParams, frozen=True, kw_only=True):
    with_title: bool = False  # `display` names the session by its title, which can be prompt text


class Subscribed(Wire, frozen=True):
    subscription_id: str
    usage: Usage


class UnsubscribeParams(Wire, frozen=True):
    subscription_id: str


class DidChange(Wire, frozen=True):
    subscription_id: str
    reasons: list[str]
    usage: Usage
