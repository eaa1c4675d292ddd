"""The real Kilo against the stub model, through opencode's reader and plugin."""

import re

import pytest

from tests.live import opencode
from tests.live.child import eventually
from tests.live.opencode import assert_current, assert_holds, serving, without_mcp_tools, without_preamble
from tests.live.stub_model import Call, Reply, StubModel
from tests.support.client import ANY_PUSH, run_cli

pytestmark = pytest.mark.live


@pytest.fixture
def stub():
    with StubModel(is_side=opencode.is_side_call) as model:
        yield model


@pytest.fixture
def environment(home, workspace, stub):
    return opencode.prepare(home, workspace, stub, "KILO")


def as_stored(body):
    """Without the details that Kilo adds to each message as it sends it."""

    def stored(content):
        if isinstance(content, list):
            return [part | {"text": stored(part["text"])} for part in content]
        return content and re.sub(
            r"<environment_details>.*</environment_details>", "", content, flags=re.DOTALL
        )

    return body | {"messages": [each | {"content": stored(each["content"])} for each in body["messages"]]}


def test_a_session_is_followed_from_its_database_alone(environment, workspace, stub, server):
    with serving(environment, workspace, opencode.kilo_executable()) as kilo:
        server.let_pass(ANY_PUSH)  # how many rows a push covers is up to the kernel's timing
        server.ask("context/subscribe")
        calls = [
            Call("read", {"filePath": str(workspace / "log.txt")}),
            Call("harbour_tide_table", {"port": "Bergen"}),
            Call("skill", {"name": "knots"}),
            Call("cron_list"),
        ]
        answer = stub.script(Reply("Looking.", calls=calls), Reply("All is well."))
        kilo.say("How are things?")
        measured = answer.request()
        server.push_of(measured.usage.prompt)
        first = assert_current(server, measured)
        assert (first["identity"]["kernel"], first["identity"]["sessionId"]) == ("kilo", kilo.id)
        assert first["setup"]["kernel"] == "kilo"
        texts = assert_holds(server, measured, as_stored(without_preamble(measured)))
        assert "The ferry left" in texts["conversation", "read"] and ("conversation", "cron_list") in texts
        assert (
            "High water at Bergen" in texts["connectors", "harbour"]
            and "A bowline" in texts["skills", "knots"]
        )

        task = Call(
            "task", {"description": "Count", "prompt": "Count the boats.", "subagent_type": "general"}
        )
        delegated, answer = Reply("Nine boats."), Reply("There are nine.")
        stub.script(Reply(calls=[task]), delegated, answer)
        undone = kilo.say("How many boats?", model="large")
        assert assert_current(server, answer.request())["identity"]["model"] == "large"
        [child] = [each for each in server.ask("context/sessions")["sessions"] if each["parentId"] == kilo.id]
        assert_current(server, delegated.request(), {"kernel": "kilo", "id": child["id"]})

        kilo.do("revert", messageID=undone["parentID"])
        assert assert_current(server, measured)["identity"]["branchId"] != first["identity"]["branchId"]
        kilo.say("And the weather?")

        stub.script(Reply("We spoke of boats.", when=lambda request: request.side))
        kilo.do("summarize", providerID="stub", modelID="small")
        assert server.usage()["staleReasons"][0] == "compaction"
        answer = stub.script(Reply("Good night."))
        kilo.say("That is all.")
        assert_current(server, answer.request())
        texts = assert_holds(server, answer.request(), as_stored(without_preamble(answer.request())))
        assert texts["conversation", "summaries"] == "We spoke of boats."


def test_the_plugin_adds_the_prompt_the_built_in_tools_and_the_window(
    home, environment, workspace, stub, server
):
    assert run_cli(home, "setup", "kilo").returncode == 0
    del environment["CTX_SIDECAR_HOME"]  # the plugin must know the folder by itself
    with serving(environment, workspace, opencode.kilo_executable()) as kilo:
        for _ in range(2):
            answer = stub.script(Reply("Hello."))
            kilo.say("Good morning.")
        request = answer.request()
        eventually(server.breakdown, lambda breakdown: breakdown["request"]["origin"] == "snapshot")
        assert assert_current(server, request)["sample"]["size"] == opencode.WINDOWS["small"]
        parts = server.breakdown()["parts"]
        sent = {tool["function"]["name"] for tool in without_mcp_tools(request)["tools"]}
        assert {part["group"] for part in parts if part["category"] == "tools"} == sent
        assert {part["group"] for part in parts if part["category"] == "connectors"} <= {
            "harbour",
            "MCP listing",
        }
        assert_holds(server, request, as_stored(without_mcp_tools(request)))
        opencode.assert_compacts_at(opencode.WINDOWS["small"] - opencode.OUTPUT_LIMIT, kilo.say, stub, server)
