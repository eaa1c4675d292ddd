"""The overview in words, for the terminal and for editors."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime

from ctx_sidecar.analysis.cost import total_cost_phrase
from ctx_sidecar.core.text.language import Labels, marked, tr, voice
from ctx_sidecar.core.text.page import Heading, PageItem, Paragraph, Styled, Table, TableRow
from ctx_sidecar.core.text.wording import CATEGORY_LABELS, countable, plural, short_count, whole_percent
from ctx_sidecar.protocol.overview import (
    EvidentCause,
    Intake,
    IntakeKind,
    Offer,
    OfferKind,
    Overview,
    SetupCost,
)

_OFFER_TITLES = Labels[OfferKind](
    {
        "connector": marked("connector"),
        "tool": marked("tool"),
        "skill": marked("skill's listing"),
        "instructions": marked("instruction file"),
    }
)
_INTAKE_TITLES = Labels[IntakeKind](
    {"command": marked("command"), "file": marked("file"), "tool": marked("other results")}
)
_CAUSES = Labels[EvidentCause](
    {
        "idle": marked("after a long pause"),
        "modelChange": marked("after a change of model"),
        "compaction": marked("after a compaction"),
        "other": marked("other"),
    }
)


class OverviewWords:
    """`title_of` gives a kernel's name on screen, and `home` is the folder that is shown as ~."""

    def __init__(self, found: Overview, top: int, title_of: Callable[[str], str], home: str) -> None:
        self._found, self._top, self._title_of, self._home = found, top, title_of, home

    def page(self) -> Iterator[PageItem]:
        found = self._found
        where = tr("in {place}", place=self._short(found.cwd)) if found.cwd else tr("on this machine")
        when = tr(" since {since:%Y-%m-%d %H:%M}", since=_local(found.since)) if found.since else ""
        yield Heading(f"{plural(found.session_count, 'session')} {where}{when}")
        if not found.session_count and voice().advises_commands:
            yield Paragraph(tr("--all looks at every folder. `ctx-sidecar doctor` shows where it looked."))
        if found.session_count:
            for section in (self._totals, self._setups, self._offers, self._intake, self._losses):
                yield from section()
        if found.problems:
            yield Heading(tr("Not wholly read"))
            yield from (Paragraph(problem.message) for problem in found.problems)
        if found.session_count:
            yield from self._savings()

    def _totals(self) -> Iterator[PageItem]:
        found = self._found
        paid = tr(" They cost {cost}.", cost=total_cost_phrase(found.cost)) if found.cost else ""
        yield Paragraph(
            tr(
                "{requests} sent {sent} tokens.{paid}",
                requests=plural(found.requests, "request"),
                sent=_count(found.sent),
                paid=paid,
            )
        )
        if share := found.subagents:
            part = whole_percent(share.sent / found.sent)
            yield Paragraph(
                tr("{subagents} sent {share} of that.", subagents=plural(share.count, "subagent"), share=part)
            )

    def _setups(self) -> Iterator[PageItem]:
        setups = self._found.setups
        known, shown = sum(setup.sessions for setup in setups), setups[: self._top]
        yield Heading(tr("What a new session pays before any work{basis}", basis=self._resting_on(known)))
        if not known:
            yield Paragraph(tr("No session that began in this period shows it."))
            return
        rows = [
            (
                f"~{_count(each.tokens)}",
                _growth(each),
                f"{each.sessions:,}",
                self._place(each.kernel, each.cwd),
            )
            for each in shown
        ]
        yield Table("><><", [_titles(tr("tokens"), tr("change"), tr("sessions"), ""), *rows])
        if len(setups) > self._top and voice().advises_commands:
            yield Paragraph(tr("--top {count} lists them all.", count=len(setups)))
        if any(setup.basis == "remainder" for setup in shown):
            yield _aside(tr("Each is a first request's reported input, less an estimate of its messages."))
        for setup in shown if self._found.cwd else ():
            shares = [
                f"{CATEGORY_LABELS[each.category].lower()} ~{_count(each.tokens)}" for each in setup.known
            ]
            if shares:
                yield Paragraph(
                    tr(
                        "On record for {place}: {names}.",
                        place=self._place(setup.kernel, setup.cwd),
                        names=", ".join(shares),
                    )
                )

    def _offers(self) -> Iterator[PageItem]:
        found = self._found
        yield Heading(tr("Carried with every request{basis}", basis=self._resting_on(found.coverage.offers)))
        has_several_kernels = len({offer.kernel for offer in found.offers}) > 1
        rows: list[TableRow] = []
        for kind, title in _OFFER_TITLES.items():
            if offers := [offer for offer in found.offers if offer.kind == kind]:
                rows.append(
                    _titles(tr("each"), tr("in all"), tr("cost"), tr("sessions"), tr("used in"), title)
                )
                rows += [*(self._offer_row(offer, has_several_kernels) for offer in offers), ("",) * 6]
        yield Table(">>>>><", rows[:-1])
        if found.coverage.offers < found.session_count or all(offer.kind != "tool" for offer in found.offers):
            how = tr("; `ctx-sidecar doctor` says how to record them") if voice().advises_commands else ""
            yield _aside(tr("Many transcripts leave these out{how}.", how=how))

    def _offer_row(self, offer: Offer, with_kernel: bool) -> TableRow:
        notes = [self._title_of(offer.kernel)] if with_kernel else []
        notes += (
            [plural(offer.uses, countable("load") if offer.kind == "skill" else countable("call"))]
            if offer.uses
            else []
        )
        return (
            f"~{_count(offer.tokens)}",
            f"~{_count(offer.carried)}",
            _cents(offer.dollars, "~"),
            f"{offer.sessions:,}",
            "" if offer.used_in is None else f"{offer.used_in:,}",
            f"{offer.name} ({', '.join(notes)})" if notes else offer.name,
        )

    def _intake(self) -> Iterator[PageItem]:
        found = self._found
        if not found.intake:
            return
        yield Heading(
            tr("What brought the most tokens{basis}", basis=self._resting_on(found.coverage.intake))
        )
        rows: list[TableRow] = []
        for kind, title in _INTAKE_TITLES.items():
            if some := [each for each in found.intake if each.kind == kind]:
                rows += [
                    _titles(tr("tokens"), tr("results"), tr("sessions"), title),
                    *map(self._intake_row, some),
                    ("",) * 4,
                ]
        yield Table(">>><", rows[:-1])

    def _intake_row(self, each: Intake) -> TableRow:
        where = (
            tr(" (in {place})", place=_last_folders(each.cwd, 1))
            if each.cwd and each.cwd != self._found.cwd
            else ""
        )
        return f"~{_count(each.tokens)}", f"{each.results:,}", f"{each.sessions:,}", each.name + where

    def _losses(self) -> Iterator[PageItem]:
        found = self._found
        yield Heading(tr("Compactions"))
        count, sessions = found.compactions.count, found.compactions.sessions
        among = plural(found.session_count, "session")
        yield Paragraph(
            tr("{count:,}, in {sessions:,} of {among}.", count=count, sessions=sessions, among=among)
            if count
            else tr("None.")
        )
        if not found.coverage.cache:
            return
        yield Heading(tr("Cache breaks{basis}", basis=self._resting_on(found.coverage.cache)))
        rows = [_titles(tr("breaks"), tr("sessions"), tr("tokens"), tr("extra cost"), "")]
        for each in found.cache_breaks:
            cost = _cents(each.cost.dollars, tr("over ") if each.cost.unpriced else "") if each.cost else ""
            cause = _CAUSES[each.cause]
            cause += (
                tr("; `timeline` names them") if each.cause == "other" and voice().advises_commands else ""
            )
            rows.append((f"{each.count:,}", f"{each.sessions:,}", _count(each.lost), cost, cause))
        yield Table(">>>><", rows) if found.cache_breaks else Paragraph(tr("None."))

    def _savings(self) -> Iterator[PageItem]:
        yield Heading(tr("What would save the most"))
        if not self._found.savings:
            yield Paragraph(tr("Nothing on record stands out."))
        rows: list[TableRow] = []
        for number, saving in enumerate(self._found.savings, start=1):
            paid = f", {_cents(saving.dollars)}" if saving.dollars else ""
            rows += [
                (f"{number}.", Styled(f"{saving.title} ({self._place(saving.kernel, saving.cwd)})", "bold")),
                (
                    "",
                    tr(
                        "{evidence} Carrying that came to about {tokens} tokens{paid}.",
                        evidence=saving.evidence,
                        tokens=_count(saving.tokens),
                        paid=paid,
                    ),
                ),
                ("", saving.step),
            ]
        yield Table("><", rows)

    def _resting_on(self, known: int) -> str:
        return tr(
            " (from {known:,} of {sessions})",
            known=known,
            sessions=plural(self._found.session_count, "session"),
        )

    def _place(self, kernel: str, cwd: str | None) -> str:
        where = (
            tr(" in {place}", place=_last_folders(self._short(cwd), 2))
            if cwd and cwd != self._found.cwd
            else ""
        )
        return self._title_of(kernel) + where

    def _short(self, folder: str) -> str:
        inside = folder.removeprefix(self._home)
        return f"~{inside}" if inside != folder and inside[:1] in ("", "/", "\\") else folder


def _titles(*words: str) -> TableRow:
    return [Styled(word, "dim") for word in words]


def _aside(text: str) -> Paragraph:
    return Paragraph(Styled(text, "dim"))


def _last_folders(folder: str, count: int) -> str:
    return "/".join(re.split(r"[\\/]", folder)[-count:])


def _growth(setup: SetupCost) -> str:
    if setup.earlier is None or setup.earlier_at is None:
        return ""
    change, since = (
        setup.tokens - setup.earlier,
        tr("since {date:%Y-%m-%d}", date=_local(setup.earlier_at)),
    )
    if abs(change) * 50 < setup.earlier:  # within the error of the estimate
        return tr("none {since}", since=since)
    return f"{'+' if change > 0 else '-'}{_count(abs(change))} {since}"


def _count(tokens: int) -> str:
    return f"{tokens / 1e9:.2f}B" if tokens >= 999_500_000 else short_count(tokens)


def _cents(amount: float | None, mark: str = "") -> str:
    if amount is None:
        return ""
    return "<$0.01" if amount < 0.005 else f"{mark}${amount:,.2f}"


def _local(moment: str) -> datetime:
    return datetime.fromisoformat(moment).astimezone()
