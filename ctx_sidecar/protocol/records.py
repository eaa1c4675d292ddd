"""Facts that a transcript leaves out, as a host or a hook reports them."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from ctx_sidecar.protocol.base import Api, Category, Kind, Name, Tokens, Wire


class SourceHint(Struct, frozen=True, omit_defaults=True):
    """Says whose a tool, or a stretch of text, is. It beats any marker."""

    category: Category
    group: Name
    tool: Name | None = None
    text: str | None = None
    kind: Kind | None = None
    label: Name | None = None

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
    at: str
    received_at: float | None = None  # set by the journal, where `at` was ahead of this machine's clock


class StateRecord(BaseRecord, frozen=True, kw_only=True, tag="state"):
    cwd: Name | None = None
    transcript: Name | None = None
    leaf_id: Name | None = None
    model: Name | None = None
    provider: Name | None = None
    size: Tokens | None = None
    compact_at: Tokens | None = None  # 0: it does not compact ahead of its window
    compact_buffer: Tokens | None = None  # it compacts this far below `compact_at`
    since: str | None = None  # `size` has held since then: it was learnt during or after that turn
    kernel_used: Tokens | None = None
    kernel_cost: Annotated[float, Meta(ge=0)] | None = None  # the session's total so far, in US dollars
    changed: tuple[str, ...] | None = None
    headless: bool | None = None
    parent_id: Name | None = None
    opened: bool | None = None  # the user has just switched to this session


class RequestRecord(BaseRecord, frozen=True, kw_only=True, tag="request"):
    request_id: Name
    api: Api
    model: Name
    body: dict[str, Any] | None = None  # required on the wire; the journal moves it and `sources` to `packed`
    sources: list[SourceHint] | None = None
    size: Tokens | None = None
    leaf_id: Name | None = None
    parent_request_id: Name | None = None
    purpose: str | None = None  # anything but "turn", the default, is a side call
    continues: bool | None = None  # set by the journal: it ends in a tool result, not in a prompt
    packed: Packed | None = None


class UsageRecord(BaseRecord, frozen=True, kw_only=True, tag="usage"):
    request_id: Name
    usage: dict[str, Any]
    response_id: Name | None = None


class EndRecord(BaseRecord, frozen=True, kw_only=True, tag="end"):
    request_id: Name
    outcome: Literal["failed", "aborted"]


class SnapshotRecord(BaseRecord, frozen=True, kw_only=True, tag="snapshot"):
    system_prompt: list[str] | None = None
    tools: list[dict[str, Any]] | None = None
    messages: list[dict[str, Any]] | None = None
    sources: list[SourceHint] | None = None
    packed: Packed | None = None
    digest: str | None = None  # of the prompt and tools, to notice a change without unpacking them
    per_turn: bool | None = None  # it holds only for the turns in which a state was recorded


class HintsRecord(BaseRecord, frozen=True, kw_only=True, tag="hints"):
    """Holds for every request of the session, earlier ones too."""

    sources: list[SourceHint] | None = None  # required on the wire; the journal moves it to `packed`
    packed: Packed | None = None


Record = StateRecord | RequestRecord | UsageRecord | EndRecord | SnapshotRecord | HintsRecord
# These hold prompt text, which the journal keeps apart so that it can expire.
ContentRecord = RequestRecord | SnapshotRecord | HintsRecord


class RecordParams(Wire, frozen=True):
    records: list[Record]
