"""A request's messages as blocks with their sources, in a form to which later messages can be added."""

import heapq
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.json_values import Json, as_dicts, as_name
from ctx_sidecar.core.prompt.content import Block, Prompt
from ctx_sidecar.core.text.language import marked
from ctx_sidecar.kernels import spans
from ctx_sidecar.kernels.claude_code.attachments import unstored_wording
from ctx_sidecar.kernels.claude_code.attribution import attribute_traced, servers_in
from ctx_sidecar.kernels.claude_code.messages import Item, as_messages
from ctx_sidecar.kernels.claude_code.origins import Origins
from ctx_sidecar.kernels.claude_code.rows import attachment_type
from ctx_sidecar.kernels.continuation import call_ids
from ctx_sidecar.protocol.base import Category
from ctx_sidecar.providers import anthropic_messages


class ReadMessages(Struct, frozen=True):
    prompt: Prompt  # its gaps are only those that the parser found
    count: int
    is_continuable: bool
    lists_skills: bool
    calls: frozenset[str]
    servers: set[str]
    origins: Origins


def read_messages(preamble: Json, logged: list[Json] | None, items: list[Item]) -> ReadMessages:
    """The logged messages, or with None those that the items make, under a body's other fields."""
    messages = as_messages(items) if logged is None else logged
    parsed = anthropic_messages.parse(preamble | {"messages": messages})
    origins, servers = Origins(items), servers_in(parsed.blocks)
    blocks = attribute_traced(origins.trace(parsed.blocks), servers)
    return ReadMessages(
        prompt=replace(parsed, blocks=_with_unstored(blocks, items) if logged is None else blocks),
        count=len(messages),
        is_continuable=_is_continuable(messages),
        lists_skills=_lists_skills(blocks),
        calls=call_ids(blocks) | origins.call_ids(),
        servers=servers,
        origins=origins,
    )


def read_more(earlier: ReadMessages, logged: list[Json] | None, items: list[Item]) -> ReadMessages | None:
    """With further messages, which begin with a reply. None if they may change how earlier ones are read."""
    messages = as_messages(items) if logged is None else logged
    if not (earlier.is_continuable and messages and messages[0].get("role") == "assistant"):
        return None
    parsed = anthropic_messages.parse({"messages": messages}, first_message=earlier.count)
    origins = Origins(items, earlier.origins)
    blocks = attribute_traced(origins.trace(parsed.blocks), earlier.servers)
    calls = call_ids(blocks) | origins.call_ids()
    is_apart = (
        earlier.calls.isdisjoint(calls)
        and not origins.has_row_for_earlier_block
        and not anthropic_messages.reaches_back(messages)
        and servers_in(parsed.blocks) <= earlier.servers
        and set(parsed.missing) <= set(earlier.prompt.missing)
    )
    if not is_apart:
        return None
    if logged is None:
        # A block of no known row would stand before the wording that the earlier blocks end with.
        if not blocks or blocks[0].entry_id != items[0].node.id:
            return None
        blocks = _with_unstored(blocks, items)
    return ReadMessages(
        prompt=replace(earlier.prompt, blocks=earlier.prompt.blocks + blocks),
        count=earlier.count + len(messages),
        is_continuable=_is_continuable(messages),
        lists_skills=earlier.lists_skills or _lists_skills(blocks),
        calls=earlier.calls | calls,
        servers=earlier.servers,
        origins=origins,
    )


def _is_continuable(messages: list[Json]) -> bool:
    """Not if a further reply would join the last message, or a further prompt clear one."""
    ends_in_reply = bool(messages) and messages[-1].get("role") == "assistant"
    return not ends_in_reply and not any("clear_at" in message for message in messages)


def _lists_skills(blocks: list[Block]) -> bool:
    return any(block.category == "skills" and block.kind == "definition" for block in blocks)


def _with_unstored(blocks: list[Block], items: list[Item]) -> list[Block]:
    """The blocks, with one more for each reminder's wording and each tool that a search loaded."""
    places = {item.node.id: place for place, item in enumerate(items)}
    defined = {block.tool for block in blocks if block.kind == "definition"}
    stored = [(places.get(block.entry_id or "", -1), block) for block in blocks]
    unstored = [(place, block) for place, item in enumerate(items) for block in _unstored_of(item, defined)]
    return [block for _, block in heapq.merge(stored, unstored, key=lambda placed: placed[0])]


def _unstored_of(item: Item, defined: set[str | None]) -> Iterator[Block]:
    row, entry_id = item.node.data, item.node.id
    if tokens := unstored_wording(row):
        name = attachment_type(row).replace("_", " ")
        yield Block(
            kind="instructions",
            role="user",
            category="systemPrompt",
            group="reminders",
            label=f"{name} (wording)",
            entry_id=entry_id,
            tokens=tokens,
            tokens_from=marked("the usual size of its wording"),
            purpose="reminder",
        )
    for piece in (piece for part in item.parts for piece in as_dicts(part.get("content"))):
        tool = as_name(piece.get("tool_name")) if piece.get("type") == "tool_reference" else None
        if tool and tool not in defined:
            defined.add(tool)
            server = spans.server_of(tool)
            category: Category = "connectors" if server else "tools"
            yield Block(
                "definition", "user", category, server or tool, label=tool, entry_id=entry_id, opaque=True
            )
