"""What each row of a session file means for freshness."""

from ctx_sidecar.core.branch.entries import Entry, EntryKind, Fork, Outcome, Reply
from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_name, as_text, as_time
from ctx_sidecar.kernels.pi_family.tiers import chosen_tiers, tier_family
from ctx_sidecar.kernels.tree import Node
from ctx_sidecar.providers.usage import read_usage

_KIND_BY_TYPE: dict[str, EntryKind] = {
    "compaction": "compaction",
    "branch_summary": "input",
    "context_edit": "rewrite",
    "reset_boundary": "rewrite",
}
BOOKKEEPING_TYPES = (
    "credential_pin",
    "custom",
    "label",
    "mode_change",
    "model_usage",
    "service_tier_change",
    "session",
    "session_info",
    "session_init",
    "thinking_level_change",
    "title",
    "title_change",
    "ttsr_injection",
    "usage",
)
_KNOWN_TYPES = {*BOOKKEEPING_TYPES, *_KIND_BY_TYPE, "custom_message", "model_change"}
_KIND_BY_ROLE: dict[str, EntryKind] = {"user": "prompt", "toolResult": "toolResult", "system": "configChange"}
_OUTCOMES: dict[str, Outcome] = {"toolUse": "toolUse", "aborted": "aborted", "error": "failed"}
_WITH_SIDE_CALL = ("compaction", "branch_summary", "usage", "model_usage")


def to_entry(node: Node, fork: Fork | None, copied_until: float) -> Entry:
    data, is_copied = node.row.data, 0 < node.at < copied_until
    message = as_dict(data.get("message")) if data.get("type") == "message" else {}
    if message.get("role") == "assistant":
        model, provider = as_name(message.get("model")), as_name(message.get("provider"))
        reply = _reply(message, is_copied)
        return Entry(node.id, "reply", node.at, model, provider, reply, fork, handle=node.row.end)
    if data.get("type") == "model_change":  # whatever its role: oh-my-pi writes one only as it switches
        provider, model = _chosen_model(data)
        return Entry(node.id, "modelChange", node.at, model, provider, fork=fork, handle=node.row.end)
    return Entry(
        node.id,
        _kind(data, message),
        node.at,
        fork=fork,
        tokens_after=as_count(data.get("tokensAfter")) or None,
        handle=node.row.end,
        tiers=chosen_tiers(data.get("serviceTier")) if data.get("type") == "service_tier_change" else None,
        side_calls=_side_calls(node, is_copied) if data.get("type") in _WITH_SIDE_CALL else None,
    )


def unknown_type(data: Json) -> str | None:
    kind = as_text(data.get("type"))
    is_known = as_dict(data.get("message")) if kind == "message" else kind in _KNOWN_TYPES
    return None if is_known else kind


def is_exit(data: Json) -> bool:
    return data.get("type") == "custom" and data.get("customType") == "session_exit"


def _reply(message: Json, is_copied: bool) -> Reply:
    return Reply(
        _OUTCOMES.get(as_text(message.get("stopReason")), "complete"),
        read_usage(as_dict(message.get("usage"))),
        response_id=as_name(message.get("responseId")),
        sent_at=as_time(message.get("timestamp")) or None,
        is_copied=is_copied,
        tier_family=tier_family(message),
    )


def _side_calls(node: Node, is_copied: bool) -> tuple[Entry, ...] | None:
    data = node.row.data
    reply = _reply(data, is_copied)
    if reply.usage is None:
        return () if data.get("method") == "snapcompact" else None  # that method asks no model
    return (
        Entry(node.id, "reply", node.at, as_name(data.get("model")), as_name(data.get("provider")), reply),
    )


def _chosen_model(data: Json) -> tuple[str | None, str | None]:
    if "modelId" in data:
        return as_name(data.get("provider")), as_name(data.get("modelId"))
    provider, slash, model = as_text(data.get("model")).partition("/")
    return (provider, as_name(model)) if slash else (None, as_name(provider))


def _kind(data: Json, message: Json) -> EntryKind:
    row_type = as_text(data.get("type"))
    if row_type == "custom_message":
        return "prompt" if data.get("attribution") == "user" else "input"
    if is_exit(data):
        return "turnEnd"
    if not message or message.get("excludeFromContext"):
        return _KIND_BY_TYPE.get(row_type, "bookkeeping")
    if message.get("role") == "user" and (message.get("attribution") == "agent" or message.get("synthetic")):
        return "toolResult"
    return _KIND_BY_ROLE.get(as_text(message.get("role")), "input")
