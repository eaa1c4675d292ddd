"""How oh-my-pi marks the sources of a request."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from ctx_sidecar.core.prompt.content import Block, Prompt, Source, Span, assign
from ctx_sidecar.core.prompt.subjects import path_in
from ctx_sidecar.kernels import spans
from ctx_sidecar.kernels.attribution import attribute_by, system_text
from ctx_sidecar.kernels.pi_family.attribution import common_user_spans, files_in, skill_read_by, slug
from ctx_sidecar.kernels.spans import each, each_to_next, filled, headed, tagged

_LISTED_SKILL = re.compile(r"^- ([^:\s]+): .*\n(?:(?!- |</).*\n)*", re.MULTILINE)
_LISTED_DEVICE = re.compile(r"^- xd://([\w.-]+) .*\n?", re.MULTILINE)
_DOCUMENTED_DEVICE = re.compile(r"^## (?:([\w.-]+) — .*|Additional devices.*)$", re.MULTILINE)
_ROUTE = re.compile(r'^- "(.+)" → `xd://(mcp__\w+)`.*\n?', re.MULTILINE)
_SERVER_HEADING = re.compile(r"^### (\S+)$", re.MULTILINE)
_INVOKED_SKILL = re.compile(r'\[IMPORTANT: [^"\n]*"([^"\n]+)" skill')
_URL = re.compile(r"(xd|skill|mcp)://([^/\s:]+)")
_ARCHIVE_OPENERS = ("Resume prior conversation.", "¶")


def attribute(prompt: Prompt) -> Prompt:
    servers = _Servers(prompt)
    prompt = replace(prompt, blocks=[_without_prefix(block) for block in prompt.blocks])
    return attribute_by(prompt, of_tool=servers.of_tool, in_system=servers.in_system, in_user=_in_user)


class _Servers:
    """The servers that a request names, by which a name such as `mcp__my_server_get_x` is split."""

    def __init__(self, prompt: Prompt) -> None:
        system = system_text(prompt)
        instructions = _section(system, "## MCP Server Instructions")
        named = _SERVER_HEADING.findall(system, *instructions) if instructions else []
        named += [b.group for b in prompt.blocks if b.category == "connectors" and b.kind == "toolResult"]
        self._names = {slug(name): name for name in named}
        for tool, device in _ROUTE.findall(system):
            server = device.removeprefix("mcp__").removesuffix(f"_{slug(tool)}")
            if f"mcp__{server}" != device:
                self._names.setdefault(server, server)

    def source(self, tool: str) -> Source:
        if not tool.startswith("mcp__"):
            return Source("tools", tool)
        rest = tool.removeprefix("mcp__")
        known = max((name for name in self._names if rest.startswith(f"{name}_")), key=len, default=None)
        return Source("connectors", self._names[known] if known else rest.partition("_")[0], tool)

    def of_tool(self, block: Block) -> Source | None:
        tool = (block.tool or "").removeprefix("_")
        if tool.startswith("mcp__"):
            return self.source(tool)
        if block.kind != "toolCall":
            return None
        url = _URL.match(path_in(block.data) or "")
        if url is None:
            return skill_read_by(block)
        if url[1] == "skill":
            return Source("skills", url[2])
        if url[1] == "mcp":
            return Source("connectors", "MCP resources", block.label)
        return self.source(url[2]) if url[2].startswith("mcp__") else Source("conversation", url[2])

    def in_system(self, text: str) -> Iterator[Span]:
        if rules := tagged(text, "repo-rules"):
            yield from files_in(text, *rules, spans.instruction_file)
        if skills := tagged(text, "skills"):
            yield from filled(
                *skills, spans.SKILL_LISTING, each(_LISTED_SKILL, text, *skills, spans.listed_skill)
            )
        if workstation := tagged(text, "workstation"):
            yield Span(*workstation, spans.ENVIRONMENT)
        if devices := _section(text, "# xd:// Tool Devices", until="\n§ "):
            yield from self._in_devices(text, *devices)
        if routes := _section(text, "## MCP Tool Routes", until="\n## "):
            listed = [
                Span(*m.span(), self._definition(m[2], " (route)")) for m in _ROUTE.finditer(text, *routes)
            ]
            yield from filled(*routes, spans.MCP_LISTING, listed)
        if instructions := _section(text, "## MCP Server Instructions"):
            headings = _SERVER_HEADING.finditer(text, *instructions)
            named = each_to_next(headings, instructions[1], spans.server_instructions)
            yield from filled(*instructions, spans.MCP_LISTING, named)

    def _in_devices(self, text: str, start: int, end: int) -> Iterator[Span]:
        for title, last in headed(_DOCUMENTED_DEVICE.finditer(text, start, end), end):
            if title[1]:
                yield Span(title.start(), last, self._definition(title[1]))
            else:
                yield from each(_LISTED_DEVICE, text, title.start(), last, self._definition)

    def _definition(self, tool: str, suffix: str = "") -> Source:
        return replace(self.source(tool), label=tool + suffix, kind="definition")


def _section(text: str, heading: str, until: str | None = None) -> tuple[int, int] | None:
    start = f"\n{text}".find(f"\n{heading}\n")
    if start < 0:
        return None
    end = text.find(until, start + len(heading)) if until else -1
    return start, end if end >= 0 else len(text)


def _without_prefix(block: Block) -> Block:
    """Some Anthropic providers are sent every tool's name with an underscore before it."""
    if block.tool and block.group == block.tool and block.group.startswith("_"):
        return assign(block, Source(block.category, block.group[1:], block.label[1:]))
    return block


def _in_user(text: str) -> Iterator[Span]:
    start = 0
    if text.startswith("<system-reminder>") and (reminder := tagged(text, "system-reminder")):
        yield Span(*reminder, spans.REMINDER)
        start = len(text) - len(text[reminder[1] :].lstrip())
    if skill := _INVOKED_SKILL.match(text, start):
        # The user's own words come last, after the line that names the skill's folder.
        words = text.find("\nUser: ", max(text.rfind("\n[Skill directory: "), start))
        yield Span(start, words if words >= 0 else len(text), spans.skill_body(skill[1]))
    elif text.startswith(_ARCHIVE_OPENERS, start):
        yield Span(start, len(text), spans.SUMMARY)
    elif text.startswith("<system-notice>", start):
        is_report = "Background job" in text[start : start + 200]
        yield Span(start, len(text), spans.SUBAGENT_REPORT if is_report else spans.REMINDER)
    elif not start:
        yield from common_user_spans(text)
