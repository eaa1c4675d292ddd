"""Giving the blocks of a request their true sources: by their rows where known, and else by markers."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ctx_sidecar.core.json_values import as_dict, as_name, as_text
from ctx_sidecar.core.prompt.content import Block, Prompt, Source, Span, assign, split
from ctx_sidecar.kernels import spans
from ctx_sidecar.kernels.claude_code import sections
from ctx_sidecar.kernels.claude_code.attachments import REMINDER_CLOSE, REMINDER_OPEN
from ctx_sidecar.kernels.claude_code.origins import Traced
from ctx_sidecar.kernels.claude_code.rows import Node

_COMMAND = Source("conversation", "local commands", "local command")
_BY_OPENING = {
    "This session is being continued from": spans.SUMMARY,
    "<local-command-caveat>": sections.REMINDERS,
    "Tool loaded.": sections.REMINDERS,
    "<local-command-std": _COMMAND,
    "<command-name>": _COMMAND,
    "<bash-input>": _COMMAND,
    "<bash-stdout>": _COMMAND,
    "<task-notification>": spans.SUBAGENT_REPORT,
}
_SKILL_FOLDER = re.compile(r"Base directory for this skill: (?:.*[/\\])?(.{1,200})")
_SKILL_COMMAND = re.compile(
    r"<command-message>.*</command-message>\s*<command-name>/?(.{1,200})</command-name>"
)
_SKILL_LAUNCH = "Launching skill: "
_RESOURCE_TOOLS = ("ListMcpResourcesTool", "ReadMcpResourceTool")
_MCP_TOOL_NAME = re.compile(r"^mcp__[\w-]+$", re.M)


def attribute(prompt: Prompt) -> Prompt:
    untraced = ((block, None) for block in prompt.blocks)
    return replace(prompt, blocks=attribute_traced(untraced, servers_in(prompt.blocks)))


def attribute_traced(traced: Iterable[Traced], servers: set[str]) -> list[Block]:
    """The blocks with their sources. Each comes with the row that it was made from, if that is known."""
    reader = _Reader(servers)
    return [piece for block, node in traced for piece in reader.read(block, node)]


class _Reader:
    """Goes through a request in order, because a result or a skill's body is known by what precedes it."""

    def __init__(self, servers: set[str]) -> None:
        self._servers = servers
        self._owners: dict[str | None, Source] = {}  # by call id
        self._launched: deque[str] = deque()  # skills whose bodies are yet to come

    def read(self, block: Block, node: Node | None) -> list[Block]:
        if node and node.data["type"] == "attachment" and block.text:
            return split(block, sections.attachment_spans(as_dict(node.data.get("attachment")), block.text))
        if block.role == "assistant":
            self._launched.clear()
        if block.call_id:
            return [self._call_or_result(block)]
        if block.kind == "instructions" and block.group == "base prompt":
            base = block if block.message is None else assign(block, sections.REMINDERS)
            return split(base, sections.marked_spans(block.text, 0, len(block.text), self._servers))
        if block.kind == "message" and block.role == "user":
            return split(block, self._user_spans(block.text, node))
        return [block]

    def _call_or_result(self, block: Block) -> Block:
        if block.kind == "toolCall" and (owner := _owner_of(block)):
            self._owners[block.call_id] = owner
        if block.tool == "Skill" and block.kind == "toolResult" and block.text.startswith(_SKILL_LAUNCH):
            self._launched.append(block.text.removeprefix(_SKILL_LAUNCH).partition("\n")[0][:200])
        owner = self._owners.get(block.call_id)
        return assign(block, owner) if owner and block.category == "conversation" else block

    def _user_spans(self, text: str, node: Node | None) -> Iterable[Span]:
        if command := _SKILL_COMMAND.match(text):
            self._launched.append(command[1])
            return []
        if node and node.kind == "prompt" and not text.startswith("<bash-"):
            return []  # whatever it looks like, the user typed it
        if text.startswith(REMINDER_OPEN):
            return self._reminder_spans(text)
        if node and node.data.get("isCompactSummary") is True:
            return spans.whole(text, spans.SUMMARY)
        if opening := next(filter(text.startswith, _BY_OPENING), None):
            return spans.whole(text, _BY_OPENING[opening])
        # A skill that comes with the kernel has no folder, and so no marker.
        folder = _SKILL_FOLDER.match(text)
        name = folder[1] if folder else None
        if self._launched and (folder or node is None or node.data.get("isMeta") is True):
            name = self._launched.popleft()
        return sections.skill_body_spans(name, text, 0, len(text)) if name else []

    def _reminder_spans(self, text: str) -> Iterator[Span]:
        """The reminders that a text opens with. What follows them is the user's."""
        start = 0
        while text.startswith(REMINDER_OPEN, start) and (closing := text.find(REMINDER_CLOSE, start)) >= 0:
            end = closing + len(REMINDER_CLOSE)
            marked = list(sections.marked_spans(text, start, end, self._servers))
            if marked and marked[0].start == start + len(REMINDER_OPEN):
                marked[0] = replace(marked[0], start=start)
            yield from spans.filled(start, end, sections.REMINDERS, marked)
            start = len(text) - len(text[end:].lstrip())


def _owner_of(call: Block) -> Source | None:
    """The skill or server that a call to a built-in tool is about."""
    arguments = as_dict(call.data)
    skill = as_name(arguments.get("skill")) or as_name(arguments.get("command"))
    if call.tool == "Skill" and skill:
        return Source("skills", skill.removeprefix("/")[:200], call.tool)
    if call.tool in _RESOURCE_TOOLS and (server := as_name(arguments.get("server"))):
        return Source("connectors", sections.server_name(server[:200]), call.tool)
    query = as_text(arguments.get("query"))
    if call.tool == "ToolSearch" and query.startswith("select:"):
        servers = {spans.server_of(name.strip()) for name in query.removeprefix("select:").split(",")}
        if len(servers) == 1 and (server := servers.pop()):
            return Source("connectors", server[:200], call.tool)
    return None


def servers_in(blocks: list[Block]) -> set[str]:
    """The servers that the request shows to exist, by a definition or by a deferred tool's name."""
    texts = (block.text for block in blocks if block.role in ("system", "user") and "\nmcp__" in block.text)
    listed = {spans.server_of(name) or "" for text in texts for name in _MCP_TOOL_NAME.findall(text)}
    return listed | {block.group for block in blocks if block.category == "connectors"}
