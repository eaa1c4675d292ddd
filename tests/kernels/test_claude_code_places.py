"""Sessions that are not simply one file in one folder: moved ones, teams, and several config folders."""

import json

import pytest

from ctx_sidecar.cli.sessions import family_of
from ctx_sidecar.core.job import Job
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.view.machine_view import MachineView
from tests.support.claude_session import ClaudeSession, folder_name
from tests.support.direct import verdict


@pytest.fixture
def claude(home, workspace):
    return ClaudeSession(home, workspace)


def listed(direct, folder):
    page = direct.ask("context/sessions", {"cwd": str(folder)})
    return {session["id"]: session["parentId"] for session in page["sessions"]}


def move(claude, folder):
    target = claude.path.parent.parent / folder_name(folder) / claude.path.name
    target.parent.mkdir(exist_ok=True)
    claude.path, claude.cwd = claude.path.replace(target), str(folder)
    claude.write("relocated", relocatedCwd=str(folder))


def test_a_moved_session_is_the_new_folders_and_is_listed_in_both(direct, home, workspace, claude):
    worktree = home / "worktree"
    native = ClaudeSession(home, worktree)
    native.turn(1_000)
    claude.turn(20_000)
    assert listed(direct, workspace) == {claude.id: None}
    move(claude, worktree)
    claude.turn(70_000, "x" * 100_000)
    assert verdict(direct.usage({"cwd": str(worktree)})) == (70_000, [])
    assert listed(direct, workspace) == {claude.id: None}
    assert listed(direct, worktree) == {claude.id: None, native.id: None}
    move(claude, workspace)
    assert verdict(direct.usage()) == (70_000, [])
    assert listed(direct, worktree) == {native.id: None}


def test_a_moved_session_keeps_its_earlier_subagents(direct, home, claude):
    claude.turn(20_000)
    claude.subagent("a1").turn(1_000)
    subagents = claude.path.with_suffix("")
    move(claude, home / "worktree")
    subagents.replace(claude.path.with_suffix(""))
    family = family_of(MachineView(direct.sidecar, Job()), SessionRef(id=claude.id))
    assert [session.id for session in family.sessions] == [claude.id, "a1"]
    assert direct.ask("context/timeline", {"session": {"id": claude.id}})["subagents"]["sent"] == 1_000
    answer = direct.usage({"id": claude.id})
    assert (verdict(answer), answer["problems"]) == ((20_000, []), [])


@pytest.mark.parametrize("is_empty", [True, False])
def test_a_twin_with_only_metadata_is_no_session(direct, home, workspace, claude, is_empty):
    claude.turn(20_000)
    move(claude, workspace / "worktree")
    claude.turn(60_000)
    stub = ClaudeSession(home, workspace, claude.id)
    if not is_empty:
        stub.write("custom-title", customTitle="Tides")
    for session in (None, {"id": claude.id}, stub.ref):
        answer = direct.usage(session)
        assert (verdict(answer), answer["problems"]) == ((60_000, []), [])
    assert listed(direct, workspace) == {claude.id: None}


@pytest.mark.parametrize("trace", ["name", "config", "rows"])
def test_teammates_and_workflow_agents_are_under_their_lead(direct, home, workspace, claude, trace):
    team = f"session-{claude.id[:8]}" if trace == "name" else "crew"
    if trace == "config":
        (config := home / ".claude/teams/crew/config.json").parent.mkdir(parents=True)
        config.write_text(json.dumps({"leadSessionId": claude.id, "createdAt": int(claude.now() * 1000)}))
    if trace == "rows":
        claude.fields |= {"teamName": team}
    claude.turn(50_000)
    mate = ClaudeSession(home, workspace, teamName=team, agentName="pilot")
    mate.turn(7_000)
    path = claude.path.with_suffix("") / "subagents/workflows/run1/agent-w1.jsonl"
    ClaudeSession(home, workspace, claude.id, path=path, isSidechain=True, agentId="w1").turn(2_000)
    claude.end_turn()
    answer = direct.usage()
    assert (verdict(answer), answer["otherActive"]) == ((50_000, []), [])
    assert listed(direct, workspace) == {claude.id: None, mate.id: claude.id, "w1": claude.id}
    share = direct.ask("context/timeline", {})["subagents"]
    assert (share["count"], share["sent"]) == (2, 9_000)
    assert verdict(direct.usage({"id": mate.id})) == (7_000, [])


def test_a_teammate_whose_lead_is_not_found_does_not_take_over(direct, home, workspace, claude):
    claude.turn(50_000)
    ClaudeSession(home, workspace, teamName="crew", agentName="pilot").turn(7_000)
    assert verdict(direct.usage()) == (50_000, [])


def test_the_settings_add_config_folders(direct, home, workspace, claude):
    claude.turn(1_000)
    desktop = ClaudeSession(home, workspace, config=home / "app [1]/a/.claude")
    desktop.turn(2_000)
    work = ClaudeSession(home, workspace, config=home / ".claude-work")
    work.turn(3_000)
    assert verdict(direct.usage()) == (1_000, [])
    settings = direct.sidecar.settings_file.path
    settings.parent.mkdir(parents=True, exist_ok=True)
    settings.write_text('claudeConfigFolders = ["~/.claude*", "~/app [1]/*/.claude", "absent"]')
    answer = direct.usage()
    assert (verdict(answer), answer["problems"]) == ((3_000, []), [])
    assert listed(direct, workspace).keys() == {claude.id, desktop.id, work.id}
    assert verdict(direct.usage({"id": desktop.id})) == (2_000, [])
    assert work.path.parent in direct.sidecar.library.discovery.folders(str(workspace), None)
    settings.write_text('claudeConfigFolders = "~/.claude-work"')
    answer = direct.usage()
    assert (verdict(answer), answer["problems"][0]["kind"]) == ((1_000, []), "badSetting")
