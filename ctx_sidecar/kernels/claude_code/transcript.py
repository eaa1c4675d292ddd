"""One Claude Code conversation, read from its file."""

from collections.abc import Iterator
from pathlib import Path

from ctx_sidecar.core.entries import Entry, SessionInfo
from ctx_sidecar.core.models import same_model
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt import Prompt
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.kernels.base import Transcript
from ctx_sidecar.kernels.claude_code.identity import identify, inline_subagent_ids
from ctx_sidecar.kernels.claude_code.rows import MODEL_CHOICES, as_node, model_asked_for
from ctx_sidecar.kernels.claude_code.thread import NEARBY_BYTES, Thread
from ctx_sidecar.kernels.claude_code.walk import walk


class ClaudeTranscript(Transcript):
    def __init__(self, info: SessionInfo, thread: Thread) -> None:
        self.info, self.thread = info, thread

    def files(self) -> list[Path]:
        return [self.thread.file.path]

    def inner_ids(self) -> list[str]:
        return [] if self.info.parent_id else inline_subagent_ids(self.thread.file, self.info.id)

    def walk(self, leaf_id: str | None = None) -> Iterator[Entry]:
        return walk(self.thread, leaf_id)

    def sent_with(self, entry: Entry) -> Prompt:
        from ctx_sidecar.kernels.claude_code.prompts import sent_with

        return sent_with(self.thread, entry)

    def next_after(self, leaf: Entry) -> Prompt:
        from ctx_sidecar.kernels.claude_code.prompts import next_after

        return next_after(self.thread, leaf)

    def asked_as(self, entry: Entry) -> str | None:
        """Older versions do not name it with each reply, only when a model is chosen."""
        file = self.thread.file
        own = file.row_at(entry.handle.offset)
        name = model_asked_for(own.data) if own else None
        start = entry.handle.offset - NEARBY_BYTES
        for sign in () if name else MODEL_CHOICES:
            for row in file.backward(entry.handle.offset, start, sign):
                if self.thread.owns(row.data) and (chosen := model_asked_for(row.data)):
                    name, start = chosen, row.end
                    break
        return name if same_model(name, entry.model) else None

    def has_exited(self) -> bool:
        """The kernel writes its running totals as it leaves a session."""
        for row in self.thread.file.backward():
            if as_node(row):
                break
            if row.data.get("type") == "cost-state":
                return True
        return False

    def close(self) -> None:
        self.thread.file.close()


def open_transcript(path: Path, session_id: str | None, problems: Problems) -> ClaudeTranscript | None:
    file, identified = JsonlFile(path, problems), None
    try:
        identified = identify(file, session_id)
    finally:
        if identified is None:
            file.close()
    return ClaudeTranscript(*identified) if identified else None
