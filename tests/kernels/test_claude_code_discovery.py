"""Finding Claude Code's sessions, and keeping them apart."""

import os

import pytest

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.kernels.claude_code import KERNEL
from tests.support.claude_session import ClaudeSession
from tests.support.direct import Direct, verdict


@pytest.fixture
def claude(home, workspace):
    return ClaudeSession(home, workspace)


def used_in(direct, folder):
    return verdict(direct.usage({"cwd": str(folder)}))[0]


def test_a_cleared_session_does_not_inherit_the_old_figure_or_model(direct, home, workspace, claude):
    claude.turn(176_000)
    assert verdict(direct.usage()) == (176_000, [])
    cleared = ClaudeSession(home, workspace)
    cleared.command("clear", "")
    cleared.command("model", "Set model to `Haiku 4.5`")
    for answer in (direct.usage(), direct.breakdown()):
        assert (answer["status"], answer["identity"]["sessionId"]) == ("none", cleared.id)
        assert answer["identity"]["model"] == "claude-haiku-4-5"


def test_one_session_never_shows_the_figure_of_another(direct, home, workspace):
    opus = ClaudeSession(home, workspace, model="claude-opus-4-6")
    sonnet = ClaudeSession(home, workspace)
    opus.turn(50_000)
    sonnet.turn(10_000)
    for session in (opus.ref, {"id": opus.id}):
        sample = direct.usage(session)["sample"]
        assert (sample["used"], sample["model"]) == (50_000, "claude-opus-4-6")
    with pytest.raises(SidecarError, match="session"):
        direct.usage(None, {"sessionId": opus.id})


def test_the_newest_file_does_not_take_over_from_the_session_last_typed_in(direct, home, workspace, claude):
    claude.say()
    typed_in = ClaudeSession(home, workspace)
    typed_in.turn(10_000)
    claude.reply(50_000)
    claude.user("<task-notification>A background task has ended.</task-notification>")
    answer = direct.usage()
    assert answer["identity"]["sessionId"] == typed_in.id
    assert answer["otherActive"] == [{"kernel": "claude-code", "id": claude.id}]


@pytest.mark.parametrize(
    ("entrypoint", "followed"), [("sdk-cli", 1000), ("claude-vscode", 2000), ("sdk-ts", 2000)]
)
def test_a_scripted_run_does_not_take_over_but_an_editor_panel_does(
    direct, home, claude, entrypoint, followed
):
    claude.turn(1000)
    ClaudeSession(home, claude.cwd, entrypoint=entrypoint).turn(2000)
    assert verdict(direct.usage())[0] == followed


@pytest.mark.parametrize(
    "names", [("项目", "工程"), ("a_b", "a.b"), ("🌊", "xx"), ("d" * 220 + "1", "d" * 220 + "2")]
)
def test_folders_with_like_names_are_told_apart_by_the_recorded_cwd(direct, home, names):
    for used, name in enumerate(names, start=1):
        ClaudeSession(home, home / "p" / name).turn(used)
    assert [used_in(direct, home / "p" / name) for name in names] == [1, 2]


@pytest.mark.parametrize("asked", ["C:\\项目", "c:/项目/"])
def test_a_windows_folder_with_wide_characters_is_found(direct, home, asked):
    claude = ClaudeSession(home, "C:\\项目")
    claude.turn(1000)
    assert claude.path.parent.name == "C----"
    assert used_in(direct, asked) == 1000


@pytest.mark.skipif(os.name == "nt", reason="links need privileges there")
def test_subfolders_and_links_are_followed_but_not_neighbours(direct, home, workspace):
    ClaudeSession(home, workspace / "src").turn(1000)
    ClaudeSession(home, f"{workspace}-old").turn(2000)
    (home / "link").symlink_to(workspace)
    assert used_in(direct, workspace) == used_in(direct, home / "link") == 1000


def test_a_session_stays_in_the_folder_where_it_began(direct, home, claude):
    claude.turn(1000)
    claude.cwd = str(home / "elsewhere")
    claude.turn(2000)
    assert verdict(direct.usage())[0] == 2000


def test_the_config_folder_and_the_project_folder_can_be_chosen(home, workspace, monkeypatch):
    ClaudeSession(home, workspace, "s1", path=home / "work/projects/my name/s1.jsonl").turn(1000)
    assert Direct(workspace).usage()["identity"] is None
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "~/work")
    assert verdict(Direct(workspace).usage())[0] == 1000


@pytest.mark.parametrize("agent_ids", [("a1", "a2"), (None, None)], ids=["own files", "inline"])
def test_subagents_never_replace_the_main_figure_and_are_sessions_of_their_own(direct, claude, agent_ids):
    claude.turn(50_000)
    before = direct.usage()["identity"]
    one, other = map(claude.subagent, agent_ids)
    one.say("Count the berths.")
    other.say("Count the cranes.")
    one.reply(9000)
    other.reply(8000)
    answer = direct.usage()
    assert (*verdict(answer), answer["identity"], answer["otherActive"]) == (50_000, [], before, [])
    children = [
        each["id"] for each in direct.ask("context/sessions")["sessions"] if each["parentId"] == claude.id
    ]
    held = {}
    for child in children:
        breakdown = direct.breakdown({"id": child}, includeText=True)
        held[breakdown["total"]] = [part["text"] for part in breakdown["parts"] if part["kind"] == "message"]
    assert held == {9000: ["Count the berths."], 8000: ["Count the cranes."]}


def test_a_chosen_title_beats_a_generated_one(direct, claude):
    claude.turn(1000)
    claude.write("custom-title", customTitle="Moorings")
    claude.write("ai-title", aiTitle="About boats")
    assert [each["title"] for each in direct.ask("context/sessions")["sessions"]] == ["Moorings"]


def test_the_files_of_other_kernels_are_not_taken(pi, home):
    pi.turn(1000)
    (home / "gemini.jsonl").write_text('{"sessionId":"g1","kind":"main"}\n{"id":"m1","type":"user"}\n')
    (home / "notes.txt").write_text("No JSON here.\n")
    for path in (pi.path, home / "gemini.jsonl", home / "notes.txt"):
        assert KERNEL.open(path, None, Problems()) is None


def test_the_recorded_cwd_counts_even_in_a_folder_that_is_named_after_another(direct, home, workspace):
    claude = ClaudeSession(home, workspace, path=home / ".claude" / "projects" / "-old-place" / "s1.jsonl")
    claude.turn(1000)
    assert direct.usage()["sample"]["used"] == 1000
