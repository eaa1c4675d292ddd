"""Running a status line as Claude Code does: a new process for each refresh, with JSON on its stdin."""

import json
import subprocess
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from tests.benchmark.conversation import Conversation
from tests.benchmark.processes import peak_of_process
from tests.benchmark.writers import WINDOW
from tests.support.client import PATIENCE, clean_environment
from tests.support.tools import tool

OURS, CCUSAGE, CCSTATUSLINE = "ctx-sidecar", "ccusage", "ccstatusline"


def command(name: str) -> list[str | Path]:
    if name == OURS:
        return [Path(sysconfig.get_path("scripts"), OURS), "statusline"]
    modules = tool("peers") / "node_modules"
    if name == CCUSAGE:
        return [next(modules.glob("@ccusage/ccusage-*/bin/ccusage")), "statusline", "--offline"]
    return [modules / ".bin" / name]


def refresh(words: list[str | Path], conversation: Conversation) -> None:
    with _started(words, conversation) as process:
        _check(process, conversation)


def peak_of_refresh(conversation: Conversation) -> float:
    """The most megabytes that our status line holds."""
    peak, deadline = 0.0, time.monotonic() + PATIENCE
    with _started(command(OURS), conversation) as process:
        while process.poll() is None and time.monotonic() < deadline:
            peak = max(peak, peak_of_process(process.pid))
            time.sleep(0.001)
        _check(process, conversation)
    return peak


@contextmanager
def _started(words: list[str | Path], conversation: Conversation) -> Iterator[subprocess.Popen]:
    session, home, cwd = conversation.writer, conversation.home, str(conversation.workspace)
    frame = session.frame(WINDOW, total_input_tokens=conversation.used, total_output_tokens=5)
    frame["model"]["display_name"] = "Sonnet 4.5"
    frame["workspace"] = {"current_dir": cwd, "project_dir": cwd}
    # ccusage keeps its last answer in the temporary folder.
    environment = clean_environment(home, TMPDIR=str(home), **conversation.variables)
    with TemporaryFile(dir=home) as given:
        given.write(json.dumps(frame).encode())
        given.seek(0)
        with subprocess.Popen(
            words, stdin=given, stdout=subprocess.PIPE, env=environment, cwd=cwd, encoding="utf-8"
        ) as process:
            try:
                yield process
            finally:
                process.kill()


def _check(process: subprocess.Popen, conversation: Conversation) -> None:
    shown, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, f"{process.args[0]} ended with {process.returncode}"
    thousands = conversation.used // 1000
    assert str(thousands) in shown or str(thousands + 1) in shown, f"{process.args[0]} shows {shown!r}"
