"""Facts that a transcript leaves out, as a host or a hook reports them."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from ctx_sidecar.protocol.base import Api, Category, Kind, Name, Tokens, Wire


class SourceHint(Struct, frozen=True, omit_defaults=True):
    """Says whose a tool, or a stretch of text, is."""

    category: Category
    group: Name
    tool: Name | None = None  # a tool's name; give this or `text`
    text: str | None = None  # exactly as sent
    kind: Kind | None = None  # by default the part keeps its own; with `tool`, only results take it
    label: Name | None = None  # by default, text is labelled by its group

    def __post_init__(self) -> None:
        if not (self.tool or self.text):
            raise ValueError("a source hint needs `tool` or `text`")


class Packed(Struct, frozen=True, omit_defaults=True):
    """Where the journal keeps a record's large fields. See docs/storage.md."""

    depth: Annotated[int, Meta(ge=0, le=8)]
    spans: tuple[tuple[Tokens, Tokens], ...]
    check: str | None = None  # of the text that the spans should yield; the first release wrote none


class BaseRecord(Struct, frozen=True, kw_only=True, rename="camel", tag_field="type", omit_defaults=True):
    v: Literal[1]
    kernel: Name
    session_id: Name
    at: str  # ISO 8601, on the clock that stamps the kernel's transcript; it alone orders records
    received_at: float | None = None  # journal only: set where `at` was ahead of this machine's clock


class StateRecord(BaseRecord, frozen=True, kw_only=True, tag="state"):
    cwd: Name | None = None  # with `transcript`: the session is found by folder, wherever its file is
    transcript: Name | None = None
    leaf_id: Name | None = None
    model: Name | None = None
    provider: Name | None = None
    size: Tokens | None = None  # that model's window
    compact_at: Tokens | None = None  # 0: it does not compact ahead of its window
    compact_buffer: Tokens | None = None  # subtracted from `compactAt`; by default 0, for claude-code 33,000
    since: str | None = None  # `size` has held since this time, though it was learnt only now
    kernel_used: Tokens | None = None  # the kernel's own figure for its context
    kernel_cost: Annotated[float, Meta(ge=0)] | None = None  # the session's total so far, in US dollars
    changed: tuple[str, ...] | None = None  # stale reasons
    headless: bool | None = None  # send it with `cwd`
    parent_id: Name | None = None  # the session is a subagent of that one
    opened: bool | None = None  # the user has just switched to this session


class RequestRecord(BaseRecord, frozen=True, kw_only=True, tag="request"):
    request_id: Name  # unique within the session
    api: Api
    model: Name
    body: dict[str, Any] | None = None  # required on the wire; the journal moves it and `sources` to `packed`
    sources: list[SourceHint] | None = None
    size: Tokens | None = None  # the model's window
    leaf_id: Name | None = None  # need only be an ancestor of its reply
    parent_request_id: Name | None = None
    purpose: str | None = None  # by default "turn"; any other, such as "side", is never the sample
    continues: bool | None = None  # journal only: it ends in a tool result, not in a prompt
    packed: Packed | None = None  # journal only


class UsageRecord(BaseRecord, frozen=True, kw_only=True, tag="usage"):
    request_id: Name
    usage: dict[str, Any]  # the provider's own object, or pi's, unchanged
    response_id: Name | None = None  # the reply's id in the transcript


class EndRecord(BaseRecord, frozen=True, kw_only=True, tag="end"):
    request_id: Name
    outcome: Literal["failed", "aborted"]


class SnapshotRecord(BaseRecord, frozen=True, kw_only=True, tag="snapshot"):
    system_prompt: list[str] | None = None
    tools: list[dict[str, Any]] | None = None
    messages: list[dict[str, Any]] | None = None  # used only where there is no transcript
    sources: list[SourceHint] | None = None
    packed: Packed | None = None  # journal only
    digest: str | None = None  # journal only: shows a change of prompt or tools without unpacking them
    per_turn: bool | None = None  # it holds only for the turns in which a state was recorded


class HintsRecord(BaseRecord, frozen=True, kw_only=True, tag="hints"):
    """Holds for every request of the session, earlier ones too."""

    sources: list[SourceHint] | None = None  # required on the wire; the journal moves it to `packed`
    packed: Packed | None = None  # journal only


Record = StateRecord | RequestRecord | UsageRecord | EndRecord | SnapshotRecord | HintsRecord
# These hold prompt text, which the journal keeps apart so that it can expire.
ContentRecord = RequestRecord | SnapshotRecord | HintsRecord


class RecordParams(Wire, frozen=True):
    records: list[Record]
