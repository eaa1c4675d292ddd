"""Attributing a request of opencode by what its text and tool names show."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby

from msgspec.structs import replace

from ctx_sidecar.core.json_values import as_dict, as_name, decode_json
from ctx_sidecar.core.prompt.content import Block, Prompt, Source, Span, assign
from ctx_sidecar.core.prompt.subjects import path_in
from ctx_sidecar.kernels import spans
from ctx_sidecar.kernels.attribution import attribute_by, system_text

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
_UPDATE = "<system-update>"
_BY_OPENING = {
    "<conversation-checkpoint>": spans.SUMMARY,
    _UPDATE: spans.REMINDER,
    "<system-reminder>": spans.REMINDER,
}
_READ_FOR_USER = "Called the Read tool with the following input: "
_NESTED_INSTRUCTIONS = re.compile("\n<system-reminder>\nInstructions from: (.*)")


def attribute(prompt: Prompt, more_built_in: Collection[str] = ()) -> Prompt:
    servers = _SERVER.findall(system_text(prompt))
    blocks = list(map(_after_announcement, [None, *prompt.blocks], prompt.blocks))
    return attribute_by(
        replace(prompt, blocks=blocks),
        of_tool=lambda block: None if block.tool in more_built_in else _tool_source(block, servers),
        in_system=_sections,
        in_user=_user_spans,
        in_result=_result_spans,
    )


def _sections(text: str) -> Iterator[Span]:
    openers = (next(run) for _, run in groupby(_SECTION.finditer(text), _section_source))
    for opener, end in spans.headed(openers, len(text)):
        if source := _section_source(opener):
            yield Span(opener.start(), end, source)


def _section_source(found: re.Match[str]) -> Source | None:
    match found.lastgroup:
        case "environment":
            return spans.ENVIRONMENT
        case "namespace" if found["namespace"] != OWN_NAMESPACE:
            return Source("connectors", found["namespace"], f"{found['namespace']} tools", "definition")
        case "code_mode" | "namespace":
            return _CODE_MODE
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


def _after_announcement(previous: Block | None, block: Block) -> Block:
    """A summary and an attached file are known only by the user's message before them."""
    before = previous.text if previous and previous.role == "user" and block.kind == "message" else ""
    if block.role != "user":
        return assign(block, spans.SUMMARY) if before == SUMMARY_QUESTION else block
    is_file = before.startswith(_READ_FOR_USER) and not block.text.startswith(tuple(_BY_OPENING))
    return assign(block, spans.attached_file(_path_read(before))) if is_file else block


def _user_spans(text: str) -> Iterable[Span]:
    if opening := next(filter(text.startswith, _BY_OPENING), None):
        return spans.filled(0, len(text), _BY_OPENING[opening], _sections(text) if opening == _UPDATE else ())
    # A skill that is run as a command is pasted in, and the user's own words follow it.
    if found := _SKILL_COMMAND_END.search(text):
        name = re.split(r"[\\/]", found[1])[-1]
        return [Span(0, found.end(), spans.skill_body(name))]
    return []


def _path_read(announcement: str) -> str | None:
    try:
        return path_in(decode_json(announcement.removeprefix(_READ_FOR_USER).encode()))
    except ValueError:
        return None


def _result_spans(block: Block) -> list[Span]:
    """Reading a file also brings in the AGENTS.md of its folder."""
    if block.kind != "toolResult" or block.tool != "read":
        return []
    found = _NESTED_INSTRUCTIONS.search(block.text)
    return [Span(found.start(), len(block.text), spans.instruction_file(found[1]))] if found else []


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
