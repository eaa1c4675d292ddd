"""The real oh-my-pi and pi, with the extension that `setup` installs, seen through the real server.

No query names a session: each is found from the workspace folder alone.
"""

import json
import shutil
from contextlib import ExitStack

import pytest

from tests.live import mcp_server
from tests.live.child import eventually
from tests.live.compaction import assert_compacts_at
from tests.live.pi_family import agent as kernel
from tests.live.stub_model import Call, Reply, StubModel
from tests.live.wire import assert_breakdown_equals, copied_replies, sources_of
from tests.support.client import ANY_PUSH

pytestmark = pytest.mark.live

every_release = pytest.mark.parametrize("release", ["omp", "pi", "old-pi"])
both_kernels = pytest.mark.parametrize("release", ["omp", "pi"])

LONG_STORY = "The ferry crossed the sound, and then it crossed back. " * 40
TIDE = mcp_server.result_of("tide_table", {"port": "Oban"})


@pytest.fixture
def stub():
    with StubModel() as stub:
        yield stub


@pytest.fixture
def start_agent(home, workspace, stub):
    def start(release, *arguments, mcp=None, settings=None, **options):
        kernel.configure(release, home, workspace, stub, mcp=mcp, settings=settings)
        kernel.set_up_capture(release, home)
        return stack.enter_context(kernel.running(release, home, workspace, stub, *arguments, **options))

    with ExitStack() as stack:
        yield start


def usage_when(server, **expected):
    return eventually(server.usage, lambda usage: all(usage[name] == expected[name] for name in expected))


def assert_measures(server, request):
    """The usage comes to be this request's, and the breakdown is of this request's body."""
    usage = eventually(
        server.usage,
        lambda usage: (
            (usage["status"], usage["activity"]) == ("current", "idle")
            and usage["sample"]["used"] == request.usage.prompt
            and usage["sample"]["entryId"]
            and (usage["identity"]["basis"], usage["problems"]) == ("kernel", [])
        ),
    )
    assert (usage["sample"]["model"], usage["sample"]["size"]) == (
        request.model,
        kernel.WINDOWS[request.model],
    )
    breakdown = server.breakdown(includeText=True)
    assert (breakdown["request"]["origin"], breakdown["total"]) == ("recorded", request.usage.prompt)
    assert_breakdown_equals(breakdown, request)
    return usage, breakdown


def categories_of(breakdown, text):
    return {category for category, _ in sources_of(breakdown, text)}


def journal_of(home):
    files = (home / "sidecar" / "journal").glob("*.jsonl")
    return [json.loads(line) for file in files for line in file.read_text().split("\n")[:-1]]


def let_the_extension_look(agent, home):
    """Often enough to raise any alarm. A rename moves the leaf, which its next look reports."""
    for name in ("one", "two", "three"):
        stated = len(journal_of(home))
        agent.ask("set_session_name", name=name)
        eventually(lambda: journal_of(home), lambda journal, stated=stated: len(journal) > stated)


def wait_for_mcp(agent):
    """Servers connect in the background, so the first requests may go out without them."""
    eventually(lambda: json.dumps(agent.turn("Are you there?").body), lambda body: "tide_table" in body)


@every_release
def test_a_request_is_pending_and_then_answered(release, start_agent, server, stub):
    server.let_pass(ANY_PUSH)  # how many rows a push covers is up to the kernel's timing
    server.ask("context/subscribe")
    agent = start_agent(release)
    previous = None
    for text in ("When does the ferry leave?", "And when does it return?"):
        # Shown, because only thinking that has a text is sent back over this API.
        reply = stub.script(Reply("At noon.", thinking="It says noon.", shows_thinking=True, hold="before"))
        agent.prompt(text)
        request = reply.request()
        pending = server.breakdown(includeText=True)
        assert (pending["request"]["state"], pending["total"]) == ("pending", None)
        assert_breakdown_equals(pending, request)
        usage = server.usage()
        assert (usage["activity"], usage["status"]) == ("working", "stale" if previous else "none")
        assert (usage["sample"] and usage["sample"]["used"]) == previous

        reply.release()
        agent.settle()
        previous = request.usage.prompt
        server.change("sample", lambda usage, used=previous: usage["sample"]["used"] == used)
        usage, answered = assert_measures(server, request)
        assert answered["request"]["id"] == pending["request"]["id"]
    assert usage["identity"]["kernel"] == kernel.kernel_name(release)
    assert usage["identity"]["sessionId"] == agent.state()["sessionId"]
    assert categories_of(answered, kernel.RULES) == {"systemPrompt"}


@both_kernels
@pytest.mark.parametrize("api", ["responses", "anthropic"])
def test_a_tool_loop_over_the_other_apis(release, api, start_agent, server, workspace):
    (workspace / "log.txt").write_text(LONG_STORY[:200])
    agent = start_agent(release, api=api)
    reading = Reply("I will look.", thinking="The log will say.", calls=[Call("read", {"path": "log.txt"})])
    _, breakdown = assert_measures(server, agent.turn("What is in the log?", reading, Reply("A ferry.")))
    assert sources_of(breakdown, LONG_STORY[:50]) == {("conversation", "read")}


@pytest.mark.parametrize(
    ("release", "options", "call"),
    [
        ("omp", {}, Call("write", {"path": "xd://mcp__harbour_tide_table", "content": '{"port": "Oban"}'})),
        ("pi", {"exposure": "direct"}, Call("mcp__harbour__tide_table", {"port": "Oban"})),
        ("pi", {}, Call("codemode", {"code": 'return tools.mcp__harbour__tide_table({port: "Oban"})'})),
    ],
    ids=["omp-device", "pi-direct", "pi-codemode"],
)
def test_an_mcp_call_counts_for_its_server(release, options, call, start_agent, server):
    agent = start_agent(release, mcp=options)
    if call.name != "codemode":  # a script waits for the server by itself
        wait_for_mcp(agent)
    _, breakdown = assert_measures(
        server, agent.turn("When is high water?", Reply(calls=[call]), Reply("Soon."))
    )
    assert sources_of(breakdown, TIDE) == {("connectors", "harbour")}
    of_call = [part for part in breakdown["parts"] if part["toolCallId"] == call.id]
    assert [(part["kind"], part["category"]) for part in of_call] == [
        ("toolCall", "connectors"),
        ("toolResult", "connectors"),
    ]


@every_release
def test_a_skill_sent_as_user_text_is_a_skill(release, start_agent, server):
    agent = start_agent(release)
    _, breakdown = assert_measures(server, agent.turn("/skill:mooring at the north pier"))
    assert sources_of(breakdown, kernel.SKILL) == {("skills", "mooring")}
    assert sources_of(breakdown, "How to tie up a boat.") == {("skills", "mooring")}
    assert categories_of(breakdown, "at the north pier") == {"conversation"}


@every_release
def test_a_branch_switch_that_writes_nothing(release, start_agent, server):
    agent = start_agent(release)
    first = agent.turn("Take the north channel.")
    at_first, _ = assert_measures(server, first)
    at_second, _ = assert_measures(server, agent.turn("Now turn east."))
    transcript = agent.transcript()
    written = transcript.read_bytes()
    server.let_pass(ANY_PUSH)  # how many rows a push covers is up to the kernel's timing
    server.ask("context/subscribe")

    agent.prompt(f"/test-goto {at_first['sample']['entryId']}")
    server.change("branchSwitch")
    switched, _ = assert_measures(server, first)
    assert transcript.read_bytes() == written
    assert switched["identity"]["branchId"] != at_second["identity"]["branchId"]

    grown, breakdown = assert_measures(server, agent.turn("Turn west instead."))
    assert grown["identity"]["branchId"] == switched["identity"]["branchId"]
    assert not sources_of(breakdown, "Now turn east.")


@every_release
def test_a_model_change_leaves_the_sample_its_own_window(release, start_agent, server, home):
    agent = start_agent(release)
    request = agent.turn("Hello.")
    before, _ = assert_measures(server, request)
    agent.set_model("beta")
    eventually(
        lambda: [record for record in journal_of(home) if record.get("size") == kernel.WINDOWS["beta"]]
    )
    usage = usage_when(server, staleReasons=["modelChange"])
    assert (usage["identity"]["model"], usage["sample"]) == ("beta", before["sample"])

    let_the_extension_look(agent, home)
    agent.set_model("alpha")
    assert_measures(server, request)
    agent.set_model("beta")
    assert_measures(server, agent.turn("Hello again."))


def test_a_virtual_model_of_pi_gives_way_to_the_one_that_answers(start_agent, server, home):
    agent = start_agent("pi")
    agent.set_model("router")
    request = agent.turn("Hello.")
    assert request.model == "gamma"
    let_the_extension_look(agent, home)
    assert_measures(server, request)


@pytest.mark.parametrize(
    ("release", "method"), [("omp", "soft"), ("omp", "handoff"), ("pi", ""), ("old-pi", "")]
)
def test_compaction_makes_the_sample_stale_and_its_summary_is_no_sample(
    release, method, start_agent, server, stub
):
    settings = {"compaction": {"keepRecentTokens": 20, "methodOrder": [method]}} if method else None
    agent = start_agent(release, settings=settings)
    agent.turn(LONG_STORY)
    before, _ = assert_measures(server, agent.turn("Go on. " * 30))
    stub.fallback = lambda request: Reply("A ferry went to and fro.")
    agent.ask("handoff" if method == "handoff" else "compact")
    assert len(stub.requests) > 2
    usage = eventually(server.usage, lambda usage: "compaction" in usage["staleReasons"])
    assert (usage["sample"], usage["activity"]) == (before["sample"], "idle")
    assert server.breakdown()["request"]["id"] == before["sample"]["requestId"]

    _, breakdown = assert_measures(server, agent.turn("And then?"))
    summaries = [part for part in breakdown["parts"] if "A ferry went to and fro." in part["text"]]
    assert {(part["category"], part["kind"]) for part in summaries} == {("conversation", "summary")}
    assert not sources_of(breakdown, LONG_STORY)


@both_kernels
def test_a_failed_request_is_no_sample_and_an_aborted_one_is_stale(release, start_agent, server, stub):
    agent = start_agent(release, api="anthropic")
    before, _ = assert_measures(server, agent.turn("Hello."))
    failed = agent.turn("This will fail.", Reply(error=400))
    usage = usage_when(server, staleReasons=["newTurn"], activity="idle")
    assert usage["sample"] == before["sample"]
    breakdown = server.breakdown(includeText=True)
    assert breakdown["request"]["state"] == "failed"
    assert_breakdown_equals(breakdown, failed)

    reply = stub.script(Reply("I was about to say", hold="midway"))
    agent.prompt("This will be cut short.")
    agent.child.wait_for(lambda m: m.get("type") == "message_update" and "about to say" in json.dumps(m))
    agent.ask("abort")
    agent.settle()
    usage = usage_when(server, staleReasons=["newTurn"], activity="idle")
    assert usage["sample"]["used"] == reply.request().usage.prompt


@every_release
def test_a_change_of_tools_is_noticed_and_a_prompt_for_one_run_is_not(release, start_agent, server, home):
    agent = start_agent(release)
    agent.turn("Hello.")
    request = agent.turn("As a pirate, say hello.")
    assert "speak as a pirate" in json.dumps(request.body)
    let_the_extension_look(agent, home)
    assert_measures(server, request)

    agent.prompt("/test-tools read")
    usage_when(server, staleReasons=["configChange"])
    assert_measures(server, agent.turn("Hello again."))


def test_a_reload_of_pi_is_a_change_only_if_it_brings_one(start_agent, server, home, workspace):
    agent = start_agent("pi", mcp={"exposure": "direct"})
    wait_for_mcp(agent)
    request = agent.turn("Hello.")
    agent.prompt("/test-reload")
    let_the_extension_look(agent, home)
    assert_measures(server, request)

    (workspace / "AGENTS.md").write_text("Never mention the tide.")
    agent.prompt("/test-reload")
    usage_when(server, staleReasons=["configChange"])


@both_kernels
def test_the_server_follows_a_switch_of_session(release, start_agent, server):
    agent = start_agent(release)
    first, transcript = agent.turn("The first voyage."), agent.transcript()
    server.let_pass(ANY_PUSH)  # how many rows a push covers is up to the kernel's timing
    server.ask("context/subscribe")
    agent.ask("new_session")
    fresh = agent.state()["sessionId"]
    notice = server.change("sessionSwitch", lambda usage: usage["identity"]["sessionId"] == fresh)
    assert notice["usage"]["status"] == "none"
    agent.set_model("beta")
    assert_measures(server, agent.turn("The second voyage."))
    agent.ask("switch_session", sessionPath=str(transcript))
    assert_measures(server, first)


def test_a_subagent_does_not_take_over(start_agent, server, stub, home):
    def is_subagents(request):
        return any(tool["function"]["name"] == "yield" for tool in request.body.get("tools", []))

    stub.is_side = lambda request: is_subagents(request) or not request.body.get("tools")
    agent = start_agent("omp")
    working = stub.script(Reply("Sounding.", hold="before", when=is_subagents))
    task = {"context": "A survey.", "tasks": [{"name": "Sounder", "agent": "task", "task": "Sound the bay."}]}
    last = stub.script(Reply(calls=[Call("task", task)]), Reply("It is under way."))
    agent.prompt("Have the bay surveyed.")
    working.request()
    usage, _ = assert_measures(server, last.request())
    parent = agent.state()["sessionId"]
    assert (usage["identity"]["sessionId"], usage["otherActive"]) == (parent, [])
    [child] = {record["sessionId"] for record in journal_of(home) if record.get("parentId") == parent}
    assert_breakdown_equals(server.breakdown({"id": child}, includeText=True), working.request())


@every_release
def test_a_headless_run_does_not_take_over(release, start_agent, server, home, workspace, stub):
    request = start_agent(release).turn("Hello.")
    with kernel.start(release, home, workspace, "--mode", "json", "-p", "Run the nightly job.") as script:
        assert script.finish() == 0
    assert "nightly job" in json.dumps(stub.requests[-1].body)
    usage, _ = assert_measures(server, request)
    assert len(usage["otherActive"]) == (0 if release == "omp" else 1)  # only oh-my-pi writes that it left


@both_kernels
def test_a_journal_that_cannot_be_written_does_not_disturb_the_agent(release, start_agent, server, home):
    # Permissions do not bind root, who may be running this. A file in the folder's place binds everybody.
    blocked = home / "blocked"
    blocked.write_text("")
    agent = start_agent(release, CTX_SIDECAR_HOME=str(blocked))
    request = agent.turn("Hello.", Reply(calls=[Call("read", {"path": "AGENTS.md"})]), Reply("Ahoy."))
    assert agent.ask("get_last_assistant_text") == {"text": "Ahoy."}
    usage = usage_when(server, status="current")
    assert (usage["sample"]["used"], usage["identity"]["basis"]) == (request.usage.prompt, "transcript")
    assert "blocked" not in agent.child.log.read_text()


@both_kernels
def test_capture_goes_on_after_the_journal_is_deleted(release, start_agent, server, home):
    agent = start_agent(release)
    assert_measures(server, agent.turn("Hello."))
    shutil.rmtree(home / "sidecar" / "journal")
    assert_measures(server, agent.turn("Hello again."))


@both_kernels
def test_200_requests_and_a_restart_cost_little_more_than_their_content(
    release, start_agent, server, home, stub
):
    for arguments in ([], ["--continue"]):
        agent = start_agent(release, *arguments, api="anthropic")
        for _ in range(100):
            number = len(stub.requests)
            request = agent.turn(f"Is buoy {number} adrift? " * 20, Reply(f"Buoy {number} holds."))
        assert agent.child.finish() == 0
    assert len(request.body["messages"]) >= 399
    assert_measures(server, request)
    stored = sum(file.stat().st_size for file in (home / "sidecar" / "journal").iterdir())
    distinct = len(json.dumps(request.body, separators=(",", ":"), ensure_ascii=False).encode())
    assert stored <= 3 * distinct + 2000 * 200


def test_kernels_that_share_a_folder_each_record_once(home, workspace, stub):
    shared = str(home / ".pi" / "agent")
    kernel.configure("pi", home, workspace, stub)
    for name in ("omp", "pi"):
        kernel.set_up_capture(name, home, PI_CODING_AGENT_DIR=shared)
    with kernel.running("pi", home, workspace, stub, PI_CODING_AGENT_DIR=shared) as agent:
        agent.turn("Hello.")
    assert [record["kernel"] for record in journal_of(home) if record["type"] == "request"] == ["pi"]


def test_a_run_without_a_session_leaves_no_record(start_agent, home):
    start_agent("pi", "--no-session").turn("This is off the record.")
    assert journal_of(home) == []


@pytest.mark.parametrize(
    ("release", "compaction", "field", "point"),
    [
        ("omp", {}, "compactAt", 108_800),
        ("omp", {"thresholdPercent": 50}, "compactAt", 64_000),
        ("pi", {"reserveTokens": 28_000}, "compactAt", 100_000),
        ("old-pi", {}, "assumedCompactAt", 111_616),
    ],
)
def test_it_compacts_where_usage_says(direct, start_agent, release, compaction, field, point):
    # By default oh-my-pi writes its summary in the background, and may take another request meanwhile.
    at_once = {"keepRecentTokens": 20, "autoContinue": False, "asyncEnabled": False}
    settings = {"compaction": at_once | compaction}
    assert_compacts_at(direct, start_agent(release, settings=settings).turn, field, point)


@every_release
def test_a_fork_keeps_the_records_of_the_requests_that_it_copies(server, direct, start_agent, release):
    agent = start_agent(release)
    kept = agent.turn("One.")
    agent.turn("Two.")
    parent_id, command = agent.state()["sessionId"], "branch" if release == "omp" else "fork"
    agent.ask(command, entryId=agent.ask(f"get_{command}_messages")["messages"][-1]["entryId"])
    eventually(server.usage, lambda usage: usage["identity"]["sessionId"] != parent_id)
    assert_measures(server, kept)
    assert server.usage()["sample"]["size"] == kernel.WINDOWS["alpha"]
    assert_measures(server, agent.turn("Three."))
    assert copied_replies(direct) == [True, False]


def test_new_host_tools_are_noticed_after_a_switch_of_session(server, start_agent):
    agent = start_agent("omp")
    agent.turn("One.")
    transcript = str(agent.transcript())
    agent.ask("new_session")
    agent.ask("switch_session", sessionPath=transcript)
    assert_measures(server, agent.turn("Two."))
    tool = {"name": "sound", "description": "Measures the depth.", "parameters": {"type": "object"}}
    agent.ask("set_host_tools", tools=[tool])
    usage_when(server, staleReasons=["configChange"])
