"""The status item's words and level. Editors only draw them."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.branch.freshness import Assessment
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.core.text.wording import freshness_phrase, one_line, reason_label, short_count
from ctx_sidecar.core.window import Capacity
from ctx_sidecar.protocol.base import Activity, Problem
from ctx_sidecar.protocol.usage import ActiveSession, Display, Level, Sample, SetupOffer

_BUSY_MARK = "…"
_LONGEST_TITLE_IN_ITEM = 24
_ORIGINS = {"setting": "your settings", "catalog": "the model catalogue", "kernel": "the kernel's defaults"}

NO_SESSION = Display(
    "no measurement yet",
    "No agent session was found for this folder.\n`ctx-sidecar doctor` shows where it looked.",
    "ok",
    status=freshness_phrase(False, ()),
)


class SessionName(Struct, frozen=True):
    """What tells a session from the others of its folder."""

    kernel_title: str
    is_subagent: bool
    title: str | None

    @property
    def agent(self) -> str:
        return one_line(f"{self.kernel_title} subagent" if self.is_subagent else self.kernel_title)

    def phrase(self) -> str:
        """For example: Claude Code subagent "Find the callers"."""
        return f'{self.agent} "{one_line(self.title, 120)}"' if self.title else self.agent


class StatusFacts(Struct, frozen=True):
    assessment: Assessment
    activity: Activity
    kernel_title: str
    capacity: Capacity
    next_used: int | None
    outgrown_estimate: int  # while `next` is recounted, the last one, which keeps the level from blinking
    setup: SetupOffer | None
    other_active: list[ActiveSession]
    problems: list[Problem]

    @property
    def has_shrunk(self) -> bool:
        """Whether the sample no longer says even roughly how full the context is."""
        reasons = self.assessment.stale_reasons
        return "compaction" in reasons or ("historyRewritten" in reasons and self.next_used is not None)

    @property
    def load(self) -> int:
        sample = self.assessment.sample
        return max(
            sample.used if sample and not self.has_shrunk else 0, self.next_used or self.outgrown_estimate
        )

    @property
    def will_not_fit(self) -> bool:
        return self.capacity.live.window is not None and self.load > self.capacity.live.window


def display(facts: StatusFacts, settings: Settings) -> Display:
    text = f"{facts.kernel_title} {_text(facts)}"
    level = _level(facts, settings)
    status = freshness_phrase(facts.assessment.sample is not None, facts.assessment.stale_reasons)
    return Display(one_line(text), "\n".join(map(one_line, _tooltip(facts, level))), level, status=status)


def titled(plain: Display, name: SessionName) -> Display:
    """The same display, naming the session where it named only the kernel."""
    if not (name.title or name.is_subagent):
        return plain
    text = name.agent + plain.text.removeprefix(one_line(name.kernel_title))
    # The title comes last, so that it is what a narrow status line cuts off.
    text += f" · {one_line(name.title, _LONGEST_TITLE_IN_ITEM)}" if name.title else ""
    title = one_line(name.title) if name.title else None
    return replace(plain, text=text, tooltip=f"{name.phrase()}\n{plain.tooltip}", title=title)


def setup_offer(kernel: str, kernel_title: str) -> SetupOffer:
    return SetupOffer(kernel, f"Set up {kernel_title} to record its window")


def next_request_line(tokens: int) -> str:
    return f"Next request: about {tokens:,} tokens (an estimate)."


def _text(facts: StatusFacts) -> str:
    sample, reasons = facts.assessment.sample, facts.assessment.stale_reasons
    busy = f" {_BUSY_MARK}" if facts.activity == "working" else ""
    if sample is None:
        return f"no measurement yet{busy}"
    if "compaction" in reasons:
        if facts.next_used is None:
            return f"compacted, last measured {short_count(sample.used)}{busy}"
        return f"~{short_count(facts.next_used)} (estimate after compaction){busy}"
    figure = _figure(sample, facts.capacity, "modelChange" not in reasons)
    if busy or not reasons:
        return figure + busy
    warning = ", may not fit" if facts.will_not_fit else ""
    return f"last measured {figure} ({reason_label(reasons[0])}{warning})"


def _figure(sample: Sample, capacity: Capacity, is_live_model: bool) -> str:
    used, assumed, limit = short_count(sample.used), capacity.assumed, capacity.live.nearest
    if limit and limit.is_compaction and is_live_model:
        name = "assumed compaction" if limit.is_assumed else "compaction"
        figure = f"{used}/{short_count(limit.tokens)} {100 * sample.used / limit.tokens:.0f}% (to {name})"
    elif sample.size and sample.percent is not None:
        figure = f"{used}/{short_count(sample.size)} {sample.percent:.0f}%"
    elif assumed:
        figure = f"{used}/{short_count(assumed.size)} (assumed) {assumed.percent:.0f}%"
    else:
        figure = f"{used} tokens"
    return f"~{figure} (kernel's estimate)" if sample.source == "kernel" else figure


def _level(facts: StatusFacts, settings: Settings) -> Level:
    limit = facts.capacity.live.nearest
    if limit is None or "transcriptGone" in facts.assessment.events:
        return "ok"
    percent = 100 * facts.load / limit.tokens
    if percent >= settings.critical_percent:
        return "critical"
    return "warning" if percent >= settings.warning_percent else "ok"


def _tooltip(facts: StatusFacts, level: Level) -> Iterator[str]:
    title, identity = facts.kernel_title, facts.assessment.identity
    if sample := facts.assessment.sample:
        yield from _about_sample(facts, sample)
    else:
        yield "No measurement yet: no request on this branch has reported its size."
    if facts.next_used is not None and (facts.has_shrunk or level != "ok"):
        yield next_request_line(facts.next_used)
    if facts.will_not_fit:
        window = facts.capacity.live.window
        yield f"The next request may not fit the {window:,}-token window of {identity.model}."
    if point := facts.capacity.live.compact_at:
        yield f"{title} compacts by itself at {point:,} tokens."
    elif point := facts.capacity.live.assumed_compact_at:
        yield f"{title} is assumed to compact by itself at {point:,} tokens, as it does by default."
    yield f"{title} session {identity.session_id}, model {identity.model or 'unknown'}."
    if facts.other_active:
        kernels = ", ".join(sorted({other.kernel for other in facts.other_active}))
        yield f"Other active sessions here: {len(facts.other_active)} ({kernels})."
    yield from (problem.message for problem in facts.problems[:3])


def _about_sample(facts: StatusFacts, sample: Sample) -> Iterator[str]:
    reasons, assumed = facts.assessment.stale_reasons, facts.capacity.assumed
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
    if sample.size is None and facts.setup:
        yield f"No window was recorded. To record it, run: ctx-sidecar setup {facts.setup.kernel}"
    elif sample.size is None and assumed is None and facts.capacity.live.window is None:
        yield "No window was recorded. Give one under `windows` in the settings; see `ctx-sidecar doctor`."
