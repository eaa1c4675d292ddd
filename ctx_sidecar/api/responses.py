"""Finding the usage in whatever an SDK or a framework returned. Nothing is consumed."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ctx_sidecar.api.values import attribute, plain
from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_list, as_name

# Where an event, a stream that has been read, or a framework's result keeps the provider's answer.
_HOLDERS = (
    "response",
    "message",
    "interaction",
    "metadata",
    "snapshot",
    "chunk",
    "current_message_snapshot",
    "current_completion_snapshot",
    "_raw_response",
    "raw",
)
_OLLAMA_COUNTS = ("prompt_eval_count", "eval_count")
_HOSTED_CALLS = ("web_search_call", "file_search_call", "code_interpreter_call", "mcp_call")
_DEEPEST = 3


class ProviderReply(NamedTuple):
    usage: Json
    response_id: str | None
    output: object = None  # of the Responses API, as it was given


def answers_in(responses: Iterable[object]) -> list[ProviderReply]:
    """One answer for each request, in order. `responses` are one result, or the events of one stream."""
    answers: list[ProviderReply] = []
    for response in responses:
        if run := [answer for step in _steps_of_run(response) if (answer := _answer(step))]:
            answers = run
        elif answer := _answer(response):
            # Anthropic reports the input as a stream opens, and may give only the output as it closes.
            if answers and attribute(response, "type") == "message_delta":
                answer = answers[0]._replace(usage=answers[0].usage | answer.usage)
            answers = [answer]
    return answers


def _steps_of_run(result: object) -> list[object]:
    """The responses of a run of openai-agents or pydantic-ai, whose own usage is their sum."""
    with suppress(Exception):
        if new_messages := attribute(result, "new_messages"):
            return list(new_messages())
        return list(attribute(result, "raw_responses") or ())
    return []


def _answer(response: object, depth: int = 0) -> ProviderReply | None:
    if usage := _usage(response):
        identifier = attribute(response, "provider_response_id", "response_id", "id")
        return ProviderReply(
            _beside_usage(response) | usage, as_name(plain(identifier)), attribute(response, "output")
        )
    inner = (_answer(held, depth + 1) for held in _held_by(response)) if depth < _DEEPEST else ()
    return next(filter(None, inner), None)


def _held_by(response: Any) -> Iterator[object]:
    yield from (held for name in _HOLDERS if (held := attribute(response, name)) is not None)
    with suppress(Exception):  # a raw response, whose body may be unread or no JSON
        http = attribute(response, "http_response") or response
        content_type = attribute(attribute(http, "headers"), "content-type") or ""
        read = http.json if "json" in content_type else response.parse
        if not inspect.iscoroutinefunction(read):
            yield read()


def _usage(response: object) -> Json:
    found = attribute(response, "usage", "usage_metadata", "usageMetadata")
    if found is None:
        return {
            name: plain(count) for name in _OLLAMA_COUNTS if (count := attribute(response, name)) is not None
        }
    if inspect.isroutine(found):
        return {}
    fields = as_dict(plain(_opened(found)))
    if as_count(fields.get("requests")) > 1:
        return {}  # a sum over a run is no request's size
    return _in_openai_terms({name: value for name, value in fields.items() if value is not None})


def _beside_usage(response: object) -> Json:
    """OpenAI names the price tier, and the tools that it ran in passes of its own, outside the usage."""
    output, tier = attribute(response, "output"), as_name(attribute(response, "service_tier"))
    hosted = sum(attribute(item, "type") in _HOSTED_CALLS for item in as_list(output))
    found = {"service_tier": tier, "server_tool_use": {"hosted_calls": hosted} if hosted else None}
    return {name: value for name, value in found.items() if value}


def _opened(value: object, depth: int = 0) -> object:
    """A usage object of any class as its public fields. Unlike a request, it holds nothing to hide."""
    if hasattr(value, "model_dump") or not hasattr(value, "__dict__") or isinstance(value, Mapping):
        return value
    fields = vars(value).items() if depth < _DEEPEST else ()
    return {name: _opened(inner, depth + 1) for name, inner in fields if not name.startswith("_")}


def _in_openai_terms(usage: Json) -> Json:
    """LangChain and pydantic-ai count cached tokens within the input, as OpenAI does, under other names."""
    details = as_dict(usage.get("input_token_details"))
    cached = details.get("cache_read", usage.get("cache_read_tokens"))
    written = details.get("cache_creation", usage.get("cache_write_tokens"))
    if cached is not None or written is not None:
        usage = {"input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": written}} | usage
    if reasoning := as_dict(usage.get("output_token_details")).get("reasoning"):
        usage = {"output_tokens_details": {"reasoning_tokens": reasoning}} | usage
    return usage
