"""Attributing a request of Qwen Code by what its text and tool names show."""

import re
from collections.abc import Iterable

from ctx_sidecar.core.json_values import as_dict, as_text
from ctx_sidecar.core.prompt.content import Block, Prompt, Source, Span
from ctx_sidecar.kernels import spans
from ctx_sidecar.kernels.attribution import attribute_by, skill_called

# A deferred tool's definition is the result of the first, and it is called through the second.
_SEARCH, _CALL = "tool_search", "tool_call"
_FOUND = r'^<function>\{"name":"([^"\n]+)"'
_SECTIONS: list[spans.Enclosure] = [
    (r"^--- Context from: (.+) ---$", "--- End of Context from: {} ---", spans.instruction_file),
]
_IN_REMINDERS: list[spans.Enclosure] = [
    (r"^<skill>\n<name>\n([^<\n]+)\n</name>", "</skill>", spans.listed_skill),
]
_SUMMARY = "<state_snapshot>"
_RESTORED_FILE = re.compile(r"Recently accessed file [^\n]*\n\n## ([^\n]+)")


def attribute(prompt: Prompt) -> Prompt:
    return attribute_by(
        prompt,
        of_tool=_tool_source,
        in_system=lambda text: spans.sections(_SECTIONS, text),
        in_user=_in_user,
        in_result=_found_tools,
    )


def _in_user(text: str) -> Iterable[Span]:
    if text.startswith("<system-reminder>"):
        rest = spans.SKILL_LISTING if "<available_skills>" in text else spans.REMINDER
        return spans.filled(0, len(text), rest, spans.sections(_IN_REMINDERS, text))
    if found := _RESTORED_FILE.match(text):
        return spans.whole(text, spans.attached_file(found[1]))
    return spans.whole(text, spans.SUMMARY if text.lstrip().startswith(_SUMMARY) else None)


def _tool_source(block: Block) -> Source | None:
    tool = block.tool or ""
    if tool == _CALL and block.kind == "toolCall":
        tool = as_text(as_dict(block.data).get("name"))
    if server := spans.server_of(tool):
        return Source("connectors", server, tool)
    return Source("conversation", tool) if tool and tool != block.tool else skill_called(block, "skill")


def _found_tools(block: Block) -> Iterable[Span]:
    if (block.kind, block.tool) != ("toolResult", _SEARCH):
        return ()
    return spans.enclosed(_FOUND, "</function>$", block.text, 0, len(block.text), _definition)


def _definition(tool: str) -> Source:
    server = spans.server_of(tool)
    return Source("connectors" if server else "tools", server or tool, tool)
