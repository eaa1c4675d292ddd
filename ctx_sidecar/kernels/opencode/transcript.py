"""One session of the database, as far as an undo has left it."""

from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path

from msgspec.structs import replace

from ctx_sidecar.core.entries import Entry, Fork, SessionInfo
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.loose import Json, as_dicts, as_name
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt import Prompt
from ctx_sidecar.kernels.base import Transcript
from ctx_sidecar.kernels.opencode.database import Database, Message
from ctx_sidecar.kernels.opencode.entries import entries_of, message_id, pruned_at


class OpencodeTranscript(Transcript):
    def __init__(self, path: Path, session_id: str | None, problems: Problems) -> None:
        self._path = path
        self._database = Database(path, problems)
        try:
            session = self._database.session(session_id)
            if session is None:
                wanted = f"no session with the id {session_id!r}" if session_id else "no session"
                raise SidecarError("sessionNotFound", f"{path} holds {wanted}")
        except SidecarError:
            self.close()
            raise
        self._undone_message = as_name(session.revert.get("messageID"))
        self._undone_part = as_name(session.revert.get("partID"))
        self.info = SessionInfo(
            "opencode",
            session.id,
            str(path),
            session.folder,
            session.parent_id,
            session.title,
            headless=any(map(_forbids_questions, as_dicts(session.permissions))),
            started_at=session.created_at,
            version=session.version,
        )

    def files(self) -> list[Path]:
        return [self._path, self._database.log]

    def walk(self, leaf_id: str | None = None) -> Iterator[Entry]:
        if leaf_id is None and self._undone_message is None:
            yield from self._entries(None)
            return
        entries = self._entries_from(leaf_id) if leaf_id else self._entries_after_undo()
        if leaf := next(entries, None):
            tip = next((entry for entry in self._entries(None) if entry.kind != "request"), leaf)
            landing = None if leaf.id == self.info.id else leaf.id
            yield leaf if leaf.id == tip.id else replace(leaf, fork=Fork(f"{landing}<{tip.id}", tip.at))
            yield from entries

    def sent_with(self, entry: Entry) -> Prompt:
        from ctx_sidecar.kernels.opencode.context import rebuild

        messages = self._messages(entry.id)
        own = next(messages)
        return rebuild(messages, self._parts, own.created_at)

    def next_after(self, leaf: Entry) -> Prompt:
        from ctx_sidecar.kernels.opencode.context import rebuild

        return rebuild(self._messages(message_id(leaf.id)), self._parts, float("inf"))

    def rewritten_since(self, reply: Entry) -> str | None:
        sent_at = (reply.reply and reply.reply.sent_at) or reply.at
        marked = self._database.parts_marked_pruned(self.info.id, sent_at)
        latest = max((pruned_at(part.data) for part in marked), default=0.0)
        return str(latest) if latest > sent_at else None

    def close(self) -> None:
        self._database.close()

    def _messages(self, newest_id: str | None) -> Iterator[Message]:
        return self._database.messages_back(self.info.id, newest_id)

    def _entries(self, newest_id: str | None) -> Iterator[Entry]:
        return entries_of(self._messages(newest_id), self._parts)

    def _entries_from(self, leaf_id: str) -> Iterator[Entry]:
        return dropwhile(lambda entry: entry.id != leaf_id, self._entries(message_id(leaf_id)))

    def _entries_after_undo(self) -> Iterator[Entry]:
        """An undo deletes nothing until the next prompt. It names a whole message, or a part of one."""
        messages = self._messages(self._undone_message)
        undone = next(messages, None)
        if undone is None or self._undone_part:
            yield from self._entries(undone.id if undone else None)
            return
        yield from entries_of(messages, self._parts)
        # With the first prompt undone, only the session's start is left to mark the switch.
        yield Entry(self.info.id, "bookkeeping", self.info.started_at)

    def _parts(self, message: Message) -> list[Json]:
        parts = self._database.parts(message.id)
        if message.id == self._undone_message and self._undone_part:
            parts = [part for part in parts if part.id < self._undone_part]
        return [part.data for part in parts]


def _forbids_questions(rule: Json) -> bool:
    """`opencode run` marks its sessions so, since nobody is there to answer."""
    return (rule.get("permission"), rule.get("action")) == ("question", "deny")
