"""What both versions' rows share. An assistant row is one request, its reply and its results."""

from ctx_sidecar.core.branch.entries import Entry, EntryKind, Outcome, Reply, TokenUsage
from ctx_sidecar.core.json_values import Json, as_amount, as_count, as_dict, as_time
from ctx_sidecar.kernels.opencode.database import Message, SessionRow

Model = tuple[str | None, str | None]  # its id, and its provider's

_RESULTS = "/results"


def unknown_entry(message: Message) -> Entry:
    """For a row that is damaged, or of a type that is not known here. It alone has a handle."""
    return Entry(message.id, "bookkeeping", message.created_at, handle=message)


def reply_entries(message: Message, session: SessionRow, model: Model, outcome: Outcome) -> list[Entry]:
    """The tools' results, if there are any, then the reply. Its usage is None where it cannot be read."""
    at = ended_at(message) or message.created_at
    entry = Entry(message.id, "reply", at, *model, _reply(message, session, outcome))
    if results_id(message) == message.id:
        return [entry]
    return [Entry(results_id(message), "toolResult" if outcome == "toolUse" else "input", at), entry]


def summary_entry(message: Message, session: SessionRow, model: Model, kind: EntryKind, at: float) -> Entry:
    """The row's usage is that of the side call that wrote it, and says nothing about the new context."""
    reply = _reply(message, session, "complete")
    calls = (Entry(message.id, "reply", at, *model, reply),) if reply.usage else None
    return Entry(message.id, kind, at, side_calls=calls)


def _reply(message: Message, session: SessionRow, outcome: Outcome) -> Reply:
    # A fork's copies keep their times, and 1.x marks them in no other way.
    is_copied = message.created_at < session.created_at
    return Reply(outcome, usage_of(message.data), sent_at=message.created_at, is_copied=is_copied)


def ended_at(message: Message) -> float:
    return as_time(as_dict(message.data.get("time")).get("completed"))


def is_under_way(message: Message) -> bool:
    data = message.data
    return not (usage_of(data) or ended_at(message) or data.get("error") or data.get("finish"))


def results_id(message: Message) -> str:
    """The id of the entry that holds this message's tool results."""
    has_own_entry = message.data.get("finish") == "tool-calls" and usage_of(message.data) is not None
    return message.id + _RESULTS if has_own_entry else message.id


def message_id(entry_id: str) -> str:
    return entry_id.removesuffix(_RESULTS)


def usage_of(data: Json) -> TokenUsage | None:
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
