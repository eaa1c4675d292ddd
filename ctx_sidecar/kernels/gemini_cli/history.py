"""The live branch, read from the end of a log in which a later row can undo an earlier one.

Gemini CLI removes messages for two reasons. Taking back the newest ones is a branch switch, and they
are left out. Replacing older ones, by a summary or by shortened copies, is not: they stay on the branch.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from ctx_sidecar.kernels.gemini_cli.logs import Log
from ctx_sidecar.kernels.gemini_cli.rows import Change, ChatMessage, Checkpoint, Patch, Rewind

# A message is written again during its own turn, so its first row is near its last.
_REWRITE_DISTANCE = 16


class Abandoned(NamedTuple):
    """The newest message of a branch that was left at this point."""

    tip: ChatMessage


class Replaced(NamedTuple):
    """Earlier messages were replaced here."""

    newest: ChatMessage


Removal = Patch | Checkpoint
Event = ChatMessage | Abandoned | Replaced | Removal


def branch(log: Log) -> Iterator[Event]:
    """Newest first."""
    rewinding_to: str | None = None
    abandoning = False
    sent = 0  # how many messages that go on the wire have been yielded
    removals: list[tuple[Removal, int]] = []  # each with the count of those that came after it
    replaced_by: Removal | None = None
    for change in _settled(log):
        if isinstance(change, Rewind):
            rewinding_to = rewinding_to or change.target_id
        elif not isinstance(change, ChatMessage):
            if isinstance(change, Checkpoint) or change.removed_ids:
                removals.append((change, sent))
                yield change
        else:
            # Notices and the session context come and go without changing the conversation.
            is_sent = bool(change.role) and not change.is_session_context
            removing = (each for each in reversed(removals) if is_sent and each[0].removes(change.id))
            removal, sent_after = next(removing, (None, None))
            if rewinding_to or sent_after == sent:
                if not abandoning:
                    yield Abandoned(change)
                abandoning = True
                rewinding_to = None if change.id == rewinding_to else rewinding_to
                continue
            if removal is not None and removal is not replaced_by:
                replaced_by = removal
                yield Replaced(change)
            yield change
            abandoning, sent = False, sent + is_sent


def _settled(log: Log) -> Iterator[Change]:
    """Newest first, with each message once: in the place of its first row, as its last row has it."""
    held: dict[Hashable, Change] = {}
    passed: set[Hashable] = set()
    reached = 0.0  # the time of the last message that was read
    for key, change in _keyed(_with_listed_messages(log)):
        if not isinstance(change, ChatMessage):
            held[key] = change
        elif key not in passed:
            later = held.pop(key, None)
            held[key] = change._replace(data=later.data) if isinstance(later, ChatMessage) else change
            reached = change.at
        while len(held) > _REWRITE_DISTANCE:
            newest_key, newest = next(iter(held.items()))
            if isinstance(newest, ChatMessage) and newest.is_reply and 0 < newest.at < reached:
                break  # it is older than the rows before it, so its first row may lie further back
            passed.add(newest_key)
            yield held.pop(newest_key)
    yield from held.values()


def _keyed(newest_first: Iterator[Change]) -> Iterator[tuple[Hashable, Change]]:
    """The rows of one message share a key. Once a rewind has removed it, its id is free for another."""
    rewind, rewinding_to = 0, None
    removed_by: dict[str, int] = {}
    for number, change in enumerate(newest_first):
        if isinstance(change, Rewind):
            rewind, rewinding_to = number, rewinding_to or change.target_id
        if not isinstance(change, ChatMessage):
            yield number, change
            continue
        if rewinding_to:
            removed_by[change.id] = rewind
            rewinding_to = None if change.id == rewinding_to else rewinding_to
        yield (change.id, removed_by.get(change.id)), change


def _with_listed_messages(log: Log) -> Iterator[Change]:
    for change in log.backward():
        yield change
        if isinstance(change, Checkpoint):
            yield from _without_rows(log, change)


def _without_rows(log: Log, checkpoint: Checkpoint) -> list[ChatMessage]:
    """A checkpoint mostly repeats earlier rows. Where it does not, its list stands in for them."""
    listed = list(reversed(checkpoint.messages.values()))
    reply = next((message for message in listed if message.is_reply), None)
    if reply is None:
        return listed
    earlier = log.backward(checkpoint.offset, containing=reply.id.encode())
    row = next(
        (change for change in earlier if isinstance(change, ChatMessage) and change.id == reply.id), None
    )
    if row is None:
        return listed
    following = listed[: listed.index(reply)]
    since = log.forward(row.end, checkpoint.offset) if following else ()
    written = {change.id for change in since if isinstance(change, ChatMessage)}
    return [message for message in following if message.id not in written]
