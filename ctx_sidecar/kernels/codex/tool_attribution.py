"""Connectors, skills and tools that pass through one of Codex's built-in tools.

Newer models have a single tool, `exec`, which runs JavaScript. The others are described in its
definition, and are called from its scripts.
"""

import re
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_name, as_text, compact_json
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Block, Source, Span, Subject, assign, split
from ctx_sidecar.core.prompt.subjects import subject_of
from ctx_sidecar.kernels import spans
from ctx_sidecar.providers.tools import attributed

_RESOURCE_TOOLS = ("read_mcp_resource", "list_mcp_resources", "list_mcp_resource_templates")
_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "local_shell")

_DESCRIBED_TOOL = re.compile(r"^(?:## [\w-]+\n(?:(?!#).*\n)*)?### `(\w{1,200})`", re.MULTILINE)
_NESTED_CALL = re.compile(r"\btools(?:\.|\[[\"'])(\w{1,200})")
_LISTED_MCP_TOOL = re.compile(r'\{"name":"(mcp__\w{1,200})","description":"(?:[^"\\]|\\.)*+"\}')
_READS = re.compile(r"\b(?:cat|sed|head|nl|type|Get-Content) ")
_SKILL_FILE = re.compile(r"(?<![\w.-])([\w.-]{1,100})[/\\]+SKILL\.md")
_SEVERAL_COMMANDS = re.compile(r"&&|; *(?:cat|sed|ls|rg|git)\b")
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_MCP_RESULT = ('{"content":[{"type":"text","text":"', '"}]}')


Commands = dict[str | None, Subject | None]  # by the id of a call, or of the process that it started


def attribute_tools(
    sent: list[Block], mcp_calls: Mapping[str, list[Json]], commands: Commands
) -> list[Block]:
    owners: dict[str | None, Source | None] = {}
    attributed_blocks: list[Block] = []
    for block in _with_commands(sent, commands):
        pieces = [block]
        if block.kind == "definition" and block.tool == "exec":
            pieces = list(_described_tools(block))
        elif block.category == "conversation" and block.kind in ("toolCall", "toolResult"):
            events = mcp_calls.get(block.call_id or "", [])
            if block.kind == "toolCall":
                owners[block.call_id] = _owner(block, events)
            if owner := owners.get(block.call_id):
                pieces = [assign(block, owner)]
            if block.kind == "toolResult" and block.tool in ("exec", "wait"):
                found = () if owner else _mcp_results(block.text, events)
                listed = spans.each(_LISTED_MCP_TOOL, block.text, 0, len(block.text), _mcp_tool)
                pieces = split(pieces[0], [*listed, *found])
        attributed_blocks += pieces
    return attributed_blocks


def _with_commands(sent: list[Block], commands: Commands) -> Iterator[Block]:
    """A call that waits for more of a running command's output is about that command."""
    for block in sent:
        if block.kind == "toolCall" and block.tool == "write_stdin":
            running = commands.get(str(as_dict(block.data).get("session_id")))
            # Each of these results continues the one before, so none supersedes another as a command's would.
            block = replace(block, subject=running and Subject("other", running.text))
        elif block.kind == "toolCall" and block.tool in _SHELL_TOOLS:
            commands[block.call_id] = subject_of(block.data)
        elif block.call_id in commands and (process := _RUNNING.search(block.text, 0, 200)):
            commands[process[1]] = commands[block.call_id]
        yield block


def _described_tools(definition: Block) -> Iterator[Block]:
    data = as_dict(definition.data)
    description = as_text(data.get("description"))
    headings = list(_DESCRIBED_TOOL.finditer(description))
    if not headings:
        yield definition
        return
    own = blocks.definition("exec", description[: headings[0].start()], data.get("parameters"))
    yield replace(definition, text=own.text, data=own.data)
    for heading, end in spans.headed(headings, len(description)):
        name, text = heading[1], description[heading.start() : end]
        yield attributed(replace(definition, group=name, label=name, text=text, tool=None, data=None), name)


def _owner(call: Block, events: list[Json]) -> Source | None:
    """The one connector or skill that a call is wholly about."""
    tools = _NESTED_CALL.findall(call.text) if call.tool == "exec" else [call.tool or ""]
    if call.tool in _RESOURCE_TOOLS and (server := as_name(as_dict(call.data).get("server"))):
        return Source("connectors", _on_the_wire(server), call.tool)
    if len(tools) == 1 and tools[0] in _SHELL_TOOLS:
        return _skill_read_by(call.text)
    if call.tool != "exec" or not all(name.startswith("mcp__") or name in _RESOURCE_TOOLS for name in tools):
        return None
    named = [name for name in tools if name.startswith("mcp__")]
    servers = {_mcp_tool(name).group for name in named} | {_server_in(event) for event in events}
    return Source("connectors", servers.pop(), named[0] if named else None) if len(servers) == 1 else None


def _skill_read_by(command: str) -> Source | None:
    """The model loads a skill by reading its file."""
    if "SKILL.md" not in command or not _READS.search(command) or _SEVERAL_COMMANDS.search(command):
        return None
    names = set(_SKILL_FILE.findall(command))
    return Source("skills", names.pop()) if len(names) == 1 else None


def _mcp_results(output: str, events: list[Json]) -> Iterator[Span]:
    """In the output of a script that used several sources, the stretches that a server returned."""
    for event in events:
        source = Source("connectors", _server_in(event), as_name(event.get("tool")))
        for part in as_dicts(as_dict(event.get("result")).get("content")):
            text = as_text(part.get("text"))
            quoted = compact_json(text)[1:-1]
            for form in (quoted.join(_MCP_RESULT), quoted, text):
                if text and (start := output.find(form)) >= 0:
                    yield Span(start, start + len(form), source)
                    break


def _mcp_tool(name: str) -> Source:
    return Source("connectors", spans.server_of(name) or "unknown server", name)


def _server_in(event: Json) -> str:
    return _on_the_wire(as_name(event.get("server")) or "unknown server")


def _on_the_wire(server: str) -> str:
    """The server's name as its tools' names spell it, so that each server is one group."""
    return re.sub(r"\W", "_", server, flags=re.ASCII)
