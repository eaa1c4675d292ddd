"""What Qwen Code's files hold that the contract does not try."""

import json

import pytest

from tests.support.direct import sources_of, verdict
from tests.support.qwen_session import QwenSession


@pytest.fixture
def session(home, workspace):
    return QwenSession(home, workspace)


def test_telemetry_is_never_the_sample_and_only_side_calls_are_billed_from_it(session, direct):
    session.turn(1000)
    session.telemetry(7000, "side-query:suggestion")
    session.telemetry(8000, f"{session.id}#memory#0", subagent_name="managed-auto-memory-extractor")
    session.telemetry(9000, f"{session.id}#scout#0", subagent_name="general-purpose")
    assert verdict(direct.usage()) == (1000, [])
    timeline = direct.ask("context/timeline", {})
    assert (len(timeline["requests"]), timeline["sideCalls"]["requests"]) == (1, 2)


def test_only_a_turns_failure_fails_the_turn(session, direct):
    session.turn(1000)
    session.telemetry(0, "side-query:suggestion", "api_error")
    assert verdict(direct.usage()) == (1000, [])
    session.say("And then?")
    session.telemetry(0, f"{session.id}########2", "api_error")
    usage = direct.usage()
    assert (usage["latestRequest"]["state"], usage["activity"]) == ("failed", "idle")


def test_the_window_is_the_replys_own(session, direct):
    session.turn(1000, contextWindowSize=177_000)
    usage = direct.usage()
    assert (usage["sample"]["size"], usage["assumedCompactAt"]) == (177_000, 144_000)
    session.turn(2000)
    assert direct.usage()["sample"]["size"] is None


def test_a_slash_command_that_ran_locally_is_no_turn(session, direct):
    session.turn(1000)
    session.say("/stats")
    session.note("slash_command", phase="result", rawCommand="/stats")
    assert verdict(direct.usage()) == (1000, [])
    session.turn(2000)
    assert not sources_of(direct.breakdown(includeText=True), "/stats")


def test_mcp_tools_are_seen_through_the_built_in_ones(session, direct):
    definition = json.dumps(
        {"name": "mcp__harbour__tides", "description": "Gives tides."}, separators=(",", ":")
    )
    session.say("Tides?")
    session.call(800, "tool_search", {"query": "tides"}, f"<functions>\n<function>{definition}</function>\n")
    session.call(900, "tool_call", {"name": "mcp__harbour__tides", "arguments": {"port": "Brest"}}, "At six.")
    session.reply(1000)
    parts = direct.breakdown(includeText=True)
    for text in ("Gives tides.", "Brest", "At six."):
        assert sources_of(parts, text) == [("connectors", "harbour")]


def test_a_subagent_is_a_child_with_the_model_of_its_notes(session, home, workspace, direct):
    session.turn(1000)
    child = QwenSession(home, workspace, agent="scout")
    child.path.with_suffix(".meta.json").write_text(json.dumps({"description": "Scout", "model": "gpt-4.1"}))
    child.model = None
    child.turn(400)
    assert verdict(direct.usage()) == (1000, [])
    [listed] = [each for each in direct.ask("context/sessions", {})["sessions"] if each["parentId"]]
    assert (listed["parentId"], listed["title"]) == (session.id, "Scout")
    sample = direct.usage({"kernel": "qwen-code", "id": listed["id"]})["sample"]
    assert (sample["used"], sample["model"]) == (400, "gpt-4.1")


@pytest.mark.parametrize("total", [1307, 1607])
def test_thoughts_are_counted_once_on_either_wire(session, direct, total):
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 307, "thoughtsTokenCount": 300}
    session.turn(1000, usageMetadata=usage | {"totalTokenCount": total})
    assert direct.ask("context/timeline", {})["requests"][0]["output"] == total - 1000
