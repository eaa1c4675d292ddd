"""One Claude Code conversation, read from its file."""

from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path

from ctx_sidecar.core import limits
from ctx_sidecar.core.branch.entries import Entry, KernelCost, SessionInfo
from ctx_sidecar.core.json_values import Json, as_time
from ctx_sidecar.core.model_names import same_model
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.files.folders import files_in
from ctx_sidecar.files.jsonl import JsonlFile, JsonRow
from ctx_sidecar.files.memory import search_back
from ctx_sidecar.files.stamps import last_modified, stamp
from ctx_sidecar.kernels.base import Log, Transcript, hand_over, read_object
from ctx_sidecar.kernels.claude_code.entries import RowHandle, walk
from ctx_sidecar.kernels.claude_code.identity import identify, inline_subagent_ids
from ctx_sidecar.kernels.claude_code.model_choice import choice_before
from ctx_sidecar.kernels.claude_code.moves import conversation_for, lies_in_a_project
from ctx_sidecar.kernels.claude_code.rows import (
    BOOKKEEPING_TYPES,
    KNOWN_TYPES,
    as_dollars,
    as_node,
    model_asked_for,
    typed_text,
)
from ctx_sidecar.kernels.claude_code.thread import Thread
from ctx_sidecar.kernels.unread import other_than, unread_lines
from ctx_sidecar.protocol.base import Problem


class ClaudeTranscript(Transcript):
    def __init__(self, info: SessionInfo, thread: Thread, stub: Path | None = None) -> None:
        self.info, self.thread, self._file = info, thread, thread.file
        self._consulted = [stub] if stub else []

    def files(self) -> list[Path]:
        notes = self._notes_folder()
        # The folder is named between turns too, so that what is watched does not change with each.
        return [self._file.path, *([notes] if notes and notes.is_dir() else []), *self._consulted]

    def log(self) -> Log:
        return Log(self.thread.file, RowHandle, attrgetter("offset"))

    def typed_prompts(self) -> Iterator[str]:
        rows = self._file.forward(end=limits.TITLE_REACH, containing=b'"user"')
        nodes = filter(None, (as_node(row) for row in rows if self.thread.owns(row.data)))
        return (typed_text(node) for node in nodes if node.kind == "prompt")

    def inner_ids(self) -> list[str]:
        return [] if self.info.parent_id else inline_subagent_ids(self._file, self.info.id)

    def walk(self, leaf_id: str | None = None) -> Iterator[Entry]:
        return walk(self.thread, leaf_id)

    def unread_after(self, entry: Entry | None) -> Iterator[Problem]:
        start = entry.handle.offset if entry else 0
        return unread_lines(self._file, start, other_than(KNOWN_TYPES), BOOKKEEPING_TYPES)

    def sent_with(self, entry: Entry) -> Prompt:
        from ctx_sidecar.kernels.claude_code.request import sent_with

        return sent_with(self.thread, entry)

    def next_after(self, leaf: Entry) -> Prompt:
        from ctx_sidecar.kernels.claude_code.request import next_after

        return next_after(self.thread, leaf)

    def continued(self, reply: Entry, sent: Prompt, entry: Entry, *, is_next: bool) -> Prompt | None:
        from ctx_sidecar.kernels.claude_code.request import continued_to_next, continued_to_request

        return (continued_to_next if is_next else continued_to_request)(self.thread, reply, sent, entry)

    def asked_as(self, entry: Entry) -> str | None:
        """Older versions do not name it with each reply, only when a model is chosen."""
        offset = entry.handle.offset
        own = self._file.row_at(offset)
        name = (own and model_asked_for(own.data)) or choice_before(self.thread, self.info.id, offset)
        return name if same_model(name, entry.model) else None

    def kernel_cost(self) -> KernelCost | None:
        for row in search_back(self._file, None, 0, b'"cost-state"'):
            dollars = as_dollars(row.data.get("totalCostUSD"))
            is_own = row.data.get("sessionId", self.info.id) == self.info.id
            if row.data.get("type") == "cost-state" and is_own and dollars is not None:
                return KernelCost(dollars, self._time_of(row))
        return None

    def idle_since(self) -> float | None:
        """From the process's note, since Esc before a reply writes no row and runs no hook."""
        if self.info.parent_id:
            return None
        if newest := next(self._process_notes(), None):
            path, note = newest
            self._consulted.append(path)
            return as_time(note.get("statusUpdatedAt")) if note.get("status") == "idle" else None
        return self._written_at() if self.has_exited() else None

    def is_closed(self) -> bool:
        return self.has_exited() and not any(self._process_notes())

    def has_exited(self) -> bool:
        """Whether the file ends with the totals written on exit. Another process may have resumed it."""
        for row in self._file.backward():
            if as_node(row) or row.data.get("type") == "api-request":
                break
            if row.data.get("type") == "cost-state":
                return True
        return False

    def close(self) -> None:
        self._file.close()

    def _notes_folder(self) -> Path | None:
        """Where each running Claude Code keeps a note of its session: `<config>/sessions/<pid>.json`."""
        return self._file.path.parents[2] / "sessions" if lies_in_a_project(self._file.path) else None

    def _process_notes(self) -> Iterator[tuple[Path, Json]]:
        """This session's notes, newest first. A process that was killed leaves its note behind."""
        folder = self._notes_folder()
        for name, _ in sorted(files_in(folder, ".json") if folder else (), key=lambda file: -file[1]):
            if (note := read_object(Path(name))).get("sessionId") == self.info.id:
                yield Path(name), note

    def _time_of(self, undated: JsonRow) -> float:
        """The latest time at which it can have been written."""
        later = (as_time(row.data.get("timestamp")) for row in self._file.forward(undated.end))
        return next(filter(None, later), None) or self._written_at()

    def _written_at(self) -> float:
        return last_modified([stamp(self._file.path)])


def open_transcript(path: Path, session_id: str | None, problems: Problems) -> ClaudeTranscript | None:
    elsewhere = conversation_for(path)
    identified = hand_over(JsonlFile(elsewhere or path, problems), lambda file: identify(file, session_id))
    return ClaudeTranscript(*identified, path if elsewhere else None) if identified else None
