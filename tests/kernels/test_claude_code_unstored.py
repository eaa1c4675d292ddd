"""What versions of Claude Code that log no requests sent, and did not store as they sent it."""

import pytest

from tests.support.claude_session import ClaudeSession


@pytest.fixture
def claude(home, workspace):
    session = ClaudeSession(home, workspace, logs_requests=False)
    session.say()
    return session


def parts(direct, claude):
    claude.reply(2_000)
    return direct.breakdown(claude.ref, includeText=True)["parts"]


def test_a_reminder_has_an_allowance_for_its_wording_in_its_place(direct, claude):
    claude.attach("task_reminder", "", content=[{"subject": "Chart the bay", "status": "pending"}])
    claude.reply(1_000)
    claude.say("More")
    found = parts(direct, claude)
    assert [part["label"] for part in found] == [
        "user message",
        "task reminder",
        "task reminder (wording)",
        "reply",
        "user message",
    ]
    assert ("Chart the bay" in found[1]["text"], found[2]["precision"], found[2]["tokens"]) == (
        True,
        "estimate",
        130,
    )


def test_a_tool_that_a_search_loaded_is_a_part_of_unknown_size(direct, claude):
    claude.reply(1_000, calls=[("c1", "ToolSearch", {"query": "maps"})])
    claude.result("c1", [{"type": "tool_reference", "tool_name": "mcp__maps__route"}])
    [loaded] = [part for part in parts(direct, claude) if part["kind"] == "definition"]
    assert (loaded["category"], loaded["group"], loaded["tokens"]) == ("connectors", "maps", None)


def test_a_plan_counts_once(direct, claude):
    claude.reply(
        1_000, calls=[("c1", "ExitPlanMode", {"plan": "Dredge the channel.", "planFilePath": "/p.md"})]
    )
    claude.result("c1", "Approved: Dredge the channel.")
    assert [part["kind"] for part in parts(direct, claude) if "Dredge" in part["text"]] == ["toolResult"]


def test_a_background_tasks_report_is_not_the_users_words(direct, claude):
    claude.attach("queued_command", "", prompt="The build is done.", commandMode="task-notification")
    assert [part["group"] for part in parts(direct, claude) if "build" in part["text"]] == [
        "subagent reports"
    ]


@pytest.mark.parametrize(("version", "is_named"), [("2.1.80", True), ("2.1.200", False)])
def test_a_version_that_stores_no_reminders_says_so(direct, home, workspace, version, is_named):
    claude = ClaudeSession(home, workspace, logs_requests=False, version=version)
    claude.turn(1_000)
    assert any("Reminders" in gap["what"] for gap in direct.breakdown(claude.ref)["missing"]) == is_named
