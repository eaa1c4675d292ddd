"""From rows to entries."""

from ctx_sidecar.core.branch.entries import Entry, EntryKind
from ctx_sidecar.core.json_values import as_dict
from ctx_sidecar.kernels.opencode.entries import outcome_of, reply_entries, summary_entry, unknown_entry
from ctx_sidecar.kernels.opencode.rows import MessageRow, is_under_way, model_of

_KINDS: dict[str, EntryKind] = {
    "user": "prompt",
    "synthetic": "input",
    "skill": "input",
    "shell": "input",
    "location-switched": "input",
    "system": "configChange",
    "agent-switched": "configChange",
    "idle": "turnEnd",
}


def entries_of(message: MessageRow) -> list[Entry]:
    """Newest first."""
    at = message.created_at
    if message.type in _KINDS:
        return [Entry(message.id, _KINDS[message.type], at)]
    if not message.data:
        return [unknown_entry(message)]
    match message.type:
        case "assistant" if is_under_way(message):
            # No "request": the row comes only with the response, and would double the plugin's record.
            return [Entry(message.id, "toolResult", at)]
        case "assistant":
            was_aborted = as_dict(message.data.get("error")).get("type") == "aborted"
            return reply_entries(message, outcome_of(message, was_aborted))
        case "compaction":
            return [
                summary_entry(message, "compaction" if is_finished_summary(message) else "bookkeeping", at)
            ]
        case "model-switched":
            return [Entry(message.id, "modelChange", at, *model_of(message))]
    return [unknown_entry(message)]


def is_finished_summary(message: MessageRow) -> bool:
    return message.type == "compaction" and message.data.get("status") == "completed"
