"""The status item, the panel and the extension's API, in real VS Code."""

import json

import pytest

from tests.live.child import eventually
from tests.live.vscode.helpers import ODD_TOOL, expect
from tests.support.client import Client
from tests.support.pi_session import PiSession

pytestmark = pytest.mark.live

ODD_MODEL = "gpt-<b>5%</b>$(zap)[a](command:x)*y*"


def test_an_untrusted_workspace_cannot_choose_the_server(window, code, project):
    expect(window.page.locator(".statusbar")).to_contain_text("Restricted Mode")
    assert not (project / "decoy-ran").exists()
    assert code.relay.sent("initialize")[0]["initializationOptions"] == {"windows": {"gpt-*": 10_000}}


def test_the_item_follows_the_conversation_by_push(window, code, new_session):
    asked = len(code.relay.sent("context/usage"))
    session = new_session()
    first = session.turn(1000)
    window.shows("pi 1k/10k (assumed) 10%")

    session.say("more")
    window.shows("pi 1k/10k (assumed) 10% …")
    session.reply(2000)
    window.shows("pi 2k/10k (assumed) 20%")

    session.leaf = first
    session.add("custom", customType="rewind")
    window.shows("pi 1k/10k (assumed) 10%")

    session.set_model("gpt-4.1")
    window.shows("pi last measured 1k/10k (assumed) 10% (model changed)")
    kept = session.say("again")
    session.reply(3000)
    window.shows("pi 3k/10k (assumed) 30%")

    session.compact(kept)
    expect(window.items).to_contain_text(["(estimate after compaction)"])
    assert len(code.relay.sent("context/usage")) == asked


def test_each_level_has_its_icon_at_the_users_thresholds(window, new_session):
    session = new_session()
    session.turn(5000)
    window.shows("pi 5k/10k (assumed) 50%")
    expect(window.items.locator(".codicon-pie-chart")).to_be_visible()
    window.run("Agent: Warn Early")
    expect(window.items.locator(".codicon-warning")).to_be_visible()
    window.run("Agent: Warn As Usual")
    expect(window.items.locator(".codicon-pie-chart")).to_be_visible()
    session.turn(9500)
    expect(window.items.locator(".codicon-error")).to_be_visible()


def test_the_hover_has_the_five_categories_and_reads_no_markup(window, new_session):
    new_session(model=ODD_MODEL).turn(1000)
    window.shows("pi 1k/10k (assumed) 10%")
    hover = window.hover("Skills")
    labels = ["System prompt", "Tools", "Conversation", "Connectors", "Skills", "Unattributed"]
    expect(hover.locator("td:first-child")).to_have_text(labels)
    expect(hover).to_contain_text(f"on {ODD_MODEL},")
    expect(hover.locator("a")).to_have_text(
        ["Show breakdown", "Choose session", "Overview", "Set up capture"]
    )

    hover.get_by_text("Show breakdown").click()
    expect(window.panel.locator("dl").first).to_contain_text(ODD_MODEL)


def test_the_keyboard_drills_down_to_a_parts_text(window, worked_session):
    window.open_panel()
    expect(window.panel.locator(".request")).to_contain_text("2,000 of")
    window.fold_all()
    window.row("Tools").click()
    expect(window.row(ODD_TOOL)).to_be_visible()
    expect(window.panel.locator("img")).to_have_count(0)

    focused = window.panel.locator("tr:focus")
    for key, reached in [
        ("ArrowLeft", "Tools"),
        ("ArrowDown", "Conversation"),
        ("ArrowRight", "Conversation"),
        ("ArrowRight", ODD_TOOL),
        ("Enter", ODD_TOOL),
        ("ArrowDown", "tool result"),
    ]:
        window.page.keyboard.press(key)
        expect(focused).to_contain_text(reached)
    window.page.keyboard.press("Enter")

    text = window.page.locator(".editor-instance .view-lines")
    expect(text).to_contain_text("<h1>High water</h1> at noon.")
    text.click()
    window.page.keyboard.type("x")
    expect(window.page.locator(".monaco-editor-overlaymessage")).to_contain_text("read-only")


def test_the_open_panel_is_live_and_keeps_the_readers_place(window, worked_session):
    tools = [{"name": f"tool{n}", "description": "Does a thing.", "parameters": {}} for n in range(80)]
    worked_session.system({"preamble": "Be brief."}, tools)
    worked_session.turn(3000)
    window.open_panel()
    window.fold_all()
    window.row("Tools").click()
    expect(window.row("tool79")).to_be_attached()
    window.page.keyboard.press("End")
    place = window.row("Unattributed")
    expect(place).to_be_focused()
    assert place.evaluate("() => scrollY") > 0
    height = place.bounding_box()["y"]

    added = {
        "name": "added",
        "description": "A new tool, which is listed above the rest. " * 9,
        "parameters": {},
    }
    worked_session.system({"preamble": "Be brief."}, [added])
    worked_session.turn(4000)
    expect(window.row("added")).to_be_attached()
    expect(window.panel.locator(".request")).to_contain_text("4,000 of")
    expect(place).to_be_focused()
    assert place.bounding_box()["y"] == pytest.approx(height, abs=2)


def test_a_pending_request_stands_beside_the_answered_one(window, code, worked_session):
    window.open_panel()
    worked_session.say("and tomorrow?")
    body = {"messages": [{"role": "user", "content": "and tomorrow?"}]}
    request = {"requestId": "r9", "api": "openai-chat", "model": "gpt-4o", "body": body}
    with Client(code.home) as host:
        host.record(worked_session.record("request", leafId=worked_session.leaf, **request))
    expect(window.panel.locator("th.tokens")).to_have_text(["Last answered", "Pending"])
    expect(window.panel.locator(".request .bar")).to_have_count(2)


def test_the_tree_sorts_groups_by_kind_and_filters(window, worked_session):
    window.open_panel()
    first = window.panel.locator("tbody .label").first
    expect(first).to_have_text("System prompt")
    window.button("Tokens").click()
    expect(first).to_have_text("Conversation")

    window.button("By kind").click()
    expect(first).to_contain_text("Tool result")
    window.button("By category").click()

    window.panel.get_by_role("searchbox").fill("high water")
    expect(window.panel.locator("tbody tr")).to_have_count(3)
    expect(window.row(f"{ODD_TOOL} Brest")).to_contain_text("tool result")
    expect(window.panel.locator(".match").first).to_be_visible()


def test_a_click_on_the_chart_opens_that_request(window, worked_session):
    window.open_panel()
    request, plot = window.panel.locator(".request"), window.panel.get_by_role("slider")
    expect(plot).to_have_attribute("aria-valuemax", "2")
    plot.locator(".whole").click(position={"x": 10, "y": 100})
    expect(request).to_contain_text("1,000 of")

    worked_session.turn(3000)
    expect(plot).to_have_attribute("aria-valuemax", "3")
    expect(request).to_contain_text("1,000 of")
    window.page.keyboard.press("ArrowRight")
    expect(window.panel.locator(".caption")).to_contain_text("2,000 tokens")
    window.page.keyboard.press("Enter")
    expect(request).to_contain_text("2,000 of")

    window.button("Back to Latest").click()
    expect(request).to_contain_text("3,000 of")
    expect(window.panel.get_by_role("combobox")).to_be_focused()
    expect(plot).to_have_attribute("aria-valuenow", "3")


def test_a_finding_leads_to_its_part(window, worked_session):
    worked_session.say("read the log")
    worked_session.reply(2100, calls=[("call2", "read", {"path": "tides.log"})])
    worked_session.result("call2", "read", "".join(f"ebb {number}\n" for number in range(4000)))
    worked_session.reply(20_000)
    window.open_panel()
    window.button("Show text").first.click()
    expect(window.page.locator(".editor-instance .view-lines")).to_contain_text("ebb 1")


def test_a_late_panel_for_another_model_is_dropped(window, code, worked_session):
    window.open_panel()
    code.relay.hold('"columns"')
    worked_session.turn(2100)
    eventually(code.relay.is_holding)
    worked_session.set_model("gpt-4.1")
    facts = window.panel.locator("dl").first
    expect(facts).to_contain_text("gpt-4.1")

    code.relay.release()
    eventually(code.relay.has_delivered)
    # The list of sessions is behind the late answer in the pipe, so that has been handled once it is up.
    window.button("Choose Session").click()
    expect(window.picker).to_contain_text(worked_session.id)
    assert "gpt-4.1" in facts.inner_text()


def test_setup_shows_its_changes_and_runs_only_after_a_yes(window, code, new_session):
    new_session(kernel="omp").turn(1000)
    expect(window.items).to_contain_text(["1k/10k"])
    window.open_panel()
    hooks = code.home / ".omp" / "agent" / "extensions"

    window.button("Set up oh-my-pi").click()
    expect(window.dialog).to_contain_text(str(hooks))
    window.dialog.get_by_role("button", name="Cancel").click()
    window.button("Set up oh-my-pi").click()
    expect(window.dialog).to_contain_text(str(hooks))
    assert not hooks.exists()

    window.dialog.get_by_role("button", name="Set Up").click()
    expect(window.page.locator(".notifications-toasts")).to_contain_text("Capture is set up")
    assert list(hooks.iterdir())
    window.run("Notifications: Clear All Notifications")


def test_two_kernels_get_two_items_and_one_session_can_be_pinned(window, new_session):
    pi, omp = new_session(), new_session(kernel="omp")
    pi.turn(1000)
    omp.turn(2000)
    both = window.items.filter(has_text="k/10k")
    expect(both).to_have_count(2)
    before = both.evaluate_all("items => items.map(item => item.id)")
    pi.turn(3000)
    expect(both.filter(has_text="pi 3k/10k")).to_have_count(1)
    expect(both.filter(has_text="2k/10k")).to_have_count(1)
    assert both.evaluate_all("items => items.map(item => item.id)") == before

    window.run("Context: Choose Session")
    window.choose(pi.id)
    window.shows("pi 3k/10k (assumed) 30%")
    new_session().turn(5000)
    pi.turn(4000)
    window.shows("pi 4k/10k (assumed) 40%")

    window.run("Context: Choose Session")
    window.choose("Follow the workspace")
    expect(both).to_have_count(2)


def test_a_crash_shows_no_old_figure_and_is_recovered_from(window, code, worked_session):
    window.open_panel()
    window.fold_all()
    window.row("Tools").click()
    code.relay.hold('"capabilities"')
    code.relay.crash()
    window.shows("context: restarting")
    expect(window.panel.get_by_role("status")).to_contain_text("being restarted")
    expect(window.panel.get_by_role("status")).to_contain_text("Not current")
    expect(window.status).to_have_text("unknown")

    worked_session.turn(3000)
    eventually(code.relay.is_holding)
    code.relay.release()
    window.shows("pi 3k/10k (assumed) 30%")
    expect(window.panel.locator(".request")).to_contain_text("3,000 of")
    expect(window.row(ODD_TOOL)).to_be_visible()
    expect(window.row("Tools")).to_be_focused()
    expect(window.page.locator(".notification-toast")).to_have_count(0)


def test_a_missing_server_gets_one_message_which_goes_once_it_is_installed(window, code):
    program = code.home / ".local" / "bin" / "ctx-sidecar"
    program.unlink()
    window.run("Context: Restart Server")
    window.shows("context: no server")
    messages = window.page.locator(".notification-toast")
    expect(messages).to_have_count(1)
    expect(messages).to_contain_text("pipx install .")

    window.run("Context: Choose Session")
    expect(window.picker).to_be_hidden()
    expect(messages).to_contain_text(["pipx install ."])
    expect(window.dialog).to_have_count(0)

    code.relay.install(program)
    window.shows("no measurement yet")
    expect(messages).to_have_count(0)


def test_another_extension_binds_a_session_and_sends_records(window, worked_session):
    window.run("Agent: Bind")
    expect(window.items.filter(has_text="no measurement yet")).to_have_count(1)
    window.run("Agent: Ask")
    expect(window.items.filter(has_text="mine 2k/8k 25%")).to_have_count(1)
    expect(window.items).to_have_count(2)
    window.run("Agent: Leave")
    window.shows("pi 2k/10k (assumed) 20%")


def test_each_folder_of_a_workspace_has_its_item(code):
    names = ["api", "$(zap) web"]
    for used, name in zip((1000, 2000), names, strict=True):
        (code.home / name).mkdir()
        PiSession(code.home, code.home / name, f"in{used}").turn(used)
    file = code.home / "both.code-workspace"
    file.write_text(json.dumps({"folders": [{"path": name} for name in names]}))
    with code.window(file) as window:
        expect(window.items.filter(has_text="api: pi 1k/10k")).to_have_count(1)
        expect(window.items.filter(has_text="$(zap) web: pi 2k/10k")).to_have_count(1)
