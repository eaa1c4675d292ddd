"""Numbers and names as people read them, the same on every screen."""

import re
from collections.abc import Sequence

from ctx_sidecar.core.text.language import Labels, marked, tr, trn
from ctx_sidecar.protocol.base import Answer, Category, Precision

CATEGORY_LABELS = Labels[Category](
    {
        "systemPrompt": marked("System prompt"),
        "tools": marked("Tools"),
        "conversation": marked("Conversation"),
        "connectors": marked("Connectors"),
        "skills": marked("Skills"),
    }
)
_REASONS = Labels[str](
    {
        "newTurn": marked("new turn"),
        "compaction": marked("compacted"),
        "modelChange": marked("model changed"),
        "historyRewritten": marked("history rewritten"),
        "configChange": marked("prompt or tools changed"),
        "transcriptGone": marked("transcript deleted"),
        "inDoubt": marked("in doubt"),
    }
)
# Control characters start terminal escapes, and direction marks reorder what is shown around them.
_UNSAFE = "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def one_line(text: str, limit: int = 400) -> str:
    """Text from outside, made harmless in a terminal or a status line."""
    shown = text[: limit + 1]
    if not shown.isprintable():
        shown = re.sub(_UNSAFE, lambda found: " " if found[0].isspace() else "\ufffd", shown)
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"


def short_count(tokens: int) -> str:
    """At most three significant digits: 950, 17.1k, 262k, 1.05M."""
    if tokens < 1000:
        return str(tokens)
    scaled, unit = (tokens / 1e3, "k") if tokens < 999_500 else (tokens / 1e6, "M")
    return (f"{scaled:.3g}" if scaled < 999.5 else f"{scaled:.0f}") + unit


def reason_label(reason: str) -> str:
    return _REASONS.get(reason) or one_line(reason, 40)


def reasons_phrase(reasons: Sequence[str]) -> str:
    return tr(", ").join(map(reason_label, reasons))


def plural(count: int, noun: str) -> str:
    """The noun is a literal, or made by `countable`, so that the catalogues have it."""
    return trn(*plural_forms(noun), count)


def plural_forms(noun: str) -> tuple[str, str]:
    return f"{{count:,}} {noun}", f"{{count:,}} {noun}{'es' if noun.endswith('ch') else 's'}"


def countable(noun: str) -> str:
    return noun


def listed(items: Sequence[str]) -> str:
    if len(items) < 2:
        return "".join(items)
    return tr("{most} and {last}", most=tr(", ").join(items[:-1]), last=items[-1])


def numbered_requests(numbers: Sequence[str]) -> str:
    return trn("request {numbers}", "requests {numbers}", len(numbers), numbers=listed(numbers))


def sentence(words: str) -> str:
    return tr("{words}.", words=words)


def whole_percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def figure(tokens: int | None, precision: Precision = "tokenizer") -> str:
    if tokens is None:
        return tr("unknown")
    return f"~{tokens:,}" if precision == "estimate" and tokens else f"{tokens:,}"


def signed(tokens: float | None) -> str:
    if tokens is None:
        return ""
    return f"{round(tokens):+,}" if round(tokens) else "0"


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def dollars(amount: float) -> str:
    if 0 < amount < 0.00005:
        return "<$0.0001"
    return f"${amount:,.2f}" if amount >= 1 or amount == 0 else f"${amount:.4f}"


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if minutes < 120:
        return plural(minutes, "minute")
    return plural(round(minutes / 60), "hour") if minutes < 48 * 60 else plural(round(minutes / 1440), "day")


def status_phrase(answer: Answer) -> str:
    return freshness_phrase(answer.status != "none", answer.stale_reasons)


def freshness_phrase(is_measured: bool, stale_reasons: Sequence[str]) -> str:
    if is_measured and stale_reasons:
        return tr("last measured; since then: {reasons}", reasons=reasons_phrase(stale_reasons))
    return tr("current") if is_measured else tr("no measurement yet")
