"""Usage objects. Each API has its own idea of whether cached tokens are part of the input."""

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import TokenUsage
from ctx_sidecar.core.json_values import Json, as_amount, as_count, as_dict, as_dicts, as_name
from ctx_sidecar.protocol.base import Api

# Servers that speak OpenAI's APIs name the cached part in several ways.
_CACHE_READ_KEYS = (
    "cached_tokens",
    "cached_input_tokens",
    "prompt_cache_hit_tokens",
    "cache_read_input_tokens",
    "num_cached_tokens",
)
_CACHE_WRITE_KEYS = ("cache_write_tokens", "cache_write_input_tokens", "cache_creation_input_tokens")
# Google's Interactions API has Gemini's counts under other names.
_INTERACTIONS_KEYS = {
    "promptTokenCount": "total_input_tokens",
    "cachedContentTokenCount": "total_cached_tokens",
    "candidatesTokenCount": "total_output_tokens",
    "thoughtsTokenCount": "total_thought_tokens",
    "toolUsePromptTokenCount": "total_tool_use_tokens",
}
_TIER_KEYS = ("speed", "service_tier", "serviceTier")
_HOSTED_TOOL_KEYS = ("server_tool_use", "server_tool_use_details", "num_server_side_tools_used")
_REMARKS = frozenset(_TIER_KEYS + _HOSTED_TOOL_KEYS)
_MOST_DIGITS = 15
_STANDARD_TIERS = (None, "standard", "default", "auto")


def read_usage(usage: object, api: Api | None = None) -> TokenUsage | None:
    """Read any provider's or pi's usage object. None if it reports no input.

    The field names decide, since a host may pass pi's object for any API. `api` only settles an
    object in which a gateway has mixed two conventions.
    """
    fields = _with_numbers(as_dict(usage))
    if as_count(fields.get("prompt_tokens")):
        found = _chat(fields)
    elif "promptTokenCount" in fields or "prompt_token_count" in fields:
        found = _gemini(fields)
    elif fields.keys() & {"input", "cacheRead", "cacheWrite", "contextTokens"}:
        found = _pi(fields)
    elif "inputTokens" in fields:
        found = _converse(fields)
    elif "total_input_tokens" in fields:
        found = _gemini({name: fields.get(key) for name, key in _INTERACTIONS_KEYS.items()})
    elif "prompt_eval_count" in fields:
        found = _openai(fields, "prompt_eval_count", "eval_count")
    elif _is_anthropic(fields, api):
        found = _anthropic(fields)
    else:
        found = _openai(fields, "input_tokens", "output_tokens")
    if not found.input:
        return None
    if _REMARKS.isdisjoint(fields):
        return found
    is_sum = _ran_hosted_tools(fields) and not any(map(_is_reply, as_dicts(fields.get("iterations"))))
    tiers = (special_tier(fields.get(key)) for key in _TIER_KEYS)
    return replace(found, is_sum=is_sum, tier=next(filter(None, tiers), None))


def special_tier(name: object) -> str | None:
    """The service tier's name. None for the standard tier, under any of its names."""
    return None if name in _STANDARD_TIERS else as_name(name)


def _with_numbers(usage: Json, depth: int = 2) -> Json:
    """The usage with its decimal strings as numbers. Some gateways write counts so."""
    read = dict(usage)
    for name, value in usage.items():
        if isinstance(value, str) and value.isdecimal() and len(value) <= _MOST_DIGITS:
            read[name] = int(value)
        elif depth and isinstance(value, dict):
            read[name] = _with_numbers(value, depth - 1)
    return read


def _ran_hosted_tools(usage: Json) -> bool:
    uses, details, total = map(usage.get, _HOSTED_TOOL_KEYS)
    return any(map(as_count, [*(as_dict(uses) | as_dict(details)).values(), total]))


def _is_anthropic(usage: Json, api: Api | None) -> bool:
    if not usage.keys() & {"cache_read_input_tokens", "cache_creation_input_tokens", "iterations"}:
        return False
    return api == "anthropic-messages" or "input_tokens_details" not in usage


def _openai(usage: Json, input_key: str, output_key: str) -> TokenUsage:
    """Cached tokens are a part of the input."""
    total = as_count(usage.get(input_key))
    fields = usage | as_dict(usage.get(f"{input_key}_details")) | as_dict(usage.get(f"{output_key}_details"))
    cached = _first(fields, *_CACHE_READ_KEYS)
    written = _first(fields, *_CACHE_WRITE_KEYS)
    return TokenUsage(
        input=total,
        cached=None if cached is None else min(cached, total),
        cache_written=min(written or 0, total),
        output=as_count(usage.get(output_key)),
        reasoning=_first(fields, "reasoning_tokens", "reasoning_output_tokens") or 0,
        cost=as_amount(usage.get("cost")),
    )


def _chat(usage: Json) -> TokenUsage:
    """Some servers, Gemini's among them, have the thoughts in the total but not in the completion."""
    found = _openai(usage, "prompt_tokens", "completion_tokens")
    rest = as_count(usage.get("total_tokens")) - found.input - found.output
    is_cache = rest in (
        _first(usage, *_CACHE_READ_KEYS),
        found.cached,
        (found.cached or 0) + found.cache_written,
    )
    if rest <= 0 or is_cache or "completion_tokens" not in usage:
        return found
    return replace(found, output=found.output + rest, reasoning=found.reasoning or rest)


def _converse(usage: Json) -> TokenUsage:
    """Bedrock has Anthropic's counts under other names: cached tokens stand beside the input."""
    long = (each for each in as_dicts(usage.get("cacheDetails")) if each.get("ttl") == "1h")
    written_long = sum(as_count(each.get("inputTokens")) for each in long)
    return _anthropic_pass(
        {
            "input_tokens": usage.get("inputTokens"),
            "cache_read_input_tokens": usage.get("cacheReadInputTokens"),
            "cache_creation_input_tokens": usage.get("cacheWriteInputTokens"),
            "cache_creation": {"ephemeral_1h_input_tokens": written_long},
            "output_tokens": usage.get("outputTokens"),
        }
    )


def _anthropic(usage: Json) -> TokenUsage:
    """With `iterations` the top level sums several passes, and only the last was in the window."""
    passes = [(each, _anthropic_pass(each)) for each in as_dicts(usage.get("iterations"))]
    last = next((found for each, found in reversed(passes) if _is_reply(each) and found.input), None)
    whole = _anthropic_pass(usage)
    others = tuple((as_name(each.get("model")), found) for each, found in passes if found is not last)
    if last is None:
        return whole
    if others:
        return replace(last, other_passes=others)
    # Only the top level is sure to have the details.
    return whole if (whole.input, whole.output) == (last.input, last.output) else last


def _is_reply(iteration: Json) -> bool:
    """False for a compaction or an advisor's call, which have contexts of their own."""
    return iteration.get("type") in ("message", "fallback_message", None)


def _anthropic_pass(usage: Json) -> TokenUsage:
    cached = _first(usage, "cache_read_input_tokens")
    written = as_count(usage.get("cache_creation_input_tokens"))
    written_long = as_count(as_dict(usage.get("cache_creation")).get("ephemeral_1h_input_tokens"))
    return TokenUsage(
        input=as_count(usage.get("input_tokens")) + (cached or 0) + written,
        cache_written_long=min(written_long, written),
        cached=cached,
        cache_written=written,
        output=as_count(usage.get("output_tokens")),
        reasoning=as_count(as_dict(usage.get("output_tokens_details")).get("thinking_tokens")),
    )


def _gemini(usage: Json) -> TokenUsage:
    thoughts = _first(usage, "thoughtsTokenCount", "thoughts_token_count") or 0
    by_tools = _first(usage, "toolUsePromptTokenCount", "tool_use_prompt_token_count")
    return TokenUsage(
        other_passes=((None, TokenUsage(by_tools)),) if by_tools else (),
        input=_first(usage, "promptTokenCount", "prompt_token_count") or 0,
        # Gemini leaves out a count of zero.
        cached=_first(usage, "cachedContentTokenCount", "cached_content_token_count") or 0,
        output=(_first(usage, "candidatesTokenCount", "candidates_token_count") or 0) + thoughts,
        reasoning=thoughts,
    )


def _pi(usage: Json) -> TokenUsage:
    cached, written = _first(usage, "cacheRead"), as_count(usage.get("cacheWrite"))
    total = as_count(usage.get("contextTokens")) or as_count(usage.get("input")) + (cached or 0) + written
    return TokenUsage(
        input=total,
        cached=None if cached is None else min(cached, total),
        cache_written=min(written, total),
        cache_written_long=min(
            as_count(usage.get("cacheWrite1h") or as_dict(usage.get("cttl")).get("ephemeral1h")), written
        ),
        output=as_count(usage.get("output")),
        reasoning=_first(usage, "reasoningTokens", "reasoning") or 0,
        cost=as_amount(as_dict(usage.get("cost")).get("total")),
    )


def _first(fields: Json, *keys: str) -> int | None:
    """The first of these counts that is reported at all."""
    for key in keys:
        if key in fields and isinstance(fields[key], int | float):
            return as_count(fields[key])
    return None
