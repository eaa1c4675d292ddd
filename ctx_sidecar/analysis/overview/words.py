"""The overview in words, for the terminal and for editors."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime

from ctx_sidecar.analysis.cost import total_cost_phrase
from ctx_sidecar.core.text.page import Heading, PageItem, Paragraph, Styled, Table, TableRow
from ctx_sidecar.core.text.wording import CATEGORY_LABELS, plural, short_count, whole_percent
from ctx_sidecar.protocol.overview import (
    EvidentCause,
    Intake,
    IntakeKind,
    Offer,
    OfferKind,
    Overview,
    SetupCost,
)

_OFFER_TITLES: dict[OfferKind, str] = {
    "connector": "connector",
    "tool": "tool",
    "skill": "skill's listing",
    "instructions": "instruction file",
}
_INTAKE_TITLES: dict[IntakeKind, str] = {"command": "command", "file": "file", "tool": "other results"}
_CAUSES: dict[EvidentCause, str] = {
    "idle": "after a long pause",
    "modelChange": "after a change of model",
    "compaction": "after a compaction",
    "other": "other; `timeline` names them",
}


class OverviewWords:
    """`title_of` gives a kernel's name on screen, and `home` is the folder that is shown as ~."""

    def __init__(self, found: Overview, top: int, title_of: Callable[[str], str], home: str) -> None:
        self._found, self._top, self._title_of, self._home = found, top, title_of, home

    def page(self) -> Iterator[PageItem]:
        found = self._found
        where = f"in {self._short(found.cwd)}" if found.cwd else "on this machine"
        when = f" since {_local(found.since):%Y-%m-%d %H:%M}" if found.since else ""
        yield Heading(f"{plural(found.session_count, 'session')} {where}{when}")
        if not found.session_count:
            yield Paragraph("--all looks at every folder. `ctx-sidecar doctor` shows where it looked.")
        else:
            for section in (self._totals, self._setups, self._offers, self._intake, self._losses):
                yield from section()
        if found.problems:
            yield Heading("Not wholly read")
            yield from (Paragraph(problem.message) for problem in found.problems)
        if found.session_count:
            yield from self._savings()

    def _totals(self) -> Iterator[PageItem]:
        found = self._found
        paid = f" They cost {total_cost_phrase(found.cost)}." if found.cost else ""
        yield Paragraph(f"{plural(found.requests, 'request')} sent {_count(found.sent)} tokens.{paid}")
        if share := found.subagents:
            part = whole_percent(share.sent / found.sent)
            yield Paragraph(f"{plural(share.count, 'subagent')} sent {part} of that.")

    def _setups(self) -> Iterator[PageItem]:
        setups = self._found.setups
        known, shown = sum(setup.sessions for setup in setups), setups[: self._top]
        yield Heading(f"What a new session pays before any work{self._resting_on(known)}")
        if not known:
            yield Paragraph("No session that began in this period shows it.")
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
        yield Table("><><", [_titles("tokens", "change", "sessions", ""), *rows])
        if len(setups) > self._top:
            yield Paragraph(f"--top {len(setups)} lists them all.")
        if any(setup.basis == "remainder" for setup in shown):
            yield _aside("Each is a first request's reported input, less an estimate of its messages.")
        for setup in shown if self._found.cwd else ():
            shares = [
                f"{CATEGORY_LABELS[each.category].lower()} ~{_count(each.tokens)}" for each in setup.known
            ]
            if shares:
                yield Paragraph(f"On record for {self._place(setup.kernel, setup.cwd)}: {', '.join(shares)}.")

    def _offers(self) -> Iterator[PageItem]:
        found = self._found
        yield Heading(f"Carried with every request{self._resting_on(found.coverage.offers)}")
        has_several_kernels = len({offer.kernel for offer in found.offers}) > 1
        rows: list[TableRow] = []
        for kind, title in _OFFER_TITLES.items():
            if offers := [offer for offer in found.offers if offer.kind == kind]:
                rows.append(_titles("each", "in all", "cost", "sessions", "used in", title))
                rows += [*(self._offer_row(offer, has_several_kernels) for offer in offers), ("",) * 6]
        yield Table(">>>>><", rows[:-1])
        if found.coverage.offers < found.session_count or all(offer.kind != "tool" for offer in found.offers):
            yield _aside("Many transcripts leave these out; `ctx-sidecar doctor` says how to record them.")

    def _offer_row(self, offer: Offer, with_kernel: bool) -> TableRow:
        notes = [self._title_of(offer.kernel)] if with_kernel else []
        notes += [plural(offer.uses, "load" if offer.kind == "skill" else "call")] if offer.uses else []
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
        yield Heading(f"What brought the most tokens{self._resting_on(found.coverage.intake)}")
        rows: list[TableRow] = []
        for kind, title in _INTAKE_TITLES.items():
            if some := [each for each in found.intake if each.kind == kind]:
                rows += [
                    _titles("tokens", "results", "sessions", title),
                    *map(self._intake_row, some),
                    ("",) * 4,
                ]
        yield Table(">>><", rows[:-1])

    def _intake_row(self, each: Intake) -> TableRow:
        where = f" (in {_last_folders(each.cwd, 1)})" if each.cwd and each.cwd != self._found.cwd else ""
        return f"~{_count(each.tokens)}", f"{each.results:,}", f"{each.sessions:,}", each.name + where

    def _losses(self) -> Iterator[PageItem]:
        found = self._found
        yield Heading("Compactions")
        count, sessions = found.compactions.count, found.compactions.sessions
        among = plural(found.session_count, "session")
        yield Paragraph(f"{count:,}, in {sessions:,} of {among}." if count else "None.")
        if not found.coverage.cache:
            return
        yield Heading(f"Cache breaks{self._resting_on(found.coverage.cache)}")
        rows = [_titles("breaks", "sessions", "tokens", "extra cost", "")]
        for each in found.cache_breaks:
            cost = _cents(each.cost.dollars, "over " if each.cost.unpriced else "") if each.cost else ""
            rows.append(
                (f"{each.count:,}", f"{each.sessions:,}", _count(each.lost), cost, _CAUSES[each.cause])
            )
        yield Table(">>>><", rows) if found.cache_breaks else Paragraph("None.")

    def _savings(self) -> Iterator[PageItem]:
        yield Heading("What would save the most")
        if not self._found.savings:
            yield Paragraph("Nothing on record stands out.")
        rows: list[TableRow] = []
        for number, saving in enumerate(self._found.savings, start=1):
            paid = f", {_cents(saving.dollars)}" if saving.dollars else ""
            rows += [
                (f"{number}.", Styled(f"{saving.title} ({self._place(saving.kernel, saving.cwd)})", "bold")),
                ("", f"{saving.evidence} Carrying that came to about {_count(saving.tokens)} tokens{paid}."),
                ("", saving.step),
            ]
        yield Table("><", rows)

    def _resting_on(self, known: int) -> str:
        return f" (from {known:,} of {plural(self._found.session_count, 'session')})"

    def _place(self, kernel: str, cwd: str | None) -> str:
        where = f" in {_last_folders(self._short(cwd), 2)}" if cwd and cwd != self._found.cwd else ""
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
    change, since = setup.tokens - setup.earlier, f"since {_local(setup.earlier_at):%Y-%m-%d}"
    if abs(change) * 50 < setup.earlier:  # within the error of the estimate
        return f"none {since}"
    return f"{'+' if change > 0 else '-'}{_count(abs(change))} {since}"


def _count(tokens: int) -> str:
    return f"{tokens / 1e9:.2f}B" if tokens >= 999_500_000 else short_count(tokens)


def _cents(amount: float | None, mark: str = "") -> str:
    if amount is None:
        return ""
    return "<$0.01" if amount < 0.005 else f"{mark}${amount:,.2f}"


def _local(moment: str) -> datetime:
    return datetime.fromisoformat(moment).astimezone()
