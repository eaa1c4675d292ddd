"""The status line and the Stop hook: what they print, and what they record."""

import io
import json
import os
import subprocess
import sys

import pytest

from ctx_sidecar.cli import main
from tests.support.claude_session import MODEL, ClaudeSession, usage
from tests.support.client import run_cli
from tests.support.direct import verdict


@pytest.fixture
def claude(home, workspace):
    return ClaudeSession(home, workspace)


@pytest.fixture
def show(monkeypatch, capsys):
    """Runs the command in this process, and returns what it printed after the kernel's name."""
    monkeypatch.setenv("NO_COLOR", "1")

    def run(frame, *arguments):
        given = frame if isinstance(frame, bytes) else json.dumps(frame).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given)))
        assert main(["statusline", *arguments]) == 0
        printed = capsys.readouterr()
        assert printed.err == ""
        return printed.out.removeprefix("Claude Code ").removesuffix("\n")

    return run


def journal(home):
    return "".join(path.read_text() for path in (home / "sidecar/journal").glob("*.jsonl"))


def test_session_totals_are_not_taken_for_the_context(show, claude):
    claude.turn(40_000)
    claude.turn(50_000)
    assert show(claude.frame(total_input_tokens=2_000_000, used_percentage=1000)) == "50k/200k 25%"


@pytest.mark.parametrize(
    ("used", "size", "suffix", "shown"),
    [(100_000, 1_000_000, "[1m]", "100k/1M 10%"), (130_000, 200_000, "", "130k/200k 65%")],
)
def test_the_window_is_the_sessions_own_and_not_the_models_largest(
    show, direct, claude, used, size, suffix, shown
):
    claude.turn(used)
    assert direct.usage()["sample"]["percent"] is None
    assert show(claude.frame(size) | {"model": {"id": MODEL + suffix}}) == shown
    answer = direct.usage()
    assert (answer["status"], answer["sample"]["size"], answer["identity"]["model"]) == (
        "current",
        size,
        MODEL,
    )


def test_a_window_that_the_sample_contradicts_gives_no_percentage(show, direct, claude):
    claude.turn(360_236)
    assert show(claude.frame(200_000, used_percentage=100)).startswith("360k")
    answer = direct.usage()
    assert (answer["sample"]["used"], answer["sample"]["percent"]) == (360_236, None)
    assert [problem["kind"] for problem in answer["problems"]] == ["windowContradicted"]


def test_a_frame_of_zeros_does_not_reset_the_figure(show, claude):
    claude.turn(50_000)
    assert show(claude.frame(current_usage=usage(0), used_percentage=0)) == "50k/200k 25%"
    assert show(claude.frame(0, current_usage=None)) == "50k/200k 25%"


def test_a_new_session_shows_nothing_of_the_one_before(show, home, workspace, claude):
    claude.turn(100_000)
    show(claude.frame())
    cleared = ClaudeSession(home, workspace)
    cleared.path.unlink()
    assert show(cleared.frame()) == "no measurement yet"
    cleared.turn(20_000)
    assert (show(cleared.frame()), show(claude.frame())) == ("20k/200k 10%", "100k/200k 50%")


def test_without_a_transcript_the_kernels_figure_is_shown_as_its_own(show, claude):
    claude.path.unlink()
    assert show(claude.frame(current_usage=usage(50_000))) == "~50k/200k 25% (kernel's estimate)"


def test_only_changes_are_recorded(show, home, claude):
    claude.turn(200_000)
    show(claude.frame(1_000_000, used_percentage=50))
    recorded = journal(home)
    claude.turn(300_000)
    show(claude.frame(1_000_000, used_percentage=75))
    show(claude.hook_input(1_000_000), "--hook")
    assert journal(home) == recorded != ""


def test_a_change_of_model_or_window_leaves_the_sample_as_it_was_measured(show, direct, claude):
    claude.turn(300_000)
    show(claude.frame(1_000_000))
    show(claude.frame(500_000))
    claude.model = "claude-haiku-4-5"
    assert show(claude.frame(200_000)) == "last measured 300k/1M 30% (model changed, may not fit) !!"
    claude.model = MODEL
    assert show(claude.frame(1_000_000)) == "300k/1M 30%"


def test_a_resumed_session_takes_over_and_its_old_sample_gets_no_new_window(show, direct, home, claude):
    claude.turn(50_000)
    claude.write("cost-state")
    ClaudeSession(home, claude.cwd).turn(1000)
    show(claude.frame(1_000_000) | {"prompt_id": None})
    sample = direct.usage()["sample"]
    assert (sample["used"], sample["size"]) == (50_000, None)


def test_the_hook_gives_the_window_to_the_samples_of_its_own_turn(show, direct, claude):
    claude.turn(1000)
    claude.say()
    claude.reply(2000, calls=[("c1", "Read", {})])
    claude.result("c1")
    claude.reply(3000)
    assert show(claude.hook_input(), "--hook") == ""
    first_of_turn = direct.breakdown(request={"id": direct.ask("context/timeline")["requests"][1]["id"]})
    assert (direct.usage()["sample"]["size"], first_of_turn["size"]) == (200_000, 200_000)
    assert direct.breakdown(request="first")["size"] is None


def test_the_hook_may_run_before_its_turn_is_in_the_file(show, direct, claude):
    claude.turn(1000)
    earlier = claude.path.read_bytes()
    claude.turn(2000)
    whole = claude.path.read_bytes()
    claude.path.write_bytes(earlier)
    show(claude.hook_input(), "--hook")
    assert direct.usage()["sample"]["size"] is None
    claude.path.write_bytes(whole)
    assert direct.usage()["sample"]["size"] == 200_000


@pytest.mark.parametrize(
    ("used", "percent", "variable", "expected"),
    [
        (50_000, 13, "", 367_000),
        (330_000, 73, "", 417_000),
        (14_122, 4, "", None),  # anything from 314,000 to 403,000 gives this
        (300_000, 30, "", None),  # of the whole window
        (300_000, 30, "600000", 567_000),
        (300_000, 30, "many", None),
        (30_000, 30, "5000", 67_000),  # it takes no window under 100,000
    ],
)
def test_where_it_compacts_is_recorded_only_when_it_follows(
    show, direct, claude, monkeypatch, used, percent, variable, expected
):
    monkeypatch.setenv("CLAUDE_CODE_AUTO_COMPACT_WINDOW", variable)
    claude.turn(used)
    show(claude.frame(1_000_000, used_percentage=percent))
    assert direct.usage()["compactAt"] == expected


def test_a_compaction_window_is_given_up_once_a_new_reply_refutes_it(show, direct, claude):
    claude.turn(200_000)
    show(claude.frame(1_000_000, used_percentage=50))
    claude.turn(210_000)
    assert show(claude.frame(1_000_000, used_percentage=21)) == "210k/1M 21%"
    assert direct.usage()["compactAt"] is None


@pytest.mark.parametrize("exits", [True, False])
def test_a_resume_keeps_the_compaction_point(show, claude, exits):
    claude.turn(200_000)
    show(claude.frame(1_000_000, used_percentage=50))
    claude.turn(240_000)
    if exits:
        claude.write("cost-state")
    resumed = claude.frame(1_000_000, used_percentage=24)
    assert show(resumed | {"prompt_id": None}) == "240k/367k 65% (to compaction)"
    claude.say()
    assert show(resumed | {"prompt_id": claude.prompt_id}) == "240k/367k 65% (to compaction) …"


@pytest.mark.parametrize(
    ("variables", "settings", "expected"),
    [
        ({}, {}, (None, 367_000)),
        ({"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50"}, {}, (490_000, None)),
        ({"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50"}, {"autoCompactWindow": 250_000}, (115_000, None)),
        ({"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "nan"}, {"autoCompactWindow": "wide"}, (None, 367_000)),
        ({"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8000"}, {}, (379_000, None)),
        ({"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "300000"}, {"autoCompactWindow": 250_000}, (267_000, None)),
        ({}, {"modelSettings": {"claude-opus-5-6": {"autoCompactWindow": 300_000}}}, (267_000, None)),
        ({"DISABLE_AUTO_COMPACT": "1"}, {}, (None, None)),
        ({}, {"autoCompactEnabled": False, "autoCompactWindow": 250_000}, (None, None)),
    ],
)
def test_the_users_overrides_move_the_compaction_point(
    show, direct, home, claude, monkeypatch, variables, settings, expected
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    (home / ".claude/settings.json").write_text(json.dumps(settings))
    claude.model = "claude-opus-5-6"
    claude.turn(50_000)
    show(claude.hook_input(1_000_000), "--hook")
    recorded, answer = journal(home), direct.usage()
    assert (answer["compactAt"], answer["assumedCompactAt"]) == expected
    show(claude.hook_input(1_000_000), "--hook")
    assert journal(home) == recorded


def test_the_level_shows_with_and_without_colour(show, claude, monkeypatch):
    claude.turn(326_000)
    assert show(claude.frame(1_000_000, used_percentage=82)) == "326k/367k 89% (to compaction) !"
    monkeypatch.delenv("NO_COLOR")
    claude.turn(340_000)
    shown = show(claude.frame(1_000_000, used_percentage=85))
    assert shown == "\x1b[31mClaude Code 340k/367k 93% (to compaction) !!\x1b[0m"


def test_a_rewind_that_wrote_nothing_is_recorded(show, direct, claude):
    ends = [claude.turn(used) for used in (20_000, 60_000, 120_000)]
    show(claude.frame())
    for end, used in ((ends[1], 60_000), (ends[0], 20_000)):
        claude.rewind(end)
        show(claude.frame(current_usage=usage(used)))
        answer = direct.usage()
        assert (*verdict(answer), answer["identity"]["leafId"]) == (used, [], end)
    claude.turn(30_000)
    assert verdict(direct.usage()) == (30_000, [])
    assert direct.usage()["identity"]["branchId"] == answer["identity"]["branchId"]
    claude.rewind(None)
    assert show(claude.frame(current_usage=None)) == "no measurement yet"


@pytest.mark.parametrize("names_prompt", [True, False])
def test_a_frame_that_lags_behind_is_no_rewind(show, direct, claude, names_prompt):
    claude.turn(1000)
    claude.say()
    for used in (2000, 3000):
        late = claude.frame() | ({} if names_prompt else {"prompt_id": None})
        claude.reply(used, calls=[("c1", "Read", {})])
        show(late)
        assert verdict(direct.usage())[0] == used
        claude.result("c1")


@pytest.mark.parametrize(
    "given",
    [
        b"",
        b"\xff{",
        b"[]",
        b'{"session_id": 7}',
        b'{"session_id": "s", "transcript_path": "\\u001b[2J\\u0000"}',
    ],
)
def test_bad_input_gives_one_harmless_line(show, given):
    shown = show(given)
    assert shown.isprintable()
    assert shown
    assert show(given, "--hook") == ""


def test_the_figure_is_shown_even_where_nothing_can_be_stored(show, home, claude):
    (home / "sidecar").write_text("a file in the folder's place")
    claude.turn(50_000)
    assert show(claude.frame()) == "last measured 50k/200k (assumed) 25% (in doubt)"


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
def test_the_users_own_command_gets_the_input_and_may_fail(home, claude):
    claude.turn(50_000)
    given = json.dumps(claude.frame())
    done = run_cli(home, "statusline", "--after", "cat; exit 3", stdin=given)
    assert (done.returncode, done.stdout.splitlines()) == (0, [given, "Claude Code 50k/200k 25%"])


def test_a_models_own_mark_gives_the_window_where_the_input_has_none(show, claude):
    claude.turn(100_000)
    frame = claude.frame() | {"model": {"id": MODEL + "[1m]"}, "context_window": None}
    assert show(frame) == "100k/1M 10%"


@pytest.mark.skipif(os.name != "posix", reason="Windows needs platformdirs")
def test_a_refresh_does_without_the_costly_imports(claude):
    claude.turn(40_000)
    script = "import sys, ctx_sidecar.cli as c; c.main(['statusline']); print(*sys.modules)"
    variables = {name: value for name, value in os.environ.items() if name != "CTX_SIDECAR_HOME"}
    given = json.dumps(claude.frame())
    done = subprocess.run(
        [sys.executable, "-c", script], input=given, env=variables, capture_output=True, text=True
    )
    line, modules = done.stdout.splitlines()
    costly = {"argparse", "platformdirs", "hashlib", "json", "shutil", "ctx_sidecar.counting.catalog"}
    assert (line, costly & set(modules.split())) == ("Claude Code 40k/200k 20%", set())
