"""Naming the MCP server behind a tool. One server is spelt several ways within a request."""

import re
from collections.abc import Iterable

from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_name, as_text
from ctx_sidecar.core.prompt.content import Source

_PI_TOOL = re.compile(r"mcp__(.+?)__(.+)")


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
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")
