"""One session of opencode 1.x."""

from collections.abc import Iterable, Iterator

from ctx_sidecar.core.branch.entries import Entry
from ctx_sidecar.core.json_values import Json
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.kernels.opencode.database import Message
from ctx_sidecar.kernels.opencode.transcript import OpencodeTranscript
from ctx_sidecar.kernels.opencode.v1.entries import entries_of, pruned_at


class TranscriptV1(OpencodeTranscript):
    def rewritten_since(self, reply: Entry) -> str | None:
        sent_at = (reply.reply and reply.reply.sent_at) or reply.at
        marked = self._database.parts_marked_pruned(self.info.id, sent_at)
        latest = max((pruned_at(part.data) for part in marked), default=0.0)
        return str(latest) if latest > sent_at else None

    def _entries_of(self, newest_first: Iterable[Message]) -> Iterator[Entry]:
        return entries_of(newest_first, self._session, self._parts)

    def _rebuild(self, newest_first: Iterator[Message], request: Message | None) -> Prompt:
        from ctx_sidecar.kernels.opencode.v1.context import rebuild

        return rebuild(newest_first, self._parts, request.created_at if request else float("inf"))

    def _parts(self, message: Message) -> list[Json]:
        parts = self._database.parts(message.id)
        if message.id == self._undone_message and self._undone_part:
            parts = [part for part in parts if part.id < self._undone_part]
        return [part.data for part in parts]
