"""Attributing a request of Gemini CLI by what its text and tool names show."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from ctx_sidecar.core.json_values import as_dict, as_name
from ctx_sidecar.core.prompt.content import Block, Prompt, Source, assign
from ctx_sidecar.kernels import spans
from ctx_sidecar.kernels.attribution import attribute_by, system_text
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
_SECTIONS: list[spans.Enclosure] = [
    (_SERVER.pattern, r"---\[end of server instructions\]---", spans.server_instructions),
    (r"^--- Context from: (.+) ---$", "--- End of Context from: {} ---", spans.instruction_file),
    (r"^ *<skill>\n *<name>([^<\n]+)</name>", "</skill>", spans.listed_skill),
    (r"^(# Available Agent Skills)$", "<available_skills>", lambda _: spans.SKILL_LISTING),
    (r"^(</available_skills>)", "", lambda _: spans.SKILL_LISTING),
    (r"^(<available_subagents>)$", "</available_subagents>", lambda _: _SUBAGENTS),
]


def attribute(prompt: Prompt) -> Prompt:
    prompt = replace(prompt, blocks=list(_with_user_sources(prompt.blocks)))
    servers = _SERVER.findall(system_text(prompt))
    return attribute_by(
        prompt,
        of_tool=lambda block: _tool_source(block, servers),
        in_system=lambda text: spans.sections(_SECTIONS, text),
        in_user=lambda text: spans.whole(text, _HOOKS if text.startswith("<hook_context>") else None),
    )


def _with_user_sources(blocks: list[Block]) -> Iterator[Block]:
    """The session context, attached files and summaries are all sent as the user's messages."""
    attached: Source | None = None  # set within the files that the user has named with @
    for at, block in enumerate(blocks):
        if at and block.message != blocks[at - 1].message:
            attached = None
        if block.kind != "message" or block.role != "user":
            source = None
        elif block.text[:200].lstrip().startswith(_CONTEXT_OPENERS):
            source = spans.ENVIRONMENT
        else:
            attached = _attachment_source(block.text, attached)
            is_summary = any(
                b.role == "assistant" and b.text == ACKNOWLEDGEMENT for b in blocks[at + 1 : at + 2]
            )
            source = attached or (spans.SUMMARY if is_summary else None)
            attached = None if block.text.strip() == _FILES_END else attached
        yield assign(block, source) if source else block


def _attachment_source(text: str, current: Source | None) -> Source | None:
    if text.strip() == _FILES_START or (current and text.strip() == _FILES_END):
        return spans.attached_file("file list")
    found = _FILE_START.fullmatch(text) if current else None
    return spans.attached_file(found[1][-200:]) if found else current


def _tool_source(block: Block, servers: list[str]) -> Source | None:
    if block.kind == "toolCall" and block.tool == _SKILL_TOOL:
        skill = as_name(as_dict(block.data).get("name"))
        return Source("skills", skill) if skill else None
    tool = block.tool or ""  # an MCP tool is called `mcp_<server>_<tool>`
    rest = tool.removeprefix(_MCP_PREFIX).lstrip("_")
    if not tool.startswith(_MCP_PREFIX) or not rest:
        return None
    return Source("connectors", spans.server_leading(rest, servers, _NOT_IN_TOOL_NAMES), tool)
