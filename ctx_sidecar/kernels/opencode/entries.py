"""The entries that both versions' rows become."""

from ctx_sidecar.core.branch.entries import Entry, EntryKind, Outcome, Reply
from ctx_sidecar.kernels.opencode.rows import MessageRow, ended_at, model_of, results_id, usage_of


def unknown_entry(message: MessageRow) -> Entry:
    """For a row that is damaged or of an unknown type. Its handle is the row, for `unread_after`."""
    return Entry(message.id, "bookkeeping", message.created_at, handle=message)


def outcome_of(message: MessageRow, was_aborted: bool) -> Outcome:
    if message.data.get("error"):
        return "aborted" if was_aborted else "failed"
    return "toolUse" if message.data.get("finish") == "tool-calls" else "complete"


def reply_entries(message: MessageRow, outcome: Outcome) -> list[Entry]:
    """The tools' results, if there are any, then the reply. Its usage is None where it cannot be read."""
    at = ended_at(message) or message.created_at
    entry = _reply(message, outcome, at)
    if results_id(message) == message.id:
        return [entry]
    return [Entry(results_id(message), "toolResult" if outcome == "toolUse" else "input", at), entry]


def summary_entry(message: MessageRow, kind: EntryKind, at: float) -> Entry:
    """The row's usage is that of the side call that wrote it, and says nothing about the new context."""
    calls = (_reply(message, "complete", at),) if usage_of(message.data) else None
    return Entry(message.id, kind, at, side_calls=calls)


def _reply(message: MessageRow, outcome: Outcome, at: float) -> Entry:
    reply = Reply(outcome, usage_of(message.data), sent_at=message.created_at, is_copied=message.is_copied)
    return Entry(message.id, "reply", at, *model_of(message), reply=reply)
