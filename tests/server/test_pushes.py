"""`context/didChange`: once for each real change, and for nothing else."""

import json
import shutil
import sys
import time

import pytest

from ctx_sidecar.core import limits
from tests.support.claude_session import ClaudeSession
from tests.support.client import MID_TURN, PATIENCE, Refused
from tests.support.direct import chat, verdict
from tests.support.pi_session import PiSession

FILES_COMING_AND_GOING = (
    "sessionSwitch", "branchSwitch", "modelChange", "sample", "transcriptGone", "historyRewritten", "inDoubt"
)  # fmt: skip


def next_reasons(server):
    """Of the next push, but for the estimate, which may come with it or after it."""
    return set(server.change()["reasons"]) - {"estimate"}


def remove_folder(folder):
    """Windows refuses while the server is listing it."""
    deadline = time.monotonic() + PATIENCE
    while folder.exists():
        shutil.rmtree(folder, ignore_errors=time.monotonic() < deadline)
        time.sleep(0.02)


@pytest.mark.parametrize("kind", ["hints", "snapshot"])
def test_hints_are_pushed_with_a_new_revision(server, omp, kind):
    omp.turn(1000, "Mind the tide.")
    hint = {"category": "skills", "text": "Mind the tide."}
    earlier, later = (omp.record(kind, sources=[hint | {"group": group}]) for group in ("pilot", "tides"))
    server.ask("context/subscribe", {"session": omp.ref})
    for hints in (later, earlier):
        before = server.usage(omp.ref)["revision"]
        server.record(hints)
        change = server.change("hints")
        assert (change["usage"]["revision"] > before, change["usage"]["status"]) == (True, "current")
    assert server.breakdown(omp.ref)["parts"][0]["group"] == "tides"
    server.record(later)  # again, which is no news
    omp.say()
    assert next_reasons(server) == {"newTurn"}


def test_each_change_is_pushed_once_and_bookkeeping_never(server, omp):
    first = omp.turn(1000)
    before = server.ask("context/subscribe", {"session": omp.ref})["usage"]

    def switch():
        server.record(omp.record("state", leafId=first))
        omp.leaf = first

    for change, expected in [
        (omp.say, {"newTurn"}),
        (omp.say, {"newTurn"}),
        (lambda: omp.reply(2000), {"sample"}),
        (lambda: omp.compact(omp.leaf), {"compaction"}),
        (switch, {"branchSwitch", "sample"}),
        (lambda: omp.set_model("gpt-4.1"), {"modelChange"}),
        (lambda: omp.add("reset_boundary"), {"historyRewritten"}),
        (lambda: server.record(omp.record("state", changed=["configChange"])), {"configChange"}),
        (omp.path.unlink, {"transcriptGone"}),
    ]:
        omp.add("title_change", title="renamed")
        server.usage(omp.ref)
        change()
        assert next_reasons(server) == expected
    after = server.usage(omp.ref)
    assert after["revision"] > before["revision"]
    assert server.usage(omp.ref)["revision"] == after["revision"]


def test_folders_that_appear_later_or_are_made_again_are_picked_up(server, home, workspace):
    assert server.ask("context/subscribe")["usage"]["identity"] is None
    # The server may look at any moment while a session is written or removed.
    server.let_pass(*MID_TURN, *FILES_COMING_AND_GOING)
    for number in (1, 2, 3):
        session = PiSession(home, workspace, f"s{number}")
        session.turn(1000)
        server.change("sessionSwitch", lambda usage, name=session.id: usage["identity"]["sessionId"] == name)
        session.set_model("gpt-4.1")
        server.change("modelChange", lambda usage: "modelChange" in usage["staleReasons"])
        remove_folder(session.path.parent if number == 1 else home / ".pi")
    assert verdict(server.usage()) == (1000, ["transcriptGone"])


def test_a_named_subscription_stays_while_the_workspace_moves_on(server, pi, omp):
    pi.turn(1000)
    named, following = (
        server.ask("context/subscribe", {"session": s})["subscriptionId"] for s in ({"id": "s1"}, None)
    )
    server.let_pass(*MID_TURN, "sample")
    omp.turn(2000)
    assert server.change("sessionSwitch")["subscriptionId"] == following
    server.ask("context/unsubscribe", {"subscriptionId": following})
    pi.compact(pi.leaf)
    notice = server.change("compaction")
    assert (notice["subscriptionId"], verdict(notice["usage"])) == (named, (1000, ["compaction"]))


def test_another_process_s_records_are_pushed_and_the_estimate_follows(server, direct, pi):
    pi.turn(1000)
    assert server.ask("context/subscribe")["usage"]["next"] is None
    assert server.change("estimate")["usage"]["next"]["used"] > 1000
    direct.record(pi.record("request", requestId="r2", **chat("hello")))
    assert server.change("newTurn")["usage"]["latestRequest"] == {"id": "r2", "state": "pending"}


def test_a_transcript_that_turns_unreadable_is_not_left_as_current(server, pi):
    pi.turn(1000)
    server.ask("context/subscribe", {"session": pi.ref})
    server.let_pass("historyRewritten", "display")  # it may see the file while it is empty, and then again
    pi.path.write_bytes(b"something else\n")
    usage = server.change("historyRewritten")["usage"]
    assert (usage["status"], usage["problems"][0]["kind"]) == ("stale", "unreadableSession")


def test_settings_reach_the_display_from_the_editor_and_from_the_file(start_server, home, pi):
    server = start_server(settings={"windows": {"gpt-4o": 2000}})
    pi.turn(1000)
    assert server.ask("context/subscribe")["usage"]["assumed"]["percent"] == 50
    (home / "sidecar" / "settings.toml").write_text("warningPercent = 40")
    server.let_pass("display")  # the level may also change in a push of the estimate
    while server.changes.get(timeout=PATIENCE)["usage"]["display"]["level"] != "warning":
        pass
    server.notify(
        "workspace/didChangeConfiguration", {"settings": {"ctxSidecar": {"windows": {"gpt-4o": 1001}}}}
    )
    assert server.usage()["display"]["level"] == "critical"


def test_without_watches_it_polls_and_says_so(start_server, pi):
    exhausted = (
        "import sys, watchfiles, ctx_sidecar.cli\n"
        "def watch(*_, **__): raise OSError('OS file watch limit reached')\n"
        "watchfiles.watch = watch\n"
        "ctx_sidecar.cli.main()"
    )
    server = start_server(command=[sys.executable, "-c", exhausted])
    pi.turn(1000)
    server.ask("context/subscribe")
    server.change("display", lambda usage: "watch limit" in str(usage["problems"]))
    pi.say()
    assert server.change("newTurn")["usage"]["problems"][0]["kind"] == "polling"


def test_subscriptions_are_limited(server, pi):
    for _ in range(limits.SUBSCRIPTIONS):
        server.ask("context/subscribe", {"session": pi.ref})
    with pytest.raises(Refused) as refusal:
        server.ask("context/subscribe")
    assert refusal.value.kind == "limitExceeded"


def test_a_plain_client_gets_usage_as_progress_and_the_breakdown_as_markdown(start_server, home, pi):
    pi.turn(1000)
    window = {"workDoneProgress": True, "showDocument": {"support": True}}
    server = start_server(settings={"progress": True}, initialize={"capabilities": {"window": window}})
    server.notice("window/workDoneProgress/create")
    assert server.notice("$/progress")["value"]["message"].startswith("pi 1k/128k")
    # The estimate renews it, and counting shows progress of its own if it takes long.
    server.let_pass("$/progress", "window/workDoneProgress/create")
    server.ask("workspace/executeCommand", {"command": "ctx-sidecar.showBreakdown"})
    report = home / "sidecar" / "cache" / "breakdown.md"
    assert server.notice("window/showDocument")["uri"] == report.as_uri()
    assert "Conversation" in report.read_text(encoding="utf-8")


@pytest.mark.parametrize(("client", "method"), [("helix", "showDocument"), ("other", "showMessage")])
def test_only_helix_is_asked_to_open_a_document_without_declaring_it(start_server, pi, client, method):
    pi.turn(1000)
    server = start_server(initialize={"clientInfo": {"name": client}})
    server.ask("workspace/executeCommand", {"command": "ctx-sidecar.showBreakdown"})
    assert "breakdown.md" in str(server.notice(f"window/{method}"))


def test_the_level_does_not_blink_while_the_estimate_is_recounted(server, pi):
    server.record(pi.record("state", model="gpt-4o", size=10_000))
    pi.turn(5000)
    pi.say("word " * 4500)
    server.ask("context/subscribe")
    assert server.change("estimate")["usage"]["display"]["level"] == "critical"
    pi.say("and more")
    usage = server.change("newTurn")["usage"]
    assert (usage["next"], usage["display"]["level"]) == (None, "critical")


def test_one_event_that_is_told_twice_is_pushed_once(server, pi):
    leaf = pi.turn(1000)
    server.ask("context/subscribe")
    server.record(pi.record("state", leafId=leaf, model="gpt-4o"))
    server.record(pi.record("state", changed=["compaction"]))
    assert next_reasons(server) == {"compaction"}
    pi.compact(leaf)
    server.usage()
    pi.set_model("gpt-4.1")
    assert next_reasons(server) == {"modelChange"}


def test_a_client_that_cannot_show_documents_is_told_where_the_breakdown_is(server, home, pi):
    pi.turn(1000)
    server.ask("workspace/executeCommand", {"command": "ctx-sidecar.showBreakdown"})
    notice = server.notices.get(timeout=PATIENCE)
    assert notice["method"] == "window/showMessage"
    assert str(home / "sidecar" / "cache" / "breakdown.md") in notice["params"]["message"]


def test_changes_are_pushed_where_the_file_system_sends_no_events(start_server, home, workspace, pi):
    silent = (
        "import time, watchfiles, ctx_sidecar.cli, ctx_sidecar.server.language_server as handlers\n"
        "def watch(*_, stop_event, **__):\n"
        "    while not stop_event.is_set(): time.sleep(0.02)\n"
        "    return []\n"
        "watchfiles.watch, handlers._TICK_SECONDS = watch, 3600\n"
        "ctx_sidecar.cli.main()"
    )
    server = start_server(command=[sys.executable, "-c", silent])
    pi.turn(1000)
    server.ask("context/subscribe")
    server.change("estimate")
    pi.say()
    assert server.change("newTurn")["usage"]["problems"] == []
    server.let_pass(*MID_TURN, "sample", "inDoubt")
    PiSession(home, workspace, "s2").turn(2000)
    assert server.change("sessionSwitch")["usage"]["identity"]["sessionId"] == "s2"


@pytest.mark.parametrize(
    "broken",
    [
        "journal.retention.expire_prompts",
        "server.child.Child.ask",
        "subscriptions.feed.Feed._on_files_changed",
        "sessions.watcher.Watcher._listen",
    ],
)
def test_a_failure_in_the_background_is_logged_without_its_message(start_server, pi, broken):
    breaking = (
        "import pkgutil, ctx_sidecar.cli\n"
        "def fail(*_): raise ZeroDivisionError('private'.upper())\n"
        f"holder, _, name = 'ctx_sidecar.{broken}'.rpartition('.')\n"
        "setattr(pkgutil.resolve_name(holder), name, fail)\n"
        "ctx_sidecar.cli.main()"
    )
    server = start_server(command=[sys.executable, "-c", breaking])
    pi.turn(1000)
    server.let_pass("display")  # a watcher that has failed is named among the problems
    server.ask("context/subscribe")
    deadline = time.monotonic() + PATIENCE
    while "ctx-sidecar: ZeroDivisionError at" not in server.log.read_text():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert ("PRIVATE" in server.log.read_text(), verdict(server.usage())) == (False, (1000, []))


def test_a_session_can_be_subscribed_to_before_it_exists(server, home, workspace):
    usage = server.ask("context/subscribe", {"session": {"kernel": "omp", "id": "soon"}})["usage"]
    assert (usage["status"], usage["identity"]) == ("none", None)
    server.let_pass(*MID_TURN, "sample", "modelChange")
    PiSession(home, workspace, "soon", kernel="omp").turn(1000)
    assert server.change("sessionSwitch")["usage"]["identity"]["sessionId"] == "soon"


def test_a_turn_that_is_given_up_without_a_row_is_pushed(server, home, workspace):
    claude, notes = ClaudeSession(home, workspace), home / ".claude/sessions"
    notes.mkdir()
    claude.say()
    assert server.ask("context/subscribe")["usage"]["activity"] == "working"
    note = {"sessionId": claude.id, "status": "idle", "statusUpdatedAt": int(claude.now() * 1000)}
    (notes / "4242.json").write_text(json.dumps(note))
    assert server.change("activity")["usage"]["activity"] == "idle"
