"""Which tools and connectors a request offered, and which of them its conversation had called."""

import re

from msgspec import Struct

from ctx_sidecar.analysis.history import RequestHistory
from ctx_sidecar.analysis.parts import lacks
from ctx_sidecar.core.prompt.content import Block
from ctx_sidecar.protocol.base import Category

SourceKey = tuple[Category, str]  # a category and a group

_SCRIPTED_SERVER = re.compile(r"mcp__(\w{1,64}?)__")


class ToolUse(Struct, frozen=True):
    """It holds only names, so the history index can keep it."""

    offered: frozenset[SourceKey]
    called: frozenset[SourceKey]  # under "connectors" or "tools"
    called_tools: frozenset[str]  # by their names on the wire

    def has_called(self, source: SourceKey, tools: set[str]) -> bool:
        return source in self.called or not self.called_tools.isdisjoint(tools)


class UseElsewhere(Struct, frozen=True):
    """What a session's subagents, and the project's recent sessions, have called."""

    use: ToolUse = ToolUse(frozenset(), frozenset(), frozenset())
    sessions: int = 0  # the other sessions that this rests on


def joined_use(uses: list[ToolUse]) -> ToolUse:
    return ToolUse(
        frozenset(source for use in uses for source in use.offered),
        frozenset(source for use in uses for source in use.called),
        frozenset(tool for use in uses for tool in use.called_tools),
    )


def tool_use(blocks: list[Block]) -> ToolUse:
    """Calls made from a script count too, though they are filed under the tool that ran it."""
    offered = {
        (block.category, block.group) for block in blocks if block.kind in ("instructions", "definition")
    }
    calls = [block for block in blocks if block.kind in ("toolCall", "toolResult")]
    called: set[SourceKey] = {
        ("connectors" if call.category == "connectors" else "tools", call.group) for call in calls
    }
    scripts = "\n".join([call.text for call in calls if call.kind == "toolCall"])
    called |= {("connectors", name) for name in _SCRIPTED_SERVER.findall(scripts)}
    for category, name in offered - called:
        pattern = {"connectors": rf"mcp_+{re.escape(name)}_", "tools": rf"\b{re.escape(name)}\("}.get(
            category
        )
        if pattern and name in scripts and re.search(pattern, scripts):
            called.add((category, name))
    return ToolUse(
        frozenset(offered), frozenset(called), frozenset({call.tool for call in calls if call.tool})
    )


def tool_use_at(history: RequestHistory, index: int) -> ToolUse | None:
    """None if the request's conversation is not wholly known."""
    use, is_whole = _examined(history, index)
    return use if is_whole else None


def offered_at(history: RequestHistory, index: int) -> frozenset[SourceKey]:
    return _examined(history, index)[0].offered


def _examined(history: RequestHistory, index: int) -> tuple[ToolUse, bool]:
    def examine() -> tuple[ToolUse, bool]:
        request = history.look(index, needs_counts=False)
        return tool_use(request.blocks if request else []), bool(
            request and not lacks(request, "conversation")
        )

    return history.facts.remembered(
        "tool use", history.requests[index].exchange, tuple[ToolUse, bool], examine
    )
