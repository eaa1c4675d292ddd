"""What a session's subagents have sent, none of which is in the session's own requests."""

from typing import get_args

from ctx_sidecar.analysis.cost import total_cost_phrase
from ctx_sidecar.analysis.overview.digest import Spent
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.core.text.wording import plural, whole_percent
from ctx_sidecar.protocol.cost import CostSource, TotalCost
from ctx_sidecar.protocol.timeline import SubagentShare


class SpendingSum:
    """Adds up the measured requests of many sessions, without keeping them."""

    def __init__(self) -> None:
        self.sessions = self.requests = self.sent = self._priced = 0
        self._dollars, self._sources = 0.0, set[CostSource | None]()

    def add(self, spent: list[Spent]) -> None:
        """Takes the requests of one session."""
        sizes = [each.input for each in spent if each.input]
        amounts = [each.dollars for each in spent if each.dollars is not None]
        self.sessions += 1
        self.requests += len(sizes)
        self.sent += sum(sizes)
        self._priced += len(amounts)
        self._dollars += sum(amounts)
        self._sources |= {each.source for each in spent}

    @property
    def cost(self) -> TotalCost | None:
        sources = [source for source in get_args(CostSource) if source in self._sources]
        return TotalCost(self._dollars, sources, self.requests - self._priced) if sources else None

    def as_share(self) -> SubagentShare | None:
        return SubagentShare(self.sessions, self.requests, self.sent, self.cost) if self.requests else None


def subagent_sentence(share: SubagentShare, parent_sent: int) -> str:
    paid = tr(" They cost {cost}.", cost=total_cost_phrase(share.cost)) if share.cost else ""
    return tr(
        "Beside that, {subagents} sent {sent:,} tokens in {requests}, {share} of all input.{paid}",
        subagents=plural(share.count, "subagent"),
        sent=share.sent,
        requests=plural(share.requests, "request"),
        share=whole_percent(share.sent / (share.sent + parent_sent)),
        paid=paid,
    )
