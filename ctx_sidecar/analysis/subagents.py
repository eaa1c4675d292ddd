"""What a session's subagents have sent, none of which is in the session's own requests."""

from ctx_sidecar.analysis.cost import Prices, is_billed, total_cost, total_cost_phrase
from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.text.wording import plural, whole_percent
from ctx_sidecar.protocol.timeline import SubagentShare


def subagent_share(subagents: list[list[Exchange]], prices: Prices) -> SubagentShare | None:
    """Takes the requests of each subagent."""
    own = [exchange for requests in subagents for exchange in requests if is_billed(exchange)]
    sent = sum(exchange.usage.input for exchange in own if exchange.usage)
    return SubagentShare(len(subagents), len(own), sent, total_cost(own, prices)) if own else None


def subagent_sentence(share: SubagentShare, parent_sent: int) -> str:
    paid = f" They cost {total_cost_phrase(share.cost)}." if share.cost else ""
    return (
        f"Beside that, {plural(share.count, 'subagent')} sent {share.sent:,} tokens"
        f" in {plural(share.requests, 'request')},"
        f" {whole_percent(share.sent / (share.sent + parent_sent))} of all input.{paid}"
    )
