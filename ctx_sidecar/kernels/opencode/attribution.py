"""Attributing a request of opencode by what its text and tool names show."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from ctx_sidecar.core.json_values import as_dict, as_name, decode_json
from ctx_sidecar.core.prompt.blocks import subject
from ctx_sidecar.core.prompt.content import Block, Prompt, Source, Span, assign, split
from ctx_sidecar.kernels import spans

SUMMARY_QUESTION = "What did we do so far?"
OWN_NAMESPACE = "opencode"  # of the tools that are reached through `execute`; each MCP server has another

_CODE_MODE = Source("tools", "execute", "code mode", "instructions")
# An MCP tool is called `<server>_<tool>`. These have that form, and are opencode's own.
_BUILT_IN = ("apply_patch", "plan_enter", "plan_exit", "_noop")
_RESOURCE_TOOLS = ("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource")
# Each match starts a section of the system prompt, which runs to the next match.
# opencode 2 escapes the tags of what it adds in mid-session.
_SECTION = re.compile(
    r"""^(?:
        (?P<environment>You\ are\ powered\ by\ the\ model\ named\ |<env>$|\#\ Your\ Model$|Today's\ date:\ )
      | (?P<code_mode>\#\ Code\ Mode$)
      | (?:-\ \S+\ \(\d+\ tools?\b.*\n)?\ \ -\ tools(?:\.|\[")(?P<namespace>[\w-]+)(?:"\])?[.\[]\S+\(
      | Instructions\ from:\ (?P<file>.+)
      | (?P<servers>(?:<|&lt;)/?mcp_instructions(?:>|&gt;)$)
      | \ *(?:<|&lt;)server\ name="(?P<server>[^"\n]+)"(?:>|&gt;)$
      | (?P<skills>Skills\ provide\ specialized\ instructions\ |</?available_skills>$)
      | \ *<skill>\n\ *<(?:id|name)>(?P<skill>[^<\n]+)</
    ) | (?<=^</env>\n) | (?<=^</mcp_instructions>\n) | (?<=^</available_skills>\n)""",
    re.MULTILINE | re.VERBOSE,
)
_SERVER = re.compile(r'^ *<server name="([^"\n]+)">$', re.MULTILINE)
_NOT_IN_TOOL_NAMES = re.compile(r"[^a-zA-Z0-9_-]")
_SKILL_COMMAND_END = re.compile(r"\nBase directory for this skill: (.+)\nRelative paths in this skill .*")
_READ_FOR_USER = "Called the Read tool with the following input: "
_NESTED_INSTRUCTIONS = "\n<system-reminder>\nInstructions from: "


def attribute(prompt: Prompt) -> Prompt:
    system_text = "\n".join(block.text for block in prompt.blocks if block.kind == "instructions")
    servers = _SERVER.findall(system_text)
    attributed: list[Block] = []
    calls: dict[str | None, Source | None] = {}
    previous: Block | None = None
    for block in prompt.blocks:
        if block.kind == "instructions":
            attributed += split(block, _sections(block.text))
        elif block.kind == "message":
            attributed += split(block, _message_spans(block, previous))
        else:
            if block.kind in ("definition", "toolCall"):
                source = calls[block.call_id] = _tool_source(block, servers)
            else:
                source = calls.get(block.call_id) if block.call_id else None
            attributed += [assign(block, source)] if source else split(block, _result_spans(block))
        previous = block
    return replace(prompt, blocks=attributed)


def _sections(text: str) -> Iterator[Span]:
    start, source = 0, None
    for found in _SECTION.finditer(text):
        if (following := _section_source(found)) != source:
            if source:
                yield Span(start, found.start(), source)
            start, source = found.start(), following
    if source:
        yield Span(start, len(text), source)


def _section_source(found: re.Match[str]) -> Source | None:
    match found.lastgroup:
        case "environment":
            return spans.ENVIRONMENT
        case "code_mode":
            return _CODE_MODE
        case "namespace" if found["namespace"] == OWN_NAMESPACE:
            return _CODE_MODE
        case "namespace":
            return Source("connectors", found["namespace"], f"{found['namespace']} tools", "definition")
        case "file":
            return spans.instruction_file(found["file"])
        case "servers":
            return spans.MCP_LISTING
        case "server":
            return spans.server_instructions(found["server"])
        case "skills":
            return spans.SKILL_LISTING
        case "skill":
            return spans.listed_skill(found["skill"])
    return None


def _message_spans(block: Block, previous: Block | None) -> list[Span]:
    text, before = block.text, previous.text if previous and previous.role == "user" else ""
    if block.role != "user":
        return [Span(0, len(text), spans.SUMMARY)] if before == SUMMARY_QUESTION else []
    if text.startswith("<conversation-checkpoint>"):
        return [Span(0, len(text), spans.SUMMARY)]
    if text.startswith("<system-update>"):
        return list(spans.filled(0, len(text), spans.REMINDER, _sections(text)))
    if text.startswith("<system-reminder>"):
        return [Span(0, len(text), spans.REMINDER)]
    if before.startswith(_READ_FOR_USER):
        return [Span(0, len(text), spans.attached_file(_path_read(before)))]
    # A skill that is run as a command is pasted in, and the user's own words follow it.
    if found := _SKILL_COMMAND_END.search(text):
        return [Span(0, found.end(), spans.skill_body(re.split(r"[\\/]", found[1])[-1]))]
    return []


def _path_read(announcement: str) -> str | None:
    try:
        return subject(decode_json(announcement.removeprefix(_READ_FOR_USER).encode()))
    except ValueError:
        return None


def _result_spans(block: Block) -> list[Span]:
    """Reading a file also brings in the AGENTS.md of its folder."""
    if block.kind != "toolResult" or block.tool != "read":
        return []
    start = block.text.find(_NESTED_INSTRUCTIONS)
    if start < 0:
        return []
    path = block.text[start + len(_NESTED_INSTRUCTIONS) :].partition("\n")[0]
    return [Span(start, len(block.text), spans.instruction_file(path))]


def _tool_source(block: Block, servers: list[str]) -> Source | None:
    tool = block.tool or ""
    arguments = as_dict(block.data) if block.kind == "toolCall" else {}
    if tool == "skill" and (skill := as_name(arguments.get("id")) or as_name(arguments.get("name"))):
        return Source("skills", skill, block.label)
    if tool in _RESOURCE_TOOLS:
        server = as_name(arguments.get("server"))
        return Source("connectors", server, block.label) if server else None
    if tool in _BUILT_IN or "_" not in tool.strip("_") or block.category == "connectors":
        return None
    return Source("connectors", spans.server_leading(tool, servers, _NOT_IN_TOOL_NAMES), block.label)
