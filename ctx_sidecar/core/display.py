"""The status item's words and level. Editors only draw them."""

from collections.abc import Iterator

from msgspec import Struct

from ctx_sidecar.core.answers import ActiveSession, Activity, Display, Level, Sample
from ctx_sidecar.core.capacity import Capacity
from ctx_sidecar.core.problems import Problem
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.core.standing import Standing
from ctx_sidecar.core.wording import one_line, reason_label, short_count

_BUSY_MARK = "…"
_ORIGINS = {"setting": "your settings", "catalog": "the model catalogue", "kernel": "the kernel's defaults"}

NO_SESSION = Display(
    "no measurement yet",
    "No agent session was found for this folder.\n`ctx-sidecar doctor` shows where it looked.",
    "ok",
)


class Situation(Struct, frozen=True):
    standing: Standing
    activity: Activity
    kernel_title: str
    capacity: Capacity
    next_used: int | None
    outgrown_estimate: int  # while `next` is recounted, the last one, which keeps the level from blinking
    window_command: str | None  # the command that would record the window
    other_active: list[ActiveSession]
    problems: list[Problem]

    @property
    def has_shrunk(self) -> bool:
        """Whether the sample no longer says even roughly how full the context is."""
        reasons = self.standing.stale_reasons
        return "compaction" in reasons or ("historyRewritten" in reasons and self.next_used is not None)

    @property
    def load(self) -> int:
        sample = self.standing.sample
        return max(
            sample.used if sample and not self.has_shrunk else 0, self.next_used or self.outgrown_estimate
        )

    @property
    def will_not_fit(self) -> bool:
        return self.capacity.window is not None and self.load > self.capacity.window


def display(situation: Situation, settings: Settings) -> Display:
    text = f"{situation.kernel_title} {_text(situation)}"
    level = _level(situation, settings)
    return Display(one_line(text), "\n".join(map(one_line, _tooltip(situation, level))), level)


def next_request_line(tokens: int) -> str:
    return f"Next request: about {tokens:,} tokens (an estimate)."


def _text(situation: Situation) -> str:
    sample, reasons = situation.standing.sample, situation.standing.stale_reasons
    busy = f" {_BUSY_MARK}" if situation.activity == "working" else ""
    if sample is None:
        return f"no measurement yet{busy}"
    if "compaction" in reasons:
        if situation.next_used is None:
            return f"compacted, last measured {short_count(sample.used)}{busy}"
        return f"~{short_count(situation.next_used)} (estimate after compaction){busy}"
    figure = _figure(sample, situation.capacity, "modelChange" not in reasons)
    if busy or not reasons:
        return figure + busy
    warning = ", may not fit" if situation.will_not_fit else ""
    return f"last measured {figure} ({reason_label(reasons[0])}{warning})"


def _figure(sample: Sample, capacity: Capacity, is_live_model: bool) -> str:
    used, assumed, point = short_count(sample.used), capacity.assumed, capacity.early_compaction
    if point and is_live_model:
        limit = "compaction" if capacity.compact_at else "assumed compaction"
        figure = f"{used}/{short_count(point)} {100 * sample.used / point:.0f}% (to {limit})"
    elif sample.size and sample.percent is not None:
        figure = f"{used}/{short_count(sample.size)} {sample.percent:.0f}%"
    elif assumed:
        figure = f"{used}/{short_count(assumed.size)} (assumed) {assumed.percent:.0f}%"
    else:
        figure = f"{used} tokens"
    return f"~{figure} (kernel's estimate)" if sample.source == "kernel" else figure


def _level(situation: Situation, settings: Settings) -> Level:
    limit = situation.capacity.limit
    if limit is None or "transcriptGone" in situation.standing.events:
        return "ok"
    percent = 100 * situation.load / limit
    if percent >= settings.critical_percent:
        return "critical"
    return "warning" if percent >= settings.warning_percent else "ok"


def _tooltip(situation: Situation, level: Level) -> Iterator[str]:
    standing, identity = situation.standing, situation.standing.identity
    if standing.sample:
        yield from _about_sample(situation, standing.sample)
    else:
        yield "No measurement yet: no request on this branch has reported its size."
    if situation.next_used is not None and (situation.has_shrunk or level != "ok"):
        yield next_request_line(situation.next_used)
    if situation.will_not_fit:
        window = situation.capacity.window
        yield f"The next request may not fit the {window:,}-token window of {identity.model}."
    yield from _about_compaction(situation.kernel_title, situation.capacity)
    yield f"{situation.kernel_title} session {identity.session_id}, model {identity.model or 'unknown'}."
    if situation.other_active:
        kernels = ", ".join(sorted({other.kernel for other in situation.other_active}))
        yield f"Other active sessions here: {len(situation.other_active)} ({kernels})."
    yield from (problem.message for problem in situation.problems[:3])


def _about_compaction(kernel_title: str, capacity: Capacity) -> Iterator[str]:
    if capacity.compact_at:
        yield f"{kernel_title} compacts by itself at {capacity.compact_at:,} tokens."
    elif point := capacity.assumed_compact_at:
        yield f"{kernel_title} is assumed to compact by itself at {point:,} tokens, as it does by default."


def _about_sample(situation: Situation, sample: Sample) -> Iterator[str]:
    reasons, assumed = situation.standing.stale_reasons, situation.capacity.assumed
    amount = f"{sample.used:,} tokens"
    if sample.size:
        amount = f"{sample.used:,} of {sample.size:,} tokens ({sample.percent:.1f}%)"
    when = "Last measured" if reasons else "Current"
    whose = "as the provider reported it" if sample.source == "provider" else "the kernel's own estimate"
    yield f"{when}: {amount} on {sample.model}, {whose}."
    if reasons:
        yield f"Since then: {', '.join(map(reason_label, reasons))}."
    if assumed:
        yield f"The window of {assumed.size:,} tokens is assumed, from {_ORIGINS[assumed.source]}."
    if sample.size is None and situation.window_command:
        yield f"No window was recorded. To record it, run: {situation.window_command}"
    elif sample.size is None and assumed is None and situation.capacity.window is None:
        yield "No window was recorded. Give one under `windows` in the settings; see `ctx-sidecar doctor`."
