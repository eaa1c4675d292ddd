"""Long and busy sessions, several agents, a hung server and a reload, in real VS Code."""

import re

import pytest

from tests.live.child import eventually
from tests.live.vscode.helpers import ODD_TOOL, expect
from tests.support.claude_session import ClaudeSession
from tests.support.codex_session import CodexSession
from tests.support.long_session import file_of, read_many_files

pytestmark = pytest.mark.live


@pytest.fixture
def long_session(new_session, window):
    session = read_many_files(new_session(), 650)
    window.shows("pi 7.51k/10k (assumed) 75%")
    window.open_panel()
    return session


def share_of_width(inner, outer):
    return inner.bounding_box()["width"] / outer.bounding_box()["width"]


def test_with_no_window_nothing_looks_full_and_one_button_records_it(window, code, project):
    session = ClaudeSession(code.home, project)
    session.model = "claude-unheard-of"
    session.turn(90_000)
    expect(window.items).to_contain_text(["90k"])
    window.open_panel()
    expect(window.panel.locator(".gauge")).to_contain_text("Window unknown")
    assert share_of_width(window.panel.locator(".bar"), window.panel.locator(".gauge")) < 0.7

    window.button("Set up Claude Code").dblclick()
    window.dialog.get_by_role("button", name="Set Up").click()
    expect(window.page.locator(".notifications-toasts")).to_contain_text("Capture is set up")
    expect(window.dialog).to_have_count(0)
    assert "statusline" in (code.home / ".claude" / "settings.json").read_text()
    window.run("Notifications: Clear All Notifications")


def test_setup_offers_only_agents_that_have_one_and_escape_ends_it(window):
    window.run("Context: Set Up Capture")
    expect(window.picker).to_contain_text("claude-code")
    expect(window.picker).not_to_contain_text("codex")
    window.page.keyboard.press("Escape")
    expect(window.picker).to_be_hidden()
    expect(window.dialog).to_have_count(0)


def test_the_bar_marks_the_compaction_and_its_key_agrees_with_the_table(window, code, project):
    ClaudeSession(code.home, project, model="claude-opus-4-7").turn(5_000, "tide " * 3000)
    expect(window.items).to_contain_text(["5k/"])
    window.open_panel()
    expect(window.panel.locator('.limit[data-kind="compaction"]')).to_contain_text("compacts at")
    expect(window.status).to_have_text("current")
    share = window.row("Conversation").locator(".percent").inner_text()
    expect(window.panel.locator(".request .key li", has_text="Conversation")).to_contain_text(f"({share})")


def test_the_first_view_has_the_answer_and_room_for_names(window, long_session):
    expect(window.row(f"read {file_of(1)}").first).to_be_visible()
    expect(window.panel.get_by_text("o200k_base")).to_have_count(1)
    expect(window.panel.locator("header")).not_to_contain_text(long_session.id)
    window.button("Details").click()
    expect(window.panel.locator("header")).to_contain_text(long_session.id)

    window.panel.get_by_role("searchbox").fill(" ")
    window.button("By kind").click()
    expect(window.row("Unattributed")).to_be_visible()
    expect(window.row("Framing")).to_have_count(0)


def test_every_request_is_in_the_chart_and_can_be_opened(window, long_session):
    request, plot = window.panel.locator(".request"), window.panel.get_by_role("slider")
    expect(window.panel.locator(".timeline")).to_contain_text("651 requests sent 2,773,260 tokens")
    expect(plot.locator('.whole .layer[data-fill="conversation"]')).to_have_count(1)
    plot.press("Home")
    plot.press("ArrowRight")
    plot.press("Enter")
    expect(request).to_contain_text("Request 2 1,020 of")

    plot.locator(".lens").click(position={"x": 2, "y": 40})
    expect(request).to_contain_text("1,010 of")
    window.panel.get_by_role("spinbutton").fill("400")
    window.page.keyboard.press("Enter")
    expect(request).to_contain_text("Request 400 5,000 of")


def test_every_part_can_be_reached(window, new_session):
    read_many_files(new_session(), 60)
    window.shows("pi 1.61k/10k (assumed) 16%")
    window.open_panel()
    window.row("110 smaller parts").click()
    window.row("10 smaller parts").click()
    expect(window.panel.locator("tbody .label", has_text=re.compile(r"table\d+\.txt"))).to_have_count(120)


def test_a_narrow_split_keeps_file_names_and_opens_the_file(window, project, long_session):
    file = project / file_of(1)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("as it is on disk")
    row = window.row(f"read {file_of(1)}").first
    row.hover()
    row.get_by_role("button").click()
    expect(window.page.locator(".editor-instance .view-lines")).to_contain_text("as it is on disk")
    assert row.bounding_box()["width"] < 600
    assert row.locator(".tail").evaluate("name => name.scrollWidth <= name.clientWidth")


@pytest.mark.parametrize("change", ["turn", "compaction"])
def test_a_count_that_is_behind_is_never_called_current(window, code, worked_session, change):
    window.open_panel()
    expect(window.status).to_have_text("current")
    code.relay.hold('"columns"')
    if change == "turn":
        worked_session.turn(3000)
    else:
        worked_session.compact(worked_session.leaf)
    eventually(code.relay.is_holding)
    expect(window.status).to_contain_text("recounting" if change == "turn" else "compacted")
    expect(window.panel.locator(".count")).to_have_attribute("aria-busy", "true")
    code.relay.release()
    expect(window.panel.locator(".count")).to_have_attribute("aria-busy", "false")


def test_a_hung_servers_figure_is_not_current(window, code, worked_session):
    window.open_panel()
    with code.relay.paused():
        worked_session.turn(3000)
        expect(window.items).to_contain_text(["not current"])
        expect(window.status).to_have_text("unknown")
    window.shows("pi 3k/10k (assumed) 30%")
    expect(window.status).to_have_text("current")


@pytest.mark.parametrize("change", ["rewind", "model", "reload"])
def test_the_reader_keeps_their_place(window, long_session, change):
    window.row("1,290 smaller parts").click()
    place = window.row(f"read {file_of(60)}").first
    place.scroll_into_view_if_needed()
    place.click()
    window.page.locator(".tab", has_text="table60").get_by_role("button").click()
    place.focus()
    assert place.evaluate("() => scrollY") > 0
    height = place.bounding_box()["y"]

    if change == "rewind":
        long_session.leaf = f"{int(long_session.leaf, 16) - 20:08x}"
        long_session.add("custom", customType="rewind")
        expect(window.panel.locator(".request")).to_contain_text("7,410 of")
    elif change == "model":
        long_session.set_model("gpt-4.1")
        expect(window.panel.locator('[data-fact="model"]')).to_contain_text("gpt-4.1")
    else:
        window.run("Developer: Reload Window")
        window.page.wait_for_event("load")
    expect(place).to_be_focused()
    eventually(lambda: place.bounding_box()["y"], lambda now: now == pytest.approx(height, abs=2))


def test_two_sessions_of_one_agent_are_told_apart_and_the_panel_stays(window, new_session):
    new_session().turn(1000, "mend the pier")
    expect(window.items).to_have_text(["pi 1k/10k (assumed) 10% · mend the pier"])
    window.open_panel()
    new_session().turn(2000, "paint the boat")
    expect(window.items).to_have_text(["pi 2k/10k (assumed) 20% · paint the boat"])
    expect(window.panel.locator(".elsewhere")).to_contain_text("paint the boat")
    expect(window.panel.locator("h1")).to_contain_text("mend the pier")
    window.button("Switch to It").click()
    expect(window.panel.locator(".request")).to_contain_text("2,000 of")
    expect(window.hover("paint the boat")).to_contain_text("2,000 tokens")

    window.run("Context: Choose Session")
    rows = window.picker.locator(".monaco-list-row")
    expect(rows.filter(has_text="mend the pier")).to_contain_text("1k/10k")
    expect(rows.filter(has_text="paint the boat")).to_contain_text("2k/10k")


def test_a_subagent_says_that_it_is_one(window, code, project):
    main = ClaudeSession(code.home, project)
    main.turn(5000, "survey the harbour")
    main.subagent("a1").turn(3000, "count the boats")
    expect(window.items).to_contain_text(["survey the harbour"])
    window.run("Context: Choose Session")
    window.choose("Subagent: count the boats")
    expect(window.items).to_contain_text([re.compile("Claude Code subagent 3k.* · count the boats")])
    window.open_panel()
    expect(window.panel.locator("h1")).to_contain_text("subagent")
    window.run("Context: Choose Session")
    window.choose("Follow the workspace")


def test_an_open_panel_stays_on_its_agent(window, code, project):
    claude = ClaudeSession(code.home, project)
    claude.turn(5000)
    expect(window.items).to_contain_text(["Claude Code"])
    window.run("Context: Show Breakdown")
    expect(window.panel.locator(".request")).to_contain_text("5,000 of")
    CodexSession(code.home, project).turn(7000)
    expect(window.items).to_have_count(2)
    claude.reply(6000)
    expect(window.panel.locator(".request")).to_contain_text("6,000 of")
    expect(window.panel.locator("h1")).to_contain_text("Claude Code")


def test_the_overview_is_one_command_away(window, worked_session):
    window.run("Context: Show Overview of This Folder")
    text = window.page.locator(".editor-instance .view-lines")
    expect(text).to_contain_text("1 session")
    expect(text).to_contain_text(ODD_TOOL[:20])


def test_a_threshold_gives_one_notice_and_only_if_asked(window, code, new_session):
    notices = window.page.locator(".notification-toast")
    quiet = new_session()
    quiet.turn(1000)
    window.shows("pi 1k/10k (assumed) 10%")
    quiet.turn(8000)
    window.shows("pi 8k/10k (assumed) 80%")
    expect(notices).to_have_count(0)

    window.run("Agent: Notify")
    eventually(lambda: code.relay.sent("workspace/didChangeConfiguration"))
    session = new_session()
    for used in (1, 8, 2, 8):
        session.turn(1000 * used)
        window.shows(f"pi {used}k/10k (assumed) {used}0%")
        if used == 2:
            expect(notices).to_contain_text(["warning level"])
            window.run("Notifications: Clear All Notifications")
    expect(notices).to_have_count(0)
