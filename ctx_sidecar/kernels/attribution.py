"""Giving the blocks of a request their sources. A kernel says only what its text and tool names show."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from ctx_sidecar.core.json_values import as_dict, as_name
from ctx_sidecar.core.prompt.content import Block, Prompt, Source, Span, assign, split


def attribute_by(
    prompt: Prompt,
    *,
    of_tool: Callable[[Block], Source | None],
    in_system: Callable[[str], Iterable[Span]],
    in_user: Callable[[str], Iterable[Span]],
    in_result: Callable[[Block], Iterable[Span]] = lambda block: (),
) -> Prompt:
    """The prompt with its texts cut at the spans that the kernel finds, and each result given to its call.

    `of_tool` is asked about each definition and call, and about a result whose call is not in the request.
    `in_result` is asked about the results that have no source by then.
    """
    attributed: list[Block] = []
    sources: dict[str, Source | None] = {}  # by call id, or by tool where the API has no ids
    for block in prompt.blocks:
        if key := block.call_id or block.tool:
            if block.kind in ("definition", "toolCall") or key not in sources:
                sources[key] = of_tool(block)
            source = sources[key]
            attributed += [assign(block, source)] if source else split(block, in_result(block))
        elif block.kind == "instructions":
            attributed += split(block, in_system(block.text))
        elif block.kind == "message" and block.role == "user":
            attributed += split(block, in_user(block.text))
        else:
            attributed.append(block)
    return replace(prompt, blocks=attributed)


def skill_called(block: Block, tool: str) -> Source | None:
    """The skill that a call of this tool names in its argument `skill`."""
    skill = (
        as_name(as_dict(block.data).get("skill")) if (block.kind, block.tool) == ("toolCall", tool) else None
    )
    return Source("skills", skill, block.label) if skill else None


def system_text(prompt: Prompt) -> str:
    return "\n".join(block.text for block in prompt.blocks if block.kind == "instructions")
