"""What a stored piece of reasoning adds to later requests."""

from collections.abc import Iterable

from ctx_sidecar.core.json_values import as_dict, as_text
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Block

_HIDDEN_CONTENT = ("reasoningEncryptedContent", "redactedData")
_SIGNATURES = ("signature", "thoughtSignature", "reasoningOpaque")


def keeps_thinking(model: str | None, provider: str | None) -> bool:
    """Through GitHub Copilot, the input grows by Claude's earlier thinking, but not by GPT's or Gemini's."""
    return not as_text(provider).startswith("github-copilot") or "claude" in as_text(model)


def thinking(text: str, provider_fields: Iterable[object]) -> list[Block]:
    """One block, opaque if the model reads more than the text; no block for a part that holds nothing."""
    keys = _HIDDEN_CONTENT if text else _HIDDEN_CONTENT + _SIGNATURES
    opaque = any(as_dict(fields).get(key) for fields in provider_fields for key in keys)
    return [blocks.thinking(text, opaque=opaque)] if text or opaque else []
