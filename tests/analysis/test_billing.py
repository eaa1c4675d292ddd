"""Side calls and service tiers: what is billed beyond a request's own usage."""

import pytest

from tests.support.codex_session import CodexSession
from tests.support.opencode_session import OpencodeDatabase, OpencodeSession, OpencodeSessionV2

LEFT_OUT = "leave out the summarising request"


def summary(ask, session):
    return " ".join(ask("panel", session)["chart"]["summary"])


def dollars(ask, session):
    return [
        request["cost"] and request["cost"]["dollars"] for request in ask("timeline", session)["requests"]
    ]


def assert_summary_is_beside(ask, session):
    """Of a session with requests of 1,000 and 500 tokens, and between them a summary that sent 100,000."""
    line = ask("timeline", session)
    assert [request["input"] for request in line["requests"]] == [1_000, 500]
    assert (line["sent"], line["sideCalls"]["requests"], line["sideCalls"]["sent"]) == (1_500, 1, 100_000)
    assert line["sideCalls"]["cost"]["dollars"] == pytest.approx(0.25, abs=0.001)  # gpt-4o: $2.50 a million
    assert line["cost"]["dollars"] < 0.01
    assert "side calls sent 100,000 tokens in 1 request and cost $0.25" in summary(ask, session)
    assert LEFT_OUT not in summary(ask, session)


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("mid_turn", [False, True])
def test_codexs_summary_is_billed_once(ask, home, workspace, old, mid_turn):
    codex = CodexSession(home, workspace, model="gpt-4o", old=old)
    codex.say()
    codex.reply(1_000, calls=[("c1", "exec", "ls")] * mid_turn)
    if mid_turn:
        codex.result("c1", "a.txt")
    codex.compact(100_000, mid_turn=mid_turn)
    codex.reply(500) if mid_turn else codex.turn(500)
    assert_summary_is_beside(ask, codex)


def test_opencodes_summary_is_billed_once(ask, home, workspace):
    database = OpencodeDatabase(home)
    session = OpencodeSession(database, workspace)
    session.turn(1_000)
    session.compact(used=100_000)
    session.turn(500)
    assert_summary_is_beside(ask, session)
    database.connection.close()


def test_opencode_2s_summary_is_billed_once(ask, home, workspace):
    database = OpencodeDatabase(home, v2=True)
    session = OpencodeSessionV2(database, workspace)
    session.turn(1_000)
    session.add("compaction", status="completed", summary="So far.", tokens={"input": 100_000})
    session.turn(500)
    assert_summary_is_beside(ask, session)
    database.connection.close()


@pytest.mark.parametrize("row_type", ["compaction", "branch_summary", "usage", "model_usage"])
def test_pis_side_calls_are_billed_once(ask, direct, pi, row_type):
    first = pi.turn(1_000)
    pi.add(row_type, summary="So far.", firstKeptEntryId=first, usage={"input": 100_000})
    assert direct.usage(pi.ref)["sample"]["used"] == 1_000
    pi.turn(500)
    assert_summary_is_beside(ask, pi)


def test_only_a_summary_without_usage_is_said_to_be_left_out(ask, omp):
    first = omp.turn(1_000)
    omp.add("compaction", summary="Pictures.", firstKeptEntryId=first, method="snapcompact")
    omp.turn(500)
    assert LEFT_OUT not in summary(ask, omp)
    omp.compact(omp.leaf)
    assert f"{LEFT_OUT} of 1 compaction." in summary(ask, omp)
    assert ask("timeline", omp)["sideCalls"] is None


def test_codexs_tier_prices_the_requests_that_follow(ask, home, workspace):
    codex = CodexSession(home, workspace, model="gpt-5.4")
    codex.turn(100_000)
    for tier in ("priority", "default", "first-class"):
        codex.event("thread_settings_applied", thread_settings={"model": codex.model, "service_tier": tier})
        codex.turn(100_000)
    standard, priority, standard_again, unknown = dollars(ask, codex)
    assert (priority, standard_again, unknown) == (pytest.approx(2 * standard), standard, None)
    assert "No price is known for gpt-5.4 (first-class)" in summary(ask, codex)


CLAUDE = {"provider": "anthropic", "api": "anthropic-messages", "model": "claude-opus-4-8"}


@pytest.mark.parametrize(
    ("choice", "fields", "factor"),
    [
        ({"openai": "priority"}, {"model": "gpt-5.4"}, 2),
        ("priority", {"model": "gpt-5.4"}, 2),
        ({"openai": "priority"}, {"model": "gpt-5.4", "provider": "relay"}, 2),
        ({"openai": "auto", "anthropic": "priority"}, {"model": "gpt-5.4"}, 1),
        ({"anthropic": "priority"}, CLAUDE, 2),
        ({"anthropic": "priority"}, CLAUDE | {"disabledFeatures": ["priority"]}, 1),
        ({"openai": "priority"}, {"model": "gpt-5.4", "cost": 0.7}, 1),  # the kernel's own cost stands
    ],
)
def test_oh_my_pis_tier_prices_its_own_family(ask, omp, choice, fields, factor):
    for tier in (None, choice, None):
        omp.add("service_tier_change", serviceTier=tier)
        omp.say()
        omp.reply(100_000, **fields)
    before, during, after = dollars(ask, omp)
    assert (during, after) == (pytest.approx(factor * before), before)
