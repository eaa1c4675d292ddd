"""Which window and compaction point are used, for each kernel."""

import pytest

from tests.support.claude_session import ClaudeSession
from tests.support.client import run_cli
from tests.support.pi_session import PiSession


def limits(usage):
    return (usage["assumed"] or {}).get("size"), usage["compactAt"], usage["assumedCompactAt"]


def answer(claude, used, asked_as=None):
    claude.say()
    message = {"role": "assistant", "model": claude.model, "content": [], "usage": {"input_tokens": used}}
    claude.add("assistant", message=message, **({"requestedModel": asked_as} if asked_as else {}))


def choose(claude, shown):
    claude.user(f"<local-command-stdout>Set model to \x1b[1m{shown}\x1b[22m</local-command-stdout>")


@pytest.mark.parametrize(
    ("version", "model", "asked_as", "used", "expected"),
    [
        ("2.1.358", "claude-opus-5-6", None, 50_000, (1_000_000, None, 367_000)),
        ("2.1.358", "claude-opus-5-6", None, 370_000, (1_000_000, None, 367_000)),
        ("2.1.358", "claude-opus-5-6", None, 450_000, (1_000_000, None, None)),
        ("2.1.358", "claude-opus-4-6", "claude-opus-4-6", 50_000, (200_000, None, 167_000)),
        ("2.1.358", "claude-opus-4-6", "claude-opus-4-6", 250_000, (None, None, None)),
        ("2.1.358", "claude-opus-4-6", "claude-opus-4-6[1m]", 50_000, (1_000_000, None, None)),
        ("2.1.358", "claude-opus-4-6", None, 50_000, (None, None, None)),
        ("2.1.358", "acme-9", "claude-opus-4-6[1m]", 50_000, (None, None, None)),
        ("2.1.200", "claude-opus-4-8", None, 50_000, (None, None, None)),
        ("2.1.200", "claude-opus-4-8", None, 250_000, (1_000_000, None, None)),
    ],
)
def test_claude_codes_defaults(direct, home, workspace, version, model, asked_as, used, expected):
    answer(ClaudeSession(home, workspace, model=model, version=version), used, asked_as)
    usage = direct.usage()
    assert (limits(usage), usage["sample"]["size"]) == (expected, None)
    assert usage["assumed"] is None or usage["assumed"]["source"] == "kernel"


def test_a_choice_of_the_long_window_holds_until_the_next_choice(direct, home, workspace):
    claude = ClaudeSession(home, workspace, model="claude-opus-4-6", logs_requests=False)
    choose(claude, "Opus 4.6 (1M context)")
    for _ in range(40):
        claude.turn(50_000)
    assert direct.usage()["display"]["text"] == "Claude Code 50k/1M (assumed) 5%"
    choose(claude, "Opus 4.6")
    claude.turn(50_000)
    assert direct.usage()["assumed"] is None


def test_after_a_change_of_model_the_limits_are_the_live_models(direct, home, workspace):
    claude = ClaudeSession(home, workspace, model="claude-opus-5-6")
    claude.turn(250_000)
    assert direct.usage()["display"]["text"] == "Claude Code 250k/367k 68% (to assumed compaction)"
    choose(claude, "Sonnet 4.6")
    usage = direct.usage()
    assert (usage["assumedCompactAt"], usage["display"]["level"]) == (167_000, "critical")
    assert usage["display"]["text"].endswith("250k/1M (assumed) 25% (model changed, may not fit)")


def test_a_state_of_claude_codes_holds_the_window_without_the_buffer(direct, home, workspace):
    claude = ClaudeSession(home, workspace)
    state = {"v": 1, "type": "state", "kernel": "claude-code", "sessionId": claude.id, "at": claude.stamp()}
    direct.record(state | {"model": claude.model, "size": 1_000_000, "compactAt": 400_000})
    claude.turn(326_000)
    usage = direct.usage()
    assert (usage["compactAt"], usage["sample"]["percent"]) == (367_000, 32.6)
    assert usage["display"]["text"] == "Claude Code 326k/367k 89% (to compaction)"


@pytest.mark.parametrize(
    ("kernel", "size", "point"),
    [("pi", 200_000, 183_616), ("pi", 16_000, None), ("omp", 200_000, 170_000), ("omp", 64_000, 47_616)],
)
def test_the_pi_familys_defaults_need_the_kernels_own_window(direct, home, workspace, kernel, size, point):
    session = PiSession(home, workspace, kernel=kernel)
    session.turn(1000)
    assert limits(direct.usage()) == (128_000, None, None)
    direct.record(session.record("state", model="gpt-4o", size=size))
    session.turn(2000)
    assert limits(direct.usage()) == (None, None, point)
    direct.record(session.record("state", model="gpt-4o", compactAt=0))
    assert limits(direct.usage()) == (None, None, None)


def test_another_provider_of_the_same_model_is_a_change_of_model(direct, pi):
    pi.turn(1000)
    served_by = direct.usage()["identity"]["provider"]
    direct.record(pi.record("state", model="gpt-4o", provider=served_by, size=100_000, compactAt=80_000))
    pi.turn(2000)
    direct.record(pi.record("state", model="gpt-4o", provider="elsewhere"))
    usage = direct.usage()
    assert (usage["staleReasons"], usage["identity"]["provider"]) == (["modelChange"], "elsewhere")
    assert (usage["sample"]["size"], usage["compactAt"]) == (100_000, None)
    direct.record(pi.record("state", model="gpt-4o", provider=served_by))
    assert (direct.usage()["status"], direct.usage()["compactAt"]) == ("current", 80_000)


def test_a_setup_that_is_done_is_not_advised(direct, home, pi):
    pi.turn(1000)
    assert "ctx-sidecar setup pi" in direct.usage()["display"]["tooltip"]
    assert run_cli(home, "setup", "pi").returncode == 0
    assert "setup" not in direct.usage()["display"]["tooltip"]


def test_no_setup_is_advised_that_would_not_reach_a_subagent(direct, home, workspace):
    parent = ClaudeSession(home, workspace)
    path = parent.path.with_suffix("") / "subagents/agent-a1.jsonl"
    child = ClaudeSession(home, workspace, parent.id, path=path, isSidechain=True, agentId="a1")
    child.turn(1000)
    assert "setup" not in direct.usage(child.ref)["display"]["tooltip"]
