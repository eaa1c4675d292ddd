"""`doctor` on hooks that are set up, but outdated or silent."""

import json
import os
import time
from contextlib import closing

import pytest

from ctx_sidecar.cli import main
from tests.support.claude_session import ClaudeSession
from tests.support.opencode_session import OpencodeDatabase, OpencodeSessionV2
from tests.support.pi_session import record

SILENT = "recorded nothing"


@pytest.fixture
def doctor(capsys, workspace):
    def doctor():
        capsys.readouterr()
        main(["doctor", str(workspace)])
        return capsys.readouterr().out

    return doctor


def set_up(home, kernel, pattern, seconds_ago):
    """Returns the file that setup wrote."""
    assert main(["setup", kernel]) == 0
    [path] = home.glob(pattern)
    os.utime(path, (time.time() - seconds_ago,) * 2)
    return path


def test_a_script_must_leave_a_record_in_each_turn_after_setup(home, pi, direct, doctor):
    pi.turn(1_000)
    set_up(home, "pi", "**/ctx-sidecar-pi.ts", 0)
    assert SILENT not in doctor()
    pi.turn(2_000)
    assert SILENT in doctor() and "Restart pi" in doctor()
    direct.record(record("state", "pi", "s1", size=128_000))
    assert SILENT not in doctor()
    pi.turn(3_000)
    assert SILENT in doctor()


def test_a_hook_that_records_only_news_needs_one_record(home, workspace, direct, doctor):
    set_up(home, "claude-code", ".claude/settings.json", 5)
    session = ClaudeSession(home, workspace)
    session.say()
    assert SILENT not in doctor()
    session.reply(1_000)
    assert SILENT in doctor()
    direct.record(record("state", "claude-code", session.id, size=200_000))
    session.turn(2_000)
    assert SILENT not in doctor()


def test_an_older_plugin_is_outdated_until_setup_is_run_again(home, workspace, doctor):
    plugin = set_up(home, "opencode", ".config/opencode/plugins/*", 0)
    assert "outdated" not in doctor()
    plugin.write_text("// ctx-sidecar capture plugin.\nexport default async function capture() {}\n")
    os.utime(plugin, (time.time() - 600,) * 2)
    with closing(OpencodeDatabase(home, v2=True)) as database:
        OpencodeSessionV2(database, workspace).turn(1_000)
    assert f"outdated, and it {SILENT}" in doctor() and "`ctx-sidecar setup opencode` to update" in doctor()
    main(["setup", "opencode"])
    assert "outdated" not in doctor() and SILENT not in doctor()


def test_a_command_whose_program_has_moved_is_outdated(home, doctor):
    path = set_up(home, "claude-code", ".claude/settings.json", 0)
    assert "outdated" not in doctor()
    settings = json.loads(path.read_text())
    settings["statusLine"]["command"] = "/gone/ctx-sidecar statusline"
    path.write_text(json.dumps(settings))
    assert "outdated" in doctor()
