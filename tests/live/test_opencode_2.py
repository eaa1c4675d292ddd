"""The real opencode 2 against the stub model: fresh, and upgraded from 1.x."""

import base64
import json
import urllib.request
from contextlib import closing

import pytest

from ctx_sidecar.core.problems import Problems
from ctx_sidecar.kernels.opencode import KERNEL
from tests.live.child import eventually
from tests.live.opencode import (
    WINDOWS,
    assert_compacts_at,
    assert_current,
    assert_holds,
    copied_replies,
    is_side_call,
    prepare,
    serving,
    without_preamble,
)
from tests.live.stub_model import Call, Reply, StubModel
from tests.live.wire import assert_breakdown_equals, sources_of
from tests.support.client import PATIENCE, run_cli
from tests.support.tools import tool

pytestmark = pytest.mark.live

KEY = "dummy-key-for-the-stub"
# It takes a summary only if that has one of its own headings.
SUMMARY = "## Objective\nWe spoke of boats."


@pytest.fixture
def stub():
    with StubModel(is_side_call, lambda request: Reply(SUMMARY)) as model:
        yield model


@pytest.fixture
def environment(home, workspace, stub):
    return prepare(home, workspace, stub)


class Opencode2:
    """A client of `opencode serve`, at one session."""

    def __init__(self, url):
        self._url, self.id = url, None

    def begin(self, workspace):
        self.id = self.call("/session", location={"directory": str(workspace)})["data"]["id"]
        eventually(lambda: "connected" in json.dumps(self.call("/mcp", "GET")))

    def say(self, text):
        return self.do("prompt", text=text)["data"]["id"]

    def do(self, action, **body):
        answer = self.call(f"/session/{self.id}/{action}", **body)
        self.call(f"/experimental/session/{self.id}/wait")
        return answer

    def call(self, path, method="POST", **body):
        login = base64.b64encode(b"opencode:dummy").decode()
        headers = {"Content-Type": "application/json", "Authorization": f"Basic {login}"}
        data = json.dumps(body).encode() if method == "POST" else None
        request = urllib.request.Request(f"{self._url}/api{path}", data, headers, method=method)
        with urllib.request.urlopen(request, timeout=3 * PATIENCE) as response:
            return json.loads(response.read() or "null")


def serving_2(environment, workspace):
    settings = json.loads(environment["OPENCODE_CONFIG_CONTENT"])
    # These would look for servers on local ports.
    settings["plugins"] = [f"-opencode.provider.{name}" for name in ("ollama", "lmstudio", "vllm")]
    settings["provider"]["stub"]["options"]["apiKey"] = KEY
    for model in settings["provider"]["stub"]["models"].values():
        model["cost"] = {"input": 1, "output": 1, "cache_read": 1}
    own = {
        "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
        "OPENCODE_PASSWORD": "dummy",
        "OPENCODE_DISABLE_FREE_MODELS": "1",
        "TMPDIR": str(workspace.parent),
    }
    program = tool("opencode") / "node_modules" / "@opencode" / "cli-linux-x64" / "bin" / "opencode"
    return serving(environment | own, workspace, program, Opencode2)


def wait_for_mcp(opencode, stub):
    """A server is listed as connected a little before its tools can be called."""

    def next_request():
        opencode.say("Are you there?")
        return json.dumps(stub.turns[-1].body)

    eventually(next_request, lambda body: "tide_table" in body)


def script_tool_calls(stub):
    calls = [
        Call("read", {"path": "log.txt"}),
        Call("read", {"path": "absent.txt"}),
        Call("execute", {"code": "return await tools.harbour.tide_table({port: 'Bergen'})"}),
        Call("skill", {"id": "knots"}),
    ]
    return stub.script(Reply("Looking.", thinking="Four things.", calls=calls), Reply("All is well."))


def test_a_fresh_session_is_followed_from_its_database_alone(home, environment, workspace, stub, server):
    with serving_2(environment, workspace) as opencode:
        opencode.begin(workspace)
        wait_for_mcp(opencode, stub)
        answer = script_tool_calls(stub)
        opencode.say("How are things?")
        measured = answer.request()
        first = assert_current(server, measured)
        breakdown = server.breakdown(includeText=True)
        assert sources_of(breakdown, "High water at Bergen") == {("connectors", "harbour")}
        assert sources_of(breakdown, "A bowline") == {("skills", "knots")}
        if "<system-update>" not in json.dumps(measured.body["messages"][1:]):  # the server was in time
            assert_holds(server, measured, without_preamble(measured))

        task = Call("subagent", {"description": "Count", "prompt": "Count the boats.", "agent": "general"})
        delegated, answer = Reply("Nine boats."), Reply("There are nine.")
        stub.script(Reply(calls=[task]), delegated, answer)
        undone = opencode.say("How many boats?")
        assert_current(server, answer.request())
        [child] = [each for each in server.ask("context/sessions")["sessions"] if each["parentId"]]
        assert_current(server, delegated.request(), {"kernel": "opencode", "id": child["id"]})

        opencode.do("revert/stage", messageID=undone)
        assert assert_current(server, measured)["identity"]["branchId"] != first["identity"]["branchId"]

        held = stub.script(Reply("It is", hold="midway"))
        opencode.call(f"/session/{opencode.id}/prompt", text="And the weather?")
        held.request()
        assert server.usage()["activity"] == "working"
        opencode.do("interrupt")
        usage = server.usage()
        assert (usage["staleReasons"], usage["activity"]) == (["newTurn"], "idle")

        opencode.do("compact")
        usage = server.usage()
        assert (usage["sample"]["used"], usage["staleReasons"][0]) == (measured.usage.prompt, "compaction")
        answer = stub.script(Reply("Good night."))
        opencode.say("That is all.")
        assert_current(server, answer.request())
        assert sources_of(server.breakdown(includeText=True), SUMMARY) == {("conversation", "summaries")}

        opencode.do("model", model={"id": "large", "providerID": "stub"})
        assert server.usage()["staleReasons"] == ["modelChange"]
        assert copied_replies(home, opencode.do("fork")["data"]["id"]) == {True}

    database = home / ".local" / "share" / "opencode" / "opencode.db"
    with closing(KERNEL.open(database, opencode.id, Problems())) as transcript:
        answered = [request.usage for request in stub.requests if request is not held.request()]
        billed = sum(usage.prompt + usage.output for usage in answered) / 1e6
        assert transcript.kernel_cost().dollars == pytest.approx(billed)


def test_one_plugin_serves_a_session_across_the_upgrade(home, environment, workspace, stub, server):
    assert run_cli(home, "setup", "opencode").returncode == 0
    environment["CTX_SIDECAR_HOME"] = "~/sidecar"
    with serving(environment, workspace) as old:
        before = stub.script(Reply("Good morning."))
        old.say("Hello.")
        assert assert_current(server, before.request())["sample"]["size"] == WINDOWS["small"]

    environment["CTX_SIDECAR_HOME"] = "relative"
    with serving_2(environment, workspace) as opencode:
        eventually(lambda: "completed" in json.dumps(opencode.call("/experimental/migration/v1", "GET")))
        assert server.usage()["sample"]["used"] == before.request().usage.prompt
        opencode.id = old.id
        wait_for_mcp(opencode, stub)
        answer = script_tool_calls(stub)
        opencode.say("How are things?")
        usage = assert_current(server, answer.request())
        assert (usage["identity"]["sessionId"], usage["sample"]["size"]) == (old.id, WINDOWS["small"])
        breakdown = server.breakdown(includeText=True)
        assert_breakdown_equals(breakdown, answer.request())
        assert sources_of(breakdown, "High water at Bergen") == {("connectors", "harbour")}
        assert sources_of(breakdown, "Gives the next high water") == {("connectors", "harbour")}
        assert sources_of(breakdown, "Ties knots.") == {("skills", "knots")}
        assert sources_of(breakdown, "harbour master") == {("systemPrompt", str(workspace / "AGENTS.md"))}
        assert "set up, for a plugin" in run_cli(home, "doctor", cwd=workspace).stdout
        assert_compacts_at(84_000, opencode.say, stub, server)

    assert not {"~", "relative"} & {path.name for path in workspace.iterdir()}
    assert not any(KEY.encode() in path.read_bytes() for path in (home / "sidecar" / "journal").iterdir())


@pytest.mark.parametrize(("setting", "point"), [('"buffer": 30000', 70_000), ('"auto": false', None)])
def test_the_compaction_point_follows_the_settings(
    home, environment, workspace, stub, server, setting, point
):
    assert run_cli(home, "setup", "opencode").returncode == 0
    (home / ".config" / "opencode" / "opencode.json").write_text('{"compaction": {"buffer": 5000}}')
    (workspace / "opencode.jsonc").write_text(f'{{"compaction": {{{setting},}}}} // for this project')
    with serving_2(environment, workspace) as opencode:
        opencode.begin(workspace)
        if point:
            assert_compacts_at(point, opencode.say, stub, server)
        else:
            opencode.say("Hello.")
            usage = server.usage()
            assert (usage["sample"]["size"], usage["compactAt"]) == (WINDOWS["small"], None)


def test_a_plugin_that_cannot_write_costs_no_turn_and_doctor_tells(
    home, environment, workspace, stub, server
):
    assert run_cli(home, "setup", "opencode").returncode == 0
    environment["CTX_SIDECAR_HOME"] = str(workspace / "log.txt")  # a file, where a folder should be
    with serving_2(environment, workspace) as opencode:
        opencode.begin(workspace)
        answer = stub.script(Reply("Good morning."))
        opencode.say("Hello.")
    assert assert_current(server, answer.request())["sample"]["size"] is None
    assert "recorded nothing" in run_cli(home, "doctor", cwd=workspace).stdout
