import subprocess
import sys

import pytest

from ctx_sidecar.core.branch.entries import TokenUsage
from ctx_sidecar.providers.usage import read_usage

# One request, as each reports it: 1,000 tokens in, 600 of them from the cache, and 50 out.
REPORTS = {
    "chat": {"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 600}},
    "deepseek": {"prompt_tokens": 1000, "completion_tokens": 50, "prompt_cache_hit_tokens": 600},
    "gateway": {"prompt_tokens": 1000, "completion_tokens": 50, "cache_read_input_tokens": 600},
    "responses": {"input_tokens": 1000, "output_tokens": 50, "input_tokens_details": {"cached_tokens": 600}},
    "codex": {"input_tokens": 1000, "output_tokens": 50, "cached_input_tokens": 600},
    "anthropic": {"input_tokens": 400, "output_tokens": 50, "cache_read_input_tokens": 600},
    "gemini": {"promptTokenCount": 1000, "candidatesTokenCount": 50, "cachedContentTokenCount": 600},
    "genai": {"prompt_token_count": 1000, "candidates_token_count": 50, "cached_content_token_count": 600},
    "pi": {"input": 400, "output": 50, "cacheRead": 600, "cacheWrite": 0, "totalTokens": 9999},
}


@pytest.mark.parametrize("api", [None, "openai-chat", "anthropic-messages"])
@pytest.mark.parametrize("name", REPORTS)
def test_cached_input_counts_once(name, api):
    assert read_usage(REPORTS[name], api) == TokenUsage(1000, cached=600, output=50)


def test_tokens_written_to_the_cache_are_input():
    usage = {"input_tokens": 3, "cache_creation_input_tokens": 97, "cache_read_input_tokens": None}
    assert read_usage(usage) == TokenUsage(100, cached=None, cache_written=97)


def test_of_several_iterations_the_last_reply_is_the_request():
    passes = [("message", 1128), ("message", 1262), ("advisor_message", 5000)]
    iterations = [{"type": kind, "input_tokens": tokens} for kind, tokens in passes]
    assert read_usage({"input_tokens": 2390, "iterations": iterations}).input == 1262
    assert read_usage({"input_tokens": 2390, "iterations": []}).input == 2390


def test_geminis_thoughts_are_output_and_its_tool_prompt_is_not_input():
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "thoughtsTokenCount": 7}
    assert read_usage(usage | {"toolUsePromptTokenCount": 99}) == TokenUsage(
        10, 0, output=12, reasoning=7, other_passes=((None, TokenUsage(99)),)
    )


def test_pis_own_context_size_and_cost_are_taken():
    usage = read_usage({"input": 900, "contextTokens": 500, "cost": {"total": 0.25}})
    assert (usage.input, usage.cost) == (500, 0.25)
    assert read_usage({"input": 900, "cost": {"total": 0}}).cost is None


@pytest.mark.parametrize("nothing", [0, None, "many", -4, True, [], {}])
@pytest.mark.parametrize("name", REPORTS)
def test_usage_without_input_is_no_usage(name, nothing):
    assert read_usage(dict.fromkeys(REPORTS[name], nothing)) is None
    assert read_usage(nothing) is None


def test_reading_usage_imports_no_body_parser():
    script = (
        "import sys, ctx_sidecar.providers.usage; print(*sorted(m for m in sys.modules if 'providers.' in m))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"ctx_sidecar.providers.usage"]
