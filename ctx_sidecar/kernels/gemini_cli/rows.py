"""What a session's file holds: messages, and edits to the list of messages so far."""

from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_list, as_name, as_text, as_time

_MESSAGE_TYPES = ("user", "gemini", "info", "warning", "error")
SESSION_CONTEXT = "<session_context>"
# What Gemini CLI makes the model say to a summary.
ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
# What its terminal shows after compressing by itself. `/compress` leaves a notice with no text.
_COMPRESSION_NOTICES = ("Context compressed from ", "IMPORTANT: This conversation approached the input token")


class ChatMessage(NamedTuple):
    """It is written again, under the same id, whenever it gains tokens or tool calls."""

    id: str
    data: Json

    @property
    def at(self) -> float:
        return as_time(self.data.get("timestamp"))

    @property
    def parts(self) -> list[Json]:
        return as_parts(self.data.get("content"))

    @property
    def text(self) -> str:
        return "".join(as_text(part.get("text")) for part in self.parts if not part.get("thought"))

    @property
    def calls(self) -> list[Json]:
        return as_dicts(self.data.get("toolCalls"))

    @property
    def role(self) -> str | None:
        """Its role on the wire. Notices have none, but a tool's binary output is stored as one."""
        kind = self.data.get("type")
        if kind == "user" or (kind == "info" and any("text" not in part for part in self.parts)):
            return "user"
        return "model" if kind == "gemini" else None

    @property
    def is_reply(self) -> bool:
        """False for what Gemini CLI has put in the model's mouth, and for copies of replies."""
        return self.role == "model" and bool(self.data.get("model") or self.data.get("tokens") or self.calls)

    @property
    def is_session_context(self) -> bool:
        return self.role == "user" and self.text.startswith(SESSION_CONTEXT)

    @property
    def is_acknowledgement(self) -> bool:
        return self.role == "model" and not self.is_reply and self.text == ACKNOWLEDGEMENT

    @property
    def is_compression_notice(self) -> bool:
        if self.data.get("type") != "info" or self.role:
            return False
        return not self.text or self.text.startswith(_COMPRESSION_NOTICES)


class Rewind(NamedTuple):
    """`$rewindTo` removes a message and all that follows it."""

    target_id: str


class Patch(NamedTuple):
    """`$patch` edits, removes and reorders messages."""

    updates: dict[str, Json]
    removed_ids: list[str]
    order: list[str]


class Checkpoint(NamedTuple):
    """`$set` with `messages` replaces the whole list."""

    messages: dict[str, ChatMessage]


Change = ChatMessage | Rewind | Patch | Checkpoint


def read_row(data: Json) -> Change | None:
    """None for metadata, and for whatever we do not know."""
    if target_id := as_name(data.get("$rewindTo")):
        return Rewind(target_id)
    if patch := as_dict(data.get("$patch")):
        updates = {as_text(update.get("id")): update for update in [patch, *as_dicts(patch.get("updates"))]}
        return Patch(updates, _ids(patch.get("removeIds")), _ids(patch.get("orderIds")))
    if message_id := as_name(data.get("id")):
        return ChatMessage(message_id, data)
    listed = (data if "sessionId" in data else as_dict(data.get("$set"))).get("messages")
    if not isinstance(listed, list):
        return None
    named = (each for each in as_dicts(listed) if as_name(each.get("id")))
    return Checkpoint({each["id"]: ChatMessage(each["id"], each) for each in named})


def ids_after(change: Change, ids: dict[str, None]) -> dict[str, None]:
    """The ids in the list of messages, in order, once Gemini CLI has applied this. It may change `ids`."""
    if isinstance(change, Checkpoint):
        return dict.fromkeys(change.messages)
    if isinstance(change, Rewind):
        # A rewind to an unknown message is taken for a rewind to the start.
        kept = takewhile(lambda each: each != change.target_id, ids)
        return dict.fromkeys(kept) if change.target_id in ids else {}
    if isinstance(change, ChatMessage):
        ids[change.id] = None
        return ids
    for message_id in change.removed_ids:
        ids.pop(message_id, None)
    for message_id in filter(ids.__contains__, change.order):
        ids[message_id] = ids.pop(message_id)
    return ids


def messages_after(changes: Iterable[Change | None]) -> dict[str, ChatMessage]:
    """The list of messages that these changes leave, by id and in order."""
    ids: dict[str, None] = {}
    written: dict[str, ChatMessage] = {}
    for change in filter(None, changes):
        ids = ids_after(change, ids)
        if isinstance(change, ChatMessage):
            written[change.id] = change
        elif isinstance(change, Checkpoint):
            written |= change.messages
        elif isinstance(change, Patch):
            for message_id in change.updates.keys() & written.keys():
                written[message_id] = _updated(written[message_id], change.updates[message_id])
    return {message_id: written[message_id] for message_id in ids}


def _updated(message: ChatMessage, update: Json) -> ChatMessage:
    results = {as_text(call.get("id")): call for call in as_dicts(update.get("toolCalls"))}
    calls = [call | results.get(as_text(call.get("id")), {}) for call in message.calls]
    content = update.get("content", message.data.get("content"))
    return message._replace(data=message.data | {"content": content, "toolCalls": calls})


def unknown_type(data: Json) -> str | None:
    kind = as_text(data.get("type"))
    if as_name(data.get("id")):
        return None if kind in _MESSAGE_TYPES else kind
    return (
        None if data.keys() & {"$rewindTo", "$patch", "$set", "sessionId"} else kind or next(iter(data), "")
    )


def as_parts(content: object) -> list[Json]:
    """Content is a string, a part, or a list of either."""
    items = content if isinstance(content, list) else [content]
    return as_dicts([{"text": item} if isinstance(item, str) else item for item in items if item])


def results_id(reply: ChatMessage) -> str:
    """The id of the entry for the results that are stored inside a reply."""
    return f"{reply.id}/results"


def _ids(value: object) -> list[str]:
    return list(filter(as_name, as_list(value)))
