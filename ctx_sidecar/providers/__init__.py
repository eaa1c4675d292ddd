"""What the model APIs send and report: request bodies become blocks, and usage a prompt count.

The parsers are imported on first use, because reading usage must not pay for them.
"""

from importlib import import_module

from msgspec.structs import replace

from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_text
from ctx_sidecar.core.json_values import as_list as as_list
from ctx_sidecar.core.prompt.content import Block as Block
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.protocol.base import Api

_GEMINI_FIELDS = {"contents", "systemInstruction", "system_instruction", "cachedContent"}
_GEMINI_RESULTS = {"functionResponse", "function_response"}
_RESPONSES_FIELDS = {"input", "instructions", "previous_response_id"}
_ANTHROPIC_FIELDS = {"system", "anthropic_version", "stop_sequences", "output_config", "context_management"}
_ANTHROPIC_PARTS = {"tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document"}
_CHAT_FIELDS = {"max_completion_tokens", "stream_options", "response_format", "reasoning_effort", "functions"}


def parse_request(api: Api, body: object) -> Prompt:
    """Cut a body into blocks, with sources by role. A kernel's markers refine them afterwards."""
    from ctx_sidecar.providers.gaps import unreadable_values

    parser = import_module(f"{__name__}.{api.replace('-', '_')}")
    prompt: Prompt = parser.parse(as_dict(body))
    return replace(prompt, missing=list(dict.fromkeys([*prompt.missing, *unreadable_values(as_dict(body))])))


def detect_api(body: object) -> Api | None:
    """The API that a body was written for, or None if it is no model request."""
    fields = as_dict(body)
    if isinstance(fields.get("messages"), list):
        return "anthropic-messages" if _is_anthropic(fields) else "openai-chat"
    if "input" in fields and "contents" not in fields:
        return "openai-responses"  # also the nearest to Google's Interactions, whose own fields become gaps
    if _GEMINI_FIELDS & fields.keys() or "contents" in as_dict(fields.get("request")):
        return "gemini"
    return "openai-responses" if _RESPONSES_FIELDS & fields.keys() else None


def thinking_level(options: Json) -> str | None:
    """How hard a body asks the model to think, such as "high". None if it does not say."""
    config = as_dict(options.get("generationConfig")) or options
    settings = [
        options.get("reasoning_effort"),
        as_dict(options.get("reasoning")).get("effort"),
        as_dict(options.get("output_config")).get("effort"),
        *(as_dict(config.get("thinkingConfig")).get(key) for key in ("thinkingLevel", "thinkingBudget")),
        *(as_dict(options.get("thinking")).get(key) for key in ("budget_tokens", "type")),
    ]
    return next((str(setting)[:40] for setting in settings if isinstance(setting, str | int)), None)


def _is_anthropic(body: Json) -> bool:
    messages, tools = as_dicts(body["messages"]), as_dicts(body.get("tools"))
    part_types = {as_text(part.get("type")) for m in messages for part in as_dicts(m.get("content"))}
    if any("function" in tool for tool in tools) or any("tool_calls" in message for message in messages):
        return False
    if _ANTHROPIC_FIELDS & body.keys() or _ANTHROPIC_PARTS & part_types:
        return True
    if any("input_schema" in tool for tool in tools):
        return True
    # Plain text reads the same in both, so only the model is left to go by.
    opens_with_system = bool(messages) and messages[0].get("role") in ("system", "developer")
    if opens_with_system or "image_url" in part_types or _CHAT_FIELDS & body.keys():
        return False
    return "claude" in as_text(body.get("model")).lower()


def ends_in_tool_result(body: Json) -> bool:
    """Whether a tool loop sent the request, and no prompt. It looks only at the last message."""
    items = as_dicts(body.get("messages") or body.get("input") or body.get("contents"))
    last = items[-1] if items else {}
    if last.get("role") in ("tool", "function") or as_text(last.get("type")).endswith("_output"):
        return True
    parts = as_dicts(last.get("content") or last.get("parts"))
    return any(part.get("type") == "tool_result" or part.keys() & _GEMINI_RESULTS for part in parts)
