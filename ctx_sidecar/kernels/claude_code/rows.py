"""What one row of a transcript is."""

import re
from typing import NamedTuple

from ctx_sidecar.core.branch.entries import EntryKind, Fork
from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_list, as_name, as_text, as_time
from ctx_sidecar.files.jsonl import JsonRow

_TREE_TYPES = ("user", "assistant", "attachment", "system")
# Only those that `may_hold_turn` would take for a turn need to be listed.
BOOKKEEPING_TYPES = (
    "ai-title",
    "api-request",
    "api-request-blob",
    "api-request-route",
    "api-request-shape",
    "call-started",
    "cost-state",
    "custom-title",
    "file-history-delta",
    "file-history-snapshot",
    "last-prompt",
    "progress",
    "queue-operation",
    "summary",
    "task-summary",
    "tools-used",
)
KNOWN_TYPES = (*_TREE_TYPES, *BOOKKEEPING_TYPES)
_SYNTHETIC_MODEL = "<synthetic>"
_INTERRUPTION = "[Request interrupted"
_SLASH_COMMAND_OPENERS = ("<command-name>", "<local-command-")
_LOCAL_COMMAND_OPENERS = (*_SLASH_COMMAND_OPENERS, "<bash-input>", "<bash-stdout>", "<bash-stderr>")
_CONTEXT_REPORT = "## Context Usage"
_MODEL_NOTICE = "<local-command-stdout>Set model to "
MODEL_CHOICES = (b"Set model to ", b'"modelId"')  # one of these is in each row that tells of a choice
_SYSTEM_KINDS: dict[str, EntryKind] = {
    "compact_boundary": "compaction",
    "microcompact_boundary": "rewrite",
    "stop_hook_summary": "turnEnd",
    "turn_duration": "turnEnd",
}
# Versions that do not store an attachment's text sent these all the same. Each has its facts in this field.
SENT_ATTACHMENTS = {
    "agent_listing_delta": "addedLines",
    "deferred_tools_delta": "addedLines",
    "directory": "content",
    "edited_text_file": "snippet",
    "file": "content",
    "hook_additional_context": "content",
    "invoked_skills": "skills",
    "mcp_instructions_delta": "addedBlocks",
    "nested_memory": "content",
    "queued_command": "prompt",
    "selected_lines_in_ide": "content",
    "skill_listing": "content",
}


class Node(NamedTuple):
    """A row of the conversation tree."""

    id: str
    parent_id: str | None
    at: float
    kind: EntryKind  # every assistant row is a "reply" here, although several make up one response
    offset: int
    end: int
    data: Json
    fork: Fork | None = None  # set only by a walk along a branch
    is_landing: bool = False  # a rewind ended here, and nothing has been written since

    @property
    def message(self) -> Json:
        return as_dict(self.data.get("message"))

    @property
    def is_message(self) -> bool:
        return self.data["type"] in ("user", "assistant")

    @property
    def is_root(self) -> bool:
        """Whether it starts a conversation. A row that says nothing of a parent follows the one before it."""
        return self.parent_id is None and "parentUuid" in self.data and self.kind != "compaction"

    @property
    def is_synthetic(self) -> bool:
        """Written by the kernel in the model's place, mostly for a request that failed."""
        return self.message.get("model") == _SYNTHETIC_MODEL or self.data.get("isApiErrorMessage") is True

    @property
    def is_interruption(self) -> bool:
        return self.kind == "turnEnd" and self.is_message

    @property
    def is_slash_command(self) -> bool:
        """Whether it is part of a command that the kernel answers by itself, such as `/context`."""
        return self.kind == "input" and _opening(self.data).startswith(
            (*_SLASH_COMMAND_OPENERS, _CONTEXT_REPORT)
        )

    @property
    def is_local_command(self) -> bool:
        """Whether it is part of a command, which can run while a response is still arriving."""
        return (
            self.data.get("subtype") == "local_command" or self.is_slash_command or self.kind == "modelChange"
        )

    @property
    def response(self) -> tuple[object, ...]:
        """Equal for the rows of one response."""
        message_id = as_name(self.message.get("id")) or self.id
        return message_id, self.data.get("requestId"), self.data.get("requestRef")

    @property
    def is_sequel(self) -> bool:
        """Whether it only follows from what came before, as a result does: nobody chose to add it."""
        if self.kind == "input":
            return self.data["type"] == "attachment" or self.data.get("isMeta") is True
        return self.kind not in ("reply", "prompt", "compaction", "modelChange")


def typed_text(prompt: Node) -> str:
    """A slash command as it was typed. Empty for one that the kernel answers by itself, and for a shell's."""
    text = "\n".join(as_text(part.get("text")) for part in parts_of(prompt.data))
    if text.startswith(_LOCAL_COMMAND_OPENERS):
        return ""
    if not text.startswith("<command-message>"):
        return text
    pieces = (
        text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0] for tag in ("command-name", "command-args")
    )
    return " ".join(pieces)


def as_node(row: JsonRow) -> Node | None:
    data = row.data
    if data.get("type") not in _TREE_TYPES:
        return None
    kind = _kind(data)
    parent_id = as_name(data.get("parentUuid"))
    if kind == "compaction":
        parent_id = parent_id or as_name(data.get("logicalParentUuid"))
    # Passing over a prompt for want of an id would make an old figure look current.
    node_id = as_name(data.get("uuid")) or f"@{row.offset}"
    return Node(node_id, parent_id, as_time(data.get("timestamp")), kind, row.offset, row.end, data)


def as_dollars(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < 1e9 else None


def attachment_type(data: Json) -> str:
    return as_text(as_dict(data.get("attachment")).get("type"))


def parts_of(data: Json) -> list[Json]:
    """The content of a message row, or of a local command's row."""
    content = as_dict(data.get("message")).get("content") if "message" in data else data.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else as_dicts(content)


class Preserved(NamedTuple):
    """The earlier rows that a compaction kept."""

    anchor_id: str | None  # the row after which they are now sent
    ids: list[str]  # oldest first
    ends_only: bool  # `ids` names just the first and the last


def preserved_by(boundary: Node) -> Preserved:
    metadata = as_dict(boundary.data.get("compactMetadata"))
    listed, segment = as_dict(metadata.get("preservedMessages")), as_dict(metadata.get("preservedSegment"))
    uuids = as_list(listed.get("uuids"))
    ids = list(filter(as_name, uuids or [segment.get("headUuid"), segment.get("tailUuid")]))
    return Preserved(as_name(listed.get("anchorUuid") or segment.get("anchorUuid")), ids, not uuids)


def chosen_model(data: Json) -> str | None:
    """The model that `/model` set. Its notice gives an id, or a name such as "Sonnet 4.5"."""
    notice = re.sub(r"\x1b\[[\d;]*m|`", "", _opening(data).removeprefix(_MODEL_NOTICE))
    if named := re.search(r"claude-[\w.:@-]*\w", notice):
        return named[0]
    if titled := re.search(r"([A-Z][a-z]+) (\d+(?:\.\d+)?)\b", notice):
        return f"claude-{titled[1].lower()}-{titled[2].replace('.', '-')}"
    other = re.match(r"[^\s<\[]+", notice)
    return other[0] if other else None


def model_asked_for(data: Json) -> str | None:
    """The model that a reply, a reminder or `/model` names, with `[1m]` if it has the long window."""
    if _opening(data).startswith(_MODEL_NOTICE) and data.get("type") != "assistant":
        model, is_long = chosen_model(data), re.search(r"(?<!\x1b)\[1m\]|1M context", _opening(data))
        return f"{model}[1m]" if model and is_long else model
    identity = as_dict(as_dict(data.get("attachment")).get("identity"))
    return as_name(data.get("requestedModel")) or as_name(identity.get("modelId"))


def _kind(data: Json) -> EntryKind:
    if data["type"] == "assistant":
        return "reply"
    if data["type"] == "user":
        return _user_kind(data)
    if data["type"] == "attachment":
        return "input" if data.get("rendered") or attachment_type(data) in SENT_ATTACHMENTS else "bookkeeping"
    if data.get("subtype") == "local_command" and data.get("isDisplayOnly") is not True:
        return "modelChange" if _opening(data).startswith(_MODEL_NOTICE) else "input"
    return _SYSTEM_KINDS.get(as_text(data.get("subtype")), "bookkeeping")


def _user_kind(data: Json) -> EntryKind:
    if any(part.get("type") == "tool_result" for part in parts_of(data)):
        return "toolResult"
    if data.get("isMeta") is True or data.get("isCompactSummary") is True:
        return "input"
    opening = _opening(data)
    if opening.startswith("<task-notification>"):  # a background task has ended; nobody typed this
        return "toolResult"
    if "turnPromptId" in data:
        return "prompt"
    if opening.startswith(_INTERRUPTION):
        return "turnEnd"
    if opening.startswith(_MODEL_NOTICE):
        return "modelChange"
    return "input" if opening.startswith(_LOCAL_COMMAND_OPENERS) else "prompt"


def _opening(data: Json) -> str:
    return next((as_text(part.get("text"))[:300] for part in parts_of(data)), "")
