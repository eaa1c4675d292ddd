import copy
import json
import random
import re

import pytest

from ctx_sidecar.core.prompt.content import Image
from ctx_sidecar.core.settings import Settings
from ctx_sidecar.counting.counter import Counter
from ctx_sidecar.providers import detect_api, parse_request
from ctx_sidecar.providers.tools import listed_tools
from tests.providers.bodies import BODIES, PICTURE, SCHEMA, TOOL


def anthropic(*content, role="user", **fields):
    return parse_request(
        "anthropic-messages", {"messages": [{"role": role, "content": [*content]}], **fields}
    )


def responses(*items, **fields):
    return parse_request("openai-responses", {"input": list(items), **fields})


def owners(prompt):
    return [(block.kind, block.category, block.group) for block in prompt.blocks]


@pytest.mark.parametrize("api", BODIES)
def test_one_conversation_reads_the_same_in_every_api(api):
    prompt = parse_request(api, BODIES[api])
    definition, *rest = prompt.blocks

    assert (detect_api(BODIES[api]), prompt.api, prompt.missing) == (api, api, [])
    assert json.loads(definition.text) == TOOL | {"parameters": SCHEMA}
    assert (definition.category, definition.group, definition.source) == ("connectors", "harbour", "tools[0]")
    assert [(block.kind, block.role, block.category, block.text) for block in rest] == [
        ("instructions", "system", "systemPrompt", "Be brief."),
        ("message", "user", "conversation", "High water?"),
        ("image", "user", "conversation", ""),
        ("thinking", "assistant", "conversation", "Use the table."),
        ("message", "assistant", "conversation", "Looking."),
        ("toolCall", "assistant", "connectors", '{"port":"Leith"}'),
        ("toolResult", "tool", "connectors", "06:40"),
    ]
    assert rest[2].image == Image(640, 480)
    assert all(block.source.endswith(f"[{block.message}]") for block in rest[1:])


def test_gemini_reads_the_same_in_snake_case_and_inside_a_wrapper():
    body = BODIES["gemini"]
    snake = re.sub(r'[a-z]\w+":', lambda key: re.sub("([A-Z])", r"_\1", key[0]).lower(), json.dumps(body))
    expected = parse_request("gemini", body).blocks

    assert "function_declarations" in snake
    assert parse_request("gemini", json.loads(snake)).blocks == expected
    assert parse_request("gemini", {"model": "m", "request": body}).blocks == expected


@pytest.mark.parametrize(
    ("body", "api"),
    [
        ({"model": "gpt-4o", "messages": [{"role": "user", "content": "hi"}]}, "openai-chat"),
        ({"model": "claude-x", "messages": [{"role": "user", "content": "hi"}]}, "anthropic-messages"),
        ({"model": "claude-x", "messages": [{"role": "system", "content": "hi"}]}, "openai-chat"),
        ({"input": "hi"}, "openai-responses"),
        ({"contents": "hi"}, "gemini"),
        ({"name": "a package"}, None),
        ([], None),
    ],
)
def test_the_api_is_told_from_the_body(body, api):
    assert detect_api(body) == api


def test_plain_definitions_need_no_api():
    (block,) = listed_tools([{"name": "read", "description": "Read a file.", "parameters": SCHEMA}, None])
    assert (block.category, block.tool, block.data["parameters"]) == ("tools", "read", SCHEMA)


def test_a_deferred_definition_counts_only_once_the_history_refers_to_it():
    tools = [{"name": name, "input_schema": {}, "defer_loading": True} for name in ("mcp__a__x", "mcp__b__y")]
    found = {"type": "tool_result", "content": [{"type": "tool_reference", "tool_name": "mcp__b__y"}]}

    assert owners(anthropic("hi", tools=tools)) == [("message", "conversation", "user messages")]
    assert owners(anthropic(found, tools=tools)) == [
        ("definition", "connectors", "b"),
        ("toolResult", "connectors", "b"),
    ]


def test_the_billing_header_is_no_prompt_text():
    system = [{"type": "text", "text": "x-anthropic-billing-header: v=1;"}, {"type": "text", "text": "Hi."}]
    assert [(b.source, b.text) for b in anthropic("?", role="system", system=system).blocks] == [
        ("system[1]", "Hi."),
        ("messages[0]", "?"),
    ]


def test_a_compaction_block_replaces_the_messages_before_it():
    summary = {"role": "assistant", "content": [{"type": "compaction", "content": "So far."}]}
    body = {"system": "Hi.", "messages": [{"role": "user", "content": "old"}, summary]}
    assert [block.text for block in parse_request("anthropic-messages", body).blocks] == ["Hi.", "So far."]


def test_a_picture_in_a_result_is_a_block_of_its_own():
    picture = {"type": "image", "source": {"type": "base64", "data": PICTURE}}
    call = {"type": "tool_use", "id": "c", "name": "read", "input": {"path": "a.png"}}
    result = {"type": "tool_result", "tool_use_id": "c", "content": ["one", picture, {"text": "two"}]}
    _, text, image = anthropic(call, result).blocks

    assert (text.text, text.label) == ("one\ntwo", "read")
    assert (image.image, image.call_id, image.group) == (Image(640, 480), "c", "images")


def test_a_namespace_names_the_connector_of_its_tools_and_calls():
    member = {"type": "function", "name": "tides", "parameters": {}, "defer_loading": True}
    namespace = {"type": "namespace", "name": "mcp__harbour__", "description": "Use me.", "tools": [member]}
    prompt = responses(
        {"type": "tool_search_call", "call_id": "s", "arguments": {"query": "tide"}},
        {"type": "tool_search_output", "call_id": "s", "tools": [namespace]},
        {"type": "function_call", "call_id": "c", "name": "tides", "namespace": "mcp__harbour__"},
        {"type": "function_call_output", "call_id": "c", "output": [{"type": "input_text", "text": "06:40"}]},
    )

    assert owners(prompt)[2:] == [
        (kind, "connectors", "harbour") for kind in ("instructions", "definition", "toolCall", "toolResult")
    ]
    assert {block.tool for block in prompt.blocks[3:]} == {"mcp__harbour__tides"}
    assert owners(responses(tools=[namespace])) == [("instructions", "connectors", "harbour")]


def test_tools_that_arrive_as_input_and_custom_calls_are_read():
    custom = {"type": "custom", "name": "exec", "format": {"type": "grammar", "definition": "start: CODE"}}
    definition, call, result, report = responses(
        {
            "type": "additional_tools",
            "tools": [{"type": "namespace", "name": "functions", "tools": [custom]}],
        },
        {"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": "run()"},
        {"type": "custom_tool_call_output", "call_id": "c", "output": "done"},
        {"type": "agent_message", "content": [{"type": "input_text", "text": "Found it."}]},
    ).blocks

    assert (definition.tool, definition.message, "start: CODE" in definition.text) == ("exec", 0, True)
    assert (call.text, result.tool, report.group) == ("run()", "exec", "subagent reports")


@pytest.mark.parametrize(
    "prompt",
    [
        responses({"type": "reasoning", "summary": [{"text": "A gist."}], "encrypted_content": PICTURE}),
        responses({"type": "compaction", "encrypted_content": PICTURE}),
        responses({"type": "image_generation_call", "id": "i", "result": PICTURE}),
        responses({"role": "user", "content": [{"type": "input_file", "file_data": PICTURE}]}),
        responses(tools=[{"type": "mcp", "server_label": "docs", "authorization": PICTURE}]),
        anthropic({"type": "redacted_thinking", "data": PICTURE}),
        anthropic({"type": "thinking", "thinking": "", "signature": PICTURE}),
        anthropic({"type": "document", "source": {"type": "base64", "data": PICTURE}}),
        anthropic({"type": "web_search_tool_result", "content": [{"encrypted_content": PICTURE}]}),
        anthropic({"type": "hologram", "frames": [PICTURE]}),
        parse_request("gemini", {"contents": [{"parts": [{"inlineData": {"data": PICTURE}}]}]}),
        parse_request("gemini", {"contents": [{"parts": [{"text": "a", "thoughtSignature": PICTURE}]}]}),
    ],
)
def test_encoded_content_is_opaque_and_never_text(prompt):
    assert any(block.opaque for block in prompt.blocks)
    assert PICTURE[:40] not in "".join(block.text for block in prompt.blocks)


def test_content_of_an_unknown_kind_is_kept():
    for prompt in (
        anthropic({"type": "poem", "lines": ["ebb"]}),
        responses({"type": "poem", "lines": ["ebb"]}),
    ):
        assert [(block.text, block.opaque) for block in prompt.blocks] == [('{"lines":["ebb"]}', False)]


@pytest.mark.parametrize(
    ("prompt", "category"),
    [
        (responses(previous_response_id="r1"), "conversation"),
        (responses({"type": "item_reference", "id": "m1"}), "conversation"),
        (responses(prompt={"id": "p1"}), "systemPrompt"),
        (anthropic("hi", mcp_servers=[{"name": "docs"}]), "connectors"),
        (parse_request("gemini", {"cached_content": "c1"}), "tools"),
    ],
)
def test_what_the_provider_holds_is_named_as_missing(prompt, category):
    assert category in [gap.category for gap in prompt.missing]


def test_arguments_that_are_cut_off_or_nested_absurdly_are_counted_as_text(tmp_path):
    counter = Counter(Settings(), tmp_path)
    for arguments in ['{"path": "a', *('{"a":' * depth + "1" + "}" * depth for depth in range(900, 1010, 2))]:
        prompt = responses({"type": "function_call", "name": "read", "arguments": arguments})
        assert prompt.blocks[0].text == arguments
        assert counter.measure(prompt, "gemini-3").counts[0].tokens


def mangle(body, chance):
    """Put a value of some other type in a few places."""
    oddities = [None, True, -1, 1e300, "", "text", [], [[]], [None, 3], {}, {"type": []}, {"type": {}}]
    places, pending = [], [body]
    while pending:
        holder = pending.pop()
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        places += [(holder, key) for key in keys]
        pending += [holder[key] for key in keys if isinstance(holder[key], dict | list)]
    for holder, key in chance.sample(places, 3):
        holder[key] = copy.deepcopy(chance.choice(oddities))
    return body


@pytest.mark.parametrize("api", BODIES)
def test_no_shape_makes_reading_or_counting_fail(api, tmp_path):
    chance, counter = random.Random(5), Counter(Settings(), tmp_path)
    for _ in range(150):
        body = mangle(copy.deepcopy(chance.choice([BODIES[api]] * 6 + list(BODIES.values()))), chance)
        untouched = copy.deepcopy(body)
        detect_api(body)
        prompt = parse_request(api, body)
        model = chance.choice(["gpt-4o", "gpt-5", "claude-opus-4-8", "gemini-2.0", "gemini-3", "other"])

        assert len(counter.measure(prompt, model).counts) == len(prompt.blocks)
        assert body == untouched
