import json
import shutil
import time

import pytest

from ctx_sidecar.analysis.overview.commands import command_name
from ctx_sidecar.cli import main
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.job import Job
from ctx_sidecar.methods import overview
from ctx_sidecar.protocol.overview import OverviewParams
from ctx_sidecar.view.machine_view import MachineView
from tests.support.ageing import forbid_opening, trust_new_files
from tests.support.builders import BUILDERS, Opencode1
from tests.support.claude_session import ClaudeSession, definition
from tests.support.clock import Clock
from tests.support.direct import Direct
from tests.support.opencode_session import OpencodeDatabase, OpencodeSession
from tests.support.pi_session import PiSession

DAY = 86_400
WORDS = "harbour tide anchor rope " * 300


class PastClock(Clock):
    def __init__(self, days):
        super().__init__()
        self.days = days

    def time(self):
        return max(time.time() - self.days * DAY, self._last)


def with_maps(home, folder, calls=0):
    """A session of two requests, and one more for each call, which all offer the connector."""
    claude = ClaudeSession(home, folder, model="claude-opus-4-8")
    claude.tools.append(definition("mcp__maps__route", WORDS))
    claude.turn(5_000)
    claude.say()
    for number in range(calls):
        claude.reply(5_100, calls=[(f"c{number}", "mcp__maps__route", {})])
        claude.result(f"c{number}")
    claude.reply(5_200)
    return claude


def run_tool(pi, call_id, tool, arguments, text, used):
    pi.reply(used, calls=[(call_id, tool, arguments)])
    pi.result(call_id, tool, text)


def maps_in(found):
    [offer] = [offer for offer in found["offers"] if offer["name"] == "maps"]
    return offer


@pytest.mark.parametrize("kind", BUILDERS)
def test_every_kernel_is_summed_and_a_stored_digest_follows_its_files(kind, home, workspace, monkeypatch):
    trust_new_files(monkeypatch)
    builder = kind(home, workspace)
    builder.turn(10_000, "Mind the secret reef")
    builder.turn(12_000)
    direct = Direct(workspace)
    first = direct.ask("context/overview")
    assert (first["sessionCount"], first["requests"], first["sent"]) == (1, 2, 22_000)
    assert 9_900 < first["setups"][0]["tokens"] < 10_000
    title = "A title" if issubclass(kind, Opencode1) else "Mind the secret reef"  # that builder gives one
    assert direct.ask("context/sessions")["sessions"][0]["title"] == title

    later = Direct(workspace)
    forbid_opening(monkeypatch, later)
    assert later.ask("context/overview") == first
    index = direct.sidecar.folder.index
    assert [path for path in index.iterdir() if b"secret reef" in path.read_bytes()] == []

    builder.turn(15_000)
    grown = direct.ask("context/overview")
    assert grown["sent"] == 37_000
    shutil.rmtree(index)
    assert Direct(workspace).ask("context/overview") == grown
    builder.close()


def test_a_write_to_opencodes_database_leaves_other_sessions_digests_good(
    ask, direct, home, workspace, monkeypatch
):
    trust_new_files(monkeypatch)
    database = OpencodeDatabase(home)
    quiet, busy = (OpencodeSession(database, workspace, name) for name in ("ses_quiet", "ses_busy"))
    quiet.turn(1_000)
    busy.turn(2_000)
    ask("overview")
    busy.turn(3_000)
    opened, open_session = [], direct.sidecar.library.open
    monkeypatch.setattr(
        direct.sidecar.library, "open", lambda ref: opened.append(ref.id) or open_session(ref)
    )
    assert (ask("overview")["sent"], opened) == (6_000, ["ses_busy"])
    database.run("UPDATE message SET data = replace(data, '\"input\": 1000', '\"input\": 1500')")
    assert ask("overview")["sent"] == 6_500
    database.close()


def test_a_new_price_reaches_a_stored_digest(ask, direct, home, workspace, monkeypatch):
    trust_new_files(monkeypatch)
    pi = PiSession(home, workspace, model="house-model")
    pi.say()
    pi.reply(1_000_000, output=0)
    assert ask("overview")["cost"] is None
    direct.sidecar.settings_file.overrides = {"prices": {"house-model": {"input": 2, "output": 9}}}
    assert ask("overview")["cost"] == {"dollars": 2, "sources": ["setting"], "unpriced": 0}


def test_the_setup_is_the_first_request_less_its_messages_and_shows_growth(ask, home, workspace):
    for days, used in [(9, 4_000), (8, 4_000), (2, 9_000), (1, 9_000)]:
        PiSession(home, workspace, f"s{days}", clock=PastClock(days)).turn(used)
    PiSession(home, workspace, "drowned").turn(2_000, WORDS)
    found = ask("overview")
    [setup] = found["setups"]
    assert (found["sessionCount"], setup["sessions"], setup["basis"]) == (5, 4, "remainder")
    assert (setup["tokens"] - setup["earlier"], round(setup["tokens"], -1)) == (5_000, 9_000)
    assert (found["coverage"]["offers"], found["offers"], setup["known"]) == (0, [], [])


def test_only_what_falls_in_the_period_counts(ask, home, workspace):
    PiSession(home, workspace, "old", clock=PastClock(30)).turn(700)
    pi = PiSession(home, workspace, clock=PastClock(10))
    pi.say()
    run_tool(pi, "c1", "bash", {"command": "make docs"}, WORDS, 1_000)
    pi.compact(pi.reply(3_000))
    pi.turn(500)
    pi.clock.days = 0
    pi.say()
    run_tool(pi, "c2", "bash", {"command": "cd src && git diff HEAD"}, WORDS, 4_000)
    pi.reply(6_000)
    whole, week = ask("overview"), ask("overview", since="7d")
    assert (whole["sessionCount"], whole["sent"], whole["compactions"]["count"]) == (2, 15_200, 1)
    assert (week["sessionCount"], week["sent"], week["compactions"]["count"]) == (1, 10_000, 0)
    assert sorted(each["name"] for each in whole["intake"]) == ["git diff", "make docs"]
    assert ([each["name"] for each in week["intake"]], week["setups"]) == (["git diff"], [])


@pytest.mark.parametrize("since", ["", "7", "soon", "-1d", "9999-01-01"])
def test_a_bad_period_is_refused(ask, since):
    with pytest.raises(SidecarError, match=r"such as 12h.*\$\.since"):
        ask("overview", since=since)


def test_a_result_that_a_compaction_keeps_counts_once(ask, pi, workspace):
    kept = pi.say()
    run_tool(pi, "c1", "read", {"path": str(workspace / "src" / "app.py")}, WORDS, 1_000)
    pi.reply(3_000)
    pi.compact(kept)
    pi.turn(2_900)
    [taken] = ask("overview")["intake"]
    assert (taken["kind"], taken["name"].replace("\\", "/"), taken["results"]) == ("file", "src/app.py", 1)
    assert 1_000 < taken["tokens"] < 2_500


def test_a_forks_copied_requests_count_once(ask, pi, home, workspace):
    pi.say()
    run_tool(pi, "c1", "bash", {"command": "pytest -q"}, WORDS, 1_000)
    pi.reply(3_000)
    fork = PiSession(home, workspace, "fork", parentSession=str(pi.path))
    header = fork.path.read_bytes().splitlines(keepends=True)[0]
    fork.path.write_bytes(header + pi.path.read_bytes().partition(b"\n")[2])
    fork.leaf, fork._count = pi.leaf, 100
    fork.turn(4_000)
    found = ask("overview")
    assert (found["sessionCount"], found["requests"], found["sent"]) == (2, 3, 8_000)
    assert (found["setups"][0]["sessions"], found["intake"][0]["results"]) == (1, 1)


def test_a_connectors_cost_and_use(ask, home, workspace):
    with_maps(home, workspace)
    with_maps(home, workspace, calls=2)
    with_maps(home, workspace)
    found = ask("overview", cwd=str(workspace))
    maps = maps_in(found)
    assert (maps["kind"], maps["sessions"], maps["usedIn"], maps["uses"]) == ("connector", 3, 1, 2)
    assert maps["carried"] == 8 * maps["tokens"]
    assert maps["dollars"] == pytest.approx(maps["carried"] * 5 / 1e6)  # uncached, at $5 a million
    assert found["savings"] == []


def test_a_connector_is_advised_off_only_where_it_is_unused_and_still_sent(ask, home, workspace):
    for name in ["idle", "gone", "busy"] * 3 + ["young"]:
        with_maps(home, workspace / name, calls=name == "busy")
    ClaudeSession(home, workspace / "gone").turn(1_000)
    found = ask("overview")
    [saving] = found["savings"]
    assert (saving["title"], saving["cwd"]) == ("Switch off the connector maps", str(workspace / "idle"))
    assert (saving["sessions"], saving["tokens"]) == (3, 6 * maps_in(found)["tokens"])
    assert "run /mcp, select maps" in saving["step"]


def test_a_subagent_counts_with_its_parent(ask, home, workspace):
    leads = [with_maps(home, workspace) for _ in range(3)]
    helper = leads[0].subagent("a1")
    helper.say()
    helper.reply(700, calls=[("c1", "mcp__maps__route", {})])
    helper.result("c1")
    helper.reply(800)
    found = ask("overview")
    assert (found["sessionCount"], found["sent"], found["setups"][0]["sessions"]) == (3, 32_100, 3)
    assert (found["subagents"]["count"], found["subagents"]["sent"]) == (1, 1_500)
    assert (maps_in(found)["usedIn"], found["savings"]) == (1, [])


def test_skills_are_counted_by_their_loads(ask, home, workspace):
    for number in range(3):
        claude = ClaudeSession(home, workspace)
        claude.say()
        listing = f"- charts: {WORDS}\n- knots: Ties them."
        opening = "The following skills are available for use with the Skill tool:\n\n"
        claude.attach("skill_listing", opening + listing, content=listing)
        if not number:
            claude.reply(3_000, calls=[("c1", "Skill", {"skill": "knots"})])
            claude.result("c1", "Launching skill: knots")
        claude.reply(3_100)
    found = ask("overview")
    skills = {each["name"]: each["uses"] for each in found["offers"] if each["kind"] == "skill"}
    assert skills == {"charts": 0, "knots": 1}
    assert [saving["title"] for saving in found["savings"]] == ["Switch off 1 unused skill"]


def test_cache_breaks_go_by_their_evident_cause(ask, home, workspace):
    PiSession(home, workspace, "uncached").turn(9_000)
    pi = PiSession(home, workspace, clock=PastClock(1))
    pi.say()
    pi.reply(10_000, cached=8_000)
    pi.clock.days = 0
    pi.turn(11_000)
    found = ask("overview")
    [lost] = found["cacheBreaks"]
    assert (lost["cause"], lost["count"], lost["lost"], found["coverage"]["cache"]) == ("idle", 1, 10_000, 1)
    assert lost["cost"]["dollars"] == pytest.approx(10_000 * (2.5 - 1.25) / 1e6)  # gpt-4o's list prices


def test_a_damaged_session_costs_only_itself_and_is_named(ask, pi, home, workspace):
    pi.turn(1_000)
    torn, ruined = PiSession(home, workspace, "torn"), PiSession(home, workspace, "ruined")
    torn.turn(2_000)
    torn.append(b"{not json\n")
    torn.turn(3_000)
    ruined.path.write_bytes(b"{not json\n" * 3)
    found = ask("overview")
    assert (found["sessionCount"], found["sent"]) == (2, 6_000)
    unread, damaged = found["problems"]
    assert (str(ruined.path) in unread["message"], "session torn" in damaged["message"]) == (True, True)


def test_progress_is_reported_for_each_session(direct, home, workspace):
    for name in "ab":
        PiSession(home, workspace, name).turn(1_000)
    reports = []
    job = Job(on_progress=lambda *report: reports.append(report))
    overview.answer(MachineView(direct.sidecar, job), OverviewParams())
    assert reports == [(0, 2), (1, 2)]


def test_the_command_ends_with_what_to_change(ask, home, workspace, capsys):
    for _ in range(3):
        with_maps(home, workspace)
    PiSession(home, home / "elsewhere").turn(1_000)
    assert main(["overview", str(workspace)]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert shown.startswith("3 sessions in ")
    assert "Switch off the connector maps (Claude Code)" in shown.partition("What would save the most")[2]
    assert main(["overview", "--all", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == ask("overview")


def test_never_called_rests_on_the_whole_of_the_projects_recent_sessions(ask, home, workspace):
    def evidence(claude):
        found = ask("findings", claude)["findings"]
        return [each["evidence"] for each in found if each["rule"] == "unusedConnector"]

    with_maps(home, workspace)
    with_maps(home, workspace)
    claude = with_maps(home, workspace)
    claude.turn(5_300)
    assert evidence(claude)[0].endswith("The project's 2 other recent sessions never called it either.")
    caller = with_maps(home, workspace, calls=1)
    caller.compact()
    caller.turn(900)
    assert evidence(claude) == []


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("git diff --stat", "git diff"),
        ("TOKEN='a b' timeout 60 .venv/bin/python -m pytest -q", "pytest"),
        ("echo hunter2; npm run build | tail", "npm run build"),
        ("echo hunter2", "echo"),
        ("rg hunter2 src", "rg"),
        ("# a note", None),
    ],
)
def test_a_command_goes_by_its_program_and_never_by_its_text(command, name):
    assert command_name(command) == name
