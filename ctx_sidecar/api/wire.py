"""Telling a model call from other HTTP traffic, and reading its reply's bytes."""

import re
from contextlib import suppress
from urllib.parse import unquote

from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, decode_json
from ctx_sidecar.protocol.base import Api
from ctx_sidecar.providers import detect_api

# By the end of the path. None: the body shows the API.
_APIS: dict[str, Api | None] = {
    r"/(?:deployments/(?P<model>[^/]+)/)?chat/completions": "openai-chat",
    r"/api/chat": "openai-chat",  # Ollama
    r"/responses": "openai-responses",
    r"/messages": "anthropic-messages",
    r"/(?P<model>[^/]+):(?:streamG|g)enerateContent": "gemini",
    r"/(?P<model>[^/]+):(?:streamR|r)awPredict": None,  # Vertex
    r"/model/(?P<model>.+)/(?:invoke|converse)(?:-with-response-stream|-stream)?": None,  # Bedrock
}
_ROUTES = [(re.compile(f"{ending}/?$"), api) for ending, api in _APIS.items()]
_LAST_EVENT = b"data: [DONE]"
# A stream has thousands of events, and only these few are parsed.
_TELLING = re.compile(rb'"usage(?:Metadata)?": ?\{|"prompt_eval_count"|"error": ?[{"]')


def is_model_path(path: str) -> bool:
    return any(ending.search(path) for ending, _ in _ROUTES)


def model_call(path: str, content: bytes) -> tuple[Api, Json] | None:
    """The API and the body, which is given the model if only the path names it."""
    found, api = next((found, api) for ending, api in _ROUTES if (found := ending.search(path)))
    body: Json = {}
    with suppress(ValueError):
        body = as_dict(decode_json(content))
    if model := found.groupdict().get("model"):
        body = {"model": unquote(model)} | body
    # Mail and chat services have a /messages too. A stored prompt names its model itself.
    if not (shown := detect_api(body)) or not (body.get("model") or api != "anthropic-messages"):
        return None
    return api or shown, body


def events_in(content: bytes) -> list[Json]:
    """Of a JSON reply, of server-sent events or of JSON lines: those that hold usage or an error."""
    with suppress(ValueError):
        whole = decode_json(content) if content.lstrip()[:1] in b"[{" else None
        if whole is not None:
            return as_dicts(whole if isinstance(whole, list) else [whole])
    events = []
    for line in filter(_TELLING.search, content.splitlines()):
        with suppress(ValueError):  # the reader stopped in the middle of it
            events.append(as_dict(decode_json(line.removeprefix(b"data:"))))
    return events


def has_ended(content: bytes) -> bool:
    """OpenAI's SDK closes a stream at this event, without reading to the end."""
    return content.rstrip().endswith(_LAST_EVENT)


def tells_of_failure(events: list[Json]) -> bool:
    return any(event.get("error") or as_dict(event.get("response")).get("error") for event in events)
