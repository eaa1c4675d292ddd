"""The sources of the text that Claude Code injects, down to the skill, server and file.

A section is named as its attachment row names it. Where there is no row, a marker opens it.
"""

import re
from collections.abc import Callable, Collection, Iterator

from msgspec.structs import replace

from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_list, as_name, as_text
from ctx_sidecar.core.prompt.content import Source, Span
from ctx_sidecar.kernels import spans

USER_WORDS = Source("conversation", "user messages", "user message", "message")
REMINDERS = Source("systemPrompt", "reminders", kind="instructions", purpose="reminder")

_MARKERS = {
    "skill_listing": "The following skills are available",
    "invoked_skills": "The following skills were invoked",
    "mcp_instructions_delta": "# MCP Server Instructions\n",
    "deferred_tools_delta": "The following (?:deferred tools|tools were loaded earlier)",
    "agent_listing_delta": "Available agent types",
    "instructions": "Codebase and user instructions are shown below",
    "nested_memory": r"(?<=<system-reminder>\n)Contents of ",
    "environment": "# Environment\nYou have been invoked",
    "model": "You are powered by the model",
    "date": "(?:# currentDate\n)?Today's date is",
    "session_context": "(?:# )?gitStatus[:\n]|# userEmail\n|# important-instruction-reminders\n",
    "file": r"(?<=<system-reminder>\n)(?:Called|Result of calling) the Read tool",
    "queued_command": r"(?<=<system-reminder>\n)The user sent a new message",
    "total_tokens_reminder": "<total_tokens>",
}
_OPENER = re.compile("^(?:" + "|".join(f"(?P<{k}>{marker})" for k, marker in _MARKERS.items()) + ")", re.M)
_SKILL_LISTING = replace(spans.SKILL_LISTING, kind="definition")
_HOOKS = Source("systemPrompt", "hooks", "hook output", "instructions", "reminder")
_WHOLE = {
    "agent_listing_delta": Source("systemPrompt", "subagents", "list of subagents", "instructions"),
    "date": spans.ENVIRONMENT,
    "environment": spans.ENVIRONMENT,
    "hook_additional_context": _HOOKS,
    "hook_success": _HOOKS,
    "model": spans.ENVIRONMENT,
    "queued_command": USER_WORDS,
    "session_context": spans.ENVIRONMENT,
}
_FILE_TYPES = ("file", "directory", "edited_text_file", "selected_lines_in_ide", "plan_file_reference")
_LISTED_SKILL = re.compile(r"^- (\S[^\n]{0,199}?)(?::\s|:?$)", re.M)
_END_OF_LIST = re.compile(r"\n\n(?!- )")
_INVOKED_SKILL = re.compile(r"^### Skill: (.{1,200})$", re.M)
_SERVER = re.compile(r"^## (.{1,200})$", re.M)
_DEFERRED_TOOL = re.compile(r"^([\w.-]{1,200})$", re.M)
_MEMORY_FILE = re.compile(r"^Contents of (.{1,1000}?)(?: \([^()\n]*\))?:$", re.M)
_ARGUMENTS = "\nARGUMENTS: "


def marked_spans(text: str, start: int, end: int, servers: Collection[str]) -> Iterator[Span]:
    """The sections that markers open. `servers` tells a server's heading from one in its instructions."""
    for found, stop in spans.headed(_OPENER.finditer(text, start, end), end):
        section = found.lastgroup or ""
        if section == "skill_listing" and (first := _LISTED_SKILL.search(text, found.start(), stop)):
            stop = blank.start() if (blank := _END_OF_LIST.search(text, first.start(), stop)) else stop
        names = None
        if section == "mcp_instructions_delta":
            headings = _SERVER.findall(text, found.start(), stop)
            names = headings[:1] + [name for name in headings if server_name(name) in servers]
        yield from _spans({"type": section}, text, found.start(), stop, names)


def attachment_spans(attachment: Json, text: str) -> Iterator[Span]:
    """`text` is all that the attachment put into the request."""
    listed = [*as_list(attachment.get("names")), *as_list(attachment.get("addedNames"))]
    listed += [each.get("name") for each in as_dicts(attachment.get("skills"))]
    listed += [each.get("path") for each in as_dicts(attachment.get("files"))]
    return _spans(attachment, text, 0, len(text), set(map(as_text, listed)) or None)


def skill_body_spans(name: str, text: str, start: int, end: int) -> list[Span]:
    """The arguments that the kernel appends to a skill are the user's own words."""
    body = spans.skill_body(name)
    arguments = text.rfind(_ARGUMENTS, start, end)
    if arguments < 0:
        return [Span(start, end, body)]
    return [Span(start, arguments, body), Span(arguments, end, USER_WORDS)]


def server_name(name: str) -> str:
    """As it is spelt within its tools' names."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _spans(
    attachment: Json, text: str, start: int, end: int, names: Collection[str] | None
) -> Iterator[Span]:
    def items(pattern: re.Pattern[str], source: Callable[[str], Source], heading: Source) -> Iterator[Span]:
        """A span for the heading, then one for each listed item."""
        found = [each for each in pattern.finditer(text, start, end) if names is None or each[1] in names]
        yield Span(start, found[0].start() if found else end, heading)
        yield from spans.each_to_next(found, end, source)

    match attachment.get("type"):
        case "skill_listing":
            yield from items(_LISTED_SKILL, spans.listed_skill, _SKILL_LISTING)
        case "invoked_skills":
            heading, *bodies = items(_INVOKED_SKILL, spans.skill_body, REMINDERS)
            yield heading
            for body in bodies:
                yield from skill_body_spans(body.source.group, text, body.start, body.end)
        case "mcp_instructions_delta":
            yield from items(_SERVER, _server_instructions, REMINDERS)
        case "deferred_tools_delta":
            tools = spans.each(_DEFERRED_TOOL, text, start, end, _deferred_tool)
            pieces = spans.filled(start, end, REMINDERS, tools)
            yield from (piece for piece in pieces if text[piece.start : piece.end].strip())
        case "instructions" | "nested_memory" if "path" not in attachment:
            yield from items(_MEMORY_FILE, spans.instruction_file, REMINDERS)
        case _:
            yield Span(start, end, _source_of(attachment))


def _source_of(attachment: Json) -> Source:
    section = as_text(attachment.get("type"))
    path = as_name(attachment.get("filename")) or as_name(attachment.get("path"))
    if section in _FILE_TYPES:
        return spans.attached_file(path or "attached file")
    if section == "nested_memory" and path:
        return spans.instruction_file(path)
    if section == "mcp_resource" and (server := as_name(attachment.get("server"))):
        return Source("connectors", server_name(server), f"{server} resource", "file")
    queued_as = as_dict(attachment.get("origin")).get("kind"), attachment.get("commandMode")
    if section == "queued_command" and "task-notification" in queued_as:
        return spans.SUBAGENT_REPORT
    label = section.replace("_", " ")[:60] or None
    return _WHOLE.get(section) or replace(REMINDERS, label=label)


def _deferred_tool(name: str) -> Source:
    """Only its name is sent. That is no definition, which counts once a search has loaded it."""
    server, label = spans.server_of(name), f"{name} (name only)"
    return Source("connectors" if server else "tools", server or "deferred tools", label, "instructions")


def _server_instructions(name: str) -> Source:
    return replace(spans.server_instructions(name), group=server_name(name))
