import pytest

from ctx_sidecar.api import Session
from ctx_sidecar.providers.usage import read_usage

SEARCHED = {"input_tokens": 250_000, "output_tokens": 9, "server_tool_use": {"web_search_requests": 3}}


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (
            {"inputTokens": 5, "cacheReadInputTokens": 90, "cacheWriteInputTokens": 5, "outputTokens": 7},
            (100, 90, 7),
        ),
        ({"prompt_eval_count": 100, "eval_count": 7}, (100, None, 7)),
        ({"total_input_tokens": 100, "total_cached_tokens": 90, "total_thought_tokens": 7}, (100, 90, 7)),
        ({"prompt_tokens": "100", "prompt_tokens_details": {"cached_tokens": "90"}}, (100, 90, 0)),
        ({"prompt_tokens": 100, "num_cached_tokens": 90}, (100, 90, 0)),
        ({"prompt_tokens": 100, "completion_tokens": 12, "total_tokens": 174}, (100, None, 74)),
    ],
)
def test_input_cached_and_output_are_read(usage, expected):
    found = read_usage(usage)
    assert (found.input, found.cached, found.output) == expected


def test_only_hosted_tools_without_listed_passes_make_a_sum():
    assert read_usage(SEARCHED).is_sum
    assert not read_usage(SEARCHED | {"server_tool_use": {"web_search_requests": 0}}).is_sum
    assert not read_usage(SEARCHED | {"iterations": [{"type": "message", "input_tokens": 9}]}).is_sum


def ask(session, usage, text="High water? " * 3000):
    with session.request(model="claude-haiku-4-5", messages=[{"role": "user", "content": text}]) as call:
        call.response = {"usage": usage}


def kinds(answer):
    return [problem.kind for problem in answer.problems]


def test_a_sum_has_a_caveat_and_leaves_the_window_standing():
    session = Session("harbour", window=200_000)
    ask(session, SEARCHED)
    assert (session.usage().sample.size, kinds(session.usage())) == (200_000, ["totalInDoubt"])

    ask(session, {"input_tokens": 9_000})
    assert (kinds(session.usage()), session.breakdown().coverage) == ([], "complete")


def test_cached_tokens_that_count_twice_are_flagged():
    session = Session("harbour")
    ask(session, {"input_tokens": 1})
    whole = session.breakdown().estimated_total
    ask(session, {"input_tokens": 10, "cache_read_input_tokens": whole - 10})
    assert kinds(session.breakdown()) == []

    ask(session, {"input_tokens": whole, "cache_read_input_tokens": whole - 10})
    assert kinds(session.breakdown()) == ["totalInDoubt"]
