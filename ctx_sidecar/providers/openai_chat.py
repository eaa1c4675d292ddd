"""OpenAI's Chat Completions, and the many servers that imitate it."""

from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_text
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.core.text.language import tr
from ctx_sidecar.providers import gaps
from ctx_sidecar.providers.anthropic_messages import add_part
from ctx_sidecar.providers.block_builder import BlockBuilder, other_fields, role_of
from ctx_sidecar.providers.content import as_parts
from ctx_sidecar.providers.tools import listed_tools, output_format

_REASONING_TEXTS = ("reasoning_content", "reasoning", "reasoning_text")
_REASONING_FIELDS = (*_REASONING_TEXTS, "reasoning_details", "reasoning_opaque", "thinking_blocks")


def parse(body: Json) -> Prompt:
    builder = BlockBuilder()
    for message in builder.messages("messages", body.get("messages")):
        _add_message(builder, message)
    tools = body.get("tools") or body.get("functions")
    schema = as_dict(as_dict(body.get("response_format")).get("json_schema")).get("schema")
    options = other_fields(body, "messages", "tools", "functions")
    return Prompt(
        listed_tools(tools) + output_format(schema, "response_format") + builder.blocks,
        "openai-chat",
        [*builder.missing, *gaps.unread_tools(tools), *gaps.unread_fields(options)],
        options,
    )


def _add_message(builder: BlockBuilder, message: Json) -> None:
    builder.check_message(message, "tool_calls", "function_call", "refusal", "audio", *_REASONING_FIELDS)
    if message.get("role") in ("tool", "function"):
        builder.add_result(message.get("tool_call_id"), message.get("content"), message.get("name"))
        return
    role = role_of(message)
    if not message.keys().isdisjoint(_REASONING_FIELDS):
        _add_reasoning(builder, message)
    # Gateways let Anthropic's parts through, thinking and calls among them.
    for part in as_parts(message.get("content")) + as_parts(message.get("refusal")):
        add_part(builder, role, part)
    if message.get("audio"):
        builder.add_part(role, {"type": "audio"})
    for call in as_dicts(message.get("tool_calls")):
        if call.get("type") not in (None, "", "function", "custom") and "function" not in call:
            builder.note_unknown(role, tr("A tool call of type"), call["type"])
        target = as_dict(call.get("function")) or as_dict(call.get("custom")) or call
        arguments = target.get("arguments", target.get("input"))
        builder.add_call(target.get("name"), call.get("id"), arguments)
    if legacy := as_dict(message.get("function_call")):
        builder.add_call(legacy.get("name"), None, legacy.get("arguments"))
    builder.close_message(role)


def _add_reasoning(builder: BlockBuilder, message: Json) -> None:
    """Add a gateway's reasoning once, though it may stand in several fields."""
    details = as_dicts(message.get("reasoning_details")) or as_dicts(message.get("thinking_blocks"))
    texts = [as_text(message.get(key)) for key in _REASONING_TEXTS]
    shown = (detail.get("text") or detail.get("summary") or detail.get("thinking") for detail in details)
    texts.append("".join(map(as_text, shown)))
    builder.add_thinking(max(texts, key=len))
    builder.add_thinking("", opaque=any(detail.get("data") for detail in details))
