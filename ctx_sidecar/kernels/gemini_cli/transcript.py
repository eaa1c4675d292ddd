"""One session's file."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from ctx_sidecar.core.branch.entries import Entry, SessionInfo
from ctx_sidecar.core.json_values import Json, as_dict, as_name, as_time
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.files.jsonl import JsonlFile, JsonRow
from ctx_sidecar.kernels.gemini_cli import discovery
from ctx_sidecar.kernels.gemini_cli.entries import GeminiReplay
from ctx_sidecar.kernels.gemini_cli.rows import ChatMessage, messages_after, read_row, unknown_type
from ctx_sidecar.kernels.replay import ReplayedTranscript
from ctx_sidecar.kernels.unread import unread_lines
from ctx_sidecar.protocol.base import Problem

# Gemini CLI writes a session's summary when the next session starts, so it is among the last rows.
_TITLE_BYTES = 16 << 10


class GeminiTranscript(ReplayedTranscript[GeminiReplay]):
    def __init__(self, file: JsonlFile, header: Json) -> None:
        info = SessionInfo(
            kernel="gemini-cli",
            id=header["sessionId"],
            path=str(file.path),
            cwd=discovery.cwd_of(file.path),
            parent_id=discovery.parent_id_of(file.path),
            title=_title(file, header),
            # Older versions keep a subagent's file among the others, and do not name its parent.
            headless=header.get("kind") == "subagent",
            started_at=as_time(header.get("startTime")),
        )
        super().__init__(file, info, GeminiReplay)

    def files(self) -> list[Path]:
        path = self.file.path
        return [path, path.with_suffix(".jsonl")] if path.suffix == ".json" else [path]

    def unread_after(self, entry: Entry | None) -> Iterator[Problem]:
        return unread_lines(self.file, self.end_of(entry), unknown_type)

    def rebuild(self, rows: list[JsonRow], reply: Entry | None) -> Prompt:
        from ctx_sidecar.kernels.gemini_cli.request import rebuild

        return rebuild(_messages(rows, reply), self.replay.stores_summaries)

    def rewritten_since(self, reply: Entry) -> str | None:
        """Gemini CLI shortens old tool results in place, and renews the session context on resuming."""
        item = self.replay.written[reply.handle]
        if self.replay.edited_at < item.end:
            return None
        now = {message.id: message for message in _messages(self.rows_of(self.replay.context), None)}
        if reply.id not in now:
            return None  # the reply itself was replaced, which the walk already says
        sent = _messages(self.rows_of(item.context_before), reply)
        changed = [message.id for message in sent if _differs(message, now.get(message.id))]
        return f"{len(changed)} up to {changed[-1]}" if changed else None


def _title(file: JsonlFile, header: Json) -> str | None:
    rows = file.backward(start=file.size - _TITLE_BYTES, containing=b'"summary"')
    settings = [*(as_dict(row.data.get("$set")) for row in rows), header]
    return next(filter(None, (as_name(fields.get("summary")) for fields in settings)), None)


def _messages(rows: list[JsonRow], reply: Entry | None) -> list[ChatMessage]:
    """The list that these rows leave, up to the reply if there is one."""
    listed = messages_after(read_row(row.data) for row in rows).values()
    return list(takewhile(lambda message: reply is None or message.id != reply.id, listed))


def _differs(sent: ChatMessage, now: ChatMessage | None) -> bool:
    if now is None:
        # A rewind drops the session context too, and that is part of the switch.
        return bool(sent.role) and not sent.is_session_context
    return sent.role == "user" and sent.parts != now.parts
