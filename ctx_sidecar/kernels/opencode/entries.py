"""From messages to entries. An assistant message is one request, its reply and its tools' results."""

from collections.abc import Callable, Iterable, Iterator

from ctx_sidecar.core.entries import Entry, EntryKind, Outcome, Reply, TokenUsage
from ctx_sidecar.core.loose import Json, as_amount, as_count, as_dict, as_name, as_text, as_time
from ctx_sidecar.kernels.opencode.database import Message

Parts = Callable[[Message], list[Json]]

_RESULTS = "/results"
# What a user message is if this answers it. Otherwise it is a prompt.
_CAUSES: dict[EntryKind, EntryKind] = {"compaction": "bookkeeping", "input": "input"}
# A tool that fails with these words ends the turn.
_REFUSALS = (
    "The user rejected permission to use this specific tool call.",
    "The user dismissed this question",
)


def entries_of(messages: Iterable[Message], parts: Parts) -> Iterator[Entry]:
    """Newest first. Parts can be large, so they are read only where the message leaves a doubt."""
    asked_by: dict[str, EntryKind] = {}  # what each answered user message has turned out to be
    turn_goes_on = False
    for message in messages:
        role = message.data.get("role")
        if role == "user":
            kind = asked_by.pop(message.id, None)
            yield _user_entry(message, kind or _unanswered_kind(parts(message)))
        elif role == "assistant":
            entries = _assistant_entries(message, parts, turn_goes_on)
            asked_by[as_text(message.data.get("parentID"))] = _CAUSES.get(entries[-1].kind, "prompt")
            yield from entries
        turn_goes_on = role == "assistant"


def results_id(message: Message) -> str:
    """The id of the entry that holds this message's tool results."""
    return message.id + _RESULTS if _has_results_entry(message) else message.id


def message_id(entry_id: str) -> str:
    return entry_id.removesuffix(_RESULTS)


def is_finished_summary(message: Message) -> bool:
    data = message.data
    return data.get("summary") is True and bool(data.get("finish")) and not data.get("error")


def was_aborted(message: Message) -> bool:
    return as_dict(message.data.get("error")).get("name") == "MessageAbortedError"


def pruned_at(part: Json) -> float:
    """When a tool's output stopped being sent, or 0. The output itself stays in the database."""
    return as_time(as_dict(as_dict(part.get("state")).get("time")).get("compacted"))


def _user_entry(message: Message, kind: EntryKind) -> Entry:
    chosen = as_dict(message.data.get("model")) if kind == "prompt" else {}
    return Entry(message.id, kind, message.created_at, *model_of(chosen))


def _unanswered_kind(parts: list[Json]) -> EntryKind:
    """Plugins show notices as user messages that are never sent."""
    return "bookkeeping" if parts and all(part.get("ignored") for part in parts) else "prompt"


def _assistant_entries(message: Message, parts: Parts, turn_goes_on: bool) -> list[Entry]:
    data = message.data
    ended_at = as_time(as_dict(data.get("time")).get("completed"))
    at = ended_at or message.created_at
    if data.get("summary") is True:
        # Its usage is that of the side call that wrote it, and says nothing about the new context.
        if is_finished_summary(message):
            return [Entry(message.id, "compaction", at)]
        return [Entry(message.id, "turnEnd" if data.get("error") else "bookkeeping", at)]
    usage = _usage(data)
    if usage is None and _ran_without_model(parts(message)):
        return [Entry(message.id, "toolResult" if data.get("finish") else "input", at)]
    if not (usage or ended_at or data.get("error") or data.get("finish")):
        return [Entry(message.id, "request", at, *model_of(data))]

    outcome = _outcome(message)
    if outcome == "toolUse" and not turn_goes_on and any(map(_was_refused, parts(message))):
        outcome = "complete"
    reply = Entry(message.id, "reply", at, *model_of(data), Reply(outcome, usage, sent_at=message.created_at))
    if not _has_results_entry(message):
        return [reply]
    return [Entry(results_id(message), "toolResult" if outcome == "toolUse" else "input", at), reply]


def _has_results_entry(message: Message) -> bool:
    return message.data.get("finish") == "tool-calls" and _usage(message.data) is not None


def _ran_without_model(parts: list[Json]) -> bool:
    """A shell command or a subtask that the user started is stored as a reply with no step."""
    kinds = [part.get("type") for part in parts]
    return "tool" in kinds and "step-start" not in kinds


def _was_refused(part: Json) -> bool:
    return as_text(as_dict(part.get("state")).get("error")).endswith(_REFUSALS)


def _outcome(message: Message) -> Outcome:
    if was_aborted(message):
        return "aborted"
    if message.data.get("error"):
        return "failed"
    return "toolUse" if message.data.get("finish") == "tool-calls" else "complete"


def model_of(fields: Json) -> tuple[str | None, str | None]:
    return as_name(fields.get("modelID")), as_name(fields.get("providerID"))


def _usage(data: Json) -> TokenUsage | None:
    """opencode takes the cached tokens out of `input`, and the reasoning out of `output`."""
    tokens = as_dict(data.get("tokens"))
    cache = as_dict(tokens.get("cache"))
    cached, written = as_count(cache.get("read")), as_count(cache.get("write"))
    total = as_count(tokens.get("input")) + cached + written
    reasoning = as_count(tokens.get("reasoning"))
    output = as_count(tokens.get("output")) + reasoning
    return (
        TokenUsage(total, cached, written, output, reasoning, as_amount(data.get("cost"))) if total else None
    )
