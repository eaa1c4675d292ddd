"""The real Copilot CLI, Qwen Code and Kimi Code, read from their files alone. ACP only drives them."""

import re
from contextlib import ExitStack
from itertools import count
from types import SimpleNamespace

import pytest

from tests.live import acp_kernels, mcp_server
from tests.live.acp import AcpEditor
from tests.live.acp_kernels import LOG, RULES, SKILL, WINDOWS
from tests.live.child import eventually
from tests.live.compaction import assert_compacts_at
from tests.live.stub_model import Call, Reply, StubModel, Usage
from tests.live.wire import assert_breakdown_equals, sources_of
from tests.support.client import ANY_PUSH, run_cli
from tests.support.direct import verdict

pytestmark = pytest.mark.live

SUMMARY = "<state_snapshot>We spoke of tides.</state_snapshot>"
_ADDED = "<s|Skill tool|The conversation so far"  # how the messages begin that kernels add after the user's
ERRAND = "Count the boats."
PORT = {"port": "Brest"}
TIDE = mcp_server.result_of("tide_table", PORT)


class Driver:
    compact_command = "/compact"

    def __init__(self, editor, stub, workspace):
        self.editor, self.stub, self.log = editor, stub, str(workspace / "log.txt")
        self._numbers = count(1)

    def turn(self, text, *replies):
        """Returns the last request. Side calls repeat the history, so a turn is known by how it ends."""
        question = f"{text} ({next(self._numbers)})"

        def is_turn(request):
            asked = [each for each in request.body["messages"] if each["role"] == "user"]
            texts = [text for each in asked for text in _texts(each) if not re.match(_ADDED, text)]
            return bool(request.body.get("tools")) and texts[-1].endswith((question, ERRAND))

        for reply in replies:
            reply.when = is_turn
        self.stub.script(*replies)
        self.editor.prompt(question)
        return replies[-1].request()

    def switch_model(self):
        self.editor.ask(
            "session/set_config_option", sessionId=self.editor.session_id, configId="model", value=self.other
        )


class Copilot(Driver):
    kernel, flag, window_field, compacts_at = "copilot-cli", "--acp", "size", 141_600

    def calls(self):
        errand = {"name": "scout", "description": "Scout", "agent_type": "general-purpose", "mode": "sync"}
        yield [Call("view", {"path": self.log}), Call("harbour-tide_table", PORT)]
        yield [Call("skill", {"skill": "knots"})]
        yield [Call("task", errand | {"prompt": ERRAND})]

    def switch_model(self):
        self.editor.prompt("/model model-b")

    def known_share(self, body):
        return {"messages": body["messages"]}


class Qwen(Driver):
    kernel, flag, window_field, compacts_at = "qwen-code", "--acp", "size", 144_000
    compact_command, other = "/compress", "model-b(openai)"

    def calls(self):
        tool, errand = "mcp__harbour__tide_table", {"description": "Scout", "run_in_background": False}
        yield [Call("read_file", {"file_path": self.log}), Call("tool_search", {"query": f"select:{tool}"})]
        yield [Call("tool_call", {"name": tool, "arguments": PORT}), Call("skill", {"skill": "knots"})]
        yield [Call("agent", errand | {"prompt": ERRAND, "subagent_type": "general-purpose"})]

    def known_share(self, body):
        def stored(message):
            texts = [text for text in _texts(message) if not text.startswith("<system-reminder>")]
            return message | {"content": texts}

        return {"messages": [stored(each) for each in body["messages"] if each["role"] != "system"]}


class Kimi(Driver):
    kernel, flag, window_field, compacts_at, other = "kimi-code", "acp", "assumed", 127_000, "b"

    def calls(self):
        yield [Call("Read", {"path": self.log})]
        yield [Call("mcp__harbour__tide_table", PORT)]
        yield [Call("Skill", {"skill": "knots"})]
        yield [Call("Read", {"path": "no such file"})]
        yield [Call("Agent", {"description": "Scout", "prompt": ERRAND})]

    def known_share(self, body):
        """The reminder that follows a summary is counted by its usual size."""
        stored = [each for each in body["messages"] if "compaction is complete" not in str(each["content"])]
        return body | {"messages": stored}


def _texts(message):
    content = message.get("content") or []
    return [content] if isinstance(content, str) else [part["text"] for part in content]


@pytest.fixture(params=[Copilot, Qwen, Kimi], ids=lambda driver: driver.kernel)
def driver(request, home, workspace):
    acp_kernels.furnish(workspace)
    with ExitStack() as stack:
        stub = stack.enter_context(
            StubModel(fallback=lambda asked: Reply(SUMMARY, usage=Usage(77, output=20)))
        )
        command, environment = acp_kernels.PREPARE[request.param.kernel](home, stub)
        editor = stack.enter_context(AcpEditor([*command, request.param.flag], environment, workspace))
        editor.open()
        yield request.param(editor, stub, workspace)


def assert_current(server, request, session=None):
    def look():
        usage = server.usage(session)
        return usage["status"], usage["activity"], (usage["sample"] or {}).get("used"), usage["problems"]

    eventually(look, lambda seen: seen == ("current", "idle", request.usage.prompt, []))
    usage = server.usage(session)
    assert usage["sample"]["model"] == usage["identity"]["model"] == request.model
    return usage


def assert_holds(server, driver, request, session=None):
    breakdown = server.breakdown(session, includeText=True)
    assert (breakdown["coverage"] == "complete") == isinstance(driver, Kimi), breakdown["missing"]
    known = SimpleNamespace(body=driver.known_share(request.body))
    assert_breakdown_equals(breakdown | {"coverage": "complete"}, known)
    return breakdown


def assert_quotes_as_sent(breakdown, request):
    sent = re.findall(r"<user_message>\n(.*)\n", request.body["messages"][1]["content"])
    *quoted, _ = (part["text"] for part in breakdown["parts"] if part["group"] == "user messages")
    assert quoted == sent


def window_in(usage):
    return (
        ("size", usage["sample"]["size"])
        if usage["sample"]["size"]
        else ("assumed", usage["assumed"]["size"])
    )


def test_a_session_is_followed_from_its_files_alone(driver, home, workspace, server):
    server.let_pass(ANY_PUSH)  # how many rows a push covers is up to the kernel's timing
    server.ask("context/subscribe")
    first = driver.turn("Good morning.", Reply("Hello.", thinking="A greeting.", shows_thinking=True))
    server.push_of(first.usage.prompt)
    usage = assert_current(server, first)
    assert (usage["identity"]["kernel"], usage["identity"]["sessionId"]) == (
        driver.kernel,
        driver.editor.session_id,
    )
    assert window_in(usage) == (driver.window_field, WINDOWS["model-a"])

    delegated = Reply("Nine boats.")
    worked = driver.turn(
        "How are things?", *(Reply(calls=some) for some in driver.calls()), delegated, Reply("Fine.")
    )
    assert_current(server, worked)
    parts = assert_holds(server, driver, worked)
    assert [category for category, _ in sources_of(parts, LOG)] == ["conversation"]
    assert (sources_of(parts, TIDE), sources_of(parts, SKILL)) == (
        {("connectors", "harbour")},
        {("skills", "knots")},
    )
    if isinstance(driver, Qwen):
        assert sources_of(parts, mcp_server.TOOLS[0]["description"]) == {("connectors", "harbour")}
    else:
        assert sources_of(parts, "Ties knots.") == {("skills", "knots")}
        [(category, group)] = sources_of(parts, RULES)
        assert category == "systemPrompt" and re.search("AGENTS.md|custom instructions", group)

    [child] = [each for each in server.ask("context/sessions")["sessions"] if each["parentId"]]
    assert child["parentId"] == driver.editor.session_id
    assert_current(server, delegated.request(), session := {"kernel": driver.kernel, "id": child["id"]})
    assert_holds(server, driver, delegated.request(), session)

    driver.switch_model()
    eventually(lambda: server.usage()["staleReasons"], lambda reasons: reasons == ["modelChange"])
    assert server.usage()["identity"]["model"] == "model-b"
    switched = driver.turn("And you?", Reply("Fine too."))
    assert (switched.model, assert_current(server, switched)["identity"]["branchId"]) == (
        "model-b",
        usage["identity"]["branchId"],
    )
    assert_holds(server, driver, switched)

    for number in (1, 2):
        driver.editor.prompt(driver.compact_command)
        eventually(lambda: server.usage()["staleReasons"], lambda reasons: reasons == ["compaction"])
        compacted = driver.turn(f"Where were we, {number}?", Reply("At the pier. " * 300))
        assert_current(server, compacted)
        parts = server.breakdown(includeText=True)
        assert sources_of(parts, "We spoke of tides.") == {("conversation", "summaries")}
        assert not sources_of(parts, "Nine boats.")
        if isinstance(driver, Copilot):  # the wording around its summary is not stored
            assert_quotes_as_sent(parts, compacted)
        else:
            assert_holds(server, driver, compacted)

    try:
        driver.turn("Is it raining?", Reply(error=400))
    except AssertionError as refusal:
        assert "400" in str(refusal)
    failed = eventually(server.usage, lambda usage: usage["latestRequest"]["state"] == "failed")
    assert (failed["sample"]["used"], failed["staleReasons"], failed["activity"]) == (
        compacted.usage.prompt,
        ["newTurn"],
        "idle",
    )

    if isinstance(driver, Qwen):  # the others rewind only in their terminals
        driver.editor.ask("rewindSession", sessionId=driver.editor.session_id, targetTurnIndex=1)
        eventually(server.usage, lambda now: now["identity"]["branchId"] != usage["identity"]["branchId"])
        rewound = driver.turn("Once more.", Reply("Yes."))
        assert_current(server, rewound)

    assert server.ask("context/timeline")["sideCalls"]["requests"] >= (1 if isinstance(driver, Qwen) else 2)
    assert driver.editor.session_id in run_cli(home, "doctor", cwd=workspace).stdout


def test_it_compacts_where_it_is_assumed_to(driver, home, direct):
    def is_compacting():
        events = "".join(path.read_text() for path in home.glob(".copilot/session-state/*/events.jsonl"))
        return events.count('"session.compaction_start"') > events.count('"session.compaction_complete"')

    def turn(text, *replies):
        request = driver.turn(text, *replies)
        if isinstance(driver, Copilot):  # it compacts beside the next turn, and a further prompt cancels that
            eventually(lambda: not is_compacting())
            driver.turn("Go on.", Reply("Yes.", usage=request.usage))
            eventually(lambda: not is_compacting())
        return request

    assert_compacts_at(direct, turn, "assumedCompactAt", driver.compacts_at)


@pytest.mark.parametrize("driver", [Copilot], indirect=True)
@pytest.mark.parametrize(("messages", "words"), [(25, 3), (12, 1000)])
def test_copilot_quotes_only_some_of_the_users_messages_with_a_summary(driver, direct, messages, words):
    for _ in range(messages):
        driver.turn(" ".join(["tide"] * words), Reply("Yes."))
    driver.editor.prompt("/compact")
    request = driver.turn("And now?", Reply("Now."))
    eventually(lambda: verdict(direct.usage()), (request.usage.prompt, []).__eq__)
    assert_quotes_as_sent(direct.breakdown(includeText=True), request)
