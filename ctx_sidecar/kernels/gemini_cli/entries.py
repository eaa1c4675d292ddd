"""From the branch's messages to entries."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import Entry, EntryKind, Fork, Reply, TokenUsage
from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_name, as_text, as_time
from ctx_sidecar.kernels.gemini_cli.history import Abandoned, Event, Replaced
from ctx_sidecar.kernels.gemini_cli.rows import ChatMessage, results_id

_CANCELLED = "Request cancelled."
_SUBAGENT_END = "complete_task"


def entries_of(branch: Iterable[Event], start: Entry, stores_summaries: bool) -> Iterator[Entry]:
    """Newest first. `start` stands for the session's beginning, where a rewind can land too."""
    newer: Entry | None = None
    abandoned: ChatMessage | None = None
    for item in _translated(branch, stores_summaries):
        if isinstance(item, Abandoned):
            abandoned = item.tip
            continue
        if abandoned and newer:
            newer = replace(newer, fork=_fork(item, abandoned))
        elif abandoned:
            item = replace(item, fork=_fork(item, abandoned))
        if newer:
            yield newer
        newer, abandoned = item, None
    if abandoned:
        yield replace(newer or start, fork=_fork(start, abandoned))
    elif newer:
        yield newer


def _fork(landing: Entry, abandoned: ChatMessage) -> Fork:
    return Fork(f"{landing.id}<{abandoned.id}", abandoned.at)


def _translated(branch: Iterable[Event], stores_summaries: bool) -> Iterator[Entry | Abandoned]:
    """A replacement is written as a run of copies, then a removal. Only its far end shows it for one."""
    held: list[Entry | Abandoned] = []  # all since the last reply
    removal_at: int | None = None  # a place in `held`
    acknowledged = summarised = False
    for event in branch:
        if isinstance(event, Abandoned):
            held.append(event)
        elif isinstance(event, Replaced):
            if not summarised:
                rewrite = Entry(
                    f"{event.newest.id}/replaced", "rewrite", event.newest.at, handle=event.newest.end
                )
                held = [*_with_copies_from(removal_at, held), rewrite]
        elif not isinstance(event, ChatMessage):
            removal_at = len(held)
        elif event.is_reply:
            yield from (*held, *_reply_entries(event))
            held, removal_at, acknowledged, summarised = [], None, False, False
        elif acknowledged and event.role == "user":
            yield from (*_with_copies_from(removal_at or 0, held), _entry(event, "compaction"))
            held, removal_at, acknowledged, summarised = [], None, False, True
        else:
            held.append(_entry(event, _kind(event, stores_summaries)))
            acknowledged = event.is_acknowledgement
    yield from held


def _with_copies_from(place: int | None, held: list[Entry | Abandoned]) -> list[Entry | Abandoned]:
    if place is None:
        return held
    copies = (replace(item, kind="bookkeeping") if isinstance(item, Entry) else item for item in held[place:])
    return [*held[:place], *copies]


def _entry(message: ChatMessage, kind: EntryKind) -> Entry:
    return Entry(message.id, kind, message.at, handle=message.end)


def _kind(message: ChatMessage, stores_summaries: bool) -> EntryKind:
    if message.role is None:
        if message.is_compression_notice and not stores_summaries:
            return "compaction"
        has_stopped = message.data.get("type") == "error" or message.text == _CANCELLED
        return "turnEnd" if has_stopped else "bookkeeping"
    if message.is_session_context:
        return "bookkeeping"
    if message.data.get("type") != "user":
        return "input"
    results = [as_dict(part["functionResponse"]) for part in message.parts if "functionResponse" in part]
    if results:
        return "input" if all(map(_was_cancelled, results)) else "toolResult"
    return "prompt"


def _was_cancelled(result: Json) -> bool:
    return "cancelled" in as_text(as_dict(result.get("response")).get("error"))[:100].lower()


def _reply_entries(message: ChatMessage) -> Iterator[Entry]:
    calls = message.calls
    goes_on = any(call.get("status") != "cancelled" and call.get("name") != _SUBAGENT_END for call in calls)
    if finished := [as_time(call.get("timestamp")) for call in calls if call.get("result")]:
        kind: EntryKind = "toolResult" if goes_on else "input"
        yield Entry(results_id(message), kind, max(message.at, *finished), handle=message.end)
    reply = Reply("toolUse" if goes_on else "complete", _usage(as_dict(message.data.get("tokens"))))
    yield replace(_entry(message, "reply"), model=as_name(message.data.get("model")), reply=reply)


def _usage(tokens: Json) -> TokenUsage | None:
    """`input` already includes `cached`."""
    total, thoughts = as_count(tokens.get("input")), as_count(tokens.get("thoughts"))
    cached, output = min(as_count(tokens.get("cached")), total), as_count(tokens.get("output")) + thoughts
    return TokenUsage(total, cached, output=output, reasoning=thoughts) if total else None
