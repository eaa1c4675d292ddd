"""The keyword arguments of an SDK's or a framework's call, as the body that goes to the provider."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ctx_sidecar.api.values import attribute, is_type, is_unset, plain
from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_list, as_text, compact_json, decode_json
from ctx_sidecar.journal.allow_list import UNREADABLE, has_place_in_body
from ctx_sidecar.providers import detect_api

_LANGCHAIN_ROLES = {
    "system": "system",
    "human": "user",
    "ai": "assistant",
    "tool": "tool",
    "function": "function",
}
_ROLES = _LANGCHAIN_ROLES | {role: role for role in ("user", "assistant", "developer")}
_MESSAGE_FIELDS = {"content", "tool_calls", "function_call", "refusal", "audio"}
_EMPTY_MESSAGE_FIELDS = {"role", "name", "tool_call_id", "annotations", "reasoning_content"}
_TOOL_SCHEMAS = (
    "params_json_schema",
    "parameters_json_schema",
    "input_schema",
    "tool_call_schema",
    "args_schema",
)
_SCHEMA_ARGUMENTS = ("response_format", "response_model", "text_format", "output_format")


def body_of(arguments: Mapping[str, Any]) -> Json:
    """The body, as JSON. The journal's allow-list decides afterwards what of it is stored."""
    given = {name: value for name, value in _flattened(arguments).items() if not is_unset(value)}
    schemas = {name: given.pop(name) for name in _SCHEMA_ARGUMENTS if is_type(given.get(name))}
    if _is_langchain_input(given.get("input")):
        given["messages"] = given.pop("input")
    body: Json = {}
    for name, value in given.items():
        if name == "messages":
            body[name] = _messages(value)
        elif name == "tools" and value is not None:
            body[name] = list(map(_tool, value)) if isinstance(value, list | tuple) else [UNREADABLE]
        # Beside the prompt there are clients, time-outs and callbacks, which are no loss.
        elif (converted := plain(value)) != UNREADABLE or has_place_in_body(name):
            body[name] = converted
    if "contents" in body:
        body = _with_declarations(body)
    for name, schema in schemas.items():
        body |= _output_format(name, schema, body)
    return body


def _flattened(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """With `extra_body` merged in, and Bedrock's `invoke_model(body=...)` unpacked."""
    given = dict(arguments)
    for name in ("body", "extra_body"):
        inner = given.get(name)
        if isinstance(inner, str | bytes):
            with suppress(ValueError):
                inner = decode_json(inner.encode() if isinstance(inner, str) else inner)
        if isinstance(inner, Mapping):
            del given[name]
            given |= {str(key): value for key, value in inner.items()}
    return given


def _with_declarations(body: Json) -> Json:
    """Gemini's SDK wraps each function that is given as a tool."""
    config = as_dict(body.get("config"))
    if not isinstance(config.get("tools"), list):
        return body
    tools = [
        {"functionDeclarations": [tool]} if "name" in as_dict(tool) else tool for tool in config["tools"]
    ]
    return body | {"config": config | {"tools": tools}}


def _output_format(argument: str, schema: object, body: Json) -> Json:
    """A class that stands for the reply's schema, in the field where its SDK sends it."""
    named = {"name": getattr(schema, "__name__", "output"), "schema": plain(schema)}
    if "input" in body:
        return {"text": as_dict(body.get("text")) | {"format": {"type": "json_schema", **named}}}
    if argument == "output_format" or detect_api(body) == "anthropic-messages":
        return {"output_format": {"type": "json_schema", "schema": named["schema"]}}
    return {"response_format": {"type": "json_schema", "json_schema": named}}


def _is_langchain_input(value: object) -> bool:
    """`invoke` takes its messages as `input`, which is also the name of the Responses API's items."""
    items = value if isinstance(value, list | tuple) else ()
    return hasattr(value, "to_messages") or any(
        isinstance(item, tuple) or _langchain_role(item) for item in items
    )


def _messages(given: Any) -> list[Any]:
    with suppress(Exception):
        given = given.to_messages()  # LangChain's prompt values
    if isinstance(given, str):
        given = [given]
    if not isinstance(given, list | tuple):
        return [UNREADABLE]
    return [message for item in given for message in _message(item)]


def _message(item: object) -> list[Any]:
    """One message. If it is in no form that we know, it is followed by a mark."""
    message = plain(item)
    if message == UNREADABLE:
        return [message]
    if isinstance(item, tuple) and len(item) == 2 and as_text(item[0]) in _ROLES:
        return [{"role": _ROLES[item[0]], "content": message[1]}]
    if isinstance(message, str):
        return [{"role": "user", "content": message}]
    if role := _langchain_role(item):
        return [_from_langchain(role, as_dict(message))]
    fields = as_dict(message)
    role = as_text(fields.get("role"))
    if role and (fields.keys() & _MESSAGE_FIELDS or fields.keys() <= _EMPTY_MESSAGE_FIELDS):
        return [fields | {"role": _ROLES.get(role, role)}]
    return [message, UNREADABLE]


def _langchain_role(item: object) -> str | None:
    """LangChain's messages have a `type` where the APIs have a `role`."""
    if attribute(item, "role") or attribute(item, "content") is None:
        return None
    return _LANGCHAIN_ROLES.get(as_text(attribute(item, "type")).lower().removesuffix("messagechunk"))


def _from_langchain(role: str, message: Json) -> Json:
    extras, content = as_dict(message.get("additional_kwargs")), message.get("content")
    # Some providers' calls stand in the content as well.
    in_content = {as_text(part.get("id")) for part in as_dicts(content) if part.get("type") == "tool_use"}
    if isinstance(content, list):
        content = [part for part in content if as_dict(part).get("type") != "tool_call"]
    calls = [
        {
            "id": call.get("id"),
            "type": "function",
            "function": {"name": call.get("name"), "arguments": _arguments(call)},
        }
        for call in as_dicts(as_list(message.get("tool_calls")) + as_list(message.get("invalid_tool_calls")))
        if not (call.get("id") and as_text(call["id"]) in in_content)
    ]
    optional = {
        "name": message.get("name"),
        "tool_call_id": message.get("tool_call_id"),
        "tool_calls": calls or (None if in_content else extras.get("tool_calls")),
        "function_call": None if calls else extras.get("function_call"),
    }
    return {"role": role, "content": content} | {name: value for name, value in optional.items() if value}


def _arguments(call: Json) -> str:
    arguments = call.get("args")
    return arguments if isinstance(arguments, str) else compact_json(arguments or {})


def _tool(tool: object) -> Any:
    """A framework's tool holds its code and its clients too. Only its definition is taken."""
    if isinstance(tool, type):
        return {"name": tool.__name__, "description": plain(tool.__doc__ or ""), "parameters": plain(tool)}
    if not isinstance(tool, Mapping) and (schema := attribute(tool, *_TOOL_SCHEMAS)) is not None:
        described = {name: plain(attribute(tool, name)) for name in ("name", "description")}
        return described | {"parameters": plain(schema)}
    return plain(tool)
