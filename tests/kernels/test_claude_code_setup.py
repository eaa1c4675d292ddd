"""What `setup claude-code` does to the user's settings."""

import json
import os
import random
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.files import writing
from ctx_sidecar.kernels.claude_code import KERNEL, commands
from ctx_sidecar.kernels.claude_code.json_text import with_value, without
from ctx_sidecar.methods import setup
from ctx_sidecar.protocol.setup import SetupParams
from ctx_sidecar.sidecar import Sidecar
from tests.support.claude_session import ClaudeSession
from tests.support.client import run_cli

OWN_HOOK = {"hooks": [{"type": "command", "command": "say 'done'"}]}
OWN = {
    "model": "opus",
    "statusLine": {"type": "command", "command": "printf '%s' \"it's $HOME\"", "padding": 2},
    "hooks": {"PreToolUse": [OWN_HOOK], "Stop": [OWN_HOOK]},
    "env": {"GREETING": "grüß 项目"},
}


@pytest.fixture
def settings(home):
    (home / ".claude").mkdir()
    return home / ".claude/settings.json"


def run_setup(remove=False):
    return setup.answer(Sidecar(), SetupParams("claude-code", remove=remove)).changes


def is_installed():
    return KERNEL.installer().is_installed(Sidecar().environment)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(OWN, indent=2, ensure_ascii=False) + "\n",
        "\ufeff" + json.dumps(OWN, indent="\t").replace("\n", "\r\n"),
        json.dumps(OWN, separators=(",", ":")),
        '{\n    "permissions": { "allow": ["Read", "Bash"] },\n\n    "ratio": 1.50\n}\n',
        '{"hooks": {"Stop": []}}',
        '{\n  "hooks": {},\n  "a": 1\n}',
        "{}",
    ],
)
def test_setup_adds_only_its_own_and_removal_gives_back_every_byte(settings, text):
    settings.write_bytes(text.encode())
    assert run_setup()
    assert is_installed()
    assert not run_setup()
    written = settings.read_bytes().decode()
    before, after = (json.loads(each.removeprefix("\ufeff")) for each in (text, written))
    assert after["hooks"]["Stop"].pop()["hooks"][0]["command"].endswith(" --hook")
    assert after["hooks"] == {"Stop": []} | before.get("hooks", {})
    assert after["statusLine"].get("padding") == before.get("statusLine", {}).get("padding")
    assert list(after)[: len(before)] == list(before)
    assert written.count("\r\n") in (0, written.count("\n"))
    run_setup(remove=True)
    assert settings.read_bytes() == text.encode()
    assert not is_installed()
    assert not run_setup(remove=True)


def test_what_is_added_is_laid_out_like_the_rest(settings):
    settings.write_text(json.dumps({"hooks": {"Stop": [OWN_HOOK]}}, indent=4))
    run_setup()
    assert settings.read_text() == json.dumps(json.loads(settings.read_text()), indent=4)


def test_a_file_that_setup_made_goes_again_unless_the_user_has_added_to_it(home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "work"))
    settings = home / "work/settings.json"
    run_setup()
    run_setup(remove=True)
    assert not settings.exists()
    run_setup()
    changed = json.loads(settings.read_text()) | {"model": "opus"}
    changed["hooks"]["Stop"][0]["hooks"] += OWN_HOOK["hooks"]
    settings.write_text(json.dumps(changed))
    run_setup(remove=True)
    assert json.loads(settings.read_text()) == {"hooks": {"Stop": [OWN_HOOK]}, "model": "opus"}


@pytest.mark.parametrize(
    "content",
    [b'{"a": 1,}', b"// mine\n{}", b"[]", b'{"a": NaN}', b'{"hooks": []}', b'{"statusLine": {}}', b"\xff"],
)
@pytest.mark.parametrize("remove", [False, True])
def test_settings_that_cannot_be_understood_are_refused_and_left(settings, content, remove):
    settings.write_bytes(content)
    with pytest.raises(SidecarError, match=r"settings\.json was left as it is") as refusal:
        run_setup(remove)
    assert (refusal.value.kind, settings.read_bytes()) == ("setupRefused", content)


def test_a_command_that_the_user_has_built_on_ours_is_left_alone(settings):
    own = {"type": "command", "command": "ctx-sidecar statusline | tr a-z A-Z"}
    settings.write_text(json.dumps({"statusLine": own}))
    run_setup()
    run_setup(remove=True)
    assert json.loads(settings.read_text()) == {"statusLine": own}


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
@pytest.mark.parametrize("as_on_windows", [False, True])
def test_the_installed_command_shows_both_lines_from_a_path_with_spaces(
    home, workspace, settings, monkeypatch, as_on_windows
):
    monkeypatch.setattr(commands, "_IS_WINDOWS", as_on_windows)
    settings.write_text(json.dumps(OWN))
    run_setup()
    moved = home / "my tool's bin"
    moved.mkdir()
    (moved / "ctx-sidecar").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m ctx_sidecar "$@"\n')
    (moved / "ctx-sidecar").chmod(0o755)
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(moved))
    assert [Path(change.path) for change in run_setup()] == [settings]
    claude = ClaudeSession(home, workspace)
    claude.turn(50_000)
    command = json.loads(settings.read_text())["statusLine"]["command"]
    monkeypatch.setenv("CTX_SIDECAR_HOME", str(home / "elsewhere"))
    shown = subprocess.run(
        command, shell=True, input=json.dumps(claude.frame()), capture_output=True, text=True
    )
    assert shown.stdout.splitlines() == [f"it's {home}", "Claude Code 50k/200k 25%"]
    assert ((home / "sidecar/journal").exists(), (home / "elsewhere").exists()) == (True, False)
    run_setup(remove=True)
    assert json.loads(settings.read_text()) == OWN


def test_on_windows_no_word_opens_with_a_quote_and_an_old_command_is_mended(settings, monkeypatch):
    old = "CTX_SIDECAR_HOME='C:/my data' 'C:/my tools/ctx-sidecar.exe' statusline --after 'line.exe \"a b\"'"
    settings.write_text(json.dumps({"statusLine": {"type": "command", "command": old}}))
    monkeypatch.setattr(commands, "_IS_WINDOWS", True)
    monkeypatch.setattr(commands, "_program", lambda: ["C:/José O'Neil/ctx-sidecar.exe"])
    run_setup()
    command = json.loads(settings.read_bytes())["statusLine"]["command"]
    assert command.startswith("""C:/José' 'O"'"Neil/ctx-sidecar.exe statusline --data-folder """)
    assert command.endswith(" --after-encoded=line.exe+%22a+b%22")
    run_setup(remove=True)
    assert json.loads(settings.read_bytes())["statusLine"]["command"] == 'line.exe "a b"'


def test_a_dry_run_shows_a_diff_without_any_text_of_the_users(home, settings):
    own = {"type": "command", "command": "TOKEN='SECRET' ./line.sh"}
    settings.write_text(
        json.dumps({"env": {"KEY": "SECRET"}, "statusLine": own, "hooks": {"Stop": [{"hooks": [own]}]}})
    )
    before = settings.read_bytes()
    adding = run_cli(home, "setup", "claude-code", "--dry-run").stdout.splitlines()
    assert settings.read_bytes() == before
    assert adding[:2] == [
        f"Would add the status line and the Stop hook: {settings}",
        "-statusLine: <your own command>",
    ]
    assert re.fullmatch(r"\+statusLine: .* statusline .*--after <your own command>", adding[2])
    assert re.fullmatch(r"\+hooks.Stop\[1\]: .* statusline .*--hook", adding[3])
    assert run_cli(home, "setup", "claude-code").stdout.startswith("Added the status line and the Stop hook")
    removing = run_cli(home, "setup", "claude-code", "--remove", "--dry-run").stdout.splitlines()
    assert removing[1:] == [f"-{adding[2][1:]}", f"-{adding[3][1:]}", "+statusLine: <your own command>"]
    assert "SECRET" not in str(adding + removing)
    assert run_cli(home, "setup", "claude-code", "--remove").stdout.startswith("Removed the status line")


def edit_during_setup(monkeypatch, settings, times):
    """Another program saves the file whenever setup has its own version ready."""
    numbers = iter(range(1, times + 1))

    def edit(_):
        if number := next(numbers, None):
            settings.write_text(json.dumps({"edit": number}))

    monkeypatch.setattr(os, "fsync", edit)


@pytest.mark.parametrize("exists", [True, False])
def test_an_edit_made_during_setup_is_kept(settings, monkeypatch, exists):
    if exists:
        settings.write_text('{"edit": 0}')
    edit_during_setup(monkeypatch, settings, times=2)
    run_setup()
    assert (json.loads(settings.read_text())["edit"], is_installed()) == (2, True)


@pytest.mark.skipif(sys.platform != "linux", reason="only there are the files swapped")
def test_an_edit_that_lands_after_the_last_comparison_is_kept(settings, monkeypatch):
    settings.write_text('{"edit": 0}')
    edits, swap = ['{"edit": 1}'], writing._swap

    def edit_and_swap(draft, target):
        if edits:
            settings.with_name("saved").write_text(edits.pop())
            settings.with_name("saved").replace(settings)
        return swap(draft, target)

    monkeypatch.setattr(writing, "_swap", edit_and_swap)
    run_setup()
    assert (json.loads(settings.read_text())["edit"], is_installed()) == (1, True)
    assert list(settings.parent.iterdir()) == [settings]


def test_settings_that_keep_changing_are_left(settings, monkeypatch):
    edit_during_setup(monkeypatch, settings, times=100)
    with pytest.raises(SidecarError, match="keeps changing it"):
        run_setup()
    assert (list(json.loads(settings.read_text())), list(settings.parent.iterdir())) == (["edit"], [settings])


def test_settings_in_a_folder_whose_name_is_not_ascii_are_kept(home, monkeypatch):
    settings = home / "José 项目" / "settings.json"
    settings.parent.mkdir()
    settings.write_text('{"model": "opus"}')
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(settings.parent))
    run_setup()
    assert (json.loads(settings.read_bytes())["model"], is_installed()) == ("opus", True)


def test_any_addition_to_a_document_is_undone_exactly():
    chance = random.Random(1)

    def document(depth):
        values = [1, 'a "}], \\', None, [2, []], *([document(depth - 1)] if depth else [])]
        return {f"k{n}": chance.choice(values) for n in range(chance.randrange(4))}

    for _ in range(200):
        data = {"outer": document(2), "last": 0}
        text, value = json.dumps(data, indent=chance.choice([None, 1, 4, "\t"])), document(1)
        added = with_value(text, ["outer", "new"], value)
        assert json.loads(added) == data | {"outer": data["outer"] | {"new": value}}
        assert without(added, ["outer", "new"]) == text
