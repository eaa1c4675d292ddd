"""What Claude Code's process does beside its turns: commands, Esc, leaving, and its own total of the cost."""

import json
import time

import pytest

from ctx_sidecar.protocol.base import SessionRef
from tests.live.child import eventually
from tests.support.claude_session import ClaudeSession
from tests.support.client import run_cli
from tests.support.direct import verdict
from tests.support.pi_session import PiSession


@pytest.fixture
def claude(home, workspace):
    return ClaudeSession(home, workspace)


def note(claude, status):
    path = claude.home / ".claude/sessions/4242.json"
    path.parent.mkdir(exist_ok=True)
    stamp = int(claude.now() * 1000)
    path.write_text(json.dumps({"sessionId": claude.id, "status": status, "statusUpdatedAt": stamp}))
    return stamp / 1000


def test_a_slash_command_is_no_turn_but_counts_towards_the_next_request(direct, claude):
    claude.turn(50_000)
    before = direct.usage_with_next()["next"]["used"]
    claude.add("system", subtype="local_command", content="<command-name>/context</command-name>")
    claude.user("## Context Usage\n" + "row " * 500, isMeta=True)
    usage = direct.usage_with_next()
    assert (verdict(usage), usage["activity"]) == ((50_000, []), "idle")
    assert usage["next"]["used"] > before + 400
    claude.user("<bash-input>ls</bash-input>")
    assert verdict(direct.usage()) == (50_000, ["newTurn"])


def test_a_turn_that_was_given_up_without_a_row_is_over(direct, claude, monkeypatch):
    claude.turn(50_000)
    note(claude, "idle")
    claude.say()
    claude.request()
    assert direct.usage()["activity"] == "working"
    note(claude, "busy")
    assert direct.usage()["activity"] == "working"
    idle_at = note(claude, "idle")
    monkeypatch.setattr(time, "time", lambda: idle_at)
    assert direct.usage()["activity"] == "working"  # the reply's rows may be on their way
    monkeypatch.setattr(time, "time", lambda: idle_at + 1)
    assert direct.usage()["activity"] == "idle"


def test_a_session_that_was_left_is_not_active_until_it_is_resumed(direct, home, workspace, claude):
    claude.say()
    claude.write("cost-state")
    omp = PiSession(home, workspace, kernel="omp")
    omp.turn(1000)
    omp.add("custom", customType="session_exit")
    ClaudeSession(home, workspace).turn(2000)
    assert direct.usage()["otherActive"] == []
    eventually(lambda: direct.usage(claude.ref), lambda usage: usage["activity"] == "idle")
    note(claude, "idle")
    assert direct.usage()["otherActive"] == [{"kernel": "claude-code", "id": claude.id}]


def test_its_own_cost_is_the_later_of_the_row_and_the_status_input(direct, home, claude):
    def cost_after_input(dollars=None):
        if dollars:
            run_cli(
                home, "statusline", stdin=json.dumps(claude.frame() | {"cost": {"total_cost_usd": dollars}})
            )
        with direct.sidecar.library.open(SessionRef(path=str(claude.path))) as session:
            return session.kernel_cost() and session.kernel_cost().dollars

    claude.turn(1000)
    assert (cost_after_input(), cost_after_input(1.0)) == (None, 1.0)
    claude.write("cost-state", totalCostUSD=1.25)
    assert cost_after_input() == 1.25
    claude.turn(2000)
    assert (cost_after_input(), cost_after_input(2.0)) == (1.25, 2.0)
    claude.say()
    claude.reply(3000, calls=[("c1", "Read", {})])
    assert cost_after_input(2.5) == 2.0  # nothing is recorded for each request of a turn
    claude.result("c1")
    claude.reply(4000)
    assert cost_after_input(3.0) == 3.0
