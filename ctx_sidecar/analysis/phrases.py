"""Amounts in words, the same in the terminal and in the panel."""

from collections.abc import Sequence

from ctx_sidecar.core.answers import Answer
from ctx_sidecar.core.prompt import Precision
from ctx_sidecar.core.wording import reason_label


def plural(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith("ch") else "s"
    return f"{count:,} {noun}{ending}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def whole_percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def figure(tokens: int | None, precision: Precision = "tokenizer") -> str:
    if tokens is None:
        return "unknown"
    return f"~{tokens:,}" if precision == "estimate" and tokens else f"{tokens:,}"


def signed(tokens: float) -> str:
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
    if answer.status == "stale":
        return f"last measured; since then: {', '.join(map(reason_label, answer.stale_reasons))}"
    return "current" if answer.status == "current" else "no measurement yet"
