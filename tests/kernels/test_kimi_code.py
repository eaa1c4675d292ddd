"""What Kimi Code's files hold that the contract does not try."""

import json

import pytest

from tests.support.direct import sources_of, verdict
from tests.support.kimi_session import KimiSession

PROMPT = """You mind a harbour.

# Project information

```````
<!-- From: /harbour/AGENTS.md -->
# Skills
Answer briefly.
```````

# Skills

- knots: Ties knots.
  Path: /harbour/knots/SKILL.md
"""
KEY = "a-key-that-must-not-be-kept"


@pytest.fixture
def session(home, workspace):
    session = KimiSession(home, workspace, prompt=PROMPT)
    session.model = "house-model"
    return session


def configure(session, model, window):
    provider = f'[providers.stub]\napi_key = "{KEY}"\n'
    alias = f'[models.HOUSE-MODEL]\nmodel = "{model}"\nmax_context_size = {window}\n'
    session.settings.write_text(provider + alias)


def test_the_breakdown_is_complete_and_attributed(session, direct):
    session.say("Tides?")
    session.call(900, "mcp__harbour__tides", {}, "At six.")
    session.say("Mind the date.", origin="injection")
    session.reply(1000)
    parts = direct.breakdown(includeText=True)
    assert (parts["coverage"], parts["missing"]) == ("complete", [])
    assert sources_of(parts, "Answer briefly.") == [("systemPrompt", "/harbour/AGENTS.md")]
    assert sources_of(parts, "Ties knots.") == [("skills", "knots")]
    assert sources_of(parts, "Reads a file.") == [("tools", "Read")]
    assert (
        sources_of(parts, "Gives the tides.") == sources_of(parts, "At six.") == [("connectors", "harbour")]
    )
    assert sources_of(parts, "Mind the date.") == [("systemPrompt", "reminders")]
    assert len(sources_of(parts, "Tides?")) == 1


def test_max_tokens_is_not_the_window_and_the_alias_is_not_the_model(session, direct):
    session.turn(1000)
    usage = direct.usage()
    assert (usage["sample"]["size"], usage["assumed"], usage["sample"]["model"]) == (
        None,
        None,
        "house-model",
    )


def test_the_configured_window_is_only_assumed(session, home, direct):
    session.turn(1000)
    for window in (177_000, 90_000):
        configure(session, "house-model", window)
        usage = direct.usage()
        assert (usage["sample"]["size"], usage["assumed"]["size"]) == (None, window)
    configure(session, "another-model", 90_000)
    assert direct.usage()["assumed"] is None
    kept = [path for path in direct.sidecar.folder.path.rglob("*") if path.is_file()]
    assert kept and not any(KEY.encode() in path.read_bytes() for path in kept)


def test_settings_that_are_not_toml_leave_the_window_unknown(session, direct):
    session.turn(1000)
    session.settings.write_text("[models")
    usage = direct.usage()
    assert (verdict(usage), usage["assumed"]) == ((1000, []), None)


def test_an_undo_is_applied_once_and_its_prompt_is_no_turn(session, direct):
    session.turn(1000)
    session.turn(2000)
    line = session.say("undone")
    session.reply(3000)
    session.rewind(line)
    assert verdict(direct.usage()) == (2000, [])
    session.add("context.undo", count=1)  # as versions without branches write it
    assert verdict(direct.usage()) == (1000, [])


def test_a_compactions_request_is_billed_and_is_no_sample(session, direct):
    session.turn(1000)
    session.compact("the gist")
    assert verdict(direct.usage()) == (1000, ["compaction"])
    assert direct.ask("context/timeline", {})["sideCalls"]["requests"] == 1


def test_a_compaction_that_kept_only_some_messages_is_a_named_gap(session, direct):
    for number in range(6):
        session.turn(1000 + number, f"message {number}")
    session.compact("the gist", keptUserMessageCount=4, keptHeadUserMessageCount=2)
    session.turn(2000, "message new")
    parts = direct.breakdown(includeText=True)
    typed = [part["text"] for part in parts["parts"] if part["group"] == "user messages"]
    assert typed == ["message 0", "message 5", "message new"]
    assert [each["category"] for each in parts["missing"]] == ["conversation"]


@pytest.mark.parametrize("logs_requests", [True, False])
def test_older_versions_give_the_usage_when_a_step_ends(session, direct, logs_requests):
    configure(session, "house-model", 177_000)
    session.set_model("house-model")
    session.say("Tides?")
    for used, reason in ((900, "tool_use"), (1000, "end_turn")):
        session.event("step.begin")
        if logs_requests:
            session.add("llm.request", kind="loop", model="house-model", modelAlias="HOUSE-MODEL")
        session.event("content.part", part={"type": "text", "text": f"Step of {used}."})
        session.event("step.end", finishReason=reason, usage={"inputOther": used})
        session.add("usage.record", usageScope="turn", usage={"inputOther": used})
    usage = direct.usage()
    assert (verdict(usage), usage["activity"], usage["sample"]["model"]) == (
        (1000, []),
        "idle",
        "house-model",
    )
    assert [request["input"] for request in direct.ask("context/timeline", {})["requests"]] == [900, 1000]
    parts = direct.breakdown(includeText=True)
    assert sources_of(parts, "Step of 900.") and not sources_of(parts, "Step of 1000.")


def test_the_first_versions_folder_is_in_its_list_of_sessions(session, workspace, direct):
    session.turn(1000)
    (session.path.parents[2] / "state.json").write_text("{}")
    listed = {"sessionId": session.id, "workDir": str(workspace)}
    session.settings.with_name("session_index.jsonl").write_text(json.dumps(listed) + "\n")
    assert verdict(direct.usage()) == (1000, [])


def test_a_subagent_is_a_child(session, home, workspace, direct):
    session.turn(1000)
    KimiSession(home, workspace, agent="agent-0").turn(400)
    assert verdict(direct.usage()) == (1000, [])
    [child] = [each for each in direct.ask("context/sessions", {})["sessions"] if each["parentId"]]
    assert child["parentId"] == session.id
    assert verdict(direct.usage({"kernel": "kimi-code", "id": child["id"]})) == (400, [])
