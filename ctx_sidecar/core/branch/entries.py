"""A session's history in terms that hold for every kernel."""

from typing import Any, Literal

from msgspec import Struct

from ctx_sidecar.protocol.base import SessionRef

EntryKind = Literal[
    "prompt",  # the user typed it, and it starts a turn
    "toolResult",  # will be sent, and the agent goes on by itself
    "input",  # anything else that will be sent: a shell command's output, a reminder, a branch summary
    "aside",  # a command that the kernel ran by itself; it will be sent, but it is no turn
    "request",  # a request that the kernel logged as sent and that has no reply; never the leaf
    "reply",  # exactly one for each response, however many rows hold it
    "compaction",
    "modelChange",
    "configChange",  # the prompt or the tools changed
    "rewrite",  # earlier entries were pruned, edited or cleared
    "turnEnd",  # bookkeeping that says that the agent has stopped
    "bookkeeping",
]
Outcome = Literal["complete", "toolUse", "aborted", "failed"]


class TokenUsage(Struct, frozen=True):
    """What a provider reported for one request. `input` is never 0: all-zero usage is no usage."""

    input: int  # the whole prompt, cached tokens included once
    cached: int | None = None  # the part of `input` read from the cache; None if not reported
    cache_written: int = 0  # the part of `input` written to the cache
    output: int = 0  # includes reasoning
    reasoning: int = 0
    cost: float | None = None  # in US dollars, as the kernel recorded it
    cache_written_long: int = 0  # the part of `cache_written` that is kept for an hour, and costs more
    tier: str | None = None  # "fast", "priority", "flex"; None is the standard one
    # What was billed beside this pass: the model, where it was another, and that pass's usage.
    other_passes: tuple[tuple[str | None, "TokenUsage"], ...] = ()
    is_sum: bool = False  # the provider ran tools, and `input` adds up its passes: the context is smaller


class Reply(Struct, frozen=True):
    outcome: Outcome
    usage: TokenUsage | None = None
    response_id: str | None = None
    request_id: str | None = None  # the kernel's own, if it has one
    sent_at: float | None = None
    size: int | None = None  # the window that the kernel recorded with this request or turn
    size_note: str | None = None  # a caveat on that window, shown to the user
    usage_note: str | None = None  # why it has no usage, where the kernel knows; marked for translation
    is_copied: bool = False  # a fork took it over from the session that sent it, and paid for it
    tier_family: str | None = None  # which of an earlier entry's `tiers` it was sent with
    is_named_by_server: bool = False  # the entry's model is the server's word, which a gateway may change
    requested_model: str | None = None  # what the kernel asked for in that case, if it says


class KernelCost(Struct, frozen=True):
    """A kernel's own total for a session, with its subagents and side calls."""

    dollars: float
    at: float  # it leaves out what was sent later


class Fork(Struct, frozen=True):
    """The place where a branch left another one."""

    key: str  # unique to this switch, and the same before and after the new branch is first written to
    left_at: float  # when the abandoned branch was last written

    @classmethod
    def between(cls, landing_id: str | None, abandoned_id: str, left_at: float) -> "Fork":
        """A switch from the leaf `abandoned_id` to `landing_id`. Stored branch ids rest on this key."""
        return cls(f"{landing_id}<{abandoned_id}", left_at)


class Entry(Struct, frozen=True):
    """One step of a branch. It holds no text, so that a long walk stays small."""

    id: str
    kind: EntryKind
    at: float  # epoch seconds, on the kernel's clock
    model: str | None = None  # on a reply, request or model change; no provider prefix
    provider: str | None = None
    reply: Reply | None = None
    fork: Fork | None = None  # on the first entry after a switch, or on the leaf that a rewind landed on
    size: int | None = None  # the window from here on, where a model change or a turn's start gives it
    tokens_after: int | None = None  # on a compaction, the kernel's own estimate of what is left
    handle: Any = None  # the kernel's own way back to the row, such as an offset
    tiers: dict[str, str] | None = None  # the service tiers from here on, by family; the rest are standard
    # The replies that were billed for it outside the conversation, such as a compaction's summary.
    # They are never a sample. None where the kernel does not say.
    side_calls: tuple["Entry", ...] | None = None


class Ancestor(Struct, frozen=True):
    """A session whose entries a fork took over, under the same ids."""

    id: str
    left_at: float  # what it did later is no part of the fork


class SessionInfo(Struct, frozen=True):
    """What discovery needs to know of a session."""

    kernel: str
    id: str
    path: str | None = None
    cwd: str | None = None
    parent_id: str | None = None  # set on a subagent; a fork has none
    title: str | None = None
    headless: bool = False  # a scripted run, with nobody typing
    started_at: float = 0.0
    version: str | None = None  # of the kernel that wrote it
    first_cwd: str | None = None  # where it began, if it has been moved to `cwd` since

    @property
    def ref(self) -> SessionRef:
        return SessionRef(self.kernel, self.id, self.path)
