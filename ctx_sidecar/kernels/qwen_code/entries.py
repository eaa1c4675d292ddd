"""From rows to entries. Every row names its parent, and the chain passes through those that say nothing."""

from ctx_sidecar.core.branch.entries import Entry, EntryKind, Reply
from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_name, as_text, as_time
from ctx_sidecar.files.jsonl import JsonRow
from ctx_sidecar.kernels.qwen_code import rows
from ctx_sidecar.kernels.replay import Replay, ReplayItem


class QwenReplay(Replay):
    def __init__(self, model: str | None) -> None:
        """`model` is for replies that name none, as a subagent's do not."""
        super().__init__()
        self._model = model
        self._leaves: dict[str, ReplayItem | None] = {}  # the leaf that each row left
        self._command: tuple[str, ReplayItem] | None = None  # the last message, if it may be a slash command

    def read(self, row: JsonRow) -> None:
        data = row.data
        row_id, parent_id = as_name(data.get("uuid")), as_name(data.get("parentUuid"))
        if row_id is None:
            return
        # Where the parent's line is damaged, the row before it is the best guess.
        self.switch_to(self._leaves.get(parent_id, self.leaf) if parent_id else None)
        kind, at = rows.kind_of(data), as_time(data.get("timestamp"))
        if kind == "assistant":
            self._command = None
            self.add([self._reply(row_id, at, data)], row)
        elif kind in rows.MESSAGES and data.get("subtype") != "realtime_message":
            item = self.add([Entry(row_id, _kind_of_message(data), at)], row)
            self._command = (text, item) if (text := rows.text_of(data)).startswith("/") else None
        elif kind == "slash_command" and self._command and self._command[0] == rows.command_run_locally(data):
            self._command[1].change(kind="bookkeeping")
            self._command = None
            self.extend(row)
        elif kind == "chat_compression" and "compressedHistory" in rows.payload_of(data):
            left = as_count(as_dict(rows.payload_of(data).get("info")).get("newTokenCount")) or None
            self.restart_context()
            # The summary's request is among the telemetry.
            self.add([Entry(row_id, "compaction", at, tokens_after=left, side_calls=())], row)
        elif entry := _news(kind, row_id, at, data):
            self.add([entry], row, is_sent=False)
        self._leaves[row_id] = self.leaf

    def _reply(self, row_id: str, at: float, data: Json) -> Entry:
        reply = Reply(
            "toolUse" if any("functionCall" in part for part in rows.parts_of(data)) else "complete",
            rows.token_usage(as_dict(data.get("usageMetadata"))),
            size=as_count(data.get("contextWindowSize")) or None,
            is_copied="forkedFrom" in data,
        )
        return Entry(row_id, "reply", at, as_name(data.get("model")) or self._model, reply=reply)


def _kind_of_message(data: Json) -> EntryKind:
    if data.get("type") == "tool_result":
        return "toolResult"
    return "prompt" if rows.is_typed(data) else "input"


def _news(kind: str, row_id: str, at: float, data: Json) -> Entry | None:
    """What a system row says of the model, of a failed request or of a side call. It is never a sample."""
    payload = rows.payload_of(data)
    if kind == "session_model":
        return Entry(row_id, "modelChange", at, as_name(payload.get("modelId")))
    event = as_dict(payload.get("uiEvent"))
    name, model = as_text(event.get("event.name")), as_name(event.get("model"))
    if name.endswith(".api_error") and rows.is_about_turn(event):
        return Entry(row_id, "reply", at, model, reply=Reply("failed"))
    if name.endswith(".api_response") and (usage := rows.side_call_usage(event)):
        call = Entry(
            row_id, "reply", at, model, reply=Reply("complete", usage, is_copied="forkedFrom" in data)
        )
        return Entry(row_id, "bookkeeping", at, side_calls=(call,))
    return None
