"""Attributing a request of Gemini CLI by what its text and tool names show."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ctx_sidecar.core.json_values import as_dict, as_name
from ctx_sidecar.core.prompt.content import Block, Prompt, Source, Span, assign, split
from ctx_sidecar.kernels import spans
from ctx_sidecar.kernels.gemini_cli.rows import ACKNOWLEDGEMENT, SESSION_CONTEXT

_SUBAGENTS = Source("systemPrompt", "subagents")
_HOOKS = Source("systemPrompt", "hooks", kind="instructions")
_CONTEXT_OPENERS = (
    SESSION_CONTEXT,
    "This is the Gemini CLI. We are setting up the context",
    "<loaded_context>",
)
_MCP_PREFIX = "mcp_"
_SKILL_TOOL = "activate_skill"
_FILES_START = "--- Content from referenced files ---"
_FILES_END = "--- End of content ---"
_FILE_START = re.compile(r"\s*Content from @(.+):\n")
_SERVER = re.compile(r"^The following are instructions provided by the tool server '(.+)':$", re.MULTILINE)
_NOT_IN_TOOL_NAMES = re.compile(r"[^a-zA-Z0-9_.:-]")


class _Section(NamedTuple):
    opener: str  # a pattern, whose group is the section's name
    closer: str  # `{}` stands for that name
    source: Callable[[str], Source]


_SECTIONS = [
    _Section(_SERVER.pattern, "---[end of server instructions]---", spans.server_instructions),
    _Section(r"^--- Context from: (.+) ---$", "--- End of Context from: {} ---", spans.instruction_file),
    _Section(r"^ *<skill>\n *<name>([^<\n]+)</name>", "</skill>", spans.listed_skill),
    _Section(r"^(# Available Agent Skills)$", "<available_skills>", lambda _: spans.SKILL_LISTING),
    _Section(r"^(</available_skills>)", "", lambda _: spans.SKILL_LISTING),
    _Section(r"^(<available_subagents>)$", "</available_subagents>", lambda _: _SUBAGENTS),
]


def attribute(prompt: Prompt) -> Prompt:
    context = "\n".join(block.text for block in prompt.blocks if _is_context(block))
    servers = _SERVER.findall(context)
    attributed: list[Block] = []
    tools: dict[str | None, Source | None] = {}
    attached: Source | None = None  # set within the files that the user has named with @
    for at, block in enumerate(prompt.blocks):
        if at and block.message != prompt.blocks[at - 1].message:
            attached = None
        if block.kind in ("definition", "toolCall"):
            source = tools[block.call_id or block.tool] = _tool_source(block, servers)
        elif block.tool or block.call_id:
            source = tools.get(block.call_id or block.tool) or _connector(block.tool or "", servers)
        elif _is_context(block):
            whole = block if block.role == "system" else assign(block, spans.ENVIRONMENT)
            attributed += split(whole, _sections(block.text))
            continue
        elif block.kind == "message" and block.role == "user":
            attached = _attachment_source(block.text, attached)
            source = attached or _user_source(block, prompt.blocks[at + 1 : at + 2])
            attached = None if block.text.strip() == _FILES_END else attached
        else:
            source = None
        attributed.append(assign(block, source) if source else block)
    return replace(prompt, blocks=attributed)


def _is_context(block: Block) -> bool:
    is_typed = block.kind == "message" and block.role == "user"
    return block.kind == "instructions" or (
        is_typed and block.text[:200].lstrip().startswith(_CONTEXT_OPENERS)
    )


def _sections(text: str) -> Iterator[Span]:
    for opener, closer, source in _SECTIONS:
        pattern, position = re.compile(opener, re.MULTILINE), 0
        while found := pattern.search(text, position):
            ending = closer.format(found[1])
            end = text.find(ending, found.end())
            if end < 0:
                break
            position = end + len(ending)
            yield Span(found.start(), position, source(found[1]))


def _attachment_source(text: str, current: Source | None) -> Source | None:
    if text.strip() == _FILES_START or (current and text.strip() == _FILES_END):
        return spans.attached_file("file list")
    found = _FILE_START.fullmatch(text) if current else None
    return spans.attached_file(found[1][-200:]) if found else current


def _user_source(block: Block, following: list[Block]) -> Source | None:
    if any(each.role == "assistant" and each.text == ACKNOWLEDGEMENT for each in following):
        return spans.SUMMARY
    return _HOOKS if block.text.startswith("<hook_context>") else None


def _tool_source(block: Block, servers: list[str]) -> Source | None:
    if block.kind == "toolCall" and block.tool == _SKILL_TOOL:
        skill = as_name(as_dict(block.data).get("name"))
        return Source("skills", skill) if skill else None
    return _connector(block.tool or "", servers)


def _connector(tool: str, servers: list[str]) -> Source | None:
    """An MCP tool is called `mcp_<server>_<tool>`."""
    rest = tool.removeprefix(_MCP_PREFIX).lstrip("_")
    if not tool.startswith(_MCP_PREFIX) or not rest:
        return None
    return Source("connectors", spans.server_leading(rest, servers, _NOT_IN_TOOL_NAMES), tool)
