import pytest

from ctx_sidecar.core.errors import SidecarError
from tests.analysis.builders import Loop, call, labels, tool, words


def outcomes(checked):
    return [verdict["outcome"] for verdict in checked["verdicts"]]


def test_sums_shares_and_the_largest_parts(ask, pi):
    pi.say(words(100))
    call(pi, "read", words(500), path="a.py")
    pi.reply(1_000)
    report = ask("breakdown", pi, by="kind", top=2)
    assert [
        (item["id"], item["tokens"], item["share"], item["partCount"]) for item in report["sums"][:2]
    ] == [
        ("toolResult", 500, 0.5, 1),
        ("message", 101, 0.101, 2),
    ]
    assert sum(item["tokens"] for item in report["sums"]) == report["counted"]
    assert labels(report["largest"]) == ["read a.py", "user message"]
    assert [ask("breakdown", pi)[extra] for extra in ("sums", "largest", "budget", "findings")] == [None] * 4


def test_a_budget_is_held_against_the_providers_total_or_else_the_estimate(ask):
    loop = Loop(ask)
    loop.send("hello", 6_018)
    within = {"limit": 8_000, "used": 6_018, "basis": "provider", "percent": 75.225, "remaining": 1_982}
    assert ask("breakdown", loop, budget=8_000)["budget"] == within
    assert ask("breakdown", loop, budget=4_000)["budget"]["remaining"] == -2_018
    loop.send("pending", None)
    pending = ask("breakdown", loop, budget=8_000)
    assert (pending["budget"]["basis"], pending["budget"]["used"]) == ("estimate", pending["estimatedTotal"])


def test_a_window_is_assumed_only_where_none_is_recorded_or_contradicted(ask):
    def windows(**params):
        report = ask("breakdown", loop, **params)
        return report["size"], report["assumedSize"]

    loop = Loop(ask)
    loop.send("one", 1_000)
    assert windows() == (None, 128_000)
    loop.send("two", 130_000)
    assert windows() == windows(request="first") == (None, None)
    loop.send("three", 140_000, size=200_000)
    assert windows() == (200_000, None)


def test_the_gate_holds_the_total_and_categories_to_their_budgets(ask, pi):
    pi.turn(1_000, words(600))
    assert ask("check", pi, budgets={"total": 1_000, "conversation": 600, "connectors": 0})["passed"]
    checked = ask("check", pi, budgets={"total": 999, "conversation": 600})
    assert (checked["passed"], outcomes(checked)) == (False, ["fail", "pass"])


def test_what_is_unknown_cannot_pass(ask, omp):
    assert outcomes(ask("check", omp, budgets={"total": 10**9})) == ["unknown"]
    omp.say()
    call(omp, "mcp__db_query", words(100))
    omp.reply(1_000)
    checked = ask("check", omp, budgets={"tools": 10**9, "connectors": 10**9, "total": 1_000})
    assert (checked["passed"], outcomes(checked)) == (False, ["unknown", "unknown", "pass"])
    assert outcomes(ask("check", omp, budgets={"connectors": 50})) == ["fail"]
    against_itself = ask("check", omp, baseline=ask("breakdown", omp), maxGrowth={"tools": 50, "total": 0})
    assert outcomes(against_itself) == ["unknown", "pass"]


def test_growth_against_a_saved_report(ask, pi):
    pi.turn(1_000)
    baseline = ask("breakdown", pi)
    pi.system({}, [tool("mcp__new__thing")])
    pi.turn(1_100)
    checked = ask("check", pi, baseline=baseline, maxGrowth={"total": 10, "connectors": 500})
    assert outcomes(checked) == ["pass", "fail"]
    assert outcomes(ask("check", pi, baseline=baseline, maxGrowth={"total": 9.9})) == ["fail"]


def test_a_gate_that_checks_nothing_is_refused(ask):
    with pytest.raises(SidecarError, match="Nothing to check"):
        ask("check")
    with pytest.raises(SidecarError, match="go together"):
        ask("check", budgets={"total": 1}, maxGrowth={"total": 1})
