"""Anthropic's Messages API."""

from collections.abc import Iterator

from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_list, as_name, as_text
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Prompt, Role
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.protocol.base import Missing
from ctx_sidecar.providers import gaps
from ctx_sidecar.providers.block_builder import BlockBuilder, other_fields, role_of
from ctx_sidecar.providers.content import as_parts, read_part
from ctx_sidecar.providers.tools import (
    attributed,
    listed_tools,
    output_format,
    server_namespace,
)

_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
_RESULTS = ("tool_result", "mcp_tool_result")
_HOSTED_RESULTS = (
    "advisor_tool_result",
    "bash_code_execution_tool_result",
    "code_execution_tool_result",
    "text_editor_code_execution_tool_result",
    "tool_search_tool_result",
    "web_fetch_tool_result",
    "web_search_tool_result",
)
# A fallback is not shown to the model. A withdrawn tool's definition stays in the cached prompt.
_WITHOUT_CONTENT = ("fallback", "tool_removal")
_TOOL_REFERENCES = ("tool_reference", "mcp_tool_reference", "mcp_toolset_reference")


def parse(body: Json, first_message: int = 0) -> Prompt:
    builder = BlockBuilder(first_message)
    builder.add_instructions("system", body.get("system"))
    system_blocks, system_gaps = len(builder.blocks), len(builder.missing)
    loaded: set[str] = set()
    roles = [as_dict(message).get("role", "user") for message in as_list(body.get("messages"))]
    last_user = max((index for index, role in enumerate(roles, first_message) if role == "user"), default=0)
    for message in builder.messages("messages", body.get("messages")):
        if message.get("clear_at") == "next_user_message" and builder.place["message"] < last_user:
            continue
        builder.check_message(message)
        role = role_of(message)
        for part in as_parts(message.get("content")):
            if part.get("type") == "compaction" and part.get("content"):
                # The provider ignores every message before its own summary.
                del builder.blocks[system_blocks:], builder.missing[system_gaps:]
                loaded.clear()
            for piece in [part, *as_dicts(part.get("tool_changes"))]:
                loaded.update(_references(piece))
                add_part(builder, role, piece)
        builder.close_message(role)
    reply_format = as_dict(body.get("output_config")).get("format") or body.get("output_format")
    schema = output_format(as_dict(reply_format).get("schema"), "output_config")
    options = other_fields(body, "system", "messages", "tools", "mcp_servers")
    missing = [*builder.missing, *gaps.unread_tools(body.get("tools")), *gaps.unread_fields(options)]
    if body.get("mcp_servers"):
        missing.append(
            Missing("connectors", tr("The tools that the provider fetches from the servers in mcp_servers"))
        )
    if as_dict(body.get("thread")).get("type") not in (None, "create"):
        missing.append(gaps.THREAD)
    tools = listed_tools(body.get("tools"), loaded)
    return Prompt(tools + schema + builder.blocks, "anthropic-messages", missing, options)


def reaches_back(messages: list[Json]) -> bool:
    """Whether these messages change what is sent before them: by a summary, or by loading a tool."""
    parts = [part for message in messages for part in as_parts(message.get("content"))]
    parts += [change for part in parts for change in as_dicts(part.get("tool_changes"))]
    return any(part.get("type") == "compaction" or list(_references(part)) for part in parts)


def add_part(builder: BlockBuilder, role: Role, part: Json) -> None:
    kind = as_text(part.get("type"))
    if kind == "thinking":
        text, signature = as_text(part.get("thinking")), part.get("signature")
        # Where the text was not asked for, the signature alone carries the thinking.
        builder.add_thinking(text, opaque=not text and bool(signature), signature=signature)
    elif kind == "redacted_thinking":
        builder.add_thinking("", opaque=True, signature=part.get("data"))
    elif kind == "compaction":
        builder.add(blocks.summary(as_text(part.get("content"))))
    elif kind in _CALLS:
        namespace = server_namespace(part.get("server_name"))
        builder.add_call(part.get("name"), part.get("id"), part.get("input"), namespace)
    elif kind in _RESULTS + _HOSTED_RESULTS:
        _add_result(builder, part)
    elif kind == "tool_addition":
        tool = as_dict(part.get("tool"))
        if tool.get("type") == "tool_definition":
            builder.add_tools([tool.get("definition")])
        elif tool.get("type") not in _TOOL_REFERENCES:  # those are counted where they are defined
            builder.missing.append(
                gaps.not_understood("tools", tr("An added tool of type"), tool.get("type"))
            )
    elif kind == "mcp_tool_listing":
        builder.add_tools(part.get("tools"), part.get("mcp_server_name"))
    elif kind not in _WITHOUT_CONTENT:
        builder.add_part(role, part)


def _add_result(builder: BlockBuilder, part: Json) -> None:
    call_id = part.get("tool_use_id")
    content = [piece for piece in as_parts(part.get("content")) if not _is_reference(piece)]
    names = list(_references(part))
    if content and part.get("type") in _HOSTED_RESULTS:  # each hosted tool has shapes of its own
        builder.add_result_parts(call_id, (read_part("tool", piece) for piece in content))
    elif content or not names:
        builder.add_result(call_id, content)
    for name in names:
        builder.add(attributed(builder.result(call_id, name), name))


def _is_reference(piece: Json) -> bool:
    return piece.get("type") == "tool_reference" or "tool_references" in piece


def _references(part: Json) -> Iterator[str]:
    """The deferred tools that a block adds, or that a search by the client or the provider found."""
    added = as_dict(part.get("tool"))
    if part.get("type") == "tool_addition" and added.get("type") == "tool_reference":
        yield as_text(added.get("name"))
    for piece in [part, *as_parts(part.get("content"))]:
        for reference in [piece, *as_dicts(piece.get("tool_references"))]:
            if reference.get("type") == "tool_reference" and (name := as_name(reference.get("tool_name"))):
                yield name
