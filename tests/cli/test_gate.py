"""`check`, and the ways of naming its input that it shares with `report`."""

import io
import json
import os
import subprocess
import sys

import pytest

from tests.analysis.builders import words
from tests.support.builders import BUILDERS
from tests.support.claude_session import ClaudeSession, definition
from tests.support.client import clean_environment
from tests.support.pi_session import PiSession

BROWSER = definition("mcp__play-wright__click", words(1_500))
NOTICES = {
    "still connecting": "The following MCP servers are still connecting:\nplay.wright",
    "failed to connect": 'The following MCP servers are configured but down:\nplay.wright (GONE): "No luck"',
    "not logged in": "The following MCP servers require authentication first:\nplay.wright",
}


@pytest.fixture
def claude(home, workspace):
    return ClaudeSession(home, workspace)


@pytest.fixture
def pipe(monkeypatch):
    def fill(value, encoding="utf-8"):
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode(encoding))))

    return fill


def turn(claude, used, notice=None):
    claude.say()
    if notice:
        claude.attach("deferred_tools_delta", f"{notice}\n\nCarry on without them.")
    claude.request()
    claude.reply(used)
    claude.end_turn()


def verdicts(run, *budgets, arguments=()):
    status, text = run("check", "--json", *arguments, *(f"--budget={budget}" for budget in budgets))
    found = json.loads(text)["verdicts"]
    assert status == (0 if all(verdict["outcome"] == "pass" for verdict in found) else 1)
    return found


def outcomes(run, *budgets, arguments=()):
    return [verdict["outcome"] for verdict in verdicts(run, *budgets, arguments=arguments)]


def test_a_server_that_connects_after_the_first_request_keeps_that_from_passing(run, claude):
    turn(claude, 200)
    first = ["--request", "first"]
    budgets = ("connectors=4000", "4000", "tools=4000", "100")
    assert outcomes(run, *budgets, arguments=first) == ["pass", "pass", "pass", "fail"]
    claude.tools = [*claude.tools, BROWSER]
    turn(claude, 2_000)
    assert outcomes(run, *budgets, arguments=first) == ["unknown", "unknown", "pass", "fail"]
    text = " ".join(run("check", *first, "--budget", "connectors=4000")[1].split())
    assert "play-wright (came with a later request)" in text
    assert outcomes(run, "connectors=4000", "connectors=1000") == ["pass", "fail"]


@pytest.mark.parametrize("state", NOTICES)
def test_a_server_that_the_request_says_is_absent(run, claude, pipe, state):
    turn(claude, 200, NOTICES[state])
    assert outcomes(run, "connectors=4000", "4000", "tools=4000") == ["unknown", "unknown", "pass"]
    assert f"without: play.wright ({state})" in " ".join(run("check", "--budget", "4000")[1].split())
    pipe(claude.sent)
    assert outcomes(run, "connectors=4000", "4000", arguments=["-"]) == ["unknown", "unknown"]
    turn(claude, 300)
    assert outcomes(run, "connectors=4000", "4000") == ["unknown", "pass"]
    claude.tools = [*claude.tools, BROWSER]
    turn(claude, 2_000)
    assert outcomes(run, "connectors=4000") == ["pass"]


def test_the_method_looks_for_absent_servers_as_the_command_does(direct, claude):
    turn(claude, 200, NOTICES["still connecting"])
    checked = direct.ask("context/check", {"budgets": {"connectors": 4_000, "tools": 4_000}})
    assert [verdict["outcome"] for verdict in checked["verdicts"]] == ["unknown", "pass"]


def test_the_tool_for_waiting_shows_absent_servers_and_the_users_words_do_not(run, claude):
    claude.say(NOTICES["still connecting"])
    claude.request()
    claude.reply(200)
    assert outcomes(run, "connectors=0") == ["pass"]
    claude.tools = [*claude.tools, definition("WaitForMcpServers")]
    turn(claude, 300)
    assert outcomes(run, "connectors=0") == ["unknown"]


def test_budgets_as_people_write_them(run, pi):
    pi.turn(20_000)
    found = verdicts(run, "20k", "19.999K", "0.02m", "20,000", "20_000", "50%", "12.5%")
    assert [verdict["limit"] for verdict in found] == [20_000, 19_999, 20_000, 20_000, 20_000, 64_000, 16_000]
    assert [verdict["outcome"] for verdict in found] == ["pass", "fail", *["pass"] * 4, "fail"]
    assert "50% of the assumed window" in found[5]["text"]
    limits = [json.loads(run("report", "--json", "--budget", b)[1])["budget"]["limit"] for b in ("8k", "50%")]
    assert limits == [8_000, 64_000]


@pytest.mark.parametrize("amount", ["1,5k", "20.000", "1.5", "101%", "-1", "k", "20kb", "1e3", "٣", "tools="])
def test_a_budget_that_could_be_misread_is_refused(run, amount):
    status, text = run("check", f"--budget={amount}")
    assert (status, "20k" in text) == (2, True)


def test_a_share_of_an_unknown_window_cannot_pass(run, pi):
    pi.set_model("a-model-of-our-own")
    pi.turn(100)
    assert outcomes(run, "50%") == ["unknown"]
    status, text = run("report", "--budget", "50%")
    assert (status, "No window is known" in text) == (2, True)


def test_a_budget_for_one_server_tool_or_file(run, claude, workspace):
    claude.tools = [*claude.tools, BROWSER]
    claude.attach("nested_memory", words(300), path=str(workspace / "docs" / "CLAUDE.md"))
    turn(claude, 2_500)
    budgets = ["play-wright=1000", "play_wright=3k", "CLAUDE.md=100", "docs/CLAUDE.md=1k", "Read=1k"]
    found = verdicts(run, *budgets, "playwrite=9k", "tool=9k", "AUDE.md=9k")
    assert [v["outcome"] for v in found] == ["fail", "pass", "fail", "pass", "pass", *["unknown"] * 3]
    assert (found[0]["scope"], found[0]["name"]) == ("connectors", "play-wright")
    assert [verdict["text"].rpartition("; ")[2] for verdict in found[5:7]] == [
        "is it play-wright?",
        "is it tools?",
    ]

    (workspace / "before.json").write_text(run("report", "--json")[1], encoding="utf-8")
    claude.tools = [*claude.tools, definition("mcp__play-wright__type", words(300))]
    turn(claude, 3_000)
    growths = [f"--max-growth={each}" for each in ("play-wright=10", "play-wright=50%", "nobody=50")]
    assert outcomes(run, arguments=["--baseline", "before.json", *growths]) == ["fail", "pass", "unknown"]


def test_a_name_whose_definitions_are_not_on_record_cannot_pass(run, home, workspace):
    old = ClaudeSession(home, workspace, logs_requests=False)
    old.say()
    old.reply(100, calls=[("c1", "mcp__harbour__tides", {}), ("c2", "Read", {})])
    old.result("c1", "High water at six.")
    old.result("c2", "A line.")
    old.reply(200)
    assert outcomes(run, "harbour=9k", "Read=9k", "harbour=1") == ["unknown", "unknown", "fail"]


def test_a_failure_stays_one_when_nobody_reads_the_output(home, pi):
    pi.turn(5_000)
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "ctx_sidecar", "check", pi.path, "--budget", "1k"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=clean_environment(home))
    os.close(writer)
    assert done.returncode == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_body_on_stdin_reads_as_it_does_in_a_file(run, pipe, workspace, encoding):
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": "涨潮"}]}
    (workspace / "body.json").write_text(json.dumps(body))
    pipe(body, encoding)
    assert run("report", "-", "--json") == run("report", "body.json", "--json")


@pytest.mark.parametrize(
    "messages",
    [
        [{"role": "user", "content": words(50)}],
        [{"role": "user", "content": [{"type": "input_text", "text": words(50)}]}],
        [{"type": "function_call_output", "call_id": "c1", "output": words(50)}],
        [{"role": "user", "parts": [{"text": words(50)}]}],
    ],
)
def test_a_bare_list_of_messages_says_nothing_of_tools(run, pipe, workspace, messages):
    pipe(messages)
    report = json.loads(run("report", "-", "--json", "--model", "gpt-4o")[1])
    assert [category["tokens"] for category in report["categories"]] == [None, None, 50, None, None]
    (workspace / "list.json").write_text(json.dumps(messages))
    found = outcomes(
        run, "conversation=50", "tools=1k", "1k", "10", arguments=["list.json", "--model=gpt-4o"]
    )
    assert found == ["pass", "unknown", "unknown", "fail"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("{}\n{}\n", "by its path"),
        ("[]", "nor a list"),
        ('[{"role": "user"}, 3]', "nor a list"),
    ],
)
def test_bad_input_on_stdin_names_its_cause(run, pipe, text, cause):
    pipe(text)
    status, said = run("check", "-", "--budget", "1k")
    assert (status, cause in said) == (2, True)


@pytest.mark.parametrize("builder", [builder for builder in BUILDERS if builder.kernel != "mine"])
def test_the_start_of_an_id_names_a_session_of_any_kernel(run, home, workspace, builder):
    agent = builder(home, workspace)
    agent.turn(1_234)
    status, text = run("report", agent.id[: max(len(agent.id) // 2, 4)], "--json")
    agent.close()
    assert (status, json.loads(text)["identity"]["sessionId"]) == (0, agent.id)


def test_a_start_must_be_unique_and_a_whole_id_wins(run, home, workspace):
    for session_id, used in (("tide", 100), ("tide-north", 200), ("tide-south", 300)):
        PiSession(home, workspace, session_id).turn(used)
    assert [json.loads(run("report", name, "--json")[1])["total"] for name in ("tide", "tide-s")] == [
        100,
        300,
    ]
    assert json.loads(run("diff", "tide-n", "tide-s", "--json")[1])["after"]["total"] == 300
    assert "tide-north" in run("sessions", "tide-n", "--json")[1]
    status, text = run("usage", "tide-")
    assert (status, "tide-north (pi), tide-south (pi)" in text) == (2, True)
    assert [run(*words)[0] for words in (["forget", "tide-n"], ["usage", "tide-n", "--kernel=codex"])] == [
        2,
        2,
    ]
