"""The real opencode 1.x against the stub model, with and without the capture plugin."""

import subprocess

import pytest

from tests.live import mcp_server
from tests.live.child import eventually
from tests.live.opencode import (
    OUTPUT_LIMIT,
    WINDOWS,
    assert_compacts_at,
    assert_current,
    assert_holds,
    copied_replies,
    executable,
    is_side_call,
    prepare,
    serving,
    without_mcp_tools,
    without_preamble,
)
from tests.live.stub_model import Call, Reply, StubModel
from tests.support.client import ANY_PUSH, PATIENCE, run_cli

pytestmark = pytest.mark.live


@pytest.fixture
def stub():
    with StubModel(is_side=is_side_call) as model:
        yield model


@pytest.fixture
def environment(home, workspace, stub):
    return prepare(home, workspace, stub)


def test_a_session_is_followed_from_its_database_alone(environment, workspace, stub, server):
    with serving(environment, workspace) as opencode:
        server.let_pass(ANY_PUSH)  # how many rows a push covers is up to the kernel's timing
        server.ask("context/subscribe")
        calls = [
            Call("read", {"filePath": str(workspace / "log.txt")}),
            Call("harbour_tide_table", {"port": "Bergen"}),
            Call("skill", {"name": "knots"}),
        ]
        answer = stub.script(Reply("Looking.", thinking="Three things.", calls=calls), Reply("All is well."))
        opencode.say("How are things?")
        measured = answer.request()
        server.change("sample", lambda usage: usage["sample"]["used"] == measured.usage.prompt)
        first = assert_current(server, measured)
        assert (first["identity"]["sessionId"], first["sample"]["size"]) == (opencode.id, None)
        texts = assert_holds(server, measured, without_preamble(measured))
        assert "The ferry left" in texts["conversation", "read"]
        assert "High water at Bergen" in texts["connectors", "harbour"]
        assert "A bowline" in texts["skills", "knots"]

        task = Call(
            "task", {"description": "Count", "prompt": "Count the boats.", "subagent_type": "general"}
        )
        delegated, answer = Reply("Nine boats."), Reply("There are nine.")
        stub.script(Reply(calls=[task]), delegated, answer)
        undone = opencode.say("How many boats?", model="large")
        grown = assert_current(server, answer.request())
        assert grown["identity"]["branchId"] == first["identity"]["branchId"]
        [child] = [each for each in server.ask("context/sessions")["sessions"] if each["parentId"]]
        assert child["parentId"] == opencode.id
        assert_current(server, delegated.request(), {"kernel": "opencode", "id": child["id"]})

        opencode.do("revert", messageID=undone["parentID"])
        reverted = assert_current(server, measured)
        assert reverted["identity"]["branchId"] != first["identity"]["branchId"]

        answer = stub.script(Reply("Calm seas."))
        opencode.say("And the weather?")
        measured = answer.request()
        assert assert_current(server, measured)["identity"]["branchId"] == reverted["identity"]["branchId"]
        assert_holds(server, measured, without_preamble(measured))

        opencode.do("shell", agent="build", command="echo fog")
        usage = server.usage()
        assert (usage["staleReasons"], usage["activity"]) == (["newTurn"], "idle")

        stub.script(Reply("We spoke of boats.", when=lambda request: request.side))
        opencode.do("summarize", providerID="stub", modelID="small")
        usage = server.usage()
        assert (usage["sample"]["used"], usage["staleReasons"][0]) == (measured.usage.prompt, "compaction")

        answer = stub.script(Reply("Good night."))
        opencode.say("That is all.")
        assert_current(server, answer.request())
        texts = assert_holds(server, answer.request(), without_preamble(answer.request()))
        assert texts["conversation", "summaries"] == "We spoke of boats."


def test_the_plugin_adds_the_prompt_the_built_in_tools_and_the_window(
    home, environment, workspace, stub, server
):
    setup = run_cli(home, "setup", "opencode")
    assert setup.returncode == 0, setup.stderr
    del environment["CTX_SIDECAR_HOME"]  # the plugin must know the folder by itself

    def assert_captured(request, session=None):
        def tool_groups():
            return {
                part["group"] for part in server.breakdown(session)["parts"] if part["category"] == "tools"
            }

        body = without_mcp_tools(request)
        eventually(tool_groups, {each["function"]["name"] for each in body["tools"]}.__eq__)
        sample = assert_current(server, request, session)["sample"]
        assert sample["size"] == WINDOWS[request.model]
        return assert_holds(server, request, body, session)

    with serving(environment, workspace) as opencode:
        answer = stub.script(Reply("Good morning."))
        opencode.say("Hello.")
        texts = assert_captured(answer.request())
        assert "harbour master" in texts["systemPrompt", str(workspace / "AGENTS.md")]
        assert mcp_server.INSTRUCTIONS in texts["connectors", "harbour"]
        assert "Ties knots." in texts["skills", "knots"]
        assert server.usage()["compactAt"] == WINDOWS["small"] - OUTPUT_LIMIT

        answer = stub.script(Reply("Still here."))
        opencode.say("Nothing has changed.")
        assert_captured(answer.request())

        task = Call("task", {"description": "Look", "prompt": "Look around.", "subagent_type": "explore"})
        delegated, answer = Reply("Nothing here."), Reply("Nothing.")
        stub.script(Reply(calls=[task]), delegated, answer)
        opencode.say("What is here?", model="large", tools={"webfetch": False})
        assert_captured(answer.request())
        assert_captured(delegated.request(), {"id": delegated.request().headers["x-opencode-session-id"]})
        assert_compacts_at(WINDOWS["small"] - OUTPUT_LIMIT, opencode.say, stub, server)

        assert copied_replies(home, opencode.do("fork")["id"]) == {True}
        assert copied_replies(home, opencode.id) == {False}


def test_a_plugin_that_cannot_write_costs_the_agent_nothing(home, environment, workspace, stub, server):
    assert run_cli(home, "setup", "opencode").returncode == 0
    environment["CTX_SIDECAR_HOME"] = str(workspace / "log.txt")  # a file, where a folder should be
    answer = stub.script(Reply("Good morning."))
    run = subprocess.run(
        [executable(), "run", "Hello."],
        env=environment,
        cwd=workspace,
        input="",
        capture_output=True,
        text=True,
        timeout=3 * PATIENCE,
        check=True,
    )
    assert "Good morning." in run.stdout and "ENOTDIR" not in run.stderr
    assert assert_current(server, answer.request())["sample"]["size"] is None
