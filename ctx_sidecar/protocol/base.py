"""What the types of every method are made of."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class Wire(Struct, frozen=True, rename="camel"):
    """Base of everything that crosses the protocol."""


Name = Annotated[str, Meta(min_length=1, max_length=4096)]
Tokens = Annotated[int, Meta(ge=0, le=2**53)]
Positive = Annotated[int, Meta(gt=0)]
Api = Literal["openai-chat", "openai-responses", "anthropic-messages", "gemini"]
Category = Literal["systemPrompt", "tools", "conversation", "connectors", "skills"]
Kind = Literal[
    "instructions", "definition", "message", "thinking", "toolCall", "toolResult", "file", "image", "summary"
]
Precision = Literal["tokenizer", "estimate", "unknown"]
ErrorKind = Literal[
    "invalidParams",
    "identityMismatch",
    "sessionNotFound",
    "ambiguousSession",
    "unreadableSession",
    "requestNotFound",
    "partNotFound",
    "limitExceeded",
    "storeFailed",
    "setupRefused",
    "internalError",
]
Status = Literal["current", "stale", "none"]
Activity = Literal["working", "idle", "unknown"]
RequestState = Literal["pending", "answered", "failed", "projected"]


class SessionRef(Wire, frozen=True):
    kernel: str | None = None  # such as "claude-code" or "omp", as docs/kernels.md has them; or your own
    id: str | None = None
    path: str | None = None  # of the transcript
    cwd: str | None = None  # the folder to follow; by default the workspace's root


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
    model: str | None  # without a provider's prefix
    branch_id: str  # opaque: the same while the branch grows, another after a switch or rewind
    leaf_id: str | None  # the kernel's id of the branch's last entry
    basis: Literal["kernel", "transcript"]  # "transcript": a switch that wrote nothing would go unseen


class Problem(Struct, frozen=True):
    kind: str
    message: str


class Answer(Wire, frozen=True):
    identity: Identity | None  # the live one, now; null where the folder has no session
    revision: int  # per connection and session; grows whenever its answers change
    status: Status
    stale_reasons: list[str]
    activity: Activity
    problems: list[Problem]


class SessionParams(Wire, frozen=True, kw_only=True):
    session: SessionRef | None = None
    expect: Expect | None = None


class Nothing(Wire, frozen=True):
    pass


class Missing(Struct, frozen=True):
    category: Category
    what: str
    fix: str | None = None  # a command that would record it from now on
