"""The real Claude Code, found from its folder alone, with what `setup` installs."""

import json

import pytest

from ctx_sidecar.protocol.base import SessionRef
from tests.live import mcp_server
from tests.live.child import eventually
from tests.live.claude_code import Headless, Terminal, is_side_call
from tests.live.compaction import assert_compacts_at
from tests.live.stub_model import Call, Reply, StubModel, Usage
from tests.live.wire import assert_breakdown_equals, copied_replies, sources_of
from tests.support.client import run_cli

pytestmark = pytest.mark.live

SKILL = "---\nname: knots\ndescription: Explains how to tie up a boat.\n---\n\nUse a cleat hitch.\n"
TIDE_TABLE = "mcp__harbour__tide_table"


@pytest.fixture
def stub():
    with StubModel(is_side=is_side_call, fallback=lambda request: Reply("We spoke of the harbour.")) as model:
        yield model


@pytest.fixture
def claude(home, workspace, stub):
    (workspace / "CLAUDE.md").write_text("Give all depths in metres.\n")
    (workspace / "north.txt").write_text("The north quay is 80 metres long.\n")
    (workspace / "south.txt").write_text("The south quay is closed: 封鎖中 ⚓\n")
    (workspace / ".claude/skills/knots").mkdir(parents=True)
    (workspace / ".claude/skills/knots/SKILL.md").write_text(SKILL)
    assert run_cli(home, "setup", "claude-code").returncode == 0
    with Headless(home, workspace, stub) as kernel:
        yield kernel


def settled(server, request, session=None):
    """The usage once the kernel's rows for this request have reached the file."""

    def holds(usage):
        return usage["status"] == "current" and usage["sample"]["used"] == request.usage.prompt

    return eventually(
        lambda: server.usage(session), lambda usage: holds(usage) and usage["activity"] == "idle"
    )


def rebuilt(server, request, session=None):
    breakdown = server.breakdown(session, includeText=True)
    assert_breakdown_equals(breakdown, request)
    return breakdown


def test_tools_connectors_skills_and_subagents(server, workspace, stub, claude):
    reads = [Call("Read", {"file_path": str(workspace / name)}) for name in ("north.txt", "south.txt")]
    stub.script(Reply("Reading both.", thinking="Two files.", calls=reads))
    last = stub.script(Reply("One is closed."))
    claude.turn("Compare the quays.")
    usage = settled(server, last.request())
    assert usage["identity"]["kernel"] == "claude-code"
    assert usage["sample"]["size"] == 1_000_000  # only the hook knows it
    first = rebuilt(server, last.request())
    assert sources_of(first, "north quay") == sources_of(first, "封鎖中") == {("conversation", "Read")}
    assert sources_of(first, "depths in metres") == {("systemPrompt", str(workspace / "CLAUDE.md"))}
    assert sources_of(first, "tie up a boat") == {("skills", "knots")}
    assert sources_of(first, mcp_server.INSTRUCTIONS) == {("connectors", "harbour")}
    assert not any("next high water" in part["text"] for part in first["parts"])
    assert all(part["entryId"] for part in first["parts"] if part["source"].startswith("messages"))

    stub.script(Reply(calls=[Call("ToolSearch", {"query": f"select:{TIDE_TABLE}", "max_results": 5})]))
    stub.script(Reply(calls=[Call(TIDE_TABLE, {"port": "Bergen"})]))
    stub.script(Reply(calls=[Call("Skill", {"skill": "knots"})]))
    task = {"description": "Count berths", "prompt": "Count the berths.", "run_in_background": False}
    stub.script(Reply(calls=[Call("Agent", task | {"subagent_type": "general-purpose"})]))
    child = stub.script(Reply("There are three berths."))
    last = stub.script(Reply("All done."))
    claude.turn("When can we moor?")
    assert settled(server, last.request())["identity"]["branchId"] == usage["identity"]["branchId"]
    second = rebuilt(server, last.request())
    assert sources_of(second, "next high water") == sources_of(second, "06:42") == {("connectors", "harbour")}
    assert sources_of(second, "cleat hitch") == {("skills", "knots")}
    assert sources_of(second, "three berths") == {("conversation", "Agent")}

    (listed,) = (each for each in server.ask("context/sessions")["sessions"] if each["parentId"])
    assert (listed["parentId"], listed["title"]) == (usage["identity"]["sessionId"], "Count berths")
    settled(server, child.request(), {"id": listed["id"]})
    rebuilt(server, child.request(), {"id": listed["id"]})


def test_a_pending_request_a_rewind_a_model_change_and_a_compaction(server, stub, claude):
    first = stub.script(Reply("Hello."))
    claude.turn("Good morning.")
    before = settled(server, first.request())

    held = stub.script(Reply("Calm.", hold="before"))
    prompt_id = claude.start_turn("How is the sea?")
    held.request()
    usage = eventually(server.usage, lambda usage: usage["latestRequest"]["state"] == "pending")
    assert (usage["staleReasons"], usage["activity"]) == (["newTurn"], "working")
    eventually(server.usage, lambda usage: usage["identity"]["leafId"] != before["identity"]["leafId"])
    pending = eventually(server.breakdown, lambda breakdown: breakdown["coverage"] == "complete")
    assert pending["total"] is None
    rebuilt(server, held.request())
    held.release()
    claude.end_of_turn()
    assert settled(server, held.request())["sample"]["requestId"] == pending["request"]["id"]

    claude.control("rewind_conversation", target_message_uuid=prompt_id)
    branch_id = settled(server, first.request())["identity"]["branchId"]
    assert branch_id != before["identity"]["branchId"]
    rebuilt(server, first.request())

    claude.turn("/model sonnet")
    usage = eventually(server.usage, lambda usage: "modelChange" in usage["staleReasons"])
    changed = stub.script(Reply("Windy."))
    claude.turn("How is the wind?")
    assert usage["identity"]["model"] == changed.request().model != first.request().model
    assert settled(server, changed.request())["sample"]["size"]
    rebuilt(server, changed.request())

    claude.turn("/compact")
    usage = eventually(server.usage, lambda usage: "compaction" in usage["staleReasons"])
    assert usage["sample"]["used"] == changed.request().usage.prompt
    last = stub.script(Reply("Goodbye."))
    claude.turn("That is all.")
    assert settled(server, last.request())["identity"]["branchId"] == branch_id
    compacted = rebuilt(server, last.request())
    assert sources_of(compacted, "We spoke of the harbour") == {("conversation", "summaries")}


def test_behind_a_gateway_only_a_real_switch_of_model_is_a_change(server, home, workspace, stub):
    assert run_cli(home, "setup", "claude-code").returncode == 0
    with Terminal(home, workspace, stub) as terminal:
        terminal.shows("no measurement yet")
        first = stub.script(Reply("Aye.", usage=Usage(50_000)))
        terminal.enter("First.")
        assert first.request().answering_model != first.request().model
        terminal.shows("50k/367k 14%")  # so the status line has stated the model that was asked for
        before = settled(server, first.request())
        assert (before["staleReasons"], before["sample"]["size"]) == ([], 1_000_000)

        terminal.enter("/model sonnet")
        terminal.shows("Switch model?")
        terminal.press("Enter")
        terminal.shows("model changed")
        usage = server.usage()
        assert (usage["staleReasons"], usage["sample"]) == (["modelChange"], before["sample"])

        second = stub.script(Reply("Aye again."))
        terminal.enter("Second.")
        assert second.request().model != first.request().model
        assert settled(server, second.request())["sample"]["size"]


def test_the_status_line_in_the_terminal(server, home, workspace, stub):
    own = {"statusLine": {"type": "command", "command": "echo 'my own line'"}}
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text(json.dumps(own))
    assert run_cli(home, "setup", "claude-code").returncode == 0
    with Terminal(home, workspace, stub) as terminal:
        terminal.shows("my own line")
        terminal.shows("no measurement yet")
        for used, prompt, shown in (
            (50_000, "First.", "50k/367k 14%"),
            (300_000, "Second.", "82% (to compaction) !"),
        ):
            stub.script(Reply("Aye.", usage=Usage(used)))
            terminal.enter(prompt)
            terminal.shows(shown)
            eventually(server.usage, lambda usage: usage["activity"] == "idle")
        assert server.usage()["compactAt"] == 367_000

        terminal.enter("/rewind")
        terminal.shows("(current)")
        terminal.press("Up")
        terminal.shows("❯ Second.")  # noqa: RUF001
        terminal.press("Enter")
        terminal.shows("Restore conversation")
        terminal.press("Enter")
        terminal.shows("50k/367k 14%")
        usage = server.usage()
        assert (usage["status"], usage["sample"]["used"]) == ("current", 50_000)
        assert usage["identity"]["basis"] == "kernel"


@pytest.mark.parametrize(
    ("settings", "field", "point"),
    [
        ({}, "assumedCompactAt", 367_000),
        ({"model": "claude-sonnet-4-6"}, "assumedCompactAt", 167_000),
        ({"autoCompactWindow": 250_000}, "compactAt", 217_000),
        ({"env": {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50"}}, "compactAt", 490_000),
    ],
)
def test_it_compacts_where_usage_says(direct, home, workspace, stub, settings, field, point):
    def turn(text, reply):
        stub.script(reply)
        kernel.turn(text)

    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text(json.dumps(settings))
    if field == "compactAt":
        assert run_cli(home, "setup", "claude-code").returncode == 0
    else:
        stub.renames = False  # nothing is assumed for a model that answers under an unknown name
    with Headless(home, workspace, stub) as kernel:
        kernel.turn("Good morning.")  # a large first request would raise its compaction window
        assert_compacts_at(direct, turn, field, point)


def test_a_command_esc_and_a_fork_in_the_terminal(server, direct, home, workspace, stub):
    assert run_cli(home, "setup", "claude-code").returncode == 0
    with Terminal(home, workspace, stub) as terminal:
        terminal.shows("no measurement yet")
        first = stub.script(Reply("Aye."))
        terminal.enter("First.")
        before = settled(server, first.request())["identity"]
        terminal.enter("/context")
        usage = eventually(server.usage, lambda usage: usage["identity"]["leafId"] != before["leafId"])
        assert usage["status"] == "current"

        def kernel_cost():
            with direct.sidecar.library.open(SessionRef("claude-code", before["sessionId"])) as session:
                return session.kernel_cost()

        assert eventually(kernel_cost).dollars > 0  # the status line tells it a moment after the reply

        held = stub.script(Reply("Never sent.", hold="before"))
        terminal.enter("Second.")
        held.request()
        eventually(server.usage, lambda usage: usage["activity"] == "working")
        terminal.press("Escape")
        eventually(server.usage, lambda usage: usage["activity"] == "idle")
        held.release()

        terminal.press("C-u")
        terminal.enter("/branch")
        terminal.shows("Branched")
        last = stub.script(Reply("Aye again."))
        terminal.enter("Third.")
        assert settled(server, last.request())["otherActive"] == []
        assert copied_replies(direct) == [True, False]
