"""The list of messages at one point of the log, made by applying its changes as Gemini CLI does."""

from itertools import takewhile

from ctx_sidecar.core.json_values import Json, as_dicts, as_text
from ctx_sidecar.kernels.gemini_cli.logs import Log
from ctx_sidecar.kernels.gemini_cli.rows import (
    ACKNOWLEDGEMENT,
    Change,
    ChatMessage,
    Checkpoint,
    Patch,
    Rewind,
)

Messages = dict[str, ChatMessage]  # by id, in order


def messages_at(log: Log, end: int | None) -> Messages:
    """Only the rows since the latest summary or checkpoint are parsed."""
    start = _summary_offset(log, end)
    earlier = log.backward(end, start, containing=b'"messages"')
    messages: Messages = {}
    if checkpoint := next((change for change in earlier if isinstance(change, Checkpoint)), None):
        start = checkpoint.offset
    elif start and (context := _session_context_at(log, start)):
        messages[context.id] = context
    for change in log.forward(start, end):
        messages = _applied(change, messages)
    return messages


def first_message(log: Log) -> ChatMessage | None:
    first = next(log.forward(), None)
    if isinstance(first, Checkpoint):
        return next(iter(first.messages.values()), None)
    return first if isinstance(first, ChatMessage) else None


def _summary_offset(log: Log, end: int | None) -> int:
    for change in log.backward(end, containing=ACKNOWLEDGEMENT.encode()):
        if isinstance(change, Checkpoint):
            return change.offset
        if isinstance(change, ChatMessage) and change.is_acknowledgement:
            summary = next(log.backward(change.offset), None)
            return summary.offset if isinstance(summary, ChatMessage) else change.offset
    return 0


def _session_context_at(log: Log, end: int) -> ChatMessage | None:
    """It is the one message that outlasts a summary."""
    first = first_message(log)
    if first is None or not first.is_session_context:
        return None
    for change in log.backward(end, containing=first.id.encode()):
        if not isinstance(change, Patch) or first.id in change.updates or change.removes(first.id):
            return _applied(change, {first.id: first}).get(first.id)
    return first


def _applied(change: Change, messages: Messages) -> Messages:
    if isinstance(change, ChatMessage):
        messages[change.id] = change
        return messages
    if isinstance(change, Checkpoint):
        return dict(change.messages)
    if isinstance(change, Rewind):
        # Gemini CLI takes a rewind to an unknown message for a rewind to the start.
        kept = takewhile(lambda pair: pair[0] != change.target_id, messages.items())
        return dict(kept) if change.target_id in messages else {}
    for message_id in change.updates.keys() & messages.keys():
        messages[message_id] = _updated(messages[message_id], change.updates[message_id])
    for message_id in change.removed_ids:
        messages.pop(message_id, None)
    for message_id in filter(messages.__contains__, change.order):
        messages[message_id] = messages.pop(message_id)
    return messages


def _updated(message: ChatMessage, update: Json) -> ChatMessage:
    results = {as_text(call.get("id")): call for call in as_dicts(update.get("toolCalls"))}
    calls = [call | results.get(as_text(call.get("id")), {}) for call in message.calls]
    content = update.get("content", message.data.get("content"))
    return message._replace(data=message.data | {"content": content, "toolCalls": calls})
