"""The markers that pi and oh-my-pi share, and the MCP server behind a tool."""

import re
from collections.abc import Iterable
from functools import partial

from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_name, as_text
from ctx_sidecar.core.prompt.content import Block, Source, Span
from ctx_sidecar.core.prompt.subjects import path_in
from ctx_sidecar.kernels.spans import SUMMARY, attached_file, enclosed, whole

_WRAPPED_SUMMARY = re.compile(
    r"(?:[^<]{0,300}|Context replaced\..{0,1000}?\n)<(summary|handoff)>\n.*</\1>\s*", re.DOTALL
)
_FILE_START = r'^<file (?:path|name)="([^"\n]+)">\n'
_FILE_END = r"\n</file>$"
_PI_TOOL = re.compile(r"mcp__(.+?)__(.+)")
_SKILL_FILE = re.compile(r"(?:.*[\\/])?skills[\\/](?:.*[\\/])?([^\\/]+)[\\/]SKILL\.md")

files_in = partial(enclosed, _FILE_START, _FILE_END)


def skill_read_by(call: Block) -> Source | None:
    found = _SKILL_FILE.fullmatch((path_in(call.data) or "")[-500:]) if call.group == "read" else None
    return Source("skills", found[1]) if found else None


def common_user_spans(text: str) -> Iterable[Span]:
    if text.endswith((">", ">\n")) and _WRAPPED_SUMMARY.fullmatch(text):
        return whole(text, SUMMARY)
    if text.startswith("<file "):
        return files_in(text, 0, len(text), attached_file)
    return []


def server_of(result: Json) -> Source | None:
    """The server that a tool result names, whether it was called directly, as a device or from a script."""
    details, tool = as_dict(result.get("details")), as_text(result.get("toolName"))
    device = as_dict(details.get("xdev"))
    server = as_name(as_dict(device.get("inner")).get("serverName"))
    if server is None and tool.startswith("mcp_"):
        server = as_name(details.get("serverName")) or as_name(details.get("server"))
    if server:
        return Source("connectors", server, as_name(device.get("tool")) or tool)
    nested = as_dicts(as_dict(result.get("nestedCalls")).get("calls"))
    return source_of_calls(as_text(call.get("name")) for call in nested)


def source_of_calls(names: Iterable[str]) -> Source | None:
    """A script's output cannot be divided among the servers that it called, so the first one gets it."""
    found = next(filter(None, map(_PI_TOOL.fullmatch, names)), None)
    return Source("connectors", found[1], found[0]) if found else None


def slug(name: str) -> str:
    """One spelling for a server, which a request may spell in several ways."""
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")
