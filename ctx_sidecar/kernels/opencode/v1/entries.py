"""From messages to entries."""

from collections.abc import Iterable, Iterator

from ctx_sidecar.core.branch.entries import Entry, EntryKind
from ctx_sidecar.core.json_values import Json, as_dict, as_text, as_time
from ctx_sidecar.kernels.opencode.entries import outcome_of, reply_entries, summary_entry, unknown_entry
from ctx_sidecar.kernels.opencode.rows import MessageRow, Parts, ended_at, is_under_way, model_of, usage_of

# The kind of a user message, by the kind of the entry that answers it. Any other is a prompt.
_CAUSES: dict[EntryKind, EntryKind] = {"compaction": "bookkeeping", "input": "input"}
# A tool that fails with these words ends the turn.
_REFUSALS = (
    "The user rejected permission to use this specific tool call.",
    "The user dismissed this question",
)


def entries_of(messages: Iterable[MessageRow], parts: Parts) -> Iterator[Entry]:
    """Newest first. Parts can be large, so they are read only where the message leaves a doubt."""
    asked_by: dict[str, EntryKind] = {}  # what each answered user message has turned out to be
    turn_goes_on = False
    for message in messages:
        role = message.data.get("role")
        if role == "user":
            kind = asked_by.pop(message.id, None) or _unanswered_kind(parts(message))
            model, provider = model_of(message) if kind == "prompt" else (None, None)
            yield Entry(message.id, kind, message.created_at, model, provider)
        elif role == "assistant":
            entries = _assistant_entries(message, parts, turn_goes_on)
            asked_by[as_text(message.data.get("parentID"))] = _CAUSES.get(entries[-1].kind, "prompt")
            yield from entries
        else:
            yield unknown_entry(message)
        turn_goes_on = role == "assistant"


def is_finished_summary(message: MessageRow) -> bool:
    data = message.data
    return data.get("summary") is True and bool(data.get("finish")) and not data.get("error")


def was_aborted(message: MessageRow) -> bool:
    return as_dict(message.data.get("error")).get("name") == "MessageAbortedError"


def pruned_at(part: Json) -> float:
    """When a tool's output stopped being sent, or 0. The output itself stays in the database."""
    return as_time(as_dict(as_dict(part.get("state")).get("time")).get("compacted"))


def _unanswered_kind(parts: list[Json]) -> EntryKind:
    """Plugins show notices as user messages that are never sent."""
    return "bookkeeping" if parts and all(part.get("ignored") for part in parts) else "prompt"


def _assistant_entries(message: MessageRow, parts: Parts, turn_goes_on: bool) -> list[Entry]:
    data = message.data
    at = ended_at(message) or message.created_at
    if data.get("summary") is True:
        unfinished: EntryKind = "turnEnd" if data.get("error") else "bookkeeping"
        return [summary_entry(message, "compaction" if is_finished_summary(message) else unfinished, at)]
    if usage_of(data) is None and _ran_without_model(parts(message)):
        return [Entry(message.id, "toolResult" if data.get("finish") else "input", at)]
    if is_under_way(message):
        return [Entry(message.id, "request", at, *model_of(message))]

    outcome = outcome_of(message, was_aborted(message))
    if outcome == "toolUse" and not turn_goes_on and any(map(_was_refused, parts(message))):
        outcome = "complete"
    return reply_entries(message, outcome)


def _ran_without_model(parts: list[Json]) -> bool:
    """A shell command or a subtask that the user started is stored as a reply with no step."""
    kinds = [part.get("type") for part in parts]
    return "tool" in kinds and "step-start" not in kinds


def _was_refused(part: Json) -> bool:
    return as_text(as_dict(part.get("state")).get("error")).endswith(_REFUSALS)
