"""The real Gemini CLI against the stub model. Each turn is a run that resumes the one before."""

import json
from types import SimpleNamespace

import pytest

from tests.live import mcp_server
from tests.live.child import JsonChild
from tests.live.compaction import assert_compacts_at
from tests.live.stub_model import Call, Reply, StubModel, Usage
from tests.live.wire import assert_breakdown_equals
from tests.support.client import ANY_PUSH, clean_environment
from tests.support.tools import tool

pytestmark = pytest.mark.live

SUMMARY = "<state_snapshot>We spoke of the tide.</state_snapshot>"


@pytest.fixture
def stub():
    def is_side(request):
        return not any(each.get("functionDeclarations") for each in request.body.get("tools", []))

    with StubModel(is_side, fallback=lambda request: Reply(SUMMARY)) as model:
        yield model


def prepare(home, workspace, stub):
    """Fills the workspace, and returns the environment to run Gemini CLI in."""
    skill = workspace / ".gemini" / "skills" / "knots" / "SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: knots\ndescription: Ties knots.\n---\nA bowline makes a fixed loop.\n")
    (workspace / "GEMINI.md").write_text("Answer like a harbour master.\n")
    (workspace / "log.txt").write_text("The ferry left at noon.\n")
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False},
        "tools": {"useRipgrep": False},
        "mcpServers": {"harbour": {"command": mcp_server.COMMAND[0], "args": mcp_server.COMMAND[1:]}},
    }
    (home / ".gemini").mkdir()
    (home / ".gemini" / "settings.json").write_text(json.dumps(settings))
    return clean_environment(
        home, GOOGLE_GEMINI_BASE_URL=stub.url, GEMINI_API_KEY="dummy", GEMINI_CLI_TRUST_WORKSPACE="true"
    )


def command():
    return ["node", tool("gemini-cli") / "node_modules" / "@google" / "gemini-cli" / "bundle" / "gemini.js"]


@pytest.fixture
def say(home, workspace, stub):
    environment = prepare(home, workspace, stub)

    def run(text, model="gemini-2.5-pro", meanwhile=lambda: None):
        words = [*command(), "--approval-mode", "yolo", "-o", "stream-json", "-m", model, "-p", text]
        resume = ["--resume", "latest"] if stub.turns else []
        with JsonChild(words + resume, env=environment, cwd=workspace, log=home / "gemini.log") as child:
            child.process.stdin.close()
            meanwhile()
            child.finish()

    return run


def assert_current(server, request, session=None):
    """The sample is that request's, and the breakdown holds exactly its `contents`."""
    usage = server.usage(session)
    assert (usage["status"], usage["sample"]["used"]) == ("current", request.usage.prompt)
    assert (usage["sample"]["model"], usage["activity"]) == (request.model, "idle")
    breakdown = server.breakdown(session, includeText=True)
    assert {"systemPrompt", "tools"} <= {gap["category"] for gap in breakdown["missing"]}
    contents = SimpleNamespace(body={"contents": request.body["contents"]})
    assert_breakdown_equals(breakdown | {"coverage": "complete"}, contents)
    texts = {(part["category"], part["group"]): part["text"] for part in breakdown["parts"]}
    return usage["identity"]["branchId"], texts


def test_a_session_is_followed_through_tools_a_model_change_a_rewind_and_a_compaction(
    say, stub, server, workspace
):
    calls = [
        Call("read_file", {"file_path": "log.txt"}),
        Call("mcp_harbour_tide_table", {"port": "Bergen"}),
        Call("activate_skill", {"name": "knots"}),
    ]
    answer = stub.script(
        Reply("Looking.", thinking="**Plan** Three things.", calls=calls), Reply("All is well.")
    )
    say("How are things?")
    first_branch, texts = assert_current(server, answer.request())
    assert "harbour master" in texts["systemPrompt", str(workspace / "GEMINI.md")]
    assert "The ferry left" in texts["conversation", "read_file"]
    assert "High water at Bergen" in texts["connectors", "harbour"]
    assert "A bowline" in texts["skills", "knots"]

    server.let_pass(ANY_PUSH)  # how many rows a push covers is up to the kernel's timing
    server.ask(
        "context/subscribe", {"session": {"path": server.ask("context/sessions")["sessions"][0]["path"]}}
    )
    answer = stub.script(Reply("Calm seas."))
    say("And the weather?", model="gemini-2.5-flash")
    server.change("sample", lambda usage: usage["sample"]["used"] == answer.request().usage.prompt)
    assert assert_current(server, answer.request())[0] == first_branch

    stub.script(Reply(error=400))
    say("This prompt fails, and Gemini CLI takes it back.")
    second_branch, _ = assert_current(server, answer.request())
    assert second_branch != first_branch

    # A request that fills most of the window makes it compress before the next.
    nearly_full = Reply(calls=[Call("read_file", {"file_path": "log.txt"})], usage=Usage(900_000))
    answer = stub.script(nearly_full, Reply("Good night.", hold="before"))

    def while_the_next_request_is_out():
        answer.request()
        usage = server.usage()
        answer.release()
        assert (usage["sample"]["used"], usage["activity"]) == (900_000, "working")
        assert usage["staleReasons"] == ["compaction", "newTurn"]

    say("Read the log again.", meanwhile=while_the_next_request_is_out)
    branch, texts = assert_current(server, answer.request())
    assert (branch, texts["conversation", "summaries"]) == (second_branch, SUMMARY)


def test_a_subagent_is_a_session_of_its_own(say, stub, server):
    delegation = Call("invoke_agent", {"agent_name": "generalist", "prompt": "Count the boats."})
    report = Reply(calls=[Call("complete_task", {"result": {"response": "Nine boats."}})])
    answer = stub.script(Reply(calls=[delegation]), report, Reply("There are nine."))
    say("How many boats?")

    assert_current(server, answer.request())
    [child] = [each for each in server.ask("context/sessions")["sessions"] if each["parentId"]]
    assert child["parentId"] == server.usage()["identity"]["sessionId"]
    usage = server.usage({"kernel": "gemini-cli", "id": child["id"]})
    assert (usage["sample"]["used"], usage["activity"]) == (report.request().usage.prompt, "idle")


def test_it_compacts_where_it_is_assumed_to(say, stub, direct):
    def turn(text, reply):
        stub.script(reply)
        if reply.usage.prompt > 100_000:  # a resumed run forgets the count, so one run makes both requests
            reply.calls = [Call("read_file", {"file_path": "log.txt"})]
        else:
            say(text)

    assert_compacts_at(direct, turn, "assumedCompactAt", 524_288)
    assert (direct.usage()["assumed"]["size"], direct.usage()["assumed"]["source"]) == (1_048_576, "kernel")
