"""What each row of a rollout means for the conversation."""

import re
from typing import Literal, NamedTuple

from msgspec import Struct

from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_list, as_name, as_text, as_time
from ctx_sidecar.files.jsonl import JsonRow

LineKind = Literal[
    "prompt",  # the user typed it
    "context",  # any other message to the model
    "output",  # an item of a response
    "result",
    "unknownItem",
    "record",  # one response's usage
    "count",  # the latest usage, which may or may not be new
    "turnStart",
    "turnContext",
    "turnEnd",
    "settings",
    "mcpCall",
    "compacted",
    "rollback",
    "header",
    "gap",  # history that is not on disk
    "damage",  # rows that cannot be read
]

_ROWS: dict[str, LineKind] = {
    "token_usage_record": "record",
    "turn_context": "turnContext",
    "compacted": "compacted",
    "session_meta": "header",
}
_SILENT_ROWS = ("event_msg", "world_state", "inter_agent_communication_metadata")
_EVENTS: dict[str, LineKind] = {
    "token_count": "count",
    "task_started": "turnStart",
    "turn_started": "turnStart",
    "task_complete": "turnEnd",
    "turn_complete": "turnEnd",
    "turn_aborted": "turnEnd",
    "thread_settings_applied": "settings",
    "thread_rolled_back": "rollback",
    "mcp_tool_call_end": "mcpCall",
}
_ITEMS: dict[str, LineKind | None] = {
    "reasoning": "output",
    "additional_tools": "context",
    "agent_message": "context",
    "compaction": "context",
    "compaction_summary": "context",
    "ghost_snapshot": None,  # for /undo; never sent
}
# How Codex's own text opens where it is sent in the user's name. Versions without labels offer nothing else.
INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions|<(?:environment_context|user_instructions|skill|user_shell_command"
    r"|turn_aborted|subagent_notification|recommended_plugins|goal_context)>"
    r"|<(?:hook_prompt|codex_internal_context)\b|Warning: (?:apply_patch was|The maximum number of unified))"
)


class Point(NamedTuple):
    """A point in a thread's history: `depth` files back from the live one, at this byte."""

    depth: int
    offset: int


class Line(Struct):
    kind: LineKind
    id: str
    payload: Json
    row: Json
    start: Point
    end: int
    window: int | None = None  # on a record, from the count that repeats it
    undone: bool = False  # on a compaction, that a later rollback reached back past it
    summary_usage: "Line | None" = None  # on a compaction, the record or count of the request for its summary

    @property
    def at(self) -> float:
        return as_time(self.row.get("timestamp"))


def payload_of(row: JsonRow | None) -> Json:
    return as_dict(row.data.get("payload")) if row else {}


def kind_of(row: Json, payload: Json) -> LineKind | None:
    """None for the many rows that only repeat others, and for those that we do not know."""
    row_type, inner_type = as_text(row.get("type")), as_text(payload.get("type"))
    if row_type == "response_item":
        return item_kind(payload)
    if row_type != "event_msg":
        return _ROWS.get(row_type)
    if inner_type == "item_completed":
        return "mcpCall" if as_dict(payload.get("item")).get("type") == "McpToolCall" else None
    return _EVENTS.get(inner_type)


def unknown_type(row: Json) -> str | None:
    """Events are left out: they only repeat what the items say."""
    row_type, item = as_text(row.get("type")), as_dict(row.get("payload"))
    if row_type == "response_item":
        return f"{row_type}/{as_text(item.get('type'))}" if item_kind(item) == "unknownItem" else None
    return None if row_type in (*_ROWS, *_SILENT_ROWS) else row_type


def item_kind(item: Json) -> LineKind | None:
    item_type = as_text(item.get("type"))
    if item_type == "message":
        if item.get("role") == "assistant":
            return "output"
        return "prompt" if item.get("role") == "user" and _is_typed(item) else "context"
    if item_type.endswith("_call"):
        return "output"
    if item_type.endswith("_output"):
        return "output" if item.get("execution") == "server" else "result"
    return _ITEMS.get(item_type, "unknownItem")


def expects_result(item: Json) -> bool:
    """Whether Codex runs this call. The provider runs the others, such as a web search."""
    own = item.get("type") in ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
    return own and item.get("execution") != "server"


def content_labels(message: Json) -> list[str]:
    """Newer versions say of each content part where it came from."""
    metadata = as_dict(message.get("internal_chat_message_metadata_passthrough"))
    return [as_text(label) for label in as_list(metadata.get("content_item_kinds"))]


def texts_of(message: Json) -> list[str]:
    return [as_text(part.get("text")) for part in as_dicts(message.get("content"))]


def model_named(payload: Json) -> str | None:
    """The model in a turn's context, a usage record or a change of settings."""
    return as_name(as_dict(payload.get("thread_settings", payload)).get("model"))


def _is_typed(message: Json) -> bool:
    if labels := [label for label in content_labels(message) if label != "unknown"]:
        return any(label.startswith("user.") for label in labels)
    return not any(INJECTED.match(text) for text in texts_of(message))
