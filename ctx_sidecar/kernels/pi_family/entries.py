"""From the rows of a branch to its entries."""

from ctx_sidecar.core.branch.entries import Entry, Fork, Outcome, Reply
from ctx_sidecar.core.json_values import Json, as_count, as_name, as_text, as_time
from ctx_sidecar.kernels.pi_family.rows import chosen_tiers, kind_of, message_of, tier_family
from ctx_sidecar.kernels.tree import TreeNode
from ctx_sidecar.providers.usage import read_usage

_OUTCOMES: dict[str, Outcome] = {"toolUse": "toolUse", "aborted": "aborted", "error": "failed"}
_WITH_SIDE_CALL = ("compaction", "branch_summary", "usage", "model_usage")


def to_entry(node: TreeNode, fork: Fork | None, copied_until: float) -> Entry:
    data, is_copied = node.row.data, 0 < node.at < copied_until
    row_type = data.get("type")
    message = message_of(data) if row_type == "message" else {}
    if message.get("role") == "assistant":
        return _reply_entry(node, message, is_copied, fork)
    if row_type == "model_change":  # whatever its role: oh-my-pi writes one only as it switches
        return Entry(node.id, "modelChange", node.at, *_chosen_model(data), fork=fork, handle=node.row.end)
    return Entry(
        id=node.id,
        kind=kind_of(data, message),
        at=node.at,
        fork=fork,
        tokens_after=as_count(data.get("tokensAfter")) or None,
        handle=node.row.end,
        tiers=chosen_tiers(data.get("serviceTier")) if row_type == "service_tier_change" else None,
        side_calls=_side_calls(node, is_copied) if row_type in _WITH_SIDE_CALL else None,
    )


def _reply_entry(node: TreeNode, message: Json, is_copied: bool, fork: Fork | None = None) -> Entry:
    reply = Reply(
        _OUTCOMES.get(as_text(message.get("stopReason")), "complete"),
        read_usage(message.get("usage")),
        response_id=as_name(message.get("responseId")),
        sent_at=as_time(message.get("timestamp")) or None,
        is_copied=is_copied,
        tier_family=tier_family(message),
    )
    model, provider = as_name(message.get("model")), as_name(message.get("provider"))
    return Entry(
        id=node.id,
        kind="reply",
        at=node.at,
        model=model,
        provider=provider,
        reply=reply,
        fork=fork,
        handle=node.row.end,
    )


def _side_calls(node: TreeNode, is_copied: bool) -> tuple[Entry, ...] | None:
    call = _reply_entry(node, node.row.data, is_copied)
    if call.reply and call.reply.usage:
        return (call,)
    return () if node.row.data.get("method") == "snapcompact" else None  # that method asks no model


def _chosen_model(data: Json) -> tuple[str | None, str | None]:
    """The model and its provider. oh-my-pi writes them as `provider/model`."""
    if "modelId" in data:
        return as_name(data.get("modelId")), as_name(data.get("provider"))
    provider, slash, model = as_text(data.get("model")).partition("/")
    return (as_name(model), provider) if slash else (as_name(provider), None)
