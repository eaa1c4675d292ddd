"""Connectors, tools, skills and instruction files across sessions: what they cost, and how they were used."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from ctx_sidecar.analysis.overview.digest import Contents, OfferName, Spent
from ctx_sidecar.protocol.overview import Offer

Project = tuple[str, str | None]  # a kernel and a folder


class OfferSum(Struct):
    """Sessions go by their ids, and a subagent by that of the session that it works for."""

    tokens: int = 0  # in the request at `last_at`
    last_at: float = 0.0
    carried: int = 0
    dollars: float = 0.0
    is_priced: bool = True
    sent_in: set[str] = set()
    uses: dict[str, int] = {}  # by session, also where it is not known to have been sent
    is_still_sent: bool = False

    def as_offer(self, kernel: str, name: OfferName) -> Offer:
        uses = [count for session, count in self.uses.items() if session in self.sent_in]
        can_be_used = name[0] != "instructions"
        return Offer(
            kernel=kernel,
            kind=name[0],
            name=name[1],
            tokens=self.tokens,
            sessions=len(self.sent_in),
            used_in=len(uses) if can_be_used else None,
            uses=sum(uses) if can_be_used else None,
            carried=self.carried,
            dollars=self.dollars if self.is_priced else None,
            precision="estimate",
        )


def joined_sums(sums: Iterable[OfferSum]) -> OfferSum:
    whole = OfferSum()
    for each in sorted(sums, key=lambda each: each.last_at):
        whole.tokens, whole.last_at = each.tokens, each.last_at
        whole.carried += each.carried
        whole.dollars += each.dollars
        whole.is_priced &= each.is_priced
        whole.sent_in |= each.sent_in
        whole.uses |= each.uses
        whole.is_still_sent |= each.is_still_sent
    return whole


class OfferSums:
    def __init__(self, since: float) -> None:
        self._since = since
        self._projects: dict[Project, dict[OfferName, OfferSum]] = defaultdict(lambda: defaultdict(OfferSum))
        self._newest: dict[Project, tuple[float, set[OfferName]]] = {}  # what its latest session last sent

    def add(self, project: Project, session: str, requests: list[Spent], contents: Contents) -> bool:
        """Takes the requests of the period. Returns whether any is known to have offered something."""
        sums, times = self._projects[project], [request.at for request in requests]
        is_known = False
        for offered in contents.offered:
            paying = requests[bisect_left(times, offered.first_at) : bisect_right(times, offered.last_at)]
            if not paying:
                continue
            is_known, rates = True, [request.rate for request in paying if request.input]
            rate, is_priced = sum(filter(None, rates)), bool(rates) and None not in rates
            for kind, name, tokens in offered.sizes:
                each = sums[kind, name]
                each.carried += tokens * len(paying)
                each.dollars += tokens * rate
                each.is_priced &= is_priced
                if offered.last_at > each.last_at:
                    each.tokens, each.last_at = tokens, offered.last_at
                elif offered.last_at == each.last_at and session in each.sent_in:
                    each.tokens += tokens  # more of it, which came later in the same stretch
                each.sent_in.add(session)
        for used in contents.used:
            if count := len(used.times) - bisect_left(used.times, self._since):
                uses = sums[used.kind, used.name].uses
                uses[session] = uses.get(session, 0) + count
        return is_known

    def note_latest(self, project: Project, contents: Contents) -> None:
        """For a session that is no subagent: the project's latest one shows what is still set up."""
        at = contents.offered[-1].last_at if contents.offered else 0.0
        if at > self._newest.get(project, (0.0,))[0]:
            last = (offered for offered in contents.offered if offered.last_at == at)
            self._newest[project] = at, {(kind, name) for offered in last for kind, name, _ in offered.sizes}

    def by_name(self) -> dict[tuple[str, OfferName], dict[str | None, OfferSum]]:
        """By kernel and name, and then by folder."""
        found: dict[tuple[str, OfferName], dict[str | None, OfferSum]] = defaultdict(dict)
        for project, sums in self._projects.items():
            current = self._newest[project][1] if project in self._newest else set()
            for name, each in sums.items():
                each.is_still_sent = name in current
                found[project[0], name][project[1]] = each
        return found
