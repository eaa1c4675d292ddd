"""OpenAI's Responses API."""

from msgspec.structs import replace

from ctx_sidecar.core.json_values import Json, as_dict, as_name, as_text
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.protocol.base import Missing
from ctx_sidecar.providers import gaps
from ctx_sidecar.providers.block_builder import BlockBuilder, other_fields, role_of
from ctx_sidecar.providers.content import as_parts, readable
from ctx_sidecar.providers.tools import listed_tools, output_format, server_namespace

_KEPT_BY_PROVIDER = {
    "previous_response_id": gaps.EARLIER_RESPONSES,
    "conversation": gaps.STORED_CONVERSATION,
    "prompt": Missing("systemPrompt", marked("The prompt template that the provider stores")),
}
_CALLS = (
    "apply_patch_call",
    "code_interpreter_call",
    "computer_call",
    "custom_tool_call",
    "file_search_call",
    "function_call",
    "image_generation_call",
    "local_shell_call",
    "mcp_call",
    "program",
    "shell_call",
    "tool_search_call",
    "web_search_call",
)
_BOOKKEEPING = ("compaction_trigger", "configuration_update")
_APPROVALS = ("mcp_approval_request", "mcp_approval_response")
_ARGUMENT_KEYS = ("arguments", "input", "action", "operation", "code", "queries")


def parse(body: Json, first_message: int = 0) -> Prompt:
    builder = BlockBuilder(first_message)
    builder.add_instructions("instructions", body.get("instructions"))
    missing = [gap for field, gap in _KEPT_BY_PROVIDER.items() if body.get(field)]
    for item in builder.messages("input", body.get("input")):
        if item.get("type") != "item_reference" and item.keys() != {"id"}:
            _add_item(builder, item)
        else:
            missing.append(gaps.REFERENCED_ITEMS)
    options = other_fields(body, "instructions", "input", "tools")
    missing += [
        *builder.missing,
        *gaps.unread_tools(body.get("tools")),
        *gaps.unread_fields(options, _KEPT_BY_PROVIDER),
    ]
    schema = output_format(as_dict(as_dict(body.get("text")).get("format")).get("schema"), "text.format")
    tools = listed_tools(body.get("tools"))
    return Prompt(tools + schema + builder.blocks, "openai-responses", missing, options)


def _add_item(builder: BlockBuilder, item: Json) -> None:
    kind = as_text(item.get("type"))
    if kind == "reasoning":
        _add_reasoning(builder, item)
    elif "compaction" in kind and item.get("encrypted_content"):
        builder.add(blocks.summary("", opaque=True))
    elif kind == "tool_search_output":
        builder.add_result(item.get("call_id"), None, "tool_search")
        builder.add_tools(item.get("tools"), item.get("server_label"))
    elif kind in ("additional_tools", "mcp_list_tools"):
        builder.add_tools(item.get("tools"), item.get("server_label"), loaded=())
    elif kind in _CALLS:
        _add_call(builder, kind.removesuffix("_call"), item)
    elif kind.removesuffix("_output") in _CALLS:
        output = item.get("output", item.get("result"))
        builder.add_result(item.get("call_id") or item.get("id"), output, item.get("name"))
    elif kind == "agent_message":
        _add_report(builder, item)
    elif kind in _APPROVALS:
        builder.add_readable("user", item)
    elif kind not in _BOOKKEEPING:
        _add_message(builder, item)


def _add_message(builder: BlockBuilder, item: Json) -> None:
    """Add a message, or the readable text of an item of unknown type."""
    role = role_of(item)
    if item.get("type") not in (None, "message"):
        builder.note_unknown(role, tr("An item of type"), item["type"])
    elif "content" not in item:
        builder.note_unknown(role, tr("An item with no content and the field"), next(iter(item), None))
    if "content" in item:
        for part in as_parts(item["content"]):
            builder.add_part(role, part)
    else:
        builder.add_readable(role, item)
    builder.close_message(role)


def _add_reasoning(builder: BlockBuilder, item: Json) -> None:
    """Add reasoning, as opaque if it is encrypted or only summarised: the model then reads more."""
    full, summary = (
        "\n".join(as_text(part.get("text")) for part in as_parts(item.get(key)))
        for key in ("content", "summary")
    )
    builder.add_thinking(full or summary, opaque=bool(item.get("encrypted_content")) or not full)


def _add_call(builder: BlockBuilder, kind: str, item: Json) -> None:
    # Codex stores a hosted call without an id, and its result must still be tied to it.
    call_id = item.get("call_id") or item.get("id") or f"{kind} {builder.place['source']}"
    arguments = next((item[key] for key in _ARGUMENT_KEYS if item.get(key) is not None), None)
    namespace = item.get("namespace") or server_namespace(item.get("server_label"))
    builder.add_call(as_name(item.get("name")) or kind, call_id, arguments, namespace)
    # A tool that the provider runs has its result in the same item, or only on the provider's side.
    outcome = {key: item[key] for key in ("output", "outputs", "result", "results") if item.get(key)}
    if isinstance(outcome.get("output"), str):
        builder.add_result(call_id, outcome["output"])
    elif outcome or kind in ("web_search", "file_search"):
        text, opaque = readable(outcome)
        builder.add(replace(builder.result(call_id, text), opaque=opaque or not outcome))


def _add_report(builder: BlockBuilder, item: Json) -> None:
    """A message from another agent: input to this one, though no user typed it."""
    start = len(builder.blocks)
    for part in as_parts(item.get("content")):
        builder.add_part("user", part)
    builder.blocks[start:] = [
        replace(block, group="subagent reports", label="subagent report")
        if block.kind == "message"
        else block
        for block in builder.blocks[start:]
    ]
