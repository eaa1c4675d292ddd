"""Long and busy sessions, a hung server and a restart of the editor, in both Neovim and Emacs."""

import re

import pytest

from tests.live.child import eventually
from tests.live.editor_scenarios import EditorScenarios, with_tools
from tests.live.terminal import line_with
from tests.support.claude_session import ClaudeSession
from tests.support.codex_session import CodexSession
from tests.support.long_session import file_of, read_many_files
from tests.support.pi_session import PiSession


class WorkingDayScenarios(EditorScenarios):
    def test_with_no_window_nothing_looks_full_and_one_key_records_it(self, start, home, workspace):
        session = ClaudeSession(home, workspace)
        session.model = "claude-unheard-of"
        session.turn(90_000)
        editor = start()
        editor.command("panel")
        bar = line_with(editor.shows("The window is not known"), "╌")
        assert bar.count("╌") > 0.8 * len(re.findall("[█▒]", bar))
        editor.open_row("Set up Claude Code")
        editor.shows("Set up capture for claude-code")
        editor.press("y")
        editor.shows("Restart claude-code")

    def test_the_bar_marks_the_compaction(self, start, home, workspace):
        ClaudeSession(home, workspace, model="claude-opus-4-7").turn(50_000)
        editor = start()
        editor.command("panel")
        assert re.search(r"compacts at [\d,]+ \(assumed\) ▲", editor.shows("compacts at"))

    def test_the_first_view_has_the_answer_and_room_for_names(self, start, home, workspace):
        read_many_files(PiSession(home, workspace, "0a1b2c3d"), 30)
        editor = start()
        editor.command("panel")
        assert editor.shows("table1.txt", without=["0a1b2c3d"]).count("o200k_base") == 1
        editor.panel_key("details")
        editor.shows("0a1b2c3d")
        editor.press("Down")
        editor.resize(50, 60)
        editor.shows("table1.txt", without=[file_of(1)])

    def test_every_request_and_every_part_can_be_reached(self, start, session):
        read_many_files(session, 650)
        editor = start()
        editor.resize(120, 80)
        editor.command("panel")
        editor.shows("651 requests sent 2,773,260 tokens")
        editor.panel_key("request")
        editor.choose("By its number")
        editor.shows("(1 to 651)")
        editor.enter("60")
        editor.shows("Request 60", "1,600 of")
        editor.open_row("108 smaller parts")
        editor.shows("table12.txt")
        editor.search("8 smaller parts")
        editor.has_cursor_on("8 smaller parts")
        editor.press("Enter")
        editor.shows(without=["+ 8 smaller"])

    def test_a_click_on_the_chart_opens_that_request(self, start, session):
        with_tools(session).turn(3000)
        editor = start()
        editor.use_mouse()
        editor.command("panel")
        lines = editor.shows("3,000 of", "0 └").splitlines()
        row = next(number for number, line in enumerate(lines) if "0 └" in line)
        editor.click(lines[row].index("└") + 1, row - 1)
        editor.shows("1,000 of")

    def test_a_part_opens_the_file_that_it_came_from(self, start, session, workspace):
        read_many_files(session, 3)
        (workspace / file_of(1)).parent.mkdir(parents=True)
        (workspace / file_of(1)).write_text("as it is on disk")
        editor = start()
        editor.command("panel")
        editor.go_to("table1.txt")
        editor.panel_key("file")
        editor.shows("as it is on disk")

    def test_a_count_that_is_behind_is_never_called_current(self, start, session, relay):
        with_tools(session)
        editor = start()
        editor.command("panel")
        editor.until(lambda screen: re.search("Status +current", screen))
        relay.hold('"columns"')
        session.turn(3000)
        eventually(relay.is_holding)
        assert not re.search("Status +current", editor.shows("2,000 of", "recounting…"))
        relay.release()
        editor.shows("3,000 of", without=["ecounting"])

    def test_a_hung_servers_figure_is_not_current(self, start, session, relay):
        with_tools(session)
        editor = start()
        editor.command("panel")
        editor.shows("2,000 of")
        with relay.paused():
            session.turn(3000)
            editor.shows("not current: pi", "the server does not answer")
        editor.shows("3,000 of", "30%", without=["not current"])

    @pytest.mark.parametrize("change", ["rewind", "model", "reopen"])
    def test_the_reader_keeps_their_place(self, start, session, change):
        read_many_files(session, 100)
        editor = start()
        editor.command("panel")
        editor.open_row("190 smaller parts")
        editor.shows("table12.txt")
        editor.search("table60.txt")
        editor.has_cursor_on("table60.txt")
        if change == "rewind":
            session.leaf = f"{int(session.leaf, 16) - 20:08x}"
            session.add("custom", customType="rewind")
            editor.shows("1.91k/10k", without=["ecounting"])
        elif change == "model":
            session.set_model("gpt-4.1")
            editor.shows("model changed", without=["ecounting"])
        else:
            editor.save_and_quit()
            editor = start()
            editor.restore()
        editor.has_cursor_on("table60.txt")

    def test_sessions_are_told_apart_and_the_panel_stays_on_its_own(self, start, home, workspace):
        main = ClaudeSession(home, workspace)
        main.turn(5000, "survey the harbour")
        main.subagent("a1").turn(3000, "count the boats")
        editor = start()
        editor.command("panel")
        editor.shows("Claude Code 5k", "· survey the harbour", "5,000 of")
        CodexSession(home, workspace).turn(7000, "paint the boat")
        editor.shows("Switch to Codex 7k", "· paint the boat", "5,000 of")
        editor.open_row("Switch to")
        editor.shows("7,000 of")

        editor.command("session")
        editor.shows("survey the harbour · 5k", "subagent: count the boats · 3k")
        editor.choose("Pin claude-code subagent")
        editor.shows('Claude Code subagent "count the boats"', "3,000 of")

    def test_the_overview_is_one_command_away(self, start, session):
        with_tools(session)
        editor = start()
        editor.command("overview")
        editor.shows("1 session")

    @pytest.mark.parametrize("is_asked_for", [False, True])
    def test_a_threshold_gives_one_notice_and_only_if_asked(self, start, session, is_asked_for):
        editor = start(notify=is_asked_for)
        for used in (1, 8, 2, 8):
            session.turn(1000 * used)
            editor.shows(f"{used}k/10k", without=["% …"])
        editor.list_messages()
        screen = editor.shows(*["warning: pi"] * is_asked_for)
        assert (screen.count("warning: pi"), "2 times" in screen) == (is_asked_for, False)

    def test_a_server_that_is_installed_later_is_found(self, start, home, session, relay):
        session.turn(1000)
        editor = start(program="my-sidecar")
        editor.shows("context: no server")
        relay.install(home / "bin" / "my-sidecar")
        editor.shows("1k/10k", without=["not found"])
