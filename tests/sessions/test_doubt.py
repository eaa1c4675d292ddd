"""Where something later than the sample could not be read or stored, the figure is not current."""

import json
import os
import shutil
import time

import pytest

from ctx_sidecar.core import limits
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import iso_time
from ctx_sidecar.journal import store
from ctx_sidecar.sessions import active_session
from tests.support.claude_session import ClaudeSession
from tests.support.codex_session import CodexSession
from tests.support.direct import Direct, chat, verdict
from tests.support.gemini_session import GeminiSession
from tests.support.opencode_session import OpencodeDatabase, OpencodeSession, OpencodeSessionV2
from tests.support.pi_session import PiSession, record

LINE_KERNELS = [PiSession, ClaudeSession, CodexSession, GeminiSession]
MINE = {"kernel": "mine", "id": "m1"}


def doubt(usage):
    """The sample's size, and the kind of the doubt, which must be the only reason."""
    assert (usage["status"], usage["staleReasons"]) == ("stale", ["inDoubt"])
    assert usage["problems"][0]["message"][:40] in usage["display"]["tooltip"]
    return usage["sample"]["used"], usage["problems"][0]["kind"]


def append(session, line):
    with session.path.open("ab") as file:
        file.write((line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\n")
    session.clock.touch_later(session.path)


def host_turn(name, used, **fields):
    request = record("request", requestId=name, **chat("hello"), **fields)
    return request, record("usage", requestId=name, usage={"prompt_tokens": used}, **fields)


@pytest.mark.parametrize("builder", LINE_KERNELS)
@pytest.mark.parametrize(
    ("line", "kind"),
    [
        (b'{"type":"mess', "tornRow"),
        (b'{"type":"label","id":"a{"type":"user","message":{}}', "tornRow"),
        (b"\0" * 300, "tornRow"),
        ({"type": "exchange", "sides": [{"role": "user"}, {"usage": {"input": 9}}]}, "unknownRow"),
        ({"type": "compaction_v2", "blob": "0a1b"}, "unknownRow"),
    ],
)
def test_a_row_that_may_hold_a_turn_raises_doubt_until_the_next_sample(
    direct, home, workspace, builder, line, kind
):
    session = builder(home, workspace)
    session.turn(1000)
    append(session, line)
    assert doubt(direct.usage(session.ref)) == (1000, kind)
    session.turn(2000)
    assert verdict(direct.usage(session.ref)) == (2000, [])


@pytest.mark.parametrize("builder", LINE_KERNELS)
@pytest.mark.parametrize("line", [{"type": "window-title", "name": "Fix it"}, b"stray words", b"  "])
def test_what_cannot_be_a_turn_raises_none(direct, home, workspace, builder, line):
    session = builder(home, workspace)
    session.turn(1000)
    append(session, line)
    assert verdict(direct.usage(session.ref)) == (1000, [])


def test_known_bookkeeping_raises_none_even_when_it_quotes_a_message_or_is_torn(direct, pi):
    pi.turn(1000)
    pi.add("custom", customType="notes", data={"role": "user", "content": "kept by an extension"})
    append(pi, b'{"type":"label","id":"0')
    assert verdict(direct.usage(pi.ref)) == (1000, [])


def test_an_unknown_item_of_codex_raises_doubt(direct, home, workspace):
    codex = CodexSession(home, workspace)
    codex.turn(1000)
    codex.item("briefing", body="Read this first.")
    assert doubt(direct.usage(codex.ref)) == (1000, "unknownRow")


@pytest.mark.parametrize("is_v2", [False, True])
def test_an_unknown_message_of_opencode_raises_doubt(direct, home, workspace, is_v2):
    database = OpencodeDatabase(home, v2=is_v2)
    session = (OpencodeSessionV2 if is_v2 else OpencodeSession)(database, workspace)
    session.turn(1000)
    session.add("briefing", text="Read this first.") if is_v2 else session.add({"role": "briefing"})
    assert doubt(direct.usage(session.ref)) == (1000, "unknownRow")
    database.close()


def test_usage_in_an_unknown_form_is_named(direct, pi):
    pi.say()
    pi.reply(0, usage={"tokensIn": 4000})
    usage = direct.usage(pi.ref)
    assert (usage["status"], [problem["kind"] for problem in usage["problems"]]) == (
        "none",
        ["unreadableUsage"],
    )


def test_a_record_that_is_too_large_leaves_a_mark_for_every_process(direct, workspace, monkeypatch):
    direct.record(*host_turn("r1", 1000))
    second = host_turn("r2", 2000)
    with monkeypatch.context() as patch, pytest.raises(SidecarError):
        patch.setattr(limits, "LINE_BYTES", 10)
        direct.record(*second)
    assert doubt(Direct(workspace).usage(MINE)) == (1000, "storeFailed")
    direct.record(*second)
    assert verdict(Direct(workspace).usage(MINE)) == (2000, [])


def test_a_loss_that_cannot_be_marked_holds_until_the_record_is_stored(direct, pi, monkeypatch):
    def disk_is_full(*_):
        raise OSError(28, "No space left on device")

    pi.turn(1000)
    time.sleep(0.1)  # long enough for the answer to be cached
    assert verdict(direct.usage(pi.ref)) == (1000, [])
    window = pi.record("state", model="gpt-4o", size=8000)
    with monkeypatch.context() as patch, pytest.raises(SidecarError):
        patch.setattr(store, "append_line", disk_is_full)
        direct.record(window)
    assert doubt(direct.usage(pi.ref)) == (1000, "storeFailed")
    direct.record(window)
    assert verdict(direct.usage(pi.ref)) == (1000, [])


def test_a_lost_record_that_no_figure_depends_on_raises_none(direct, monkeypatch):
    direct.record(*host_turn("r1", 1000))
    side_call = record("request", requestId="title", purpose="side", **chat("title?"))
    with monkeypatch.context() as patch, pytest.raises(SidecarError):
        patch.setattr(limits, "LINE_BYTES", 10)
        direct.record(side_call, record("state", kernelCost=0.5))
    assert verdict(direct.usage(MINE)) == (1000, [])


def test_a_damaged_record_after_the_sample_raises_doubt(direct, clock):
    direct.record(*host_turn("r1", 1000))
    with direct.sidecar.folder.records_of("mine", "m1").open("ab") as journal:
        journal.write(b'{"v":1,"type":"requ\n')
    clock.touch_later(journal.name)
    assert doubt(direct.usage(MINE)) == (1000, "damagedStore")
    direct.record(*host_turn("r2", 2000))
    assert verdict(direct.usage(MINE)) == (2000, [])


@pytest.mark.parametrize("damage", [lambda whole: whole[:60], lambda whole: b"\0" * 99 + b"\n"])
def test_a_newer_session_that_cannot_be_read_casts_doubt_on_an_older_one(server, pi, home, workspace, damage):
    pi.turn(1000)
    live = PiSession(home, workspace, "live")
    live.turn(90_000)
    live.path.write_bytes(damage(live.path.read_bytes()) + b"\n")
    live.clock.touch_later(live.path)
    assert doubt(server.usage()) == (1000, "unreadableSession")
    assert server.ask("context/breakdown", {})["staleReasons"] == ["inDoubt"]
    assert verdict(server.usage(pi.ref)) == (1000, [])
    pi.turn(2000)
    assert verdict(server.usage()) == (2000, [])


def test_a_later_copy_of_an_earlier_state_does_not_pass_for_the_session(direct, pi):
    pi.turn(1000)
    earlier = pi.path.read_bytes()
    pi.turn(2000)
    by_id = {"kernel": "pi", "id": pi.id}
    assert verdict(direct.usage(by_id)) == (2000, [])
    copy = pi.path.with_name(f"copy_{pi.id}.jsonl")
    copy.write_bytes(earlier)
    pi.clock.touch_later(copy)
    assert doubt(direct.usage()) == (2000, "duplicateSession")
    with pytest.raises(SidecarError) as refusal:
        direct.usage(by_id)
    assert refusal.value.kind == "ambiguousSession"
    pi.turn(3000)
    assert verdict(direct.usage()) == (3000, [])


def test_a_search_that_stops_short_says_so(direct, home, workspace, monkeypatch):
    sessions = [PiSession(home, workspace, f"s{number}") for number in range(4)]
    for number, session in enumerate(sessions):
        session.turn(1000 + number)
    for session in reversed(sessions):  # as a backup that is restored touches them
        shutil.copyfile(session.path, home / "draft")
        os.replace(home / "draft", session.path)
        session.clock.touch_later(session.path)
    monkeypatch.setattr(active_session, "_MOST_OTHERS", 1)
    assert verdict(direct.usage()) == (1003, [])
    monkeypatch.setattr(active_session, "_MOST_CONTENDERS", 3)
    assert doubt(direct.usage()) == (1002, "searchCutShort")


@pytest.mark.parametrize("ahead", [30, 7200])
def test_a_state_from_the_future_does_not_pin_the_leaf(direct, pi, ahead):
    pi.turn(1000)
    direct.record(pi.record("state", leafId=pi.leaf, at=iso_time(time.time() + ahead)))
    assert verdict(direct.usage(pi.ref)) == (1000, [])
    pi.turn(120_000)
    assert doubt(direct.usage(pi.ref)) == (120_000, "clockAhead")


def test_a_host_whose_clock_is_ahead_throughout_raises_no_doubt(direct):
    for number in (1, 2):
        direct.record(*host_turn(f"r{number}", 1000 * number, at=iso_time(time.time() + 7200)))
    assert verdict(direct.usage(MINE)) == (2000, [])
    direct.record(*host_turn("r3", 3000))
    assert doubt(direct.usage(MINE)) == (2000, "clockAhead")


def test_a_listing_stores_nothing(direct, pi):
    pi.turn(1000)
    assert [session["model"] for session in direct.ask("context/sessions", {})["sessions"]] == ["gpt-4o"]
    pi.path.unlink()
    assert direct.ask("context/sessions", {})["sessions"] == []
