"""opencode's sessions: which figure is the sample, and what the request held."""

import json
import random
from contextlib import closing

import pytest

from ctx_sidecar.core.problems import Problems
from ctx_sidecar.kernels.opencode import KERNEL
from tests.support.direct import sources_of, tokens_by_category, verdict
from tests.support.opencode_session import OpencodeDatabase, OpencodeSession, tool_part
from tests.support.pi_session import record

SYSTEM_PROMPT = """Be brief.
<env>
  Platform: linux
</env>
Instructions from: /p/AGENTS.md
Use tabs.
<mcp_instructions>
  <server name="sea_charts">
    Depths are in metres.
  </server>
</mcp_instructions>
<available_skills>
  <skill>
    <name>knots</name>
    <description>Ties knots.</description>
  </skill>
</available_skills>
Sign off politely."""


@pytest.fixture
def session(home, workspace):
    with closing(OpencodeDatabase(home)) as database:
        yield OpencodeSession(database, workspace)


def texts(direct, **params):
    return [part["text"] for part in direct.breakdown(includeText=True, **params)["parts"]]


def branch_of(direct):
    return direct.usage()["identity"]["branchId"]


def test_the_sample_is_the_last_prompt_with_its_cache_and_no_sum(session, direct):
    session.turn(40_000)
    session.say()
    session.reply(50_000, cached=30_000, written=15_000)
    usage = direct.usage()
    assert verdict(usage) == (50_000, [])
    assert (usage["sample"]["size"], usage["identity"]["provider"]) == (None, "openai")


def test_the_summarising_request_is_not_the_new_context(session, direct):
    session.turn(120_000)
    session.compact(used=144_000)
    assert verdict(direct.usage()) == (120_000, ["compaction"])
    assert direct.usage()["activity"] == "idle"
    session.turn(9_000)
    assert verdict(direct.usage()) == (9_000, [])


def test_a_reply_without_usage_does_not_revive_the_sample_from_before_a_compaction(session, direct):
    session.turn(120_000)
    session.compact()
    session.turn(0)
    assert verdict(direct.usage()) == (120_000, ["compaction", "newTurn"])


def test_compacted_results_count_for_nothing_and_kept_turns_follow_the_summary(session, direct):
    session.say("old")
    session.reply(1_000, "reading", tool_part("read", {"filePath": "big.txt"}, "word " * 50_000))
    session.reply(51_000)
    kept = session.turn(51_100, "kept")
    session.compact("the gist", first_kept=kept)
    session.turn(10_000, "new")
    assert texts(direct) == ["What did we do so far?", "the gist", "kept", "ok", "new"]
    assert sources_of(direct.breakdown(includeText=True), "the gist") == [("conversation", "summaries")]


def test_a_failed_summary_compacts_nothing(session, direct):
    session.turn(120_000, "old")
    session.compact("half a summ", error={"name": "APIError"})
    assert (verdict(direct.usage()), direct.usage()["activity"]) == ((120_000, ["newTurn"]), "idle")
    session.turn(121_000, "new")
    assert texts(direct) == ["old", "ok", "What did we do so far?", "new"]


@pytest.mark.parametrize(
    ("error", "used", "sample", "resent"),
    [
        ("APIError", 0, 50_000, []),
        ("MessageAbortedError", 0, 50_000, ["cut"]),
        ("MessageAbortedError", 51_000, 51_000, ["cut"]),
    ],
)
def test_a_failed_or_aborted_turn_leaves_a_stale_sample(session, direct, error, used, sample, resent):
    session.turn(50_000)
    session.say("again")
    session.reply(used, "cut", error={"name": error})
    assert (verdict(direct.usage()), direct.usage()["activity"]) == ((sample, ["newTurn"]), "idle")
    assert texts(direct, request="next") == ["hello", "ok", "again", *resent]


def test_a_request_in_flight_is_pending_under_its_new_model(session, direct):
    session.turn(50_000)
    session.model = "gpt-5"
    prompt = session.say("again")
    session.assistant(ended=False)
    usage, breakdown = direct.usage(), direct.breakdown()
    assert (verdict(usage), usage["activity"]) == ((50_000, ["modelChange", "newTurn"]), "working")
    assert (usage["identity"]["leafId"], usage["sample"]["model"]) == (prompt, "gpt-4o")
    assert (breakdown["request"]["state"], breakdown["total"]) == ("pending", None)


@pytest.mark.parametrize(
    ("state", "activity"),
    [({}, "working"), ({"status": "error", "error": "The user dismissed this question"}, "idle")],
)
def test_tool_results_outdate_the_sample_and_a_refusal_ends_the_turn(session, direct, state, activity):
    session.say()
    session.reply(50_000, "asking", tool_part("question", {}, "yes", **state))
    assert (verdict(direct.usage()), direct.usage()["activity"]) == ((50_000, ["newTurn"]), activity)


def test_the_users_shell_command_is_input_and_no_request(session, direct):
    session.say()
    reply = session.reply(50_000)
    session.say("ran this")
    session.assistant([tool_part("bash", {"command": "ls"}, "a.txt")])
    usage = direct.usage()
    assert (verdict(usage), usage["activity"]) == ((50_000, ["newTurn"]), "idle")
    assert usage["latestRequest"]["id"] == reply


def test_a_notice_that_is_never_sent_changes_nothing(session, direct):
    session.turn(50_000)
    session.say(None, {"type": "text", "text": "a plugin's notice", "ignored": True})
    assert verdict(direct.usage()) == (50_000, [])
    assert texts(direct, request="next") == ["hello", "ok"]


def test_an_undo_is_a_branch_switch_that_a_redo_takes_back(session, direct):
    session.turn(20_000)
    undone = session.turn(120_000, "undone")
    first = branch_of(direct)
    session.revert(undone)
    assert verdict(direct.usage()) == (20_000, [])
    assert branch_of(direct) != first
    assert "undone" not in texts(direct, request="next")
    session.revert(None)
    assert (verdict(direct.usage()), branch_of(direct)) == ((120_000, []), first)


def test_the_branch_keeps_its_id_when_the_next_prompt_deletes_what_was_undone(session, direct):
    session.turn(20_000)
    undone = session.turn(120_000)
    first = branch_of(direct)
    session.revert(undone)
    second = branch_of(direct)
    for used in (21_000, 22_000):
        session.turn(used)
        assert branch_of(direct) == second != first


def test_an_undo_that_nobody_saw_still_changes_the_branch(session, direct):
    session.turn(20_000)
    undone = session.turn(120_000)
    first = branch_of(direct)
    session.revert(undone)
    session.turn(21_000)
    assert branch_of(direct) != first


def test_undoing_the_first_prompt_leaves_no_measurement(session, direct):
    only = session.turn(20_000)
    first = branch_of(direct)
    session.revert(only)
    assert direct.usage()["status"] == "none"
    assert (second := branch_of(direct)) != first
    assert texts(direct, request="next") == []
    session.turn(5_000)
    assert branch_of(direct) == second


def test_an_undo_within_a_message_hides_only_its_later_parts(session, direct):
    session.say()
    reply = session.reply(20_000, "kept", {"type": "text", "text": "undone"})
    session.turn(30_000)
    session.revert(reply, reply.replace("msg", "prt") + "_002")
    assert verdict(direct.usage()) == (20_000, [])
    assert texts(direct, request="next") == ["hello", "kept"]


def test_pruning_outdates_the_sample_but_not_what_its_request_held(session, direct):
    session.say()
    call = session.reply(1_000, "reading", tool_part("read", {}, "long output"))
    session.reply(50_000)
    session.prune(call)
    assert verdict(direct.usage()) == (50_000, ["historyRewritten"])
    assert "long output" in texts(direct)
    session.turn(2_000)
    assert verdict(direct.usage()) == (2_000, [])
    assert "long output" not in texts(direct)


def test_a_subagent_is_a_child_that_never_changes_the_parents_figure(session, direct, workspace):
    session.turn(50_000)
    child = OpencodeSession(session.database, workspace, "ses_child", parent=session.id)
    child.turn(9_000)
    assert verdict(direct.usage()) == verdict(direct.usage({"path": session.ref["path"]})) == (50_000, [])
    assert verdict(direct.usage({"id": child.id})) == (9_000, [])
    listed = direct.ask("context/sessions")["sessions"]
    assert {each["id"]: each["parentId"] for each in listed} == {session.id: None, child.id: session.id}


def test_parts_go_by_source_and_what_is_not_stored_is_named(session, direct):
    announcement = 'Called the Read tool with the following input: {"filePath":"/p/a.txt"}'
    skill = "Loop twice.\nBase directory for this skill: /splices\nRelative paths in this skill ...\nmy words"
    session.say(skill, {"type": "text", "text": announcement}, {"type": "text", "text": "attached text"})
    nested = (
        "file text\n\n<system-reminder>\nInstructions from: /p/sub/AGENTS.md\nNo tabs.\n</system-reminder>"
    )
    session.reply(
        1_000,
        "working",
        tool_part("harbour_tide_table", {}, "high water"),
        tool_part("apply_patch", {}, "patched"),
        tool_part("skill", {"name": "knots"}, "a bowline"),
        tool_part("read_mcp_resource", {"server": "charts"}, "a chart"),
        tool_part("read", {}, nested),
    )
    session.reply(2_000)
    breakdown = direct.breakdown(includeText=True)
    expected = {
        "Loop twice": ("skills", "splices"),
        "my words": ("conversation", "user messages"),
        "attached text": ("conversation", "files"),
        "high water": ("connectors", "harbour"),
        "patched": ("conversation", "apply_patch"),
        "a bowline": ("skills", "knots"),
        "a chart": ("connectors", "charts"),
        "file text": ("conversation", "read"),
        "No tabs": ("systemPrompt", "/p/sub/AGENTS.md"),
    }
    assert {text: sources_of(breakdown, text) for text in expected} == {k: [v] for k, v in expected.items()}
    assert tokens_by_category(breakdown)["tools"] is None
    assert {"systemPrompt", "tools", "connectors"} <= {gap["category"] for gap in breakdown["missing"]}


def test_a_recorded_body_is_attributed_by_its_markers(direct):
    tools = [{"type": "function", "function": {"name": "sea_charts_depth", "description": "Sounds."}}]
    body = {"messages": [{"role": "system", "content": SYSTEM_PROMPT}], "tools": tools}
    direct.record(record("request", "opencode", "s", requestId="r", api="openai-chat", model="m", body=body))
    breakdown = direct.breakdown({"kernel": "opencode", "id": "s"}, includeText=True)
    expected = {
        "Be brief": ("systemPrompt", "base prompt"),
        "Platform": ("systemPrompt", "environment"),
        "Use tabs": ("systemPrompt", "/p/AGENTS.md"),
        "in metres": ("connectors", "sea_charts"),
        "Sounds": ("connectors", "sea_charts"),
        "Ties knots": ("skills", "knots"),
        "Sign off": ("systemPrompt", "base prompt"),
    }
    assert {text: sources_of(breakdown, text) for text in expected} == {k: [v] for k, v in expected.items()}
    assert "".join(part["text"] for part in breakdown["parts"][1:]) == SYSTEM_PROMPT


def test_each_part_names_an_entry_of_the_branch(session, direct):
    prompt = session.say()
    call = session.reply(1_000, "reading", tool_part("read", {}, "output"))
    leaf = direct.usage()["identity"]["leafId"]
    session.reply(2_000)
    assert [part["entryId"] for part in direct.breakdown()["parts"]] == [prompt, call, call, leaf]


def thinking_sent(session):
    with closing(KERNEL.open(session.database.path, session.id, Problems())) as transcript:
        sent = transcript.next_after(next(transcript.walk())).blocks
    return [(block.text, block.opaque, block.entry_id) for block in sent if block.kind == "thinking"]


@pytest.mark.parametrize(
    ("text", "fields", "opaque"),
    [
        ("Hm.", {}, False),
        ("Hm.", {"signature": "c2ln"}, False),
        ("Hm.", {"reasoningEncryptedContent": "ZW5j"}, True),
        ("", {"redactedData": "cmVk"}, True),
        ("", {"signature": "c2ln"}, True),
    ],
)
def test_a_reasoning_part_is_one_block_of_its_reply(session, text, fields, opaque):
    session.say()
    reasoning = {"type": "reasoning", "text": text, "metadata": {"any": fields}}
    reply = session.reply(1_000, "ok", reasoning, {"type": "reasoning", "text": ""}, tool_part("read", {}))
    assert thinking_sent(session) == [(text, opaque, reply)]


@pytest.mark.parametrize(
    ("provider", "model", "is_kept"),
    [
        ("github-copilot", "gpt-5.4", False),
        ("github-copilot-enterprise", "gemini-3-pro", False),
        ("github-copilot", "claude-sonnet-4.6", True),
        ("openai", "gpt-5.4", True),
    ],
)
def test_copilot_charges_only_for_claudes_earlier_thinking(session, provider, model, is_kept):
    session.say()
    session.reply(1_000, "ok", {"type": "reasoning", "text": "Hm."}, providerID=provider, modelID=model)
    assert bool(thinking_sent(session)) == is_kept


def test_a_call_keeps_its_label_under_another_source(session, direct):
    session.say()
    session.reply(1_000, "ok", tool_part("harbour_fetch", {"path": "tides.txt"}, "high water"))
    session.reply(2_000)
    labels = [part["label"] for part in direct.breakdown()["parts"] if part["category"] == "connectors"]
    assert labels == ["harbour_fetch tides.txt"] * 2


@pytest.mark.parametrize("seed", range(5))
def test_fields_of_the_wrong_type_never_crash(session, direct, seed):
    session.say("look", {"type": "file", "mime": "image/png", "url": "data:image/png;base64,AAAA"})
    session.reply(
        1_000, "ok", tool_part("read", {"filePath": "a"}, "text", attachments=[{"mime": "image/png"}])
    )
    session.compact(first_kept=session.turn(2_000))
    chance = random.Random(seed)

    def spoiled(value):
        if chance.random() < 0.15:
            return chance.choice([None, [], {}, [[1]], "x", -1, 1e300, True])
        return {key: spoiled(each) for key, each in value.items()} if isinstance(value, dict) else value

    rows = [
        (table, *row)
        for table in ("message", "part")
        for row in session.database.run(f"SELECT id, data FROM {table}")
    ]
    session.turn(3_000)
    for _ in range(10):
        for table, row_id, data in rows:
            session.database.run(
                f"UPDATE {table} SET data = ? WHERE id = ?", json.dumps(spoiled(json.loads(data))), row_id
            )
        assert direct.breakdown()["total"] == 3_000
