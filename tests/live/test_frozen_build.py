"""The recipe of docs/hosts.md for shipping without Python, run with the real PyInstaller."""

import json
import re
import shlex
import subprocess
import sys

import pytest

from tests.support.builders import ClaudeCode
from tests.support.client import clean_environment
from tests.support.tools import REPOSITORY

pytestmark = pytest.mark.live


def test_a_frozen_build_counts_as_an_installed_one_does(tmp_path, home, workspace, start_server):
    page = (REPOSITORY / "docs" / "hosts.md").read_text(encoding="utf-8")
    _, *arguments = shlex.split(re.search(r"^pyinstaller .*", page, re.MULTILINE)[0])
    folders = ["--distpath", tmp_path / "dist", "--workpath", tmp_path / "work", "--specpath", tmp_path]
    build = [sys.executable, "-m", "PyInstaller", "--log-level=WARN", *folders, *arguments]
    subprocess.run(build, cwd=REPOSITORY, check=True)
    program = str(tmp_path / "dist" / "ctx-sidecar" / "ctx-sidecar")

    ClaudeCode(home, workspace).turn(1000, "When is high water at the north pier?")
    frozen = start_server(command=[program], settings={"locale": "zh-CN"}, PATH="")
    counted = frozen.breakdown()
    assert "ctok" in counted["parts"][-1]["tokenizer"]
    assert counted["parts"] == start_server(settings={"locale": "zh-CN"}).breakdown()["parts"]
    assert frozen.ask("context/panel")["rows"][0]["label"] == "系统提示词"

    for command in (["demo"], ["setup", "omp"], ["setup", "claude-code"]):
        subprocess.run([program, *command], env=clean_environment(home, PATH=""), cwd=home, check=True)
    status_line = json.loads((home / ".claude" / "settings.json").read_bytes())["statusLine"]["command"]
    assert status_line.endswith(f"{program} statusline")
