"""The real opencode against the stub model, with and without the capture plugin."""

import json
import os
import re
import signal
import subprocess
import urllib.request
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from tests.live import mcp_server
from tests.live.child import eventually
from tests.live.stub_model import Call, Reply, StubModel
from tests.live.wire import assert_breakdown_equals
from tests.support.client import PATIENCE, clean_environment, run_cli
from tests.support.tools import tool

pytestmark = pytest.mark.live

WINDOWS = {"small": 100_000, "large": 400_000}
OUTPUT_LIMIT = 8_000
SWITCHED_OFF = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE")


@pytest.fixture
def stub():
    with StubModel(is_side=lambda request: not request.body.get("tools")) as model:
        yield model


@pytest.fixture
def environment(home, workspace, stub):
    skill = workspace / ".agents" / "skills" / "knots" / "SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: knots\ndescription: Ties knots.\n---\nA bowline makes a fixed loop.\n")
    (workspace / "AGENTS.md").write_text("Answer like a harbour master.\n")
    (workspace / "log.txt").write_text("The ferry left at noon.\n")
    models = {name: {"limit": {"context": size, "output": OUTPUT_LIMIT}} for name, size in WINDOWS.items()}
    options = {"baseURL": f"{stub.url}/v1", "apiKey": "dummy"}
    settings = {
        "provider": {"stub": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": models}},
        "enabled_providers": ["stub"],
        "model": "stub/small",
        "mcp": {"harbour": {"type": "local", "command": mcp_server.COMMAND, "timeout": PATIENCE * 1000}},
        "share": "disabled",
    }
    return clean_environment(
        home,
        PATH=f"{tool('opencode') / 'ripgrep' / 'bin'}{os.pathsep}{os.environ['PATH']}",
        OPENCODE_CONFIG_CONTENT=json.dumps(settings),
        npm_config_offline="true",
        **{f"OPENCODE_DISABLE_{feature}": "1" for feature in SWITCHED_OFF},
    )


def executable():
    return tool("opencode") / "node_modules" / "opencode-linux-x64" / "bin" / "opencode"


class Opencode:
    """One session of `opencode serve`."""

    def __init__(self, url):
        self._url = url
        self.id = self._post("/session")["id"]

    def say(self, text, model="small", **fields):
        parts = [{"type": "text", "text": text}]
        return self.do("message", parts=parts, model={"providerID": "stub", "modelID": model}, **fields)[
            "info"
        ]

    def do(self, action, **body):
        return self._post(f"/session/{self.id}/{action}", **body)

    def _post(self, path, **body):
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self._url + path, json.dumps(body).encode(), headers)
        with urllib.request.urlopen(request, timeout=3 * PATIENCE) as response:
            return json.load(response)


@contextmanager
def serving(environment, workspace):
    log = workspace.parent / "opencode.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [executable(), "serve", "--hostname", "127.0.0.1", "--port", "0"],
            env=environment,
            cwd=workspace,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield Opencode(eventually(lambda: re.search(r"(http://127\.0\.0\.1:\d+)\s", log.read_text()))[1])
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def assert_current(server, request, session=None):
    usage = server.usage(session)
    assert (usage["status"], usage["sample"]["used"]) == ("current", request.usage.prompt)
    assert usage["sample"]["model"] == request.model
    return usage


def assert_holds(server, request, body, session=None):
    """The breakdown holds exactly `body`, the share of the request that can be known."""
    breakdown = server.breakdown(session, includeText=True)
    assert (breakdown["total"], breakdown["coverage"]) == (request.usage.prompt, "partial")
    assert_breakdown_equals(breakdown | {"coverage": "complete"}, SimpleNamespace(body=body))
    return {(part["category"], part["group"]): part["text"] for part in breakdown["parts"]}


def without_preamble(request):
    return {"messages": [message for message in request.body["messages"] if message["role"] != "system"]}


def without_mcp_tools(request):
    tools = [each for each in request.body["tools"] if not each["function"]["name"].startswith("harbour_")]
    return request.body | {"tools": tools}


def test_a_session_is_followed_from_its_database_alone(environment, workspace, stub, server):
    with serving(environment, workspace) as opencode:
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
