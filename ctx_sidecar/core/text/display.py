"""The status item's words and level. Editors only draw them."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.branch.freshness import Assessment
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.core.text.language import Labels, marked, tr, voice
from ctx_sidecar.core.text.wording import (
    freshness_phrase,
    one_line,
    reason_label,
    reasons_phrase,
    short_count,
)
from ctx_sidecar.core.window import Capacity
from ctx_sidecar.protocol.base import Activity, Problem
from ctx_sidecar.protocol.usage import ActiveSession, Display, Level, Sample, SetupOffer

_BUSY_MARK = "…"
_LONGEST_TITLE_IN_ITEM = 24
_ORIGINS = Labels[str](
    {
        "setting": marked("your settings"),
        "catalog": marked("the model catalogue"),
        "kernel": marked("the kernel's defaults or configuration"),
    }
)


class SessionName(Struct, frozen=True):
    """What tells a session from the others of its folder."""

    kernel_title: str
    is_subagent: bool
    title: str | None

    @property
    def agent(self) -> str:
        return one_line(
            tr("{kernel} subagent", kernel=self.kernel_title) if self.is_subagent else self.kernel_title
        )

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


def no_session() -> Display:
    tooltip = tr("No agent session was found for this folder.")
    if voice().advises_commands:
        tooltip += "\n" + tr("`ctx-sidecar doctor` shows where it looked.")
    status = freshness_phrase(False, ())
    return Display(status, tooltip, "ok", status=status)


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
    return SetupOffer(kernel, tr("Set up {kernel} to record its window", kernel=kernel_title))


def next_request_line(tokens: int) -> str:
    return tr("Next request: about {tokens:,} tokens (an estimate).", tokens=tokens)


def _text(facts: StatusFacts) -> str:
    sample, reasons = facts.assessment.sample, facts.assessment.stale_reasons
    busy = f" {_BUSY_MARK}" if facts.activity == "working" else ""
    if sample is None:
        return tr("no measurement yet") + busy
    if "compaction" in reasons:
        if facts.next_used is None:
            return tr("compacted, last measured {used}", used=short_count(sample.used)) + busy
        return tr("~{used} (estimate after compaction)", used=short_count(facts.next_used)) + busy
    figure = _figure(sample, facts.capacity, "modelChange" not in reasons)
    if busy or not reasons:
        return figure + busy
    warning = tr(", may not fit") if facts.will_not_fit else ""
    return tr("last measured {figure} ({reason})", figure=figure, reason=reason_label(reasons[0]) + warning)


def _figure(sample: Sample, capacity: Capacity, is_live_model: bool) -> str:
    used, assumed, limit = short_count(sample.used), capacity.assumed, capacity.live.nearest
    if limit and limit.is_compaction and is_live_model:
        end = tr("(to assumed compaction)") if limit.is_assumed else tr("(to compaction)")
        figure = f"{used}/{short_count(limit.tokens)} {100 * sample.used / limit.tokens:.0f}% {end}"
    elif sample.size and sample.percent is not None:
        figure = f"{used}/{short_count(sample.size)} {sample.percent:.0f}%"
    elif assumed:
        figure = f"{used}/{short_count(assumed.size)} {tr('(assumed)')} {assumed.percent:.0f}%"
    else:
        figure = tr("{used} tokens", used=used)
    return tr("~{figure} (kernel's estimate)", figure=figure) if sample.source == "kernel" else figure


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
        yield tr("No measurement yet: no request on this branch has reported its size.")
    if facts.next_used is not None and (facts.has_shrunk or level != "ok"):
        yield next_request_line(facts.next_used)
    if facts.will_not_fit:
        window = facts.capacity.live.window
        yield tr(
            "The next request may not fit the {window:,}-token window of {model}.",
            window=window,
            model=identity.model,
        )
    if point := facts.capacity.live.compact_at:
        yield tr("{kernel} compacts by itself at {point:,} tokens.", kernel=title, point=point)
    elif point := facts.capacity.live.assumed_compact_at:
        yield tr(
            "{kernel} is assumed to compact by itself at {point:,} tokens, as it does by default.",
            kernel=title,
            point=point,
        )
    yield tr(
        "{kernel} session {id}, model {model}.",
        kernel=title,
        id=identity.session_id,
        model=identity.model or tr("unknown"),
    )
    if facts.other_active:
        kernels = ", ".join(sorted({other.kernel for other in facts.other_active}))
        yield tr(
            "Other active sessions here: {count} ({kernels}).", count=len(facts.other_active), kernels=kernels
        )
    yield from (problem.message for problem in facts.problems[:3])


def _about_sample(facts: StatusFacts, sample: Sample) -> Iterator[str]:
    reasons, assumed = facts.assessment.stale_reasons, facts.capacity.assumed
    amount = tr("{used:,} tokens", used=sample.used)
    if sample.size:
        amount = tr(
            "{used:,} of {size:,} tokens ({percent:.1f}%)",
            used=sample.used,
            size=sample.size,
            percent=sample.percent,
        )
    when = tr("Last measured") if reasons else tr("Current")
    whose = (
        tr("as the provider reported it") if sample.source == "provider" else tr("the kernel's own estimate")
    )
    yield tr(
        "{when}: {amount} on {model}, {whose}.", when=when, amount=amount, model=sample.model, whose=whose
    )
    if reasons:
        yield tr("Since then: {reasons}.", reasons=reasons_phrase(reasons))
    if assumed:
        yield tr(
            "The window of {size:,} tokens is assumed, from {origin}.",
            size=assumed.size,
            origin=_ORIGINS[assumed.source],
        )
    is_unknown = sample.size is None and assumed is None and facts.capacity.live.window is None
    if not voice().advises_commands:
        yield from [tr("No window was recorded.")] if is_unknown else []
    elif sample.size is None and facts.setup:
        yield tr(
            "No window was recorded. To record it, run: ctx-sidecar setup {kernel}", kernel=facts.setup.kernel
        )
    elif is_unknown:
        yield tr(
            "No window was recorded. Give one under `windows` in the settings; see `ctx-sidecar doctor`."
        )
