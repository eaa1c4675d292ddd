"""Blocks for what was sent but is not stored in the rows. A logged request needs none of this."""

from collections import deque
from collections.abc import Iterator

from ctx_sidecar.core.json_values import as_dict, as_dicts, as_name, as_text
from ctx_sidecar.core.prompt.content import Block
from ctx_sidecar.kernels import spans
from ctx_sidecar.kernels.base import is_at_least
from ctx_sidecar.kernels.claude_code.attachments import unstored_wording
from ctx_sidecar.kernels.claude_code.messages import Item
from ctx_sidecar.protocol.base import Category, Missing

# Public sessions of 2.1.91 lack most of them, and those of 2.1.101 have them.
_STORES_REMINDERS = "2.1.100"


def with_unstored(blocks: list[Block], items: list[Item]) -> list[Block]:
    """The blocks, with one more for each reminder's wording and each tool that a search loaded."""
    places = {item.node.id: place for place, item in enumerate(items)}
    defined = {block.tool for block in blocks if block.kind == "definition"}
    waiting = deque(
        (place, block) for place, item in enumerate(items) for block in _unstored_of(item, defined)
    )
    merged = []
    for block in blocks:
        while waiting and waiting[0][0] < places.get(block.entry_id or "", -1):
            merged.append(waiting.popleft()[1])
        merged.append(block)
    return merged + [block for _, block in waiting]


def unstored_gaps(items: list[Item]) -> list[Missing]:
    version = as_name(items[-1].node.data.get("version")) if items else None
    what = "Reminders, diagnostics and nested instruction files: this version does not store them"
    return [Missing("systemPrompt", what)] if version and not is_at_least(version, _STORES_REMINDERS) else []


def _unstored_of(item: Item, defined: set[str | None]) -> Iterator[Block]:
    row, entry_id = item.node.data, item.node.id
    if tokens := unstored_wording(row):
        name = as_text(as_dict(row.get("attachment")).get("type")).replace("_", " ")
        yield Block(
            kind="instructions",
            role="user",
            category="systemPrompt",
            group="reminders",
            label=f"{name} (wording)",
            entry_id=entry_id,
            tokens=tokens,
            tokens_from="the usual size of its wording",
            purpose="reminder",
        )
    for piece in (piece for part in item.parts for piece in as_dicts(part.get("content"))):
        tool = as_name(piece.get("tool_name")) if piece.get("type") == "tool_reference" else None
        if tool and tool not in defined:
            defined.add(tool)
            server = spans.server_of(tool)
            category: Category = "connectors" if server else "tools"
            group = server or tool
            yield Block("definition", "user", category, group, label=tool, entry_id=entry_id, opaque=True)
