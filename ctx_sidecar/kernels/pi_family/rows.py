"""What each row of a session file is, and which service tier it names."""

import re

from ctx_sidecar.core.branch.entries import EntryKind
from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_list, as_name, as_text
from ctx_sidecar.files.jsonl import JsonRow
from ctx_sidecar.providers.usage import special_tier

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

# oh-my-pi's user chooses a service tier for each family of providers.
_FAMILY_OF_PROVIDER = {
    "openai": "openai",
    "openai-codex": "openai",
    "anthropic": "anthropic",
    "google": "google",
    "google-vertex": "google",
}
_IGNORING_TIERS = ("github-copilot", "fireworks")
_OPENAI_MODEL = re.compile(r"(?:^|/)(?:gpt-|o\d|codex-)")
# Older versions wrote one word for all families.
_OLD_CHOICES: dict[str, Json] = {
    "priority": {"openai": "priority", "anthropic": "priority", "google": "priority"},
    "openai-only": {"openai": "priority"},
    "claude-only": {"anthropic": "priority"},
}


def message_of(data: Json) -> Json:
    return as_dict(data.get("message"))


def typed_text(prompt: Json) -> str:
    """Takes a row. A skill's command is given as typed, without the text that the kernel put there."""
    if prompt.get("type") == "custom_message":
        skill = as_dict(prompt.get("details")) if prompt.get("customType") == "skill-prompt" else {}
        return f"/skill:{as_text(skill.get('name'))} {as_text(skill.get('args'))}" if skill else ""
    content = message_of(prompt).get("content")
    text = as_text(content) or "\n".join(as_text(part.get("text")) for part in as_dicts(content))
    named = re.match(r'<skill name="([^"]{1,200})"', text)
    return f"/skill:{named[1]} {text.partition('</skill>')[2]}" if named else text


def linear_id(row: JsonRow) -> str:
    """The row's id, or its offset in the first format, which has no ids."""
    return as_name(row.data.get("id")) or f"@{row.offset}"


def unknown_type(data: Json) -> str | None:
    kind = as_text(data.get("type"))
    is_known = message_of(data) if kind == "message" else kind in _KNOWN_TYPES
    return None if is_known else kind


def is_exit(data: Json) -> bool:
    return data.get("type") == "custom" and data.get("customType") == "session_exit"


def kind_of(data: Json, message: Json) -> EntryKind:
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


def chosen_tiers(choice: object) -> dict[str, str]:
    """The service tiers by family, under the names that the providers bill them by."""
    chosen = _OLD_CHOICES.get(choice, {"openai": choice}) if isinstance(choice, str) else as_dict(choice)
    tiers = {family: tier for family, name in chosen.items() if (tier := special_tier(name))}
    # Anthropic is asked for its fast mode instead of priority, and for no other tier.
    if tiers.pop("anthropic", None) == "priority":
        tiers["anthropic"] = "fast"
    return tiers


def tier_family(message: Json) -> str | None:
    """The family whose tier this reply was asked for with. None if it was sent with none."""
    provider, model = as_text(message.get("provider")), as_text(message.get("model"))
    if provider in _IGNORING_TIERS or "priority" in as_list(message.get("disabledFeatures")):
        return None
    if message.get("api") == "anthropic-messages" and provider != "anthropic":
        return None
    if provider == "openrouter" and model.startswith("google/"):
        return "google"
    return _FAMILY_OF_PROVIDER.get(provider, "openai" if _OPENAI_MODEL.search(model) else None)
