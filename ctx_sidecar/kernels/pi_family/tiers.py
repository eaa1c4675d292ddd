"""oh-my-pi's service tiers. The user chooses one for each family of providers."""

import re

from ctx_sidecar.core.json_values import Json, as_dict, as_list, as_text
from ctx_sidecar.providers.usage import special_tier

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


def chosen_tiers(choice: object) -> dict[str, str]:
    """By family, under the names that the providers bill them by."""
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
