"""A request body that the user hands over, in a file or on stdin."""

import json
import sys
from typing import NamedTuple

from ctx_sidecar.core import limits
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_list, as_text, decode_json
from ctx_sidecar.protocol.base import Category, Missing
from ctx_sidecar.providers import detect_api

STDIN = "-"
_ONLY_A_LIST = 'A bare list of messages leaves out {}; if there are none, give {{"{}": [...]}}'
# A Responses call or result has no role.
_ITEM_ENDINGS = ("_call", "_output", "reasoning")


class GivenBody(NamedTuple):
    body: Json
    gaps: list[Missing]  # what its form cannot hold


def body_on_stdin() -> GivenBody:
    if sys.stdin is None or sys.stdin.isatty():
        raise SidecarError("invalidParams", "- stands for a request body on stdin, but none is piped in")
    data = sys.stdin.buffer.read(limits.FRAME_BYTES + 1)
    if len(data) > limits.FRAME_BYTES:
        raise SidecarError("limitExceeded", f"stdin is over {limits.FRAME_BYTES // limits.MIB} MB")
    data = data.decode(json.detect_encoding(data), "replace").encode()
    if not data.strip():
        raise SidecarError("unreadableSession", "stdin is empty, where a request body was expected")
    try:
        return given_body(decode_json(data), "stdin")
    except ValueError as fault:
        message = f"stdin is not one JSON document (a transcript goes by its path): {fault}"
        raise SidecarError("unreadableSession", message) from None


def given_body(value: object, name: str) -> GivenBody:
    """`name` says where the value came from."""
    if detect_api(value):
        return GivenBody(as_dict(value), [])
    messages = as_dicts(value)
    if messages and len(messages) == len(as_list(value)) and all(map(_is_message, messages)):
        return _from_list(messages)
    message = (
        f"{name} is no transcript, nor a request body with `messages`, `input` or `contents`,"
        " nor a list of messages"
    )
    raise SidecarError("unreadableSession", message)


def _is_message(item: Json) -> bool:
    return "role" in item or "parts" in item or as_text(item.get("type")).endswith(_ITEM_ENDINGS)


def _from_list(messages: list[Json]) -> GivenBody:
    field = "messages"
    if any("parts" in message for message in messages):
        field = "contents"
    elif any(map(_is_responses_item, messages)):
        field = "input"
    beside: dict[Category, str] = {"tools": "tool definitions", "connectors": "tool definitions"}
    if not any(message.get("role") in ("system", "developer") for message in messages):
        beside |= {"systemPrompt": "instructions", "skills": "instructions"}
    gaps = [Missing(category, _ONLY_A_LIST.format(what, field)) for category, what in beside.items()]
    return GivenBody({field: messages}, gaps)


def _is_responses_item(item: Json) -> bool:
    types = {as_text(part.get("type")) for part in as_dicts(item.get("content"))}
    return "role" not in item or not types.isdisjoint({"input_text", "output_text", "input_image"})
