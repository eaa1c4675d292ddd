"""Tool definitions, whose shapes differ too little between the APIs to be read apart."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_list, as_name, as_text, compact_json
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Block

_MCP_PREFIX = "mcp__"
_SCHEMA_KEYS = (
    "parameters",
    "input_schema",
    "inputSchema",
    "parametersJsonSchema",
    "parameters_json_schema",
    "format",
)


def listed_tools(tools: object, loaded: Collection[str] = ()) -> list[Block]:
    """A list of tools in any API's shape. A deferred one reaches the model only if it is `loaded`."""
    return [
        replace(block, source=f"tools[{index}]")
        for index, tool in enumerate(as_list(tools))
        for block in definitions(as_dict(tool), loaded)
    ]


def definitions(tool: Json, loaded: Collection[str] | None) -> Iterator[Block]:
    """The blocks for one entry of a list of tools. With `loaded` None, deferred ones are included."""
    if (declared := tool.get("functionDeclarations", tool.get("function_declarations"))) is not None:
        yield from map(_function, as_dicts(declared))
    elif tool.get("type") == "namespace":
        namespace = as_text(tool.get("name"))
        if description := as_text(tool.get("description")):
            yield _namespace_description(namespace or "unnamed namespace", description)
        members = as_dicts(tool.get("tools"))
        yield from (_function(member, namespace) for member in members if _is_sent(member, loaded))
    elif tool and _is_sent(tool, loaded):
        inner = as_dict(tool.get("function")) or as_dict(tool.get("custom")) or tool
        yield _function(inner) if _is_spelled_out(inner) else _hosted(tool)


def output_format(schema: object, source: str) -> list[Block]:
    """A block for the reply's schema, which the provider writes into the prompt. Empty without one."""
    if not as_dict(schema):
        return []
    name = "output format"
    return [Block("instructions", "system", "systemPrompt", name, name, compact_json(schema), source)]


def qualified(name: str, namespace: str | None) -> str:
    """`mcp__server__tool` for a connector's tool, and any other name as it is."""
    if namespace and namespace.startswith(_MCP_PREFIX) and not name.startswith(_MCP_PREFIX):
        return f"{namespace.removesuffix('__')}__{name}"
    return name


def attributed(block: Block, name: str) -> Block:
    """Give the block to a connector if `name` is `mcp__server` or `mcp__server__tool`."""
    if name.startswith(_MCP_PREFIX) and (server := name.removeprefix(_MCP_PREFIX).partition("__")[0]):
        return replace(block, category="connectors", group=server)
    return block


def server_namespace(server: object) -> str | None:
    """The namespace of an MCP server that the provider itself connects to."""
    return _MCP_PREFIX + name if (name := as_name(server)) else None


def _is_sent(tool: Json, loaded: Collection[str] | None) -> bool:
    return loaded is None or tool.get("defer_loading") is not True or as_text(tool.get("name")) in loaded


def _is_spelled_out(tool: Json) -> bool:
    if tool.keys() & {"description", *_SCHEMA_KEYS}:
        return True
    return "name" in tool and tool.get("type") in (None, "function", "custom")


def _function(tool: Json, namespace: str | None = None) -> Block:
    name = qualified(as_name(tool.get("name")) or as_name(tool.get("type")) or "unnamed tool", namespace)
    schema: object = next((tool[key] for key in _SCHEMA_KEYS if tool.get(key) is not None), {})
    description = as_text(tool.get("description"))
    if examples := tool.get("input_examples"):
        description += "\n" + compact_json(examples)
    return attributed(blocks.definition(name, description, schema), name)


def _namespace_description(name: str, description: str) -> Block:
    block = attributed(Block("definition", "system", "tools", name, name, description), name)
    if block.category == "connectors":
        return replace(block, kind="instructions", label=f"{block.group} instructions")
    return block


def _hosted(tool: Json) -> Block:
    """An opaque block for a tool that the provider defines. Its fields are settings or credentials."""
    namespace = server_namespace(tool.get("server_label") or tool.get("mcp_server_name"))
    name = namespace or as_name(tool.get("name")) or as_name(tool.get("type")) or next(iter(tool))
    return attributed(Block("definition", "system", "tools", name, name, tool=name, opaque=True), name)
