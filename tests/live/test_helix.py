"""An editor with no code of ours: Helix, set up as docs/editors/other.md says."""

import re

import pytest

from tests.live.editor_scenarios import ODD_TOOL, with_tools
from tests.live.relay import Relay
from tests.live.terminal import Terminal
from tests.support.pi_session import PiSession
from tests.support.tools import REPOSITORY, tool

pytestmark = pytest.mark.live


@pytest.fixture
def helix(home, workspace):
    page = (REPOSITORY / "docs/editors/other.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"```toml\n# ~/(\S+)\n(.*?)```", page, re.DOTALL):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    Relay(home / "relay").install(home / "bin" / "ctx-sidecar")
    (workspace / "main.py").write_text("pass\n")
    prefix = tool("helix") / "newest"
    with Terminal(prefix / "bin/tmux", [prefix / "bin/hx", "main.py"], home, workspace, rows=90) as terminal:
        yield terminal


def test_progress_shows_the_usage_and_a_command_opens_the_breakdown(helix, home, workspace):
    helix.shows("no measurement yet")
    session = with_tools(PiSession(home, workspace))
    helix.shows("pi 2k/128k (assumed) 2%")
    session.set_model("gpt-4.1")
    helix.shows("last measured 2k/128k (assumed) 2% (model changed)")
    session.set_model("gpt-4o")
    session.turn(64_000)
    helix.shows("pi 64k/128k (assumed) 50%", without=["last measured"])

    helix.enter(":lsp-workspace-command ctx-sidecar.showBreakdown")
    helix.shows("# Context", "System prompt", "64,000", ODD_TOOL)
