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


class Problem(Struct, frozen=True):
    kind: str
    message: str


class Answer(Wire, frozen=True):
    identity: Identity | None
    revision: int
    status: Status
    stale_reasons: list[str]
    activity: Activity
    problems: list[Problem]


class SessionParams(Wire, frozen=True, kw_only=True):
    """The server resolves `session` before it hands a method with these params to its child process."""

    session: SessionRef | None = None
    expect: Expect | None = None


class Nothing(Wire, frozen=True):
    pass


class Missing(Struct, frozen=True):
    category: Category
    what: str
    fix: str | None = None  # a command that would record it from now on
