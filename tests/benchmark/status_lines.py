"""Running a status line as Claude Code does: a new process for each refresh, with JSON on its stdin."""

import json
import subprocess
import sysconfig
from pathlib import Path

from tests.benchmark.conversation import Conversation
from tests.support.client import PATIENCE, clean_environment
from tests.support.tools import tool

OURS, CCUSAGE, CCSTATUSLINE = "ctx-sidecar", "ccusage", "ccstatusline"
_WINDOW = 1_000_000


def command(name: str) -> list[str | Path]:
    if name == OURS:
        return [Path(sysconfig.get_path("scripts"), OURS), "statusline"]
    modules = tool("peers") / "node_modules"
    if name == CCUSAGE:
        return [next(modules.glob("@ccusage/ccusage-*/bin/ccusage")), "statusline", "--offline"]
    return [modules / ".bin" / name]


def refresh(words: list[str | Path], conversation: Conversation) -> None:
    session, home, cwd = conversation.writer, conversation.home, str(conversation.workspace)
    frame = session.frame(_WINDOW, total_input_tokens=conversation.used, total_output_tokens=5)
    frame["model"]["display_name"] = "Sonnet 4.5"
    frame["workspace"] = {"current_dir": cwd, "project_dir": cwd}
    shown = subprocess.run(
        words,
        input=json.dumps(frame),
        env=clean_environment(home, TMPDIR=str(home)),  # ccusage keeps its last answer there
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
        check=True,
    ).stdout
    thousands = conversation.used // 1000
    assert str(thousands) in shown or str(thousands + 1) in shown, f"{words[0]} shows no figure: {shown!r}"
