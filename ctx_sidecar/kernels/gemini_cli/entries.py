"""From rows to entries, in a log where a later row can undo an earlier one.

Gemini CLI removes messages for two reasons. Taking back the newest ones is a branch switch, and they
are left out. Replacing older ones, by a summary or by shortened copies, is not: they stay on the branch.
"""

from itertools import takewhile

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import Entry, EntryKind, Reply, TokenUsage
from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_name, as_text, as_time
from ctx_sidecar.files.jsonl import JsonRow
from ctx_sidecar.kernels.gemini_cli import rows
from ctx_sidecar.kernels.gemini_cli.rows import ChatMessage, Checkpoint, Patch, Rewind
from ctx_sidecar.kernels.replay import Replay, ReplayItem

_CANCELLED = "Request cancelled."
_SUBAGENT_END = "complete_task"


class GeminiReplay(Replay):
    def __init__(self) -> None:
        super().__init__()
        # Versions that store the session context store all that they send; others, what they show.
        self.stores_summaries = False
        self.edited_at = 0  # the offset of the last row that may have changed what a request had held
        self._listed: dict[str, None] = {}  # the ids in Gemini CLI's own list of messages
        self._roles: dict[str, str] = {}  # notices and the session context have none here
        self._session_context: ChatMessage | None = None
        self._user_row: JsonRow | None = None  # the last row, if it added a message of the user's
        self._is_copying = False  # from a summary to the removal of what it replaces
        self._removals: list[int] = []  # their offsets, since the last reply

    def read(self, row: JsonRow) -> None:
        change = rows.read_row(row.data)
        if isinstance(change, ChatMessage):
            self._read_message(change, row)
        elif isinstance(change, Rewind):
            self._rewind(change, row)
        elif change:
            self._edit(change, row)

    def _read_message(self, message: ChatMessage, row: JsonRow) -> None:
        self._listed = rows.ids_after(message, self._listed)
        if message.is_acknowledgement and self._user_row:
            # The session context is the one message that outlasts a summary.
            context = self._session_context
            self.restart_context(
                JsonRow(0, 0, context.data) if context and context.id in self._listed else None
            )
            self.send(self._user_row)
        self.send(row)
        self._note(message, row)
        self._user_row = replace(row, data={}) if message.role == "user" else None

    def _note(self, message: ChatMessage, row: JsonRow) -> None:
        """Give a message its item, or bring that up to date."""
        if message.is_session_context:
            self._session_context = message
            self.stores_summaries = self.stores_summaries or not self.written
        elif message.role:
            self._roles[message.id] = message.role
        item = self.items.get(message.id)
        if message.is_reply:
            item = item or self.add(_reply_entries(message), row, is_sent=False)
            item.entries = _reply_entries(message)
            if item is self.leaf:
                self._is_copying, self._removals = False, []
        elif item is None:
            if message.is_acknowledgement and self.leaf and self._roles.get(self.leaf.id) == "user":
                _set_kind(self.leaf, "compaction")
                self._is_copying = True
            kind = "bookkeeping" if self._is_copying else _kind(message, self.stores_summaries)
            self.add([Entry(message.id, kind, message.at)], row, is_sent=False)

    def _rewind(self, rewind: Rewind, row: JsonRow) -> None:
        self._listed = rows.ids_after(rewind, self._listed)
        self.send(row)
        for item in self.branch():
            self.items.pop(item.id, None)  # its id is free for another message
            self.move_leaf(item.parent)
            if item.id == rewind.target_id:
                break
        self._take_back_unlisted()

    def _edit(self, edit: Patch | Checkpoint, row: JsonRow) -> None:
        is_removal = isinstance(edit, Checkpoint) or bool(edit.removed_ids)
        before = set(self._listed) if is_removal else set()
        self._listed = rows.ids_after(edit, self._listed)
        if context := self._session_context:
            self._session_context = rows.messages_after([context, edit]).get(context.id, context)
        if isinstance(edit, Checkpoint):
            self.restart_context()
        self.send(row)
        if isinstance(edit, Checkpoint):
            for message in self._without_rows(edit):
                self._note(message, row)
        elif any(self._roles.get(key) != "model" and "content" in new for key, new in edit.updates.items()):
            self.edited_at = row.offset
        if is_removal:
            self.edited_at = row.offset
            self._removals.append(row.end)
            self._take_back_unlisted()
            self._mark_replaced({each for each in before - self._listed.keys() if each in self._roles})

    def _without_rows(self, checkpoint: Checkpoint) -> list[ChatMessage]:
        """A checkpoint mostly repeats earlier rows. Where it does not, its list stands in for them."""
        listed = list(checkpoint.messages.values())
        last_reply = next((at for at in reversed(range(len(listed))) if listed[at].is_reply), 0)
        start = last_reply if listed and listed[last_reply].id in self.items else 0
        return [message for message in listed[start:] if message.id not in self.items]

    def _take_back_unlisted(self) -> None:
        """Leave out the newest messages that are no longer in the list. Notices among them stay."""
        self._user_row, self._is_copying = None, False
        tail = list(
            takewhile(lambda item: item.id not in self._roles or item.id not in self._listed, self.branch())
        )
        if not any(item.id in self._roles for item in tail):
            return
        left = self.abandoned
        self.leaf, self.abandoned = tail[-1].parent, None
        for item in reversed(tail):
            if item.id in self._roles:
                self.items.pop(item.id, None)
                self.abandoned = item
            else:
                self.abandoned = item.abandoned or self.abandoned
                self.attach(item)
        self.abandoned = left or self.abandoned

    def _mark_replaced(self, removed: set[str]) -> None:
        """Put a rewrite after the newest removed message, unless a summary follows it before any reply.

        A replacement is written as a run of copies, then the removal. The copies are no new turn.
        """
        item = next((each for each in self.branch() if each.id in removed), None) if removed else None
        if item is None:
            return
        later = list(takewhile(lambda each: each is not item, self.branch()))
        run = list(takewhile(lambda each: each.entries[0].kind != "reply", reversed(later)))
        if any(each.entries[0].kind == "compaction" for each in run):
            return
        item.entries.append(Entry(f"{item.id}/replaced", "rewrite", item.entries[0].at))
        copied_until = next(end for end in self._removals if end >= item.end)
        for copy in run:
            if len(run) == len(later) and copy.end <= copied_until:
                _set_kind(copy, "bookkeeping")


def _set_kind(item: ReplayItem, kind: EntryKind) -> None:
    item.entries[0] = replace(item.entries[0], kind=kind)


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
    if not results:
        return "prompt"
    errors = (as_text(as_dict(result.get("response")).get("error")) for result in results)
    return "input" if all("cancelled" in error[:100].lower() for error in errors) else "toolResult"


def _reply_entries(message: ChatMessage) -> list[Entry]:
    """The reply, then the results that are stored inside it, if there are any."""
    calls = message.calls
    goes_on = any(call.get("status") != "cancelled" and call.get("name") != _SUBAGENT_END for call in calls)
    reply = Reply("toolUse" if goes_on else "complete", _usage(as_dict(message.data.get("tokens"))))
    model = as_name(message.data.get("model"))
    entries = [Entry(id=message.id, kind="reply", at=message.at, model=model, reply=reply)]
    if finished := [as_time(call.get("timestamp")) for call in calls if call.get("result")]:
        kind: EntryKind = "toolResult" if goes_on else "input"
        entries.append(Entry(rows.results_id(message), kind, max(message.at, *finished)))
    return entries


def _usage(tokens: Json) -> TokenUsage | None:
    """`input` already includes `cached`."""
    total, thoughts = as_count(tokens.get("input")), as_count(tokens.get("thoughts"))
    cached, output = min(as_count(tokens.get("cached")), total), as_count(tokens.get("output")) + thoughts
    return TokenUsage(total, cached, output=output, reasoning=thoughts) if total else None
