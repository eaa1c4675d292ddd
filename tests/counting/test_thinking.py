"""Thinking that is hidden, encrypted or summarised, through real sessions' shapes."""

import pytest

from ctx_sidecar.core.prompt import blocks
from tests.support.claude_session import ClaudeSession
from tests.support.codex_session import CodexSession
from tests.support.pi_session import record

ASK = blocks.message("user", "Why?", message=0)


def thoughts(direct, session):
    return [part for part in direct.breakdown(session)["parts"] if part["kind"] == "thinking"]


@pytest.mark.parametrize("logs_requests", [True, False])
def test_a_claude_reply_comes_back_as_large_as_its_output(direct, home, workspace, logs_requests):
    claude = ClaudeSession(home, workspace, model="claude-opus-4-8", logs_requests=logs_requests)
    claude.say()
    claude.reply(
        1_000,
        "I will look.",
        thinking="A gist.",
        calls=[("c1", "Bash", {"command": "ls"})],
        output_tokens=5_000,
    )
    before = direct.breakdown(claude.ref)["estimatedTotal"]
    claude.result("c1", "")
    claude.reply(777_777)  # no part may follow from this
    [part] = thoughts(direct, claude.ref)
    assert (part["precision"], part["tokenizer"]) == ("estimate", "its reply's output, less what is visible")
    assert direct.breakdown(claude.ref)["estimatedTotal"] - before == pytest.approx(5_000, abs=25)


def test_a_placeholder_for_the_output_leaves_the_signature_to_go_by(direct, pi):
    pi.set_model("claude-opus-4-8")
    pi.say()
    sealed = {"type": "thinking", "thinking": "", "thinkingSignature": "s" * 3_950}
    pi.reply(1_000, output=2, content=[sealed, {"type": "text", "text": "More than two tokens of reply."}])
    pi.turn(2_000)
    [part] = thoughts(direct, pi.ref)
    assert (part["tokens"], part["tokenizer"]) == (1_000, "the length of its signature")


@pytest.mark.parametrize(("model", "after_the_turn"), [("gpt-5.5", []), ("gpt-5.6", [1_234])])
def test_gpt_reasoning_is_as_reported_and_kept_by_the_models_rule(
    direct, home, workspace, model, after_the_turn
):
    codex = CodexSession(home, workspace, model=model)
    codex.say()
    codex.item("reasoning", summary=[], encrypted_content="sealed")
    codex.reply(1_000, calls=[("c1", "exec_command", {"cmd": "ls"})], output=1_300, reasoning=1_234)
    codex.result("c1", "a.py")
    codex.reply(2_400)
    assert [part["tokens"] for part in thoughts(direct, codex.ref)] == [1_234]
    codex.turn(2_500)
    assert [part["tokens"] for part in thoughts(direct, codex.ref)] == after_the_turn


@pytest.mark.parametrize(("holds_every_reply", "expected"), [(True, 900), (False, None)])
def test_without_a_transcript_replies_are_matched_only_if_all_are_there(direct, holds_every_reply, expected):
    def send(request_id, items, reasoning):
        usage = {
            "input_tokens": 50,
            "output_tokens": 999,
            "output_tokens_details": {"reasoning_tokens": reasoning},
        }
        direct.record(
            record(
                "request", requestId=request_id, api="openai-responses", model="gpt-5", body={"input": items}
            ),
            record("usage", requestId=request_id, usage=usage),
        )

    ask = {"role": "user", "content": "Why?"}
    if not holds_every_reply:
        send("r0", [ask], 7)
    send("r1", [ask], 900)
    send("r2", [ask, {"type": "reasoning", "encrypted_content": "sealed"}], 0)
    assert [part["tokens"] for part in thoughts(direct, {"kernel": "mine", "id": "m1"})] == [expected]


def test_what_cannot_be_sized_is_named(direct, pi):
    pi.set_model("home-made")
    pi.say()
    pi.reply(0, content=[{"type": "redactedThinking", "data": "x"}, {"type": "text", "text": "ok"}])
    pi.turn(5_000)
    panel = direct.ask("context/panel", {"session": pi.ref})
    assert "The size of hidden thinking (1 part) is not known" in [
        notice["text"] for notice in panel["notices"]
    ]
    assert "partly known" in next(row["note"] for row in panel["rows"] if row["id"] == "conversation")


def test_thinking_in_the_open_is_counted_as_text(measure):
    assert measure("deepseek-v4", ASK, blocks.thinking("word " * 50, message=1)).counts[1].tokens == 51
