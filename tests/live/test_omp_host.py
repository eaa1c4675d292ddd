"""The code in docs/hosts.md, run against the real oh-my-pi with no capture extension."""

import re
from types import SimpleNamespace

import pytest

from tests.live.child import eventually
from tests.live.pi_family import agent as kernel
from tests.live.stub_model import Call, Reply, StubModel
from tests.live.wire import assert_breakdown_equals, sources_of
from tests.support.client import ANY_PUSH, Refused
from tests.support.tools import REPOSITORY

pytestmark = pytest.mark.live

PILOT = "You are also a harbour pilot, and you know every sandbank by name."
SOUNDING = {
    "name": "take_sounding",
    "description": "Measures the depth under the keel.",
    "parameters": {"type": "object", "properties": {}},
}


@pytest.fixture
def host():
    names = {}
    page = (REPOSITORY / "docs" / "hosts.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    return SimpleNamespace(**names)


@pytest.fixture
def agent(home, workspace):
    with StubModel() as stub:
        kernel.configure("omp", home, workspace, stub)
        with kernel.running("omp", home, workspace, stub, "--append-system-prompt", PILOT) as agent:
            yield agent


def current_usage(server):
    return eventually(server.usage, lambda usage: usage["status"] == "current")


def test_a_host_with_only_get_state(host, agent, server):
    def report():
        sources = host.sources_of({"pilot": PILOT}, {"sonar": [SOUNDING["name"]]})
        host.report_state(server.ask, agent.state(), sources)

    report()
    request = agent.turn("How deep is it here?")
    report()
    usage = current_usage(server)
    assert usage["identity"]["basis"] == "transcript"
    assert (usage["sample"]["used"], usage["sample"]["size"]) == (
        request.usage.prompt,
        kernel.WINDOWS["alpha"],
    )
    before = server.breakdown(includeText=True)
    assert (before["request"]["origin"], before["coverage"]) == ("snapshot", "partial")
    assert sources_of(before, PILOT) == {("skills", "pilot")}
    [tools] = [category for category in before["categories"] if category["id"] == "tools"]
    assert {group["id"] for group in tools["groups"]} >= {
        t["function"]["name"] for t in request.body["tools"]
    }

    server.let_pass(ANY_PUSH)  # how many rows a push covers is up to the kernel's timing
    server.ask("context/subscribe")
    agent.ask("set_host_tools", tools=[SOUNDING])
    report()
    stale = server.change("configChange")["usage"]
    assert (stale["staleReasons"], stale["sample"]) == (["configChange"], usage["sample"])
    assert server.breakdown(includeText=True)["parts"] == before["parts"]

    sounding = Call("write", {"path": "xd://take_sounding", "content": "{}"})
    last = agent.stub.script(Reply(calls=[sounding]), Reply("Deep enough."))
    agent.prompt("Measure it.")
    call = agent.child.wait_for(lambda message: message["type"] == "host_tool_call")
    result = {"content": [{"type": "text", "text": "Nine fathoms."}]}
    agent.child.send({"type": "host_tool_result", "id": call["id"], "result": result})
    agent.settle()
    report()
    assert current_usage(server)["sample"]["used"] == last.request().usage.prompt
    after = server.breakdown(includeText=True)
    assert sources_of(after, SOUNDING["description"]) == {("connectors", "sonar")}
    assert sources_of(after, "Nine fathoms.") == {("connectors", "sonar")}


def test_a_host_that_sees_each_request(host, agent, server):
    session_id = agent.state()["sessionId"]
    agent.turn("Hello.")
    reply = agent.stub.script(Reply("Keep to port.", hold="before"))
    agent.prompt("Which side is safe?")
    request = reply.request()
    host.report_request(
        server.ask, session_id, "r2", request.body, 99_000, host.sources_of({"pilot": PILOT}, {})
    )
    pending = server.breakdown(includeText=True)
    assert (pending["request"]["id"], pending["request"]["state"]) == ("r2", "pending")
    assert_breakdown_equals(pending, request)
    assert sources_of(pending, PILOT) == {("skills", "pilot")}

    reply.release()
    agent.settle()
    host.report_usage(
        server.ask, session_id, "r2", request.response_id, {"prompt_tokens": request.usage.prompt}
    )
    usage = current_usage(server)
    assert usage["sample"]["requestId"] == "r2"
    assert (usage["sample"]["used"], usage["sample"]["size"]) == (request.usage.prompt, 99_000)


def test_a_host_that_branches_switches_and_changes_provider(host, agent, server):
    def report(**news):
        host.report_state(server.ask, agent.state(), host.sources_of({"pilot": PILOT}, {}), **news)
        return {"kernel": "omp", "id": agent.state()["sessionId"]}

    server.let_pass(ANY_PUSH)  # how many rows a push covers is up to the kernel's timing
    server.ask("context/subscribe", {"session": {"kernel": "omp", "id": agent.state()["sessionId"]}})
    parent, transcript = report(), str(agent.transcript())
    kept = agent.turn("How deep is it here?")
    assert server.change("sessionSwitch")["usage"]["identity"]["sessionId"] == parent["id"]
    before = server.breakdown(parent, includeText=True)
    agent.turn("And over there?")
    agent.ask("branch", entryId=agent.ask("get_branch_messages")["messages"][-1]["entryId"])
    fork = report()
    usage = server.usage(fork)
    assert fork != parent
    assert (usage["status"], usage["sample"]["used"]) == ("current", kept.usage.prompt)
    assert usage["sample"]["size"] == kernel.WINDOWS["alpha"]
    assert server.breakdown(fork, includeText=True)["parts"] == before["parts"]

    agent.ask("switch_session", sessionPath=transcript)
    report()
    agent.turn("Is it safe?")
    assert server.usage(report())["status"] == "current"
    agent.ask("set_host_tools", tools=[SOUNDING])
    assert server.usage(report(changed=["configChange"]))["staleReasons"] == ["configChange"]
    agent.turn("Measure it.")
    assert server.usage(report())["status"] == "current"

    agent.ask("set_model", provider="stub-responses", modelId="alpha")
    assert "modelChange" in server.usage(parent)["staleReasons"]
    assert "modelChange" in server.usage(report())["staleReasons"]
    with pytest.raises(Refused, match="provider is 'stub-responses'"):
        server.ask("context/usage", {"session": parent, "expect": {"provider": "stub-chat"}})
    agent.turn("Once more.")
    assert server.usage(report())["status"] == "current"
