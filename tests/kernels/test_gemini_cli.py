"""Gemini CLI's sessions: which figure is the sample, and what the request held."""

import json
import random

import pytest

from tests.support.direct import sources_of, tokens_by_category, verdict
from tests.support.gemini_session import ACKNOWLEDGEMENT, GeminiSession, result_part
from tests.support.pi_session import record

CONTEXT = """Today is Monday.
--- Context from: /p/GEMINI.md ---
Use tabs.
--- End of Context from: /p/GEMINI.md ---
The following are instructions provided by the tool server 'sea_charts':
Depths are in metres.
---[end of server instructions]---"""
FORMATS = {"current": {}, "older": {"context": None}, "document": {"context": None, "suffix": ".json"}}

in_patches_and_checkpoints = pytest.mark.parametrize("checkpoint", [False, True])


@pytest.fixture
def session(home, workspace):
    return GeminiSession(home, workspace)


@pytest.fixture(params=FORMATS)
def any_session(request, home, workspace):
    return GeminiSession(home, workspace, **FORMATS[request.param])


def conversation(direct, **params):
    parts = direct.breakdown(includeText=True, **params)["parts"]
    return [part["text"] for part in parts if part["category"] == "conversation"]


def branch_of(direct):
    return direct.usage()["identity"]["branchId"]


def test_cached_input_counts_once(any_session, direct):
    any_session.turn(40_000)
    any_session.say()
    any_session.reply(100_000, cached=80_000)
    assert verdict(direct.usage()) == (100_000, [])


def test_a_message_that_is_written_again_counts_once_and_keeps_its_place(any_session, direct):
    any_session.say("read it")
    first = any_session.reply(0, "reading", calls=[("read_file", {}, "the text")])
    any_session.reply(2_000, "done")
    any_session.rewrite(first, tokens={"input": 1_000})
    assert verdict(direct.usage()) == (2_000, [])
    assert conversation(direct) == ["read it", "reading", "{}", "the text"]
    assert direct.breakdown(request="first")["total"] == 1_000


@pytest.mark.parametrize(("status", "activity"), [("success", "working"), ("cancelled", "idle")])
def test_tool_results_outdate_the_sample(home, workspace, direct, status, activity):
    session = GeminiSession(home, workspace, context=None)
    session.say()
    session.reply(50_000, calls=[("read_file", {}, "text")], status=status)
    assert (verdict(direct.usage()), direct.usage()["activity"]) == ((50_000, ["newTurn"]), activity)


def test_notices_are_not_sent_and_an_error_ends_the_turn(any_session, direct):
    any_session.turn(50_000)
    any_session.add("info", "An update is available.")
    assert verdict(direct.usage()) == (50_000, [])
    any_session.say("again")
    any_session.add("error", "Quota exceeded.")
    assert (verdict(direct.usage()), direct.usage()["activity"]) == ((50_000, ["newTurn"]), "idle")
    assert conversation(direct, request="next") == ["hello", "ok", "again"]


@pytest.mark.parametrize("way", ["rewind", "patch", "checkpoint"])
def test_taking_back_the_newest_messages_is_a_branch_switch(session, direct, way):
    session.turn(20_000)
    undone = session.turn(120_000, "undone")
    first = branch_of(direct)
    if way == "rewind":
        session.rewind(undone)
    else:
        session.patch(remove=session.since(undone), checkpoint=way == "checkpoint")
    second = branch_of(direct)
    assert (verdict(direct.usage()), second != first) == ((20_000, []), True)
    session.turn(21_000, "instead")
    assert (branch_of(direct), conversation(direct)) == (second, ["hello", "ok", "instead"])


def test_a_rewind_to_the_start_leaves_no_measurement(any_session, direct):
    only = any_session.turn(20_000)
    direct.usage()
    any_session.rewind(only)
    assert direct.usage()["status"] == "none"
    assert conversation(direct, request="next") == []


@in_patches_and_checkpoints
def test_a_compression_outdates_the_sample_and_its_copies_are_no_new_turn(session, direct, checkpoint):
    session.turn(150_000, "old")
    branch = branch_of(direct)
    session.compress("the gist", kept=["old", "ok"], checkpoint=checkpoint)
    session.add("info", "")
    usage = direct.usage()
    assert (verdict(usage), usage["activity"]) == ((150_000, ["compaction"]), "idle")
    assert (branch_of(direct), conversation(direct)) == (branch, ["old"])


@in_patches_and_checkpoints
def test_a_reply_without_usage_does_not_revive_the_sample_from_before_a_compression(
    session, direct, checkpoint
):
    session.turn(150_000)
    session.compress(checkpoint=checkpoint)
    session.turn(0)
    assert verdict(direct.usage()) == (150_000, ["compaction", "newTurn"])


@in_patches_and_checkpoints
def test_compressed_results_count_for_nothing_but_the_session_context_stays(session, direct, checkpoint):
    session.patch({session.context_id: [{"text": "<session_context>\nToday is Tuesday."}]})
    session.say()
    session.reply(1_000, calls=[("read_file", {}, "word " * 50_000)])
    session.reply(51_000)
    session.compress("the gist", checkpoint=checkpoint)
    session.turn(10_000, "new")
    assert conversation(direct) == ["the gist", ACKNOWLEDGEMENT, "new"]
    breakdown = direct.breakdown(includeText=True)
    assert sources_of(breakdown, "the gist") == [("conversation", "summaries")]
    assert sources_of(breakdown, "Tuesday") == [("systemPrompt", "environment")]


@pytest.mark.parametrize("suffix", [".json", ".jsonl"])
def test_where_only_a_notice_tells_of_a_compression_the_summary_is_missing(home, workspace, direct, suffix):
    session = GeminiSession(home, workspace, context=None, suffix=suffix)
    session.turn(150_000, "old")
    session.add("info", "")
    assert verdict(direct.usage()) == (150_000, ["compaction"])
    session.turn(10_000, "new")
    assert conversation(direct) == ["new"]
    assert "conversation" in {gap["category"] for gap in direct.breakdown()["missing"]}


@in_patches_and_checkpoints
def test_masking_a_result_outdates_the_sample_but_not_what_its_request_held(session, direct, checkpoint):
    session.say()
    call = session.reply(1_000, calls=[("read_file", {}, "long output")])
    session.reply(50_000)
    session.patch(
        {session.results_id: [result_part(f"{call}_0", "read_file", "masked")]}, checkpoint=checkpoint
    )
    assert verdict(direct.usage()) == (50_000, ["historyRewritten"])
    assert conversation(direct)[-1] == "long output"
    session.turn(2_000)
    assert verdict(direct.usage()) == (2_000, [])
    assert "masked" in conversation(direct) and "long output" not in conversation(direct)


@in_patches_and_checkpoints
def test_resuming_restates_replies_and_drops_notices_which_changes_nothing(session, direct, checkpoint):
    session.say()
    reply = session.reply(50_000)
    notice = session.add("info", "Goodbye.")
    branch = branch_of(direct)
    restated = [{"text": "a thought", "thought": True}, {"text": "ok"}]
    session.patch({reply: restated}, remove=[notice], checkpoint=checkpoint)
    assert (verdict(direct.usage()), branch_of(direct)) == ((50_000, []), branch)
    assert conversation(direct, request="next") == ["hello", "ok"]


def test_history_that_is_replaced_by_shortened_copies_is_rewritten(session, direct):
    prompt = session.turn(50_000, "a long prompt")
    originals = session.since(prompt)
    session.say("short")
    session.add("gemini", [{"text": "ok"}])
    session.patch(remove=originals)
    assert (verdict(direct.usage()), direct.usage()["activity"]) == ((50_000, ["historyRewritten"]), "idle")


@in_patches_and_checkpoints
def test_editing_an_earlier_prompt_outdates_the_sample(session, direct, checkpoint):
    prompt = session.turn(50_000, "a long prompt")
    session.patch({prompt: [{"text": "short"}]}, checkpoint=checkpoint)
    assert verdict(direct.usage()) == (50_000, ["historyRewritten"])


def test_removing_earlier_turns_outdates_the_sample(session, direct):
    dropped = session.since(session.turn(10_000))
    session.turn(50_000)
    session.patch(remove=dropped)
    assert verdict(direct.usage()) == (50_000, ["historyRewritten"])


def test_a_checkpoint_may_be_the_only_row_that_holds_a_message(session, direct):
    reply = {"id": "r", "type": "gemini", "content": "ok", "model": "m", "tokens": {"input": 7_000}}
    session.write({"$set": {"messages": [{"id": "u", "type": "user", "content": "listed"}, reply]}})
    assert (verdict(direct.usage()), conversation(direct)) == ((7_000, []), ["listed"])


def test_a_patch_can_reorder_messages(session, direct):
    first, second = session.say("one"), session.say("two")
    session.write({"$patch": {"orderIds": [session.context_id, second, first]}})
    session.reply(1_000)
    assert conversation(direct) == ["two", "one"]


def test_parts_go_by_source_and_what_is_not_stored_is_named(home, workspace, direct):
    session = GeminiSession(home, workspace, context=CONTEXT)
    attached = ["\n--- Content from referenced files ---", "\nContent from @a.txt:\n", "attached text"]
    prompt = session.say("my words", *attached, "\n--- End of content ---")
    calls = [("mcp_sea_charts_depth", {}, "nine fathoms"), ("activate_skill", {"name": "knots"}, "a bowline")]
    session.reply(1_000, calls=calls, thoughts=[{"subject": "Plan", "description": "only shown"}])
    session.reply(2_000)
    breakdown = direct.breakdown(includeText=True)
    expected = {
        "Monday": [("systemPrompt", "environment")],
        "Use tabs": [("systemPrompt", "/p/GEMINI.md")],
        "in metres": [("connectors", "sea_charts")],
        "my words": [("conversation", "user messages")],
        "attached text": [("conversation", "files")],
        "nine fathoms": [("connectors", "sea_charts")],
        "a bowline": [("skills", "knots")],
        "only shown": [],
    }
    assert {text: sources_of(breakdown, text) for text in expected} == expected
    assert {part["entryId"] for part in breakdown["parts"] if part["text"] in attached} == {prompt}
    assert (tokens_by_category(breakdown)["tools"], breakdown["coverage"]) == (None, "partial")


def test_a_recorded_body_is_attributed_by_its_markers(direct):
    listing = "<available_skills>\n<skill>\n<name>knots</name>\nTies knots.\n</skill>\n</available_skills>"
    system = f"Be brief.\n# Available Agent Skills\nPick one.\n{listing}\nSign off."
    skills = [{"functionCall": {"name": "activate_skill", "args": {"name": "knots"}}}]
    body = {
        "systemInstruction": {"parts": [{"text": system}]},
        "tools": [
            {"functionDeclarations": [{"name": "mcp_harbour_tide_table", "description": "High water."}]}
        ],
        "contents": [
            {"role": "model", "parts": skills},
            {"parts": [result_part(None, "activate_skill", "a bowline")]},
        ],
    }
    direct.record(record("request", "gemini-cli", "s", requestId="r", api="gemini", model="m", body=body))
    breakdown = direct.breakdown({"kernel": "gemini-cli", "id": "s"}, includeText=True)
    expected = {
        "Pick one": [("skills", "skill listing")],
        "Ties knots": [("skills", "knots")],
        "Sign off": [("systemPrompt", "base prompt")],
        "High water": [("connectors", "harbour")],
        "a bowline": [("skills", "knots")],
    }
    assert {text: sources_of(breakdown, text) for text in expected} == expected


@pytest.mark.parametrize("seed", range(6))
def test_reading_from_the_end_agrees_with_the_list_that_the_kernel_holds(session, direct, seed):
    chance = random.Random(seed)
    for step in range(1, 31):
        prompts = [key for key, each in session.messages.items() if each["type"] == "user"][1:]
        action, checkpoint = chance.random(), seed % 2 == 1
        if action < 0.15 and prompts:
            session.rewind(chance.choice(prompts))
        elif action < 0.3 and prompts:
            session.patch(remove=session.since(chance.choice(prompts)), checkpoint=checkpoint)
        elif action < 0.4:
            session.compress(f"summary {step}", ["kept", "ok"], checkpoint)
        else:
            session.turn(step * 1_000, f"prompt {step}")
        held = list(session.messages.values())[1:]
        said = [
            each["content"] if isinstance(each["content"], str) else each["content"][0]["text"]
            for each in held
        ]
        assert conversation(direct, request="next") == said
        usage, newest = direct.usage(), held[-1] if held else {}
        if "tokens" in newest:
            assert verdict(usage) == (newest["tokens"]["input"], [])
        else:
            assert usage["status"] != "current"


@pytest.mark.parametrize("seed", range(5))
def test_fields_of_the_wrong_type_never_crash(session, direct, seed):
    session.say()
    session.reply(1_000, calls=[("mcp_a_b", {"x": 1}, "text")])
    session.patch({session.results_id: [result_part("c", "mcp_a_b", "masked")]})
    session.compress(checkpoint=seed % 2 == 1)
    session.rewind(session.turn(2_000))
    header, *rows = session.path.read_text().splitlines()
    chance = random.Random(seed)

    def spoiled(value):
        if chance.random() < 0.1:
            return chance.choice([None, [], {}, [[1]], "x", -1, 1e300, True])
        if isinstance(value, list):
            return list(map(spoiled, value))
        return {key: spoiled(each) for key, each in value.items()} if isinstance(value, dict) else value

    for _ in range(10):
        session.path.write_text(
            "\n".join([header, *(json.dumps(spoiled(json.loads(row))) for row in rows), ""])
        )
        session.turn(3_000)
        assert direct.breakdown()["total"] == 3_000
        assert direct.breakdown(request="first")["request"]


def test_a_prompt_after_a_rewind_into_the_kept_turns_is_a_new_turn(session, direct):
    session.turn(150_000)
    session.compress(kept=["one", "ok", "two", "ok"])
    session.rewind(list(session.messages)[-2])
    session.say("instead")
    assert direct.usage()["activity"] == "working"


def test_a_rewind_that_lands_on_the_first_message_of_a_branch_is_another_switch(session, direct):
    session.turn(10_000)
    session.rewind(session.turn(20_000))
    session.say("kept")
    undone = session.turn(30_000)
    before = branch_of(direct)
    session.rewind(undone)
    landed = branch_of(direct)
    session.turn(40_000)
    assert before != landed == branch_of(direct)
