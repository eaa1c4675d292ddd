"""How pi marks the sources of a request."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ctx_sidecar.core.prompt.content import Block, Prompt, Source, Span
from ctx_sidecar.core.prompt.subjects import path_in
from ctx_sidecar.kernels import spans
from ctx_sidecar.kernels.attribution import attribute_by, system_text
from ctx_sidecar.kernels.pi_family.attribution import common_user_spans, skill_read_by, slug, source_of_calls
from ctx_sidecar.kernels.spans import each, each_to_next, enclosed, filled, tagged

_FILE_START = r'<project_instructions path="([^"\n]+)">'
_FILE_END = "</project_instructions>"
_OLD_INSTRUCTION_FILE = re.compile(r"^## ((?:/|[A-Za-z]:[\\/]).*\.md)$", re.MULTILINE | re.IGNORECASE)
_OLD_ENVIRONMENT = re.compile(r"^Current date\b.*\nCurrent working directory: .*", re.MULTILINE)
_SKILL_START = r"(?<! ) *<skill>\s*<name>([^<]+)</name>"
_SKILL_END = r"</skill>\n?"
_SKILL_LOCATION = re.compile(
    r"<name>([^<]+)</name>(?:(?!</skill>|<name>).)*?<location>([^<]+)</location>", re.DOTALL
)
_LISTED_TOOL = re.compile(r"^- ([\w.-]+): .*\n?", re.MULTILINE)
_LISTED_SERVER = re.compile(r"^- (?:mcp__)?([\w.-]+).*\n?(?:(?!- |</).*\n)*", re.MULTILINE)
_INVOKED_SKILL = re.compile(r'<skill name="([^"\n]+)" location="[^"\n]*">\n.*\n</skill>', re.DOTALL)
_SCRIPTED_TOOL = re.compile(r"\bmcp__\w+")


def attribute(prompt: Prompt) -> Prompt:
    skills = {location: name for name, location in _SKILL_LOCATION.findall(system_text(prompt))}

    def of_tool(block: Block) -> Source | None:
        if block.category == "connectors":
            return Source("connectors", block.group, block.label)
        if source := source_of_calls([block.tool or ""]):
            return source
        if block.kind == "toolCall" and block.tool in ("codemode", "tool_search"):
            return _source_of_script(block)
        if block.tool == "read" and (skill := skills.get(path_in(block.data) or "")):
            return Source("skills", skill)
        return skill_read_by(block) if block.kind == "toolCall" else None

    return _one_name_a_server(attribute_by(prompt, of_tool=of_tool, in_system=_in_system, in_user=_in_user))


def _source_of_script(call: Block) -> Source | None:
    names = _SCRIPTED_TOOL.findall(call.text)
    if source := source_of_calls(names):
        return source
    if names:  # it only looks up a server's tools
        return Source("connectors", names[0].removeprefix("mcp__"), call.label)
    return spans.MCP_LISTING if call.tool == "tool_search" else None


def _one_name_a_server(prompt: Prompt) -> Prompt:
    """Respells `my-server` as `my_server`, as tool names do: only that spelling is in every request."""
    spelt = {
        slug(b.group): b.group for b in prompt.blocks if b.category == "connectors" and "-" not in b.group
    }
    renamed = [
        replace(block, group=spelt.get(slug(block.group), block.group.replace("-", "_")))
        if block.category == "connectors" and "-" in block.group
        else block
        for block in prompt.blocks
    ]
    return replace(prompt, blocks=renamed)


def _in_system(text: str) -> Iterator[Span]:
    yield from enclosed(_FILE_START, _FILE_END, text, 0, len(text), spans.instruction_file)
    if skills := tagged(text, "skills") or tagged(text, "available_skills"):
        listed = enclosed(_SKILL_START, _SKILL_END, text, *skills, spans.listed_skill)
        yield from filled(*skills, spans.SKILL_LISTING, listed)
    if tools := tagged(text, "tools"):
        yield from each(_LISTED_TOOL, text, *tools, _listed_tool)
    for servers in filter(None, (tagged(text, "codemode"), tagged(text, "mcp_servers"))):
        yield from filled(*servers, spans.MCP_LISTING, each(_LISTED_SERVER, text, *servers, _listed_server))
    for section in filter(None, (tagged(text, "model"), tagged(text, "cwd"))):
        yield Span(*section, spans.ENVIRONMENT)
    yield from _in_old_system(text)


def _listed_server(name: str) -> Source:
    return Source("connectors", name, f"{name} (listing)")


def _listed_tool(name: str) -> Source:
    owner = source_of_calls([name]) or Source("tools", name)
    return replace(owner, label=f"{name} (listing)", kind="definition")


def _in_old_system(text: str) -> Iterator[Span]:
    """Before 1.0, files stood under Markdown headings, and nothing marked their end."""
    environment = _OLD_ENVIRONMENT.search(text)
    if environment:
        yield Span(*environment.span(), spans.ENVIRONMENT)
    context = text.find("\n# Project Context\n")
    if context < 0:
        return
    end = environment.start() if environment else len(text)
    if skills := tagged(text, "available_skills"):
        end = text.rfind("\n\n", 0, max(skills[0] - 2, 0))  # one paragraph introduces the listing
        yield Span(end, skills[0], spans.SKILL_LISTING)
    yield from each_to_next(_OLD_INSTRUCTION_FILE.finditer(text, context, end), end, spans.instruction_file)


def _in_user(text: str) -> Iterable[Span]:
    skill = _INVOKED_SKILL.match(text)
    return [Span(*skill.span(), spans.skill_body(skill[1]))] if skill else common_user_spans(text)
