"""One session's file."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from ctx_sidecar.core.branch.entries import Entry, SessionInfo
from ctx_sidecar.core.json_values import as_time
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.kernels.base import Transcript, from_leaf
from ctx_sidecar.kernels.gemini_cli import discovery
from ctx_sidecar.kernels.gemini_cli.entries import entries_of
from ctx_sidecar.kernels.gemini_cli.history import branch
from ctx_sidecar.kernels.gemini_cli.logs import Log
from ctx_sidecar.kernels.gemini_cli.replay import first_message, messages_at
from ctx_sidecar.kernels.gemini_cli.rows import ChatMessage, Checkpoint, Patch, as_parts
from ctx_sidecar.protocol.base import Problem


class GeminiTranscript(Transcript):
    def __init__(self, log: Log) -> None:
        self._log = log
        self.info = SessionInfo(
            "gemini-cli",
            log.header["sessionId"],
            str(log.path),
            discovery.cwd_of(log.path),
            discovery.parent_id_of(log.path),
            log.title(),
            # Older versions keep a subagent's file among the others, and do not name its parent.
            headless=log.header.get("kind") == "subagent",
            started_at=as_time(log.header.get("startTime")),
        )

    def files(self) -> list[Path]:
        path = self._log.path
        return [path, path.with_suffix(".jsonl")] if path.suffix == ".json" else [path]

    def walk(self, leaf_id: str | None = None) -> Iterator[Entry]:
        start = Entry(self.info.id, "bookkeeping", self.info.started_at, handle=0)
        entries = entries_of(branch(self._log), start, self._stores_summaries())
        return from_leaf(entries, leaf_id) if leaf_id else entries

    def unread_after(self, entry: Entry | None) -> Iterator[Problem]:
        return self._log.unread(entry.handle if entry else 0)

    def sent_with(self, entry: Entry) -> Prompt:
        return self._rebuild(self._before(entry.id, entry.handle))

    def next_after(self, leaf: Entry) -> Prompt:
        is_tip = next(self.walk(), leaf).id == leaf.id
        return self._rebuild(list(messages_at(self._log, None if is_tip else leaf.handle).values()))

    def rewritten_since(self, reply: Entry) -> str | None:
        """Gemini CLI shortens old tool results in place, and renews the session context on resuming."""
        changes = (each for each in self._log.forward(reply.handle) if isinstance(each, Patch | Checkpoint))
        edits = [each for each in changes if _may_rewrite(each, reply.id)]
        # Where the reply itself was replaced, the walk already says so.
        if not edits or any(edit.removes(reply.id) for edit in edits):
            return None
        now = messages_at(self._log, None)
        changed = [
            sent.id for sent in self._before(reply.id, reply.handle) if _differs(sent, now.get(sent.id))
        ]
        return f"{len(changed)} up to {changed[-1]}" if changed else None

    def close(self) -> None:
        self._log.close()

    def _before(self, reply_id: str, end: int) -> list[ChatMessage]:
        return list(takewhile(lambda message: message.id != reply_id, messages_at(self._log, end).values()))

    def _rebuild(self, messages: list[ChatMessage]) -> Prompt:
        from ctx_sidecar.kernels.gemini_cli.request import rebuild

        return rebuild(messages, self._stores_summaries())

    def _stores_summaries(self) -> bool:
        """Versions that store the session context store all that they send; others, what they show."""
        first = first_message(self._log)
        return first is not None and first.is_session_context


def _may_rewrite(change: Patch | Checkpoint, reply_id: str) -> bool:
    """Most patches only restate a turn's calls and last reply in the API's form, and need no comparison."""
    if isinstance(change, Checkpoint) or change.removed_ids:
        return True
    others = (update for key, update in change.updates.items() if key != reply_id and "content" in update)
    return not all(any("functionCall" in part for part in as_parts(each["content"])) for each in others)


def _differs(sent: ChatMessage, now: ChatMessage | None) -> bool:
    if now is None:
        # A rewind drops the session context too, and that is part of the switch.
        return bool(sent.role) and not sent.is_session_context
    return sent.role == "user" and sent.parts != now.parts
