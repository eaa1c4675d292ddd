"""Attributing a request of Copilot CLI by what its text and tool names show."""

import re
from collections.abc import Iterator

from ctx_sidecar.core.prompt.content import Block, Prompt, Source, Span
from ctx_sidecar.kernels import spans
from ctx_sidecar.kernels.attribution import attribute_by, skill_called

# The prompt names an instruction's file only if another file has imported it.
_INSTRUCTIONS = spans.instruction_file("custom instructions")
_IMPORT = r'^<imported_custom_instruction source="([^"\n]+)">', "</imported_custom_instruction>"
_SECTIONS: list[spans.Enclosure] = [
    (r"^<(environment_context|session_context)>$", "</{}>", lambda _: spans.ENVIRONMENT),
    (r"^<(custom_instruction)>$", "</{}>", lambda _: _INSTRUCTIONS),
    (r"^<(memories)>$", "</{}>", spans.instruction_file),
    (r"^<skill>\n *<name>([^<\n]+)</name>", "</skill>", spans.listed_skill),
    (r"^(</?available_skills>)$", "", lambda _: spans.SKILL_LISTING),
]
_IN_MESSAGES: list[spans.Enclosure] = [
    (r'\A<skill-context name="([^"\n]+)">', r"</skill-context>\s*\Z", spans.skill_body),
    (
        r"^<(current_datetime|tools_changed_notice|system_notification|system_reminder|reminder)>",
        "</{}>",
        lambda _: spans.REMINDER,
    ),
]
# An MCP tool is called `<server>-<tool>`, and both names may hold dashes. No built-in tool's does.
_SERVER = re.compile(r"(github-mcp-server|[^-]+)-.")


def attribute(prompt: Prompt) -> Prompt:
    return attribute_by(prompt, of_tool=_tool_source, in_system=_in_system, in_user=_in_user)


def _in_system(text: str) -> Iterator[Span]:
    for span in spans.sections(_SECTIONS, text):
        imported = spans.enclosed(*_IMPORT, text, span.start, span.end, spans.instruction_file)
        yield from spans.filled(span.start, span.end, span.source, imported)


def _in_user(text: str) -> Iterator[Span]:
    return spans.sections(_IN_MESSAGES, text)


def _tool_source(block: Block) -> Source | None:
    if block.category == "connectors":  # its event has named the server
        return Source("connectors", block.group, block.label)
    if found := _SERVER.match(block.tool or ""):
        return Source("connectors", found[1], block.label)
    return skill_called(block, "skill")
