"""One session of the database, in either version, as far as an undo has left it."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, takewhile
from pathlib import Path

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import Entry, Fork, KernelCost
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_name, as_text
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.kernels.base import Kernel, Transcript, hand_over
from ctx_sidecar.kernels.opencode.database import Database
from ctx_sidecar.kernels.opencode.rows import MessageRow, SessionRow, message_id
from ctx_sidecar.kernels.opencode.v1 import entries as entries_v1
from ctx_sidecar.kernels.opencode.v2 import entries as entries_v2
from ctx_sidecar.kernels.unread import may_hold_turn, torn_row, unknown_row
from ctx_sidecar.protocol.base import Problem


def open_transcript(kernel: Kernel, path: Path, session_id: str | None, problems: Problems) -> Transcript:
    def read(database: Database) -> Transcript:
        session = database.session(session_id)
        if session is None:
            wanted = f"no session with the id {session_id!r}" if session_id else "no session"
            raise SidecarError("sessionNotFound", f"{path} holds {wanted}")
        return (TranscriptV2 if session.is_v2 else TranscriptV1)(kernel, database, session)

    return hand_over(Database(path, problems), read)


class OpencodeTranscript(Transcript):
    def __init__(self, kernel: Kernel, database: Database, session: SessionRow) -> None:
        self._kernel, self._database, self._session = kernel, database, session
        self._undone_message = as_name(session.revert.get("messageID"))
        self._undone_part = as_name(session.revert.get("partID"))
        self.info = replace(session.info, kernel=kernel.name)

    @abstractmethod
    def _entries_of(self, newest_first: Iterable[MessageRow]) -> Iterator[Entry]: ...

    @abstractmethod
    def _rebuild(self, newest_first: Iterator[MessageRow], request: MessageRow | None) -> Prompt:
        """The prompt that these messages made for this assistant message, or with None would make now."""

    def files(self) -> list[Path]:
        return [self._database.path, self._database.log]

    def content_token(self) -> str:
        return self._database.checksum(self._session)

    def walk(self, leaf_id: str | None = None) -> Iterator[Entry]:
        if leaf_id is None and self._undone_message is None:
            yield from self._entries(None)
            return
        if not leaf_id:
            entries = self._entries_after_undo()
        else:
            entries = dropwhile(lambda entry: entry.id != leaf_id, self._entries(message_id(leaf_id)))
        if leaf := next(entries, None):
            tip = next((entry for entry in self._entries(None) if entry.kind != "request"), leaf)
            landing = None if leaf.id == self.info.id else leaf.id
            if leaf.id != tip.id:
                leaf = replace(leaf, fork=Fork.between(landing, tip.id, tip.at))
            yield leaf
            yield from entries

    def unread_after(self, entry: Entry | None) -> Iterator[Problem]:
        later = takewhile(lambda each: entry is None or each.id != entry.id, self.walk())
        for message in (each.handle for each in later if isinstance(each.handle, MessageRow)):
            kind = message.type or as_text(message.data.get("role"))
            place = tr("message {id} in {path}", id=message.id, path=self._database.path)
            if not message.data:
                yield torn_row(place)
            elif may_hold_turn(kind, message.data):
                yield unknown_row(kind, place)

    def sent_with(self, entry: Entry) -> Prompt:
        messages = self._messages(entry.id)
        return self._rebuild(messages, next(messages))

    def next_after(self, leaf: Entry) -> Prompt:
        return self._rebuild(self._messages(message_id(leaf.id)), None)

    def close(self) -> None:
        self._database.close()

    def _messages(self, newest_id: str | None) -> Iterator[MessageRow]:
        return self._database.messages_back(self._session, newest_id)

    def _entries(self, newest_id: str | None) -> Iterator[Entry]:
        return self._entries_of(self._messages(newest_id))

    def _entries_after_undo(self) -> Iterator[Entry]:
        """An undo deletes nothing until the next prompt. It names a whole message, or a part of one."""
        messages = self._messages(self._undone_message)
        undone = next(messages, None)
        if undone is None or self._undone_part:
            yield from self._entries(undone.id if undone else None)
            return
        yield from self._entries_of(messages)
        # With the first prompt undone, only the session's start is left to mark the switch.
        yield Entry(self.info.id, "bookkeeping", self.info.started_at)


class TranscriptV1(OpencodeTranscript):
    def rewritten_since(self, reply: Entry) -> str | None:
        sent_at = (reply.reply and reply.reply.sent_at) or reply.at
        marked = self._database.parts_marked_pruned(self.info.id, sent_at)
        latest = max((entries_v1.pruned_at(part) for _, part in marked), default=0.0)
        return str(latest) if latest > sent_at else None

    def _entries_of(self, newest_first: Iterable[MessageRow]) -> Iterator[Entry]:
        return entries_v1.entries_of(newest_first, self._parts)

    def _rebuild(self, newest_first: Iterator[MessageRow], request: MessageRow | None) -> Prompt:
        from ctx_sidecar.kernels.opencode.v1.request import rebuild

        return rebuild(
            self._kernel, newest_first, self._parts, request.created_at if request else float("inf")
        )

    def _parts(self, message: MessageRow) -> list[Json]:
        undone = self._undone_part if message.id == self._undone_message else None
        return [part for part_id, part in self._database.parts(message.id) if not undone or part_id < undone]


class TranscriptV2(OpencodeTranscript):
    def kernel_cost(self) -> KernelCost | None:
        """A session's sum has its titles, summaries and undone turns. Each subagent has a sum of its own."""
        family = self._database.with_descendants(self._session)
        dollars = sum(session.cost for session in family)
        return KernelCost(dollars, max(session.updated_at for session in family)) if dollars else None

    def _entries_of(self, newest_first: Iterable[MessageRow]) -> Iterator[Entry]:
        return chain.from_iterable(map(entries_v2.entries_of, newest_first))

    def _rebuild(self, newest_first: Iterator[MessageRow], request: MessageRow | None) -> Prompt:
        from ctx_sidecar.kernels.opencode.v2.request import rebuild

        return rebuild(
            self._kernel, newest_first, lambda message: self._database.content(self._session, message)
        )
