"""What Neovim and Emacs must both do, judged by their screens. Each runs the real server through a relay."""

import re
from contextlib import ExitStack
from typing import ClassVar
from unicodedata import east_asian_width

import psutil
import pytest

from tests.live.child import eventually
from tests.live.editor import Editor
from tests.live.relay import Relay
from tests.live.terminal import line_with
from tests.support.pi_session import PiSession
from tests.support.processes import has_ended

ODD_TOOL = "<b>%f 100%</b>"
WIDE_TOOL = "読み込み"
LONG_TOOL = "長い名前" * 20
# Either editor would set its tab width, and so move the last word, if it obeyed this text.
ODD_RESULT = "-*- tab-width: 20 -*-\nvim: set tabstop=20:\n\tindented\nnul \0 and \x1b[31mescape\n"


def with_tools(session: PiSession) -> PiSession:
    tools = [
        {"name": name, "description": "Does a thing.", "parameters": {}}
        for name in (ODD_TOOL, WIDE_TOOL, LONG_TOOL)
    ]
    session.system({"preamble": "Be brief."}, tools)
    session.say("look at the tide table")
    session.reply(1000, calls=[("call1", ODD_TOOL, {"port": "Brest"})])
    session.result("call1", ODD_TOOL, ODD_RESULT)
    session.reply(2000)
    return session


def width_of(text: str) -> int:
    return sum(2 if east_asian_width(letter) == "W" else 1 for letter in text)


class EditorScenarios:
    editor_class: ClassVar[type[Editor]]

    @pytest.fixture
    def relay(self, home):
        relay = Relay(home / "relay")
        relay.install(home / ".local" / "bin" / "ctx-sidecar")  # a tool folder that is not on PATH
        return relay

    @pytest.fixture
    def session(self, home, workspace):
        return PiSession(home, workspace)

    @pytest.fixture(params=["oldest", "newest"])
    def start(self, request, home, workspace, relay):
        with ExitStack() as stack:
            yield lambda **options: stack.enter_context(
                self.editor_class(request.param, home, workspace, **{"windows": {"gpt-*": 10_000}, **options})
            )

    def test_the_item_follows_the_conversation_by_push(self, start, session, relay):
        editor = start()
        editor.shows("no measurement yet")
        first = session.turn(1000)
        editor.shows("1k/10k (assumed) 10%")

        session.say("more")
        editor.shows("1k/10k (assumed) 10% …")
        session.reply(2000)
        editor.shows("2k/10k (assumed) 20%", without=["20% …"])

        session.leaf = first
        session.add("custom", customType="rewind")
        editor.shows("1k/10k (assumed) 10%", without=["last measured"])

        session.set_model("gpt-4.1")
        editor.shows("last measured 1k/10k (assumed) 10% (model changed)")
        kept = session.say("again")
        session.reply(3000)
        editor.shows("3k/10k (assumed) 30%", without=["last measured"])

        session.compact(kept)
        editor.shows("(estimate after compaction)", without=["30%"])
        editor.command("status")
        editor.shows("Last measured: 3,000 tokens on gpt-4.1")
        assert len(relay.sent("context/subscribe")) == 1
        assert relay.sent("context/usage") == relay.sent("context/panel") == []

    def test_levels_follow_the_users_thresholds(self, start, session, relay):
        session.turn(5000)
        editor = start()
        editor.shows("50%")
        assert relay.sent("initialize")[0]["initializationOptions"] == {"windows": {"gpt-*": 10_000}}
        calm = editor.style_of("pi 5k")

        editor.set_warning_percent(40)
        warning = eventually(lambda: editor.style_of("pi 5k"), lambda style: style != calm)
        session.turn(9500)
        editor.shows("95%")
        assert editor.style_of("pi 9.5k") not in (calm, warning)

    def test_the_panel_drills_down_to_a_parts_text(self, start, session):
        with_tools(session)
        editor = start()
        editor.command("panel")
        editor.shows("gpt-4o", "System prompt", "Unattributed", "2,000", "Timeline")

        editor.go_to("▾ Tools")
        screen = editor.shows(ODD_TOOL, WIDE_TOOL)
        rows = [line_with(screen, name) for name in (ODD_TOOL, WIDE_TOOL, LONG_TOOL[:4])]
        assert len({width_of(row.rpartition("%")[0]) for row in rows}) == 1
        editor.press("Enter")
        editor.shows("▸ Tools", without=[ODD_TOOL])

        editor.open_row("▸ Conversation")
        editor.open_row(f"▸ {ODD_TOOL}")
        editor.open_row("tool result")
        screen = editor.shows("tab-width: 20", "^[[31mescape")
        assert line_with(screen, "indented").index("indented") - line_with(screen, "vim:").index("vim:") == 8
        editor.press("x", "q")
        editor.shows("▾ Conversation", without=["tab-width"])
        editor.press("q")
        editor.shows("20%", without=["Conversation"])

    def test_the_open_panel_is_live_and_keeps_the_readers_place(self, start, session):
        with_tools(session)
        editor = start()
        editor.command("panel")
        editor.open_row("▸ Conversation")
        editor.open_row(f"▸ {ODD_TOOL}")
        editor.open_row("▾ Conversation")
        editor.search("Unattributed  ")
        editor.has_cursor_on("Unattributed  ")

        session.system(
            {"preamble": "Be brief."}, [{"name": "added", "description": "New.", "parameters": {}}]
        )
        session.turn(3000)
        editor.shows("3,000", "▾ Tools", "added", "▸ Conversation")
        editor.has_cursor_on("Unattributed  ")
        editor.open_row("▸ Conversation")
        editor.shows(f"▾ {ODD_TOOL}")

        editor.resize(80, 60)
        editor.until(lambda screen: re.search(r"▾ Tools +\d+ +\d+%", screen), "rows that fit")
        editor.has_cursor_on("▾ Conversation")

    def test_a_pending_request_stands_beside_the_answered_one(self, start, session, server):
        with_tools(session).say("and now?")
        editor = start()
        editor.command("panel")
        editor.shows("Last answered", without=["Pending"])
        body = {"messages": [{"role": "user", "content": "word " * 300}]}
        server.record(
            session.record(
                "request", requestId="r", api="openai-chat", model="gpt-4o", leafId=session.leaf, body=body
            )
        )
        screen = editor.shows("Pending")
        assert re.search(r"By category +Last answered +Pending", screen)
        assert re.search(r"Conversation +\d+ +\d+% +301 +\d+%", screen)

    def test_the_panel_groups_filters_and_goes_back_in_time(self, start, session):
        with_tools(session).turn(3000)
        editor = start()
        editor.command("panel")
        editor.shows("By category", "3,000 of", "What fills it")
        editor.panel_key("kind")
        editor.shows("By kind", without=["▸ Conversation"])
        editor.panel_key("kind")
        editor.shows("By group", "your messages")
        editor.panel_key("kind")
        editor.shows("▸ Conversation")

        editor.panel_key("earlier")
        editor.shows("2,000 of")
        editor.panel_key("request")
        editor.choose("First request")
        editor.shows("1,000 of")
        editor.panel_key("later")
        editor.shows("2,000 of")
        editor.panel_key("later")
        editor.shows("3,000 of")
        session.turn(4000)
        editor.shows("4,000 of")

        editor.panel_key("filter")
        editor.enter("tab-width")
        editor.shows("Filter: tab-width", "▾ Conversation", ODD_TOOL, without=["▸ Tools"])

    def test_late_answers_are_dropped_and_refreshes_coalesced(self, start, session, relay):
        with_tools(session)
        editor = start()
        editor.command("panel")
        editor.shows("2,000 of")

        relay.hold('"columns"')
        session.turn(2100)
        eventually(relay.is_holding)
        asked = len(relay.sent("context/panel"))
        for used in (2200, 2300, 2400):
            session.turn(used)
            editor.shows(f"{used // 100}%")
        assert len(relay.sent("context/panel")) == asked

        session.set_model("gpt-4.1")
        editor.shows("gpt-4.1", "2,400 of")
        relay.release()
        eventually(relay.has_delivered)
        # The list of sessions is behind the late answer in the pipe.
        editor.command("session")
        assert "2,400 of" in editor.shows("Agent session")

    def test_a_panel_that_is_ahead_of_the_item_brings_it_along(self, start, session, relay):
        with_tools(session)
        editor = start()
        editor.command("panel")
        editor.shows("2,000 of")
        relay.lose_pushes()
        session.set_model("gpt-4.1")
        editor.panel_key("kind")
        editor.shows("By kind", "gpt-4.1", "last measured 2k/10k")

    def test_setup_runs_only_after_a_yes(self, start, home, workspace, relay):
        PiSession(home, workspace, kernel="omp").turn(1000)
        editor = start()
        editor.command("panel")
        editor.open_row("Set up oh-my-pi")
        editor.shows("Set up capture for omp", "extensions")
        editor.press("n")
        editor.shows("Nothing was changed", without=["Set up capture for omp"])
        assert not (home / ".omp" / "agent" / "extensions").exists()

        editor.press("Enter")
        editor.shows("Set up capture for omp")
        editor.press("y")
        editor.shows("Restart omp")
        assert list((home / ".omp" / "agent" / "extensions").iterdir())

    def test_the_picker_pins_a_session_in_its_own_folder(self, start, home, workspace, session):
        session.turn(1000)
        other = PiSession(home, workspace, "s2", kernel="omp")
        other.turn(2000)
        elsewhere = home / "else where"
        elsewhere.mkdir()
        PiSession(home, elsewhere, "s3").turn(7000)
        editor = start()
        editor.shows("2k/10k")

        editor.command("session")
        editor.choose("Pin pi")
        editor.shows("1k/10k")
        other.turn(3000)
        editor.change_folder(elsewhere)
        editor.shows("7k/10k")
        editor.change_folder(workspace)
        editor.shows("1k/10k")

        editor.command("session")
        editor.choose("Follow this folder")
        editor.shows("3k/10k")

    def test_a_crashed_server_is_replaced_and_no_old_figure_shows(self, start, session, relay):
        with_tools(session)
        editor = start()
        editor.command("panel")
        editor.go_to("▾ Tools")
        editor.shows("20%", WIDE_TOOL)

        relay.hold('"capabilities"')
        relay.crash()
        editor.shows("context: restarting", without=["2k/10k", "2,000"])
        session.turn(3000)
        eventually(relay.is_holding)
        relay.release()
        editor.shows("3k/10k", "3,000 of", WIDE_TOOL)
        editor.has_cursor_on("▾ Tools")

        server = psutil.Process(relay.server_id())
        editor.quit()
        eventually(lambda: has_ended(server))

    def test_a_missing_or_broken_server_gets_one_message(self, start, home, session, relay):
        session.turn(1000)
        editor = start(program="my-sidecar")
        editor.shows("context: no server")
        editor.list_messages()
        assert editor.shows("my-sidecar not found").count("pipx install .") == 1
        editor.press("q")

        program = home / "bin" / "my-sidecar"
        relay.install(program)
        program.write_text(f"#!/bin/sh\necho >> '{home}/starts'\necho no such module >&2\nexit 1\n")
        editor.command("restart")
        editor.shows("context: server failed", "keeps stopping")
        assert (home / "starts").read_text() == "\n" * 5
        editor.command("log")
        editor.shows("no such module")

        relay.install(program)
        editor.command("restart")
        editor.shows("1k/10k")
