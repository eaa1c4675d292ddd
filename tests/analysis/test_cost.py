import pytest

from ctx_sidecar.analysis.cost import cost_of, total_cost, total_cost_phrase
from ctx_sidecar.core.branch.entries import Entry, Reply, TokenUsage
from ctx_sidecar.core.branch.exchanges import Exchange
from ctx_sidecar.core.settings import Price
from tests.support.claude_session import ClaudeSession


def answered(usage, model="model", is_copied=False):
    entry = Entry("e1", "reply", 0, reply=Reply("complete", usage, is_copied=is_copied))
    return Exchange("r1", model, 0, 0, "complete", usage, entry=entry)


def listing(price):
    return lambda model, *_: (price, "catalog") if model == "model" else None


def summary(ask, session):
    return " ".join(ask("panel", session)["chart"]["summary"])


@pytest.fixture
def claude(home, workspace):
    return ClaudeSession(home, workspace, model="claude-opus-4-8")


def test_cached_input_has_its_own_price():
    exchange = answered(TokenUsage(100_000, cached=80_000, cache_written=10_000, output=1_000))
    # 10,000 fresh at $3, 80,000 read at $0.30, 10,000 written at $3.75 and 1,000 out at $15.
    cost = cost_of(exchange, listing(Price(3, 15, 0.3, 3.75)))
    assert cost.dollars == pytest.approx(0.03 + 0.024 + 0.0375 + 0.015)
    assert cost_of(exchange, listing(Price(3, 15))).dollars == pytest.approx(0.315)


def test_the_kernels_cost_wins_and_an_unknown_price_is_not_zero():
    prices = listing(Price(3, 15))
    recorded, listed = answered(TokenUsage(1_000, cost=1.5)), answered(TokenUsage(1_000_000, cost=0))
    unknown = answered(TokenUsage(1_000), "home-made")
    assert (cost_of(recorded, prices).source, cost_of(listed, prices).source) == ("kernel", "catalog")
    assert (cost_of(unknown, prices), total_cost([unknown], prices)) == (None, None)
    assert total_cost_phrase(total_cost([recorded, listed, unknown], prices)) == (
        "$4.50, as the kernel recorded it or at list price, without 1 request of unknown price"
    )


def test_a_forks_copies_are_neither_priced_nor_unpriced():
    requests = [answered(TokenUsage(1_000_000), is_copied=copied) for copied in (True, False)]
    total = total_cost(requests, listing(Price(3, 15)))
    assert (total.dollars, total.unpriced) == (3, 0)


def one_pass(tokens, kind="message", **fields):
    return {"type": kind, "input_tokens": tokens, "output_tokens": 0, **fields}


# Opus 4.8 lists at $5 a million: $6.25 to cache for five minutes, $10 for an hour, and $10 when fast.
@pytest.mark.parametrize(
    ("reported", "dollars"),
    [
        ({}, 0.5),
        ({"speed": "standard", "service_tier": "standard"}, 0.5),
        ({"speed": "fast"}, 1.0),
        ({"input_tokens": 0, "cache_creation_input_tokens": 100_000}, 0.625),
        (
            {
                "input_tokens": 0,
                "cache_creation_input_tokens": 100_000,
                "cache_creation": {"ephemeral_1h_input_tokens": 60_000, "ephemeral_5m_input_tokens": 40_000},
            },
            0.85,
        ),
        ({"iterations": [one_pass(200_000, "compaction"), one_pass(100_000)]}, 1.5),
        (
            {
                "iterations": [
                    one_pass(100_000),
                    one_pass(100_000, "advisor_message", model="claude-haiku-4-5"),
                ]
            },
            0.6,
        ),
    ],
)
def test_a_request_costs_what_is_billed(ask, claude, reported, dollars):
    claude.say()
    plain = {"input_tokens": 100_000, "cache_creation_input_tokens": 0, "output_tokens": 0}
    claude.reply(100_000, **plain | reported)
    line = ask("timeline", claude)
    assert (line["requests"][0]["input"], line["cost"]["dollars"]) == (100_000, pytest.approx(dollars))


def test_an_absent_cost_is_explained(ask, claude):
    claude.say()
    claude.reply(1_000, service_tier="first-class")
    assert ask("timeline", claude)["cost"] is None
    assert "No price is known for claude-opus-4-8 (first-class)" in summary(ask, claude)


def test_subagents_stand_beside_their_parent(ask, claude):
    claude.turn(10_000)
    for name in ("a1", "a2"):
        claude.subagent(name).turn(15_000)
    line = ask("timeline", claude)
    assert (line["sent"], line["subagents"]["count"], line["subagents"]["sent"]) == (10_000, 2, 30_000)
    assert "2 subagents sent 30,000 tokens in 2 requests, 75% of all input" in summary(ask, claude)
