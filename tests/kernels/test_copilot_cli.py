"""What Copilot CLI's files hold that the contract does not try."""

import pytest

from tests.support.copilot_session import CopilotSession
from tests.support.direct import sources_of, tokens_by_category, verdict

PROMPT = """You mind a harbour.
<custom_instruction>
Answer briefly.
<imported_custom_instruction source="/harbour/RULES.md">
Keep to starboard.
</imported_custom_instruction>
</custom_instruction>
<memories>
The pier is closed.
</memories>
<available_skills>
<skill>
  <name>knots</name>
  <description>Ties knots.</description>
</skill>
</available_skills>
"""


@pytest.fixture
def session(home, workspace):
    return CopilotSession(home, workspace)


def texts(direct, ref=None):
    return direct.breakdown(ref, includeText=True)


def test_a_subagents_events_make_a_child_and_leave_the_parent_alone(session, direct):
    session.say("Count the boats.")
    session.add("system.message", role="system", content="You mind a harbour.")
    session.reply(1000)
    session.agent, session.model = "a1", "gpt-4.1"
    session.add("subagent.started", agentDescription="Scout")
    session.add("session.model_change", newModel="gpt-4.1")
    session.add("system.message", role="system", content="You are a scout.")
    session.turn(400, "Look at the pier.")

    usage = direct.usage()
    assert (verdict(usage), usage["identity"]["model"]) == ((1000, []), "gpt-4o")
    assert not sources_of(texts(direct), "scout") and not sources_of(texts(direct), "pier")
    [child] = [each for each in direct.ask("context/sessions", {})["sessions"] if each["parentId"]]
    assert (child["parentId"], child["title"]) == (session.id, "Scout")
    ref = {"kernel": "copilot-cli", "id": child["id"]}
    assert verdict(direct.usage(ref)) == (400, [])
    assert sources_of(texts(direct, ref), "scout") and not sources_of(texts(direct, ref), "harbour")


def test_the_sums_of_an_older_version_are_never_a_sample(session, direct):
    session.turn(None)
    session.add("session.usage_checkpoint", inputTokens=88_000)
    session.add("session.shutdown", modelMetrics={"gpt-4o": {"usage": {"inputTokens": 99_000}}})
    usage = direct.usage()
    assert (usage["status"], usage["sample"]) == ("none", None)
    assert [problem["kind"] for problem in usage["problems"]] == ["unreadableUsage"]
    assert "stores only sums" in usage["problems"][0]["message"]


def test_a_provider_that_reports_no_usage_is_not_taken_for_an_older_version(session, direct):
    session.turn(0)
    assert "gives no token usage" in direct.usage()["problems"][0]["message"]


def test_the_usage_of_a_side_call_is_not_the_next_replys(session, direct):
    session.turn(1000)
    session.say("And then?")
    session.add(
        "session.usage_record", usage={"inputTokens": 70, "interactionType": "conversation-background"}
    )
    session.add("assistant.message", content="Then rain.")
    assert verdict(direct.usage()) == (1000, ["newTurn"])


@pytest.mark.parametrize(("window", "is_noted"), [(128_000, True), (177_000, False)])
def test_a_window_that_may_be_its_fallback_says_so(session, direct, window, is_noted):
    session.window = window
    session.turn(1000, isByok=True)
    usage = direct.usage()
    assert usage["sample"]["size"] == window
    assert ("COPILOT_PROVIDER_MAX_PROMPT_TOKENS" in usage["display"]["tooltip"]) == is_noted


def test_the_prompt_a_skill_and_a_server_with_a_dash_are_attributed(session, direct):
    session.say("Tie up.")
    session.add("system.message", role="system", content=PROMPT)
    session.call(900, "old-port-tides", {}, "High at six.", mcpServerName="old-port")
    session.add("skill.invoked", name="knots", content="A bowline holds.")
    wrapping = {"prefix": '<skill-context name="knots">\n', "suffix": "\n</skill-context>"}
    session.add("skill.context_delivered_ref", source="skill-knots", **wrapping)
    session.reply(1000)
    parts = texts(direct)
    assert sources_of(parts, "Answer briefly.") == [("systemPrompt", "custom instructions")]
    assert sources_of(parts, "starboard") == [("systemPrompt", "/harbour/RULES.md")]
    assert sources_of(parts, "The pier is closed.") == [("systemPrompt", "memories")]
    assert sources_of(parts, "Ties knots.") == sources_of(parts, "A bowline") == [("skills", "knots")]
    assert sources_of(parts, "High at six.") == [("connectors", "old-port")]
    assert not sources_of(parts, "only shown")
    assert {each["category"] for each in parts["missing"]} == {"tools", "connectors"}


def test_skills_are_unknown_where_the_prompt_does_not_list_them(session, direct):
    session.add("system.message", role="system", content="You mind a harbour.")
    session.turn(1000)
    assert tokens_by_category(direct.breakdown())["skills"] is None


def test_what_is_said_during_a_compaction_follows_its_summary(session, direct):
    session.say("early words")
    session.reply(50_000, "early answer")
    session.add("session.compaction_start")
    session.say("meanwhile")
    session.reply(51_000, "late answer")
    session.add("session.compaction_complete", success=True, summaryContent="the gist")
    assert verdict(direct.usage()) == (51_000, ["compaction"])
    session.turn(2000, "afterwards")
    said = [part["text"].strip() for part in texts(direct)["parts"] if part["category"] == "conversation"]
    assert said == ["early words", "the gist", "meanwhile", "late answer", "afterwards"]


def test_a_failed_compaction_changes_nothing(session, direct):
    session.turn(50_000)
    session.add("session.compaction_start")
    session.add("session.compaction_complete", success=False)
    assert verdict(direct.usage()) == (50_000, [])


@pytest.mark.parametrize(
    ("messages", "length", "quoted"), [(25, 10, [0, 1, 2, *range(9, 25)]), (12, 5000, [0, 8, 9, 10, 11])]
)
def test_a_summary_quotes_the_first_and_the_last_messages(session, direct, messages, length, quoted):
    for number in range(messages):
        session.turn(1000 + number, f"{number} ".ljust(length, "x"))
    session.compact("the gist")
    session.turn(2000, "99 new")
    typed = [part["text"] for part in texts(direct)["parts"] if part["group"] == "user messages"]
    assert [int(text.split()[0]) for text in typed] == [*quoted, 99]


def test_a_rewind_alone_brings_back_the_earlier_sample(session, direct):
    session.turn(1000)
    size = session.say("undone")
    session.reply(9000)
    assert verdict(direct.usage()) == (9000, [])
    session.rewind(size)
    assert verdict(direct.usage()) == (1000, [])


def test_a_session_is_found_behind_many_newer_ones_of_other_folders(session, home, direct):
    session.turn(1234)
    for number in range(20):
        CopilotSession(home, home, f"other-{number}").turn(9000)
    assert verdict(direct.usage()) == (1234, [])
    listed = direct.ask("context/sessions", {"cwd": direct.sidecar.workspace})["sessions"]
    assert [each["id"] for each in listed] == [session.id]


def test_a_session_is_found_in_the_folder_that_it_moved_to(session, home, workspace, direct):
    moved = CopilotSession(home, home, "0a1b2c3d-0000-4000-8000-000000000070")
    moved.add("session.context_changed", cwd=str(workspace))
    moved.turn(1234)
    assert verdict(direct.usage()) == (1234, [])
