"""`ctx-sidecar watch` in a real tmux pane."""

import sys
import time
from contextlib import ExitStack

import psutil
import pytest

from tests.live.child import eventually
from tests.live.terminal import Terminal, line_with
from tests.support.claude_session import ClaudeSession
from tests.support.long_session import read_many_files
from tests.support.pi_session import PiSession
from tests.support.tools import tool

pytestmark = pytest.mark.live


@pytest.fixture
def watch(home, workspace):
    with ExitStack() as stack:

        def start(*options, **size):
            script = 'trap : INT; echo before; "$@"; echo "ended with $?"; exec sleep 600'
            command = ["sh", "-c", script, "sh", sys.executable, "-m", "ctx_sidecar", "watch", *options]
            tmux = tool("neovim") / "newest/bin/tmux"
            return stack.enter_context(Terminal(tmux, command, home, workspace, **size))

        yield start


def test_it_follows_sessions_and_subagents_as_they_come(watch, home, workspace):
    pane = watch()
    pane.shows("No session is active")
    pi = read_many_files(PiSession(home, workspace), 20)
    pane.shows("▸ read the tables", "1.21k/128k", "What fills it", "results of read")

    main = ClaudeSession(home, workspace, model="claude-opus-4-7")
    main.say("survey the harbour")
    main.reply(50_000, calls=[("c1", "Task", {})])
    subagent = main.subagent("a1")
    subagent.say("count the boats")
    subagent.reply(3000, calls=[("c2", "Read", {})])
    screen = pane.shows("▸ survey the harbour", "subagent count the boats", "2 sessions, 1 subagent", "50k/")
    assert "working" in line_with(screen, "▸ survey the harbour")
    assert "┃" in line_with(screen, "50k/")

    pi.set_model("gpt-4.1")
    pane.shows("last measured 1.21k")


def test_all_shows_other_folders(watch, home):
    PiSession(home, home / "lighthouse").turn(64_000, "trim the wick")
    assert "lighthouse" in line_with(watch("--all").shows("All folders", "64k/128k"), "trim the wick")


def test_it_fits_each_size_that_the_pane_is_given(watch, pi):
    pi.turn(64_000, "読み込み \x1b[31m" + "a very long first prompt " * 9)
    pane = watch()
    pane.shows("64k/128k", "What fills it")
    pane.resize(24, 1)
    pane.until(lambda screen: screen.startswith("▸ 読み込み") and screen.endswith("…  ~50%\n"))
    pane.resize(200, 40)
    pane.shows("64k/128k", "What fills it")


def test_it_writes_nothing_while_nothing_changes(watch, pi):
    pi.turn(64_000)
    pane = watch()
    pane.shows("64k/128k", "not on record", without=["ounting"])
    (process,) = psutil.Process(pane.process_id()).children()

    def written_in_a_second():
        before = process.io_counters().write_chars
        time.sleep(1)
        return process.io_counters().write_chars - before

    eventually(written_in_a_second, lambda written: written == 0)


@pytest.mark.parametrize(("key", "status"), [("q", 0), ("C-c", 130)])
def test_it_gives_the_screen_back(watch, pi, key, status):
    pi.turn(64_000)
    pane = watch()
    pane.shows("64k/128k", without=["before"])
    pane.press(key)
    assert pane.shows("ended with").split() == ["before", "ended", "with", str(status)]
