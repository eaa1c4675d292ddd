"""Numbers and names as people read them, the same on every screen."""

import re

from ctx_sidecar.core.prompt import Category

CATEGORY_LABELS: dict[Category, str] = {
    "systemPrompt": "System prompt",
    "tools": "Tools",
    "conversation": "Conversation",
    "connectors": "Connectors",
    "skills": "Skills",
}
_REASONS = {
    "newTurn": "new turn",
    "compaction": "compacted",
    "modelChange": "model changed",
    "historyRewritten": "history rewritten",
    "configChange": "prompt or tools changed",
    "transcriptGone": "transcript deleted",
    "inDoubt": "in doubt",
}
# Control characters start terminal escapes, and direction marks reorder what is shown around them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: str, limit: int = 400) -> str:
    """Text from outside, made harmless in a terminal or a status line."""
    shown = _UNSAFE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text[: limit + 1])
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"


def short_count(tokens: int) -> str:
    """At most three significant digits: 950, 17.1k, 262k, 1.05M."""
    if tokens < 1000:
        return str(tokens)
    scaled, unit = (tokens / 1e3, "k") if tokens < 999_500 else (tokens / 1e6, "M")
    return (f"{scaled:.3g}" if scaled < 999.5 else f"{scaled:.0f}") + unit


def reason_label(reason: str) -> str:
    return _REASONS.get(reason) or one_line(reason, 40)
