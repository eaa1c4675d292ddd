"""The real Codex, driven through its app server against the stub model."""

import json
from itertools import count

import pytest

from tests.live import mcp_server
from tests.live.child import JsonChild, eventually
from tests.live.compaction import assert_compacts_at
from tests.live.stub_model import Call, Reply, StubModel
from tests.live.wire import assert_breakdown_equals, copied_replies
from tests.support.client import clean_environment
from tests.support.tools import tool

pytestmark = pytest.mark.live

# Codex stores the tools of the first two in its history, and not those of the last.
MODEL, LARGER_MODEL, CLASSIC_MODEL = "gpt-6-sol", "gpt-6.1-sol", "gpt-5.5"
CONFIG = """
model_provider = "stub"
chatgpt_base_url = "{url}"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
plugins = false
remote_plugin = false
apps = false
daemon_auto_start = false
daemon_updates = false
api_key_model_discovery = false
unbounded_connection_retries = false

[model_providers.stub]
name = "stub"
base_url = "{url}/v1"
env_key = "STUB_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[mcp_servers.harbour]
command = {command}
args = {arguments}
required = true
startup_timeout_sec = 60
"""
SUMMARY = "We read the log."
SKILL = "---\nname: knots\ndescription: Explains how to tie knots.\n---\nAlways begin with a bowline.\n"


class Codex:
    def __init__(self, child, stub, workspace):
        self.child, self.stub, self.workspace = child, stub, workspace
        self._serials = count(1)
        client = {"name": "ctx-sidecar-tests", "version": "1"}
        self.ask("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        child.send({"method": "initialized"})

    def ask(self, method, **params):
        serial = next(self._serials)
        self.child.send({"id": serial, "method": method, "params": params})
        answer = self.child.wait_for(lambda message: message.get("id") == serial and "method" not in message)
        assert "error" not in answer, answer
        return answer["result"]

    def start(self, model):
        self.thread = self.ask("thread/start", model=model, cwd=str(self.workspace))["thread"]["id"]

    def tell(self, method, **params):
        return self.ask(method, threadId=self.thread, **params)

    def begin(self, text, *replies):
        reply = self.stub.script(*replies or [Reply("Aye.")])
        self.turn_id = self.tell("turn/start", input=[{"type": "text", "text": text}])["turn"]["id"]
        return reply

    def finish(self):
        self.child.wait_for(lambda message: message.get("method") == "turn/completed")

    def turn(self, text, *replies):
        """Run a turn to its end, and return its last request."""
        reply = self.begin(text, *replies)
        self.finish()
        return reply.request()


def asks_for_summary(request):
    return json.loads(request.headers["x-codex-turn-metadata"])["request_kind"] == "compaction"


def prepare(home, stub):
    """Returns the environment to run Codex in."""
    command, *arguments = mcp_server.COMMAND
    (home / ".codex").mkdir()
    config = CONFIG.format(url=stub.url, command=json.dumps(command), arguments=json.dumps(arguments))
    (home / ".codex" / "config.toml").write_text(config)
    return clean_environment(home, STUB_KEY="dummy")


@pytest.fixture
def codex(home, workspace):
    (workspace / "AGENTS.md").write_text("Speak like a sailor.\n")
    (workspace / "log.txt").write_text("Fair winds from the west.\n")
    skill = workspace / ".agents" / "skills" / "knots" / "SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text(SKILL)
    binary = next(tool("codex").glob("node_modules/@openai/codex-*/vendor/*/bin/codex"))
    with StubModel(is_side=asks_for_summary, fallback=lambda request: Reply(SUMMARY)) as stub:
        environment = prepare(home, stub)
        with JsonChild(
            [binary, "app-server"], env=environment, cwd=workspace, log=home / "codex.log"
        ) as child:
            yield Codex(child, stub, workspace)


def settled(server, request, status="current"):
    """The workspace's usage, once it rests on this request."""
    return eventually(
        server.usage,
        lambda usage: (
            (usage["status"], usage["activity"]) == (status, "idle")
            and usage["sample"]["used"] == request.usage.prompt
        ),
    )


def checked_breakdown(server, request):
    """The workspace's breakdown, once it is shown to hold what the stub received."""
    breakdown = server.breakdown(includeText=True)
    parts = []
    for part in breakdown["parts"]:
        if part["kind"] != "definition" or part["category"] == "skills" or part["text"].startswith("{"):
            parts.append(part)
        elif part["text"].startswith("#"):
            # It was cut out of the description of exec. A namespace's own description is not compared.
            definition = json.loads(parts[-1]["text"])
            definition["description"] += part["text"]
            parts[-1] = parts[-1] | {"text": json.dumps(definition)}
    if "tools" in request.body:
        assert {gap["category"] for gap in breakdown["missing"]} == {"tools", "connectors"}
        request.body.pop("tools")
        assert_breakdown_equals({"coverage": "complete", "parts": parts}, request)
    else:
        assert_breakdown_equals(breakdown | {"parts": parts}, request)
    return breakdown


def owners(breakdown, text):
    return {(part["category"], part["group"]) for part in breakdown["parts"] if text in part["text"]}


def script(source):
    return Reply(calls=[Call("exec", source)])


def test_a_thread_is_followed_from_its_workspace(codex, server):
    codex.start(MODEL)
    request = codex.turn("Ahoy.", Reply("Aye.", thinking="A greeting."))
    thought = request.usage.thinking
    usage = settled(server, request)
    assert (usage["identity"]["kernel"], usage["identity"]["sessionId"]) == ("codex", codex.thread)
    assert (usage["sample"]["model"], usage["sample"]["size"], usage["problems"]) == (MODEL, 258_400, [])
    assert owners(checked_breakdown(server, request), "like a sailor") == {("systemPrompt", "AGENTS.md")}

    read = script('text(await tools.exec_command({cmd: "cat log.txt", login: false}))')
    ask = script('text(await tools.mcp__harbour__tide_table({port: "Bergen"}))')
    flood = script('// @exec: {"max_output_tokens": 50000}\ntext("wåve ".repeat(20000)); text("and more")')
    request = codex.turn("Use $knots, the log and the tides.", read, ask, flood, Reply("Done."))
    branch = settled(server, request)["identity"]["branchId"]
    breakdown = checked_breakdown(server, request)
    assert owners(breakdown, "Fair winds") == {("conversation", "exec")}
    assert owners(breakdown, "High water at Bergen") == {("connectors", "harbour")}
    assert owners(breakdown, "refreshed hourly") == {("connectors", "harbour")}
    assert owners(breakdown, "begin with a bowline") == {("skills", "knots")}
    assert [part["tokens"] for part in breakdown["parts"] if part["kind"] == "thinking"] == [thought]

    held = codex.begin("Belay this.", Reply("Aye.", hold="before"))
    pending = held.request()
    usage = eventually(server.usage, lambda usage: usage["latestRequest"]["state"] == "pending")
    assert (usage["staleReasons"], usage["activity"]) == (["newTurn"], "working")
    checked_breakdown(server, pending)
    held.release()
    codex.finish()
    assert settled(server, pending)["identity"]["branchId"] == branch

    codex.tell("thread/revert", beforeTurnId=codex.turn_id)
    reverted = settled(server, request)["identity"]["branchId"]
    assert reverted != branch

    codex.tell("thread/settings/update", model=LARGER_MODEL)
    assert settled(server, request, "stale")["staleReasons"] == ["modelChange"]
    request = codex.turn("Carry on.")
    usage = settled(server, request)
    assert (usage["sample"]["model"], usage["sample"]["size"]) == (LARGER_MODEL, 475_000)
    assert usage["identity"]["branchId"] == reverted
    assert not owners(checked_breakdown(server, request), "Belay this")

    codex.tell("thread/compact/start")
    codex.finish()
    eventually(server.usage, lambda usage: usage["staleReasons"] == ["compaction"])
    settled(server, request, "stale")
    request = codex.turn("And now?")
    settled(server, request)
    breakdown = checked_breakdown(server, request)
    assert owners(breakdown, SUMMARY) == {("conversation", "summaries")}
    assert not owners(breakdown, "Fair winds")


def test_switching_between_models_that_store_their_tools_and_those_that_do_not(codex, server):
    codex.start(CLASSIC_MODEL)
    read = Reply(calls=[Call("exec_command", {"cmd": "cat log.txt", "login": False})])
    request = codex.turn("Read the log.", read, Reply("Done."))
    settled(server, request)
    assert owners(checked_breakdown(server, request), "Fair winds") == {("conversation", "exec_command")}

    # Codex compacts at each such switch.
    for model in (MODEL, CLASSIC_MODEL):
        codex.tell("thread/settings/update", model=model)
        request = codex.turn("Carry on.")
        assert settled(server, request)["sample"]["model"] == model
        checked_breakdown(server, request)

    codex.start(MODEL)
    codex.turn("Ahoy.")
    codex.tell("thread/settings/update", model=CLASSIC_MODEL)
    request = codex.turn("Carry on.")
    assert settled(server, request)["identity"]["sessionId"] == codex.thread
    checked_breakdown(server, request)


def test_a_model_chosen_during_a_turn_makes_its_sample_stale(codex, server):
    codex.start(MODEL)
    held = codex.begin("Ahoy.", Reply("Aye.", hold="before"))
    request = held.request()
    codex.tell("thread/settings/update", model=LARGER_MODEL)
    held.release()
    codex.finish()
    usage = settled(server, request, "stale")
    assert (usage["staleReasons"], usage["identity"]["model"]) == (["modelChange"], LARGER_MODEL)


def test_an_interruption_and_a_shell_command_leave_the_thread_idle(codex, server):
    codex.start(MODEL)
    request = codex.turn("Ahoy.")
    codex.begin("Belay this.", Reply("Aye.", hold="before")).request()
    codex.tell("turn/interrupt", turnId=codex.turn_id)
    codex.finish()
    assert settled(server, request, "stale")["latestRequest"]["state"] == "failed"

    codex.tell("thread/shellCommand", command="cat log.txt")
    codex.finish()
    request = codex.turn("Carry on.")
    settled(server, request)
    assert owners(checked_breakdown(server, request), "Fair winds") == {("conversation", "shell commands")}


def test_it_compacts_where_it_is_assumed_to(codex, direct):
    codex.start(MODEL)
    assert_compacts_at(direct, codex.turn, "assumedCompactAt", 244_800)


def test_a_forks_copies_are_told_from_its_own_replies(codex, server, direct):
    codex.start(MODEL)
    codex.turn("One.")
    codex.thread = codex.tell("thread/fork")["thread"]["id"]
    settled(server, codex.turn("Two."))
    assert copied_replies(direct) == [True, False]
