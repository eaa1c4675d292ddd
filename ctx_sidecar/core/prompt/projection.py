"""The request that would go out next, put together from what is known."""

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import TokenUsage
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Block, Prompt
from ctx_sidecar.core.text.language import marked
from ctx_sidecar.protocol.base import Category


def extended(measured: Prompt, following: Prompt, new_entry_ids: set[str]) -> Prompt:
    """The measured request, and what the transcript has gained since."""
    gained = [block for block in following.blocks if block.entry_id in new_entry_ids]
    if measured.blocks + gained == following.blocks:  # then its count can serve again once it is sent
        return replace(measured, blocks=following.blocks)
    return replace(measured, blocks=joined(measured.blocks, gained))


def with_unseen_reply(measured: Prompt, usage: TokenUsage) -> Prompt:
    """Without a transcript, a reply is known only by the provider's count of it."""
    said = max(usage.output - usage.reasoning, 0)
    reply = blocks.message(
        "assistant", "", message=0, tokens=said, tokens_from=marked("the reply's reported output")
    )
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
