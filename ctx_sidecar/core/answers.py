"""The answers about usage, breakdowns and sessions, in the shapes that docs/protocol.md describes."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from ctx_sidecar.core.problems import Problem
from ctx_sidecar.core.prompt import Category, Kind, Missing, Precision

Status = Literal["current", "stale", "none"]
Activity = Literal["working", "idle", "unknown"]
Level = Literal["ok", "warning", "critical"]
RequestState = Literal["pending", "answered", "failed", "projected"]
Origin = Literal["recorded", "transcript", "snapshot"]


class Wire(Struct, frozen=True, rename="camel"):
    """Base of everything that crosses the protocol."""


class SessionRef(Wire, frozen=True):
    kernel: str | None = None
    id: str | None = None
    path: str | None = None
    cwd: str | None = None


class Expect(Wire, frozen=True, omit_defaults=True):
    kernel: str | None = None
    session_id: str | None = None
    provider: str | None = None
    model: str | None = None
    branch_id: str | None = None
    leaf_id: str | None = None


class RequestId(Wire, frozen=True):
    id: str


RequestChoice = Literal["latest", "answered", "first", "next"] | RequestId


class Identity(Wire, frozen=True):
    kernel: str
    session_id: str
    provider: str | None
    model: str | None
    branch_id: str
    leaf_id: str | None
    basis: Literal["kernel", "transcript"]


class Answer(Wire, frozen=True):
    identity: Identity | None
    revision: int
    status: Status
    stale_reasons: list[str]
    activity: Activity
    problems: list[Problem]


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


class RequestInfo(Wire, frozen=True):
    id: str
    model: str
    state: RequestState
    origin: Origin
    number: int | None = None


class Part(Wire, frozen=True):
    id: str
    category: Category
    group: str
    kind: Kind
    label: str
    source: str
    entry_id: str | None
    tool_call_id: str | None
    tokens: int | None
    precision: Precision
    tokenizer: str | None
    text: str | UnsetType = UNSET
    fixed: bool = False
    maybe_gone: bool = False
    first_request: int | None = None


class Group(Wire, frozen=True):
    id: str
    label: str
    tokens: int | None
    part_count: int


class CategoryTotal(Wire, frozen=True):
    id: Category
    tokens: int | None
    precision: Precision
    groups: list[Group]


class Breakdown(Answer, frozen=True):
    request: RequestInfo | None
    coverage: Literal["complete", "partial"]
    missing: list[Missing]
    total: int | None
    counted: int
    unattributed: int | None
    estimated_total: int | None
    categories: list[CategoryTotal]
    parts: list[Part]
    framing: int | None = None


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
    sessions: list[SessionSummary]
    cursor: str | UnsetType = UNSET
