"""The entries that both versions' rows become."""

from ctx_sidecar.core.branch.entries import Entry, EntryKind, Outcome, Reply
from ctx_sidecar.kernels.opencode.rows import (
    MessageRow,
    ModelNames,
    SessionRow,
    ended_at,
    results_id,
    usage_of,
)


def unknown_entry(message: MessageRow) -> Entry:
    """For a row that is damaged or of an unknown type. Its handle is the row, for `unread_after`."""
    return Entry(message.id, "bookkeeping", message.created_at, handle=message)


def reply_entries(
    message: MessageRow, session: SessionRow, model: ModelNames, outcome: Outcome
) -> list[Entry]:
    """The tools' results, if there are any, then the reply. Its usage is None where it cannot be read."""
    at = ended_at(message) or message.created_at
    entry = Entry(message.id, "reply", at, *model, reply=_reply(message, session, outcome))
    if results_id(message) == message.id:
        return [entry]
    return [Entry(results_id(message), "toolResult" if outcome == "toolUse" else "input", at), entry]


def summary_entry(
    message: MessageRow, session: SessionRow, model: ModelNames, kind: EntryKind, at: float
) -> Entry:
    """The row's usage is that of the side call that wrote it, and says nothing about the new context."""
    reply = _reply(message, session, "complete")
    calls = (Entry(message.id, "reply", at, *model, reply=reply),) if reply.usage else None
    return Entry(message.id, kind, at, side_calls=calls)


def _reply(message: MessageRow, session: SessionRow, outcome: Outcome) -> Reply:
    # A fork's copies keep their times, and 1.x marks them in no other way.
    is_copied = message.created_at < session.created_at
    return Reply(outcome, usage_of(message.data), sent_at=message.created_at, is_copied=is_copied)
