"""Summing the digests of many sessions, one at a time, over a period."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from statistics import median_low
from typing import TypeVar

from msgspec import Struct

from ctx_sidecar.analysis.cost import summed
from ctx_sidecar.analysis.overview.digest import Contents, Digest, FirstRequest, LostCache
from ctx_sidecar.analysis.overview.offers import OfferSums, Project, joined_sums
from ctx_sidecar.analysis.overview.savings import savings
from ctx_sidecar.analysis.subagents import SpendingSum
from ctx_sidecar.core.branch.entries import SessionInfo
from ctx_sidecar.core.json_values import iso_time
from ctx_sidecar.core.remedies import Remedies
from ctx_sidecar.protocol.base import Problem
from ctx_sidecar.protocol.overview import (
    BreakTotal,
    Compactions,
    Coverage,
    EvidentCause,
    Intake,
    IntakeKind,
    Offer,
    Overview,
    SetupCost,
    SetupShare,
)

_Row = TypeVar("_Row", Offer, Intake)
_SessionName = tuple[str, str]  # a kernel and an id

# A median of this many sessions is not thrown by one odd start.
_COMPARED_SESSIONS = 3


class _IntakeSum(Struct):
    tokens: int = 0
    results: int = 0
    sessions: set[_SessionName] = set()


class OverviewSums:
    def __init__(self, since: float) -> None:
        self._since = since
        self._all, self._subagents = SpendingSum(), SpendingSum()
        self._offers = OfferSums(since)
        self._firsts: dict[Project, list[FirstRequest]] = defaultdict(list)
        self._intake: dict[tuple[IntakeKind, str, str | None], _IntakeSum] = defaultdict(_IntakeSum)
        self._compactions: Counter[_SessionName] = Counter()
        self._breaks: dict[EvidentCause, list[tuple[_SessionName, LostCache]]] = defaultdict(list)
        self._sessions: set[_SessionName] = set()
        self._with_offers: set[_SessionName] = set()
        self._with_messages: set[_SessionName] = set()
        self._with_cache: set[_SessionName] = set()

    def add(self, info: SessionInfo, lead: SessionInfo, digest: Digest) -> None:
        """`lead` is the session that a subagent works for, and otherwise `info` itself."""
        requests = [request for request in digest.requests if request.at >= self._since]
        if not requests:
            return
        session, project = (lead.kernel, lead.parent_id or lead.id), (lead.kernel, lead.cwd)
        self._sessions.add(session)
        spent = requests + [call for call in digest.side_calls if call.at >= self._since]
        self._all.add(spent)
        if info.parent_id:
            self._subagents.add(spent)
        else:
            self._compactions[session] += sum(at >= self._since for at in digest.compactions)
        if digest.cache_breaks is not None:
            self._with_cache.add(session)
            for lost in digest.cache_breaks:
                if lost.at >= self._since:
                    self._breaks[lost.cause].append((session, lost))
        if contents := digest.contents:
            if self._offers.add(project, session[1], requests, contents):
                self._with_offers.add(session)
            self._add_intake(session, lead.cwd, contents)
            if not info.parent_id:
                self._add_setup(project, contents)

    def overview(
        self, cwd: str | None, top: int, remedies_of: Callable[[str], Remedies], problems: list[Problem]
    ) -> Overview:
        by_name = self._offers.by_name()
        offers = [joined_sums(sums.values()).as_offer(*key) for key, sums in by_name.items()]
        offers.sort(key=lambda offer: (-offer.carried, offer.name, offer.kernel))
        intake = sorted(self._intake.items(), key=lambda item: (-item[1].tokens, item[0][1]))
        setups = [_setup_cost(project, firsts) for project, firsts in self._firsts.items()]
        breaks = [_break_total(cause, found) for cause, found in self._breaks.items()]
        return Overview(
            cwd=cwd,
            since=iso_time(self._since) if self._since else None,
            session_count=len(self._sessions),
            requests=self._all.requests,
            sent=self._all.sent,
            cost=self._all.cost,
            subagents=self._subagents.as_share(),
            coverage=Coverage(len(self._with_offers), len(self._with_messages), len(self._with_cache)),
            setups=sorted(setups, key=lambda setup: (-setup.sessions, -setup.tokens)),
            offers=_first_of_each_kind((offer for offer in offers if offer.sessions), top),
            intake=_first_of_each_kind(
                (
                    Intake(*key, each.tokens, each.results, len(each.sessions), "estimate")
                    for key, each in intake
                ),
                top,
            ),
            compactions=Compactions(self._compactions.total(), len(+self._compactions)),
            cache_breaks=sorted(breaks, key=lambda total: -total.lost),
            savings=savings(by_name, remedies_of),
            problems=problems,
        )

    def _add_setup(self, project: Project, contents: Contents) -> None:
        self._offers.note_latest(project, contents)
        if contents.first and contents.first.at >= self._since:
            self._firsts[project].append(contents.first)

    def _add_intake(self, session: _SessionName, cwd: str | None, contents: Contents) -> None:
        if contents.has_messages:
            self._with_messages.add(session)
        for taken in contents.intake:
            if sizes := taken.sizes[bisect_left(taken.times, self._since) :]:
                each = self._intake[taken.kind, taken.name, cwd if taken.kind == "file" else None]
                each.tokens += sum(sizes)
                each.results += len(sizes)
                each.sessions.add(session)


def _setup_cost(project: Project, firsts: list[FirstRequest]) -> SetupCost:
    # Figures of the two bases differ by the framing, so a mix of them would show growth where there is none.
    firsts = [first for first in firsts if first.basis == "remainder"] or firsts
    firsts = sorted(firsts, key=lambda first: first.at)
    compared = min(_COMPARED_SESSIONS, len(firsts) // 2)
    known = sorted(firsts[-1].known.items(), key=lambda item: -item[1])
    return SetupCost(
        *project,
        sessions=len(firsts),
        tokens=median_low(first.tokens for first in firsts[-max(compared, 1) :]),
        basis=firsts[-1].basis,
        earlier=median_low(first.tokens for first in firsts[:compared]) if compared else None,
        earlier_at=iso_time(firsts[0].at) if compared else None,
        known=[SetupShare(category, tokens) for category, tokens in known if tokens],
    )


def _break_total(cause: EvidentCause, found: list[tuple[_SessionName, LostCache]]) -> BreakTotal:
    breaks, sessions = [lost for _, lost in found], {session for session, _ in found}
    tokens = sum(lost.tokens for lost in breaks)
    return BreakTotal(cause, len(breaks), len(sessions), tokens, summed([lost.cost for lost in breaks]))


def _first_of_each_kind(rows: Iterable[_Row], top: int) -> list[_Row]:
    counts: Counter[str] = Counter()
    kept = []
    for row in rows:
        counts[row.kind] += 1
        if counts[row.kind] <= top:
            kept.append(row)
    return kept
