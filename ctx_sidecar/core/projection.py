"""The request that would go out next, and how large it would be."""

from msgspec.structs import replace

from ctx_sidecar.core import blocks
from ctx_sidecar.core.entries import TokenUsage
from ctx_sidecar.core.exchanges import CountedRequest
from ctx_sidecar.core.prompt import Block, Category, Prompt

# After these, adding to the measured request no longer gives the next one.
RESHAPING = ("compaction", "historyRewritten", "configChange")


def extended(measured: Prompt, following: Prompt, new_entry_ids: set[str]) -> Prompt:
    """The measured request, and what the transcript has gained since."""
    gained = [block for block in following.blocks if block.entry_id in new_entry_ids]
    return replace(measured, blocks=joined(measured.blocks, gained))


def with_unseen_reply(measured: Prompt, usage: TokenUsage) -> Prompt:
    """Without a transcript, a reply is known only by the provider's count of it."""
    reply = blocks.message("assistant", "", message=0, tokens=max(usage.output - usage.reasoning, 0))
    return replace(measured, blocks=joined(measured.blocks, [reply]))


def with_preamble(conversation: Prompt, preamble: Prompt) -> Prompt:
    """Take the prompt and the tools, as far as `conversation` lacks them, from another request."""
    lacking = {gap.category for gap in conversation.missing}
    supplied = [b for b in preamble.blocks if b.role == "system" and _section(b) in lacking]
    sections = set(map(_section, supplied))
    # What the conversation holds of them would otherwise count twice.
    kept = [b for b in conversation.blocks if b.role != "system" or _section(b) not in sections]
    unknown_there = {gap.category for gap in preamble.missing} | {"conversation"}
    missing = [gap for gap in conversation.missing if gap.category in unknown_there]
    return Prompt(joined(supplied, kept), conversation.api or preamble.api, missing, preamble.options)


def _section(block: Block) -> Category:
    """Whether a block of the preamble came in the list of tools or in the prompt's text."""
    return "tools" if block.kind == "definition" and block.tool else "systemPrompt"


def joined(first: list[Block], second: list[Block]) -> list[Block]:
    shift = max((block.message for block in first if block.message is not None), default=-1) + 1
    return first + [b if b.message is None else replace(b, message=b.message + shift) for b in second]


def next_total(projected: CountedRequest, measured: CountedRequest | None, afresh: bool) -> int | None:
    """The measured total plus a local count of the change, so that what we cannot count cancels out."""
    if measured is None or measured.total is None:
        return None if projected.missing else projected.estimated_total
    uncounted = measured.total - measured.estimated_total
    if afresh:
        # What we could not see in the measured request is still there: mostly the prompt and the tools.
        return projected.estimated_total + (max(uncounted, 0) if projected.missing else 0)
    return max(projected.estimated_total + uncounted, 0) or None
