import shutil
import time

import pytest

from ctx_sidecar.sessions import discovery
from tests.support.ageing import backdate, forbid_opening, trust_new_files
from tests.support.builders import Codex
from tests.support.claude_session import ClaudeSession, reminder, text_part
from tests.support.direct import Direct
from tests.support.pi_session import PiSession

HOUR = 3600
SKILL_COMMAND = (
    "<command-message>review</command-message>\n<command-name>/review</command-name>\n"
    "<command-args>the tide tables</command-args>"
)


def listed(direct, **params):
    return direct.ask("context/sessions", params)["sessions"]


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        ("Mend\n  the\tnets", "Mend the nets"),
        ("x" * 200, "x" * 79 + "…"),
        (SKILL_COMMAND, "/review the tide tables"),
        ([text_part(reminder("Be brief.")), text_part("Mend the nets")], "Mend the nets"),
        ([text_part("<ide_opened_file>a.py</ide_opened_file>"), text_part("Why?")], "Why?"),
        ("<div>Hi</div> is not centred", "<div>Hi</div> is not centred"),
        ("Use API_KEY=hunter2 here", "Use API_KEY=*** here"),
        ([text_part(reminder("Be brief."))], "The second"),
    ],
)
def test_a_title_is_the_first_thing_that_the_user_asked(direct, home, workspace, prompt, title):
    claude = ClaudeSession(home, workspace)
    claude.user("Left by the kernel", isMeta=True)
    claude.command("clear", "")
    claude.turn(1_000, prompt)
    claude.turn(2_000, "The second")
    assert listed(direct)[0]["title"] == title


def test_titles_leave_out_what_pi_and_codex_put_before_a_prompt(direct, pi, home, workspace):
    pi.turn(1_000, '<skill name="knots" location="/k/SKILL.md">\nTie it.\n</skill>\n\na bowline')
    Codex(home, workspace).turn(1_000, "# Open tabs: a.py\n\n## My request for Codex:\nMend the nets")
    assert {each["title"] for each in listed(direct)} == {"/skill:knots a bowline", "Mend the nets"}


def test_an_old_figure_does_not_pass_for_current(direct, pi):
    pi.turn(64_000)
    [row] = listed(direct)
    assert (row["sample"], row["status"]) == (direct.usage()["sample"], "current")
    assert (row["figure"], row["active"]) == ("64k/128k (assumed) 50%", True)
    pi.compact(pi.leaf)
    backdate(pi.path, HOUR)
    [row] = listed(direct)
    assert (row["sample"]["used"], row["status"], row["staleReasons"]) == (64_000, "stale", ["compaction"])
    assert (row["figure"], row["active"]) == ("compacted, last measured 64k", False)


@pytest.mark.parametrize("limit", [1, 2, 50])
def test_subagents_stand_under_their_parent_on_pages_of_any_length(direct, home, workspace, limit):
    lead, other = ClaudeSession(home, workspace), ClaudeSession(home, workspace)
    early, late = lead.subagent("early"), lead.subagent("late")
    for hours, session in [(4, lead), (3, early), (2, other), (1, late)]:
        session.turn(1_000)
        backdate(session.path, hours * HOUR)
    rows, cursor = [], None
    while not rows or cursor:
        page = direct.ask("context/sessions", {"limit": limit, "cursor": cursor})
        rows, cursor = rows + page["sessions"], page.get("cursor")
    places = [(row["id"], row["depth"]) for row in rows]
    assert places == [(lead.id, 0), ("late", 1), ("early", 1), (other.id, 0)]


def test_a_repeated_page_opens_nothing_even_in_a_new_process(direct, home, workspace, monkeypatch):
    trust_new_files(monkeypatch)
    claude, pi = ClaudeSession(home, workspace), PiSession(home, workspace)
    claude.turn(1_000)
    claude.write("ai-title", aiTitle="Moorings")
    pi.turn(2_000, "Mind the secret reef")
    backdate(claude.path, HOUR)
    backdate(pi.path, 2 * HOUR)
    page, later, index = listed(direct), Direct(workspace), direct.sidecar.folder.index
    assert [row["title"] for row in page] == ["Moorings", "Mind the secret reef"]
    assert [path for path in index.iterdir() if b"secret reef" in path.read_bytes()] == []
    with monkeypatch.context() as patch:
        patch.setattr(discovery, "_opened", None)
        for each in (direct, later):
            forbid_opening(patch, each)
        assert (listed(direct), listed(later, limit=1)) == (page, page[:1])

    claude.write("custom-title", customTitle="Berths")
    claude.turn(3_000)
    backdate(claude.path, HOUR)
    changed = listed(later)
    assert (changed[0]["title"], changed[0]["sample"]["used"]) == ("Berths", 3_000)
    shutil.rmtree(index)
    assert listed(Direct(workspace)) == changed


def test_a_stored_row_stops_being_active_as_time_passes(direct, pi, monkeypatch):
    trust_new_files(monkeypatch)
    pi.turn(1_000)
    assert listed(direct)[0]["active"]
    forbid_opening(monkeypatch, direct)
    later = time.time() + HOUR
    monkeypatch.setattr(time, "time", lambda: later)
    assert not listed(direct)[0]["active"]
