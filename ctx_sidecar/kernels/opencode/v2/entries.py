"""From rows to entries."""

from ctx_sidecar.core.branch.entries import Entry, EntryKind, Outcome
from ctx_sidecar.core.json_values import as_dict, as_name
from ctx_sidecar.kernels.opencode.entries import reply_entries, summary_entry, unknown_entry
from ctx_sidecar.kernels.opencode.rows import MessageRow, ModelNames, SessionRow, is_under_way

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


def entries_of(message: MessageRow, session: SessionRow) -> list[Entry]:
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
            return reply_entries(message, session, model_of(message), _outcome(message))
        case "compaction":
            kind: EntryKind = "compaction" if is_finished_summary(message) else "bookkeeping"
            return [summary_entry(message, session, model_of(message), kind, at)]
        case "model-switched":
            return [Entry(message.id, "modelChange", at, *model_of(message))]
    return [unknown_entry(message)]


def is_finished_summary(message: MessageRow) -> bool:
    return message.type == "compaction" and message.data.get("status") == "completed"


def model_of(message: MessageRow) -> ModelNames:
    model = as_dict(message.data.get("model"))
    return as_name(model.get("id")), as_name(model.get("providerID"))


def _outcome(message: MessageRow) -> Outcome:
    if error := message.data.get("error"):
        return "aborted" if as_dict(error).get("type") == "aborted" else "failed"
    return "toolUse" if message.data.get("finish") == "tool-calls" else "complete"
