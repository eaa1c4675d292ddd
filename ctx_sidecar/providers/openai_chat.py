"""OpenAI's Chat Completions, and the many servers that imitate it."""

from ctx_sidecar.core.loose import Json, as_dict, as_dicts, as_text
from ctx_sidecar.core.prompt import Prompt
from ctx_sidecar.providers import gaps
from ctx_sidecar.providers.anthropic_messages import add_content
from ctx_sidecar.providers.history import History, other_fields, role_of
from ctx_sidecar.providers.tools import listed_tools, output_format

_REASONING_TEXTS = ("reasoning_content", "reasoning", "reasoning_text")
_REASONING_FIELDS = (*_REASONING_TEXTS, "reasoning_details", "reasoning_opaque", "thinking_blocks")


def parse(body: Json) -> Prompt:
    history = History()
    for message in history.messages("messages", body.get("messages")):
        _add_message(history, message)
    tools = body.get("tools") or body.get("functions")
    schema = as_dict(as_dict(body.get("response_format")).get("json_schema")).get("schema")
    options = other_fields(body, "messages", "tools", "functions")
    return Prompt(
        listed_tools(tools) + output_format(schema, "response_format") + history.blocks,
        "openai-chat",
        [*history.missing, *gaps.unread_tools(tools), *gaps.unread_fields(options)],
        options,
    )


def _add_message(history: History, message: Json) -> None:
    history.check_message(message, "tool_calls", "function_call", "refusal", "audio", *_REASONING_FIELDS)
    if message.get("role") in ("tool", "function"):
        history.add_result(message.get("tool_call_id"), message.get("content"), message.get("name"))
        return
    role = role_of(message)
    _add_reasoning(history, message)
    # Gateways let Anthropic's parts through, thinking and calls among them.
    add_content(history, role, message.get("content"))
    add_content(history, role, message.get("refusal"))
    if message.get("audio"):
        history.add_part(role, {"type": "audio"})
    for call in as_dicts(message.get("tool_calls")):
        if call.get("type") not in (None, "", "function", "custom") and "function" not in call:
            history.note_unknown(role, "A tool call of type", call["type"])
        target = as_dict(call.get("function")) or as_dict(call.get("custom")) or call
        history.add_call(target.get("name"), call.get("id"), target.get("arguments", target.get("input")))
    if legacy := as_dict(message.get("function_call")):
        history.add_call(legacy.get("name"), None, legacy.get("arguments"))
    history.close_message(role)


def _add_reasoning(history: History, message: Json) -> None:
    """Not OpenAI's own fields. A gateway may repeat one text in several of them."""
    details = as_dicts(message.get("reasoning_details")) or as_dicts(message.get("thinking_blocks"))
    texts = [as_text(message.get(key)) for key in _REASONING_TEXTS]
    texts.append("".join(as_text(d.get("text") or d.get("summary") or d.get("thinking")) for d in details))
    history.add_thinking(max(texts, key=len))
    history.add_thinking("", opaque=any(detail.get("data") for detail in details))
