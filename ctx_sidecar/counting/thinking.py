"""Sizing thinking that is encrypted, hidden or summarised. The size never comes from an input total."""

from collections.abc import Callable, Mapping

from ctx_sidecar.core.prompt.content import Block
from ctx_sidecar.core.prompt.counted import Count
from ctx_sidecar.core.prompt.held_replies import HeldReply
from ctx_sidecar.core.text.language import marked
from ctx_sidecar.counting.families.base import Family, distinct

_BY_REASONING = marked("its reply's reported reasoning")
_BY_OUTPUT = marked("its reply's output, less what is visible")
_BY_SIGNATURE = marked("the length of its signature")


def hidden_thinking(
    reply: HeldReply, family: Family, counts: Mapping[int, Count], size_of: Callable[[int | str], int]
) -> dict[int, Count]:
    """New counts for the reply's thinking, by position. Empty if the counts of its text stand.

    `counts` has each block that the model sees, and `size_of` counts a piece of framing.
    """
    held = {at: family.prompt.blocks[at] for at in reply.positions if at in counts}
    thinking = {at: block for at, block in held.items() if block.kind == "thinking"}
    if not any(map(family.hides, thinking.values())):
        return {}
    if reply.usage and family.rereads_output:
        if reply.usage.reasoning:
            return _shared(reply.usage.reasoning, _BY_REASONING, thinking)
        calls = distinct(list(held.values()), "toolCall")
        framing = sum(size_of(piece) for call in calls for piece in family.call_framing(call))
        framing += family.thinking_tags * len(thinking)
        visible = sum(counts[at].tokens or 0 for at in held.keys() - thinking.keys())
        shown = sum(counts[at].tokens or 0 for at in thinking)
        # Some kernels store the output as it stood when the stream began: far less than what can be seen.
        if reply.usage.output > visible + (framing + shown) / 2:
            return _shared(
                max(reply.usage.output - visible - framing - family.unread_output, 0), _BY_OUTPUT, thinking
            )
    by_signature = {at: family.signature_tokens(block.signature_length) for at, block in thinking.items()}
    return {
        at: Count(tokens, "estimate", _BY_SIGNATURE)
        for at, tokens in by_signature.items()
        if tokens > (counts[at].tokens or 0)
    }


def _shared(tokens: int, method: str, thinking: Mapping[int, Block]) -> dict[int, Count]:
    """`tokens`, divided among the blocks of thinking in proportion to their lengths."""
    lengths = {at: block.signature_length or len(block.text) or 1 for at, block in thinking.items()}
    shares, rest = {}, sum(lengths.values())
    for at, length in lengths.items():
        share = round(tokens * length / rest)
        shares[at] = Count(share, "estimate", method)
        tokens, rest = tokens - share, rest - length
    return shares
