"""Constructors that give every provider and kernel the same default groups and labels.

`place` takes any further Block field, usually `source`, `message` and `entry_id`.
"""

from typing import Any

from ctx_sidecar.core.json_values import Json, compact_json
from ctx_sidecar.core.prompt.content import Block, Image, Role


def instructions(text: str, **place: Any) -> Block:
    return Block("instructions", "system", "systemPrompt", "base prompt", "base prompt", text, **place)


def definition(name: str, description: str, parameters: object, **place: Any) -> Block:
    data: Json = {"name": name, "description": description, "parameters": parameters}
    return Block(
        "definition", "system", "tools", name, name, compact_json(data), tool=name, data=data, **place
    )


def message(role: Role, text: str, **place: Any) -> Block:
    if role == "system":
        return instructions(text, **place)
    group, label = ("replies", "reply") if role == "assistant" else ("user messages", "user message")
    return Block("message", role, "conversation", group, label, text, **place)


def thinking(text: str, **place: Any) -> Block:
    return Block("thinking", "assistant", "conversation", "thinking", "thinking", text, **place)


def summary(text: str, **place: Any) -> Block:
    return Block("summary", "user", "conversation", "summaries", "summary", text, **place)


def file(name: str, text: str, **place: Any) -> Block:
    return Block("file", "user", "conversation", "files", name, text, **place)


def image(role: Role, picture: Image, **place: Any) -> Block:
    label = f"image {picture.width}x{picture.height}" if picture.width else "image"
    return Block("image", role, "conversation", "images", label, image=picture, **place)


def tool_call(tool: str, call_id: str | None, arguments: object, **place: Any) -> Block:
    """`arguments` is the parsed object, or the raw text where it is not JSON."""
    text = arguments if isinstance(arguments, str) else compact_json(arguments)
    place |= {"tool": tool, "call_id": call_id, "data": arguments}
    return Block("toolCall", "assistant", "conversation", tool, tool, text, **place)


def tool_result(call: Block | None, call_id: str | None, text: str, **place: Any) -> Block:
    """A result takes its tool, group and label from its call, where the request still holds that."""
    place |= {"text": text, "call_id": call_id}
    if call is None:
        return Block("toolResult", "tool", "conversation", "unknown tool", "tool result", **place)
    return Block("toolResult", "tool", call.category, call.group, call.label, tool=call.tool, **place)
