import pytest

from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.protocol.base import Missing
from ctx_sidecar.providers import detect_api, parse_request
from ctx_sidecar.providers.gaps import THREAD, cleared_results
from ctx_sidecar.sessions.sent_prompt import _completed

POEM = {"type": "poem", "text": "ebb and flow"}
UNREADABLE = {"type": "unreadable"}
ASK = {"role": "user", "content": "High water?"}
TIDES = {"name": "mcp__harbour__tides", "description": "Tides.", "input_schema": {}}


def said(*content, role="user"):
    return {"role": role, "content": list(content)}


def anthropic(*messages, **fields):
    return parse_request("anthropic-messages", {"messages": list(messages), **fields})


def defined(prompt):
    return [(block.category, block.tool) for block in prompt.blocks if block.kind == "definition"]


@pytest.mark.parametrize(
    ("api", "body"),
    [
        ("anthropic-messages", {"messages": [said(POEM)]}),
        ("anthropic-messages", {"messages": [said({"type": "tool_result", "content": [POEM]})]}),
        ("openai-chat", {"messages": [said(POEM)]}),
        ("openai-chat", {"messages": [{"role": "poem", "content": "ebb and flow"}]}),
        ("openai-responses", {"input": [POEM]}),
        ("openai-responses", {"input": [said(POEM)]}),
        ("gemini", {"contents": [{"parts": [{"poem": "ebb and flow"}]}]}),
    ],
)
def test_an_unknown_type_is_named_and_its_text_still_counted(api, body):
    prompt = parse_request(api, body)
    (gap,) = prompt.missing
    assert (gap.category, "`poem`" in gap.what, "ebb" in gap.what) == ("conversation", True, False)
    assert any("ebb and flow" in block.text for block in prompt.blocks)


def test_a_type_that_is_prose_is_not_quoted():
    (gap,) = anthropic(said({"type": "ebb and flow"})).missing
    assert "ebb" not in gap.what


@pytest.mark.parametrize(
    ("body", "category"),
    [
        ({"messages": [ASK], "tools": [TIDES | {"input_schema": UNREADABLE}]}, "tools"),
        ({"messages": [said({"type": "tool_use", "input": {"port": UNREADABLE}})]}, "conversation"),
        ({"messages": [ASK], "toolConfig": {"tools": [{"toolSpec": TIDES}]}}, "tools"),
        ({"messages": [said({"toolUse": {"name": "tides"}})]}, "conversation"),
        ({"messages": [ASK | {"images": ["AAAA"]}]}, "conversation"),
        ({"input": "High water?", "system_instruction": "Be brief."}, "systemPrompt"),
    ],
)
def test_prompt_that_cannot_be_read_leaves_a_gap(body, category):
    assert category in {gap.category for gap in parse_request(detect_api(body), body).missing}


def test_settings_and_bookkeeping_leave_no_gap():
    gemini = {"contents": "Hi", "toolConfig": {"functionCallingConfig": {"mode": "ANY"}}}
    assert parse_request("gemini", gemini).missing == []
    assert (
        anthropic(ASK, said({"type": "fallback"}, role="assistant"), thread={"type": "create"}).missing == []
    )
    assert anthropic(ASK, thread={"type": "continue"}).missing == [THREAD]


def test_tools_that_join_in_mid_conversation_are_connectors():
    named = {"type": "tool_addition", "tool": {"type": "tool_reference", "name": TIDES["name"]}}
    given = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": TIDES}}
    listed = {"type": "mcp_tool_listing", "mcp_server_name": "harbour", "tools": [TIDES | {"name": "tides"}]}
    compacted = {"type": "compaction", "content": "So far.", "tool_changes": [named]}
    deferred = [TIDES | {"defer_loading": True}]

    assert defined(anthropic(ASK, tools=deferred)) == []
    for block in (named, given, listed, compacted):
        prompt = anthropic(ASK, said(block, role="system"), tools=deferred)
        assert (defined(prompt), prompt.missing) == ([("connectors", TIDES["name"])], [])


def test_a_system_message_is_gone_once_it_is_cleared():
    note = {"role": "system", "content": "Mind the ebb.", "clear_at": "next_user_message"}
    assert [block.role for block in anthropic(ASK, note).blocks] == ["user", "system"]
    assert [block.role for block in anthropic(ASK, note, ASK).blocks] == ["user", "user"]


def test_a_transcript_fills_in_the_history_of_an_increment_and_nothing_else():
    unstored = [Missing("systemPrompt", "Not stored"), Missing("tools", "Not stored")]
    rebuilt = Prompt([blocks.message("user", "High water?")], missing=unstored)

    def missing(**fields):
        increment = parse_request("openai-responses", {"previous_response_id": "r", "input": [ASK], **fields})
        return _completed(increment, rebuilt).missing

    assert missing() == unstored
    assert missing(instructions="Be brief.") == []
    assert ["`poem`" in gap.what for gap in missing(instructions="Be brief.", input=[POEM])] == [True]


def test_a_program_is_a_call_with_a_result():
    call = {"type": "program", "call_id": "c", "code": "tides()", "fingerprint": "f"}
    result = {"type": "program_output", "call_id": "c", "result": "noon"}
    prompt = parse_request("openai-responses", {"input": [call, result]})
    assert [(b.kind, b.text) for b in prompt.blocks] == [("toolCall", "tides()"), ("toolResult", "noon")]


@pytest.mark.parametrize(
    ("edit", "tokens", "is_in_doubt"),
    [
        ({}, 20_000, False),
        ({}, 95_000, True),
        ({}, None, True),
        ({"keep": {"value": 4}}, 150_000, False),
        ({"exclude_tools": ["tides"]}, 150_000, False),
        ({"trigger": {"type": "tool_uses", "value": 2}}, 100, True),
    ],
)
def test_results_are_in_doubt_only_where_clearing_may_have_applied(edit, tokens, is_in_doubt):
    calls = said(*({"type": "tool_use", "id": name, "name": "tides"} for name in "abcd"), role="assistant")
    prompt = anthropic(calls, context_management={"edits": [{"type": "clear_tool_uses_20250919", **edit}]})
    assert bool(cleared_results(prompt, tokens)) == is_in_doubt
