"""Which figure is the sample, and when it stops being current."""

import pytest

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.model_names import same_model
from tests.support.direct import Direct, chat, verdict
from tests.support.pi_session import now, record

MINE = {"kernel": "mine", "id": "m1"}


def test_the_sample_is_one_requests_input_with_cached_tokens_once(direct, pi):
    pi.say()
    pi.reply(100_000, cached=80_000, output=40_000)
    assert verdict(direct.usage()) == (100_000, [])
    pi.say()
    pi.reply(105_000, output=1000)
    assert verdict(direct.usage()) == (105_000, [])


def test_without_a_sample_there_is_no_figure(direct, pi):
    direct.record(pi.record("state", model="gpt-4o", size=1_000_000))
    pi.say()
    pi.reply(0)
    usage = direct.usage()
    assert (usage["status"], usage["sample"], usage["staleReasons"]) == ("none", None, [])
    assert usage["display"]["text"] == "pi no measurement yet"


@pytest.mark.parametrize(("used", "stop"), [(0, "aborted"), (0, "error"), (0, "stop"), (70_000, "error")])
def test_a_failed_or_unmeasured_turn_leaves_the_last_figure_stale(direct, pi, used, stop):
    pi.turn(50_000)
    pi.say()
    pi.reply(used, stop=stop)
    assert verdict(direct.usage()) == (50_000, ["newTurn"])


def test_an_aborted_request_that_was_measured_is_a_stale_sample(direct, pi):
    pi.turn(50_000)
    pi.say()
    pi.reply(51_000, stop="aborted")
    assert verdict(direct.usage()) == (51_000, ["newTurn"])


def test_bookkeeping_and_side_calls_change_nothing(direct, pi):
    pi.turn(1000)
    pi.add("session_info", name="renamed")
    pi.add("usage", usage={"input": 9})
    pi.add("message", message={"role": "bashExecution", "command": "ls", "excludeFromContext": True})
    pi.add("a_type_from_the_future")
    assert verdict(direct.usage()) == (1000, [])


def test_a_reply_without_usage_does_not_hide_a_compaction(direct, pi):
    pi.compact(pi.turn(150_000))
    pi.turn(0)
    assert verdict(direct.usage()) == (150_000, ["compaction", "newTurn"])


def test_a_model_change_keeps_the_samples_own_model_and_window(direct, pi):
    direct.record(pi.record("state", model="gpt-4o", size=128_000))
    pi.turn(96_000)
    pi.set_model("other")
    direct.record(pi.record("state", model="other", size=1_000_000))
    usage = direct.usage()
    assert (usage["identity"]["model"], usage["staleReasons"]) == ("other", ["modelChange"])
    assert (usage["sample"]["model"], usage["sample"]["size"], usage["sample"]["percent"]) == (
        "gpt-4o",
        128_000,
        75,
    )
    pi.set_model("gpt-4o")
    assert direct.usage()["status"] == "current"


def test_a_later_state_gives_no_window_to_an_earlier_sample(direct, pi):
    turn_began = now()
    pi.turn(1000)
    direct.record(pi.record("state", model="gpt-4o", size=8000))
    assert direct.usage()["sample"]["size"] is None
    direct.record(pi.record("state", model="gpt-4o", size=4000, since=turn_began))
    assert direct.usage()["sample"]["size"] == 4000


def test_a_window_that_the_sample_exceeds_is_not_used(direct, pi):
    direct.record(pi.record("state", model="gpt-4o", size=200_000))
    pi.turn(360_236)
    usage = direct.usage()
    assert (usage["sample"]["size"], usage["sample"]["percent"], usage["assumed"]) == (None, None, None)
    assert [problem["kind"] for problem in usage["problems"]] == ["windowContradicted"]


def test_only_ancestors_of_the_live_leaf_count(direct, pi):
    first = pi.turn(20_000)
    pi.turn(120_000)
    pi.leaf = first
    pi.say("another way")
    assert verdict(direct.usage()) == (20_000, ["newTurn"])


def test_a_state_moves_the_leaf_until_the_transcript_says_otherwise(direct, pi):
    first, second = pi.turn(20_000), pi.turn(120_000)
    assert direct.usage()["identity"]["basis"] == "transcript"
    direct.record(pi.record("state", leafId=first))
    usage = direct.usage()
    assert (verdict(usage), usage["identity"]["leafId"], usage["identity"]["basis"]) == (
        (20_000, []),
        first,
        "kernel",
    )
    pi.leaf = second
    pi.turn(130_000)
    assert verdict(direct.usage()) == (130_000, [])


def test_records_are_ordered_by_their_time_and_not_by_arrival(direct, pi):
    first, second = pi.turn(1000), pi.turn(2000)
    earlier, later = pi.record("state", leafId=second), pi.record("state", leafId=first)
    direct.record(later)
    direct.record(earlier)
    direct.record(earlier, later, earlier)
    assert verdict(direct.usage()) == (1000, [])


def test_a_leaf_that_the_transcript_lacks_makes_the_sample_stale(direct, pi):
    pi.turn(1000)
    direct.record(pi.record("state", leafId="unwritten"))
    assert verdict(direct.usage()) == (1000, ["newTurn"])


def test_a_stated_change_holds_until_the_next_request_is_measured(direct, pi):
    leaf = pi.turn(1000)
    direct.record(pi.record("state", leafId=leaf, changed=["configChange"]))
    assert verdict(direct.usage()) == (1000, ["configChange"])
    pi.turn(1200)
    assert verdict(direct.usage()) == (1200, [])


def test_a_compaction_stated_on_another_branch_does_not_follow_a_switch(direct, pi):
    first, second = pi.turn(1000), pi.turn(2000)
    direct.record(pi.record("state", leafId=second, changed=["compaction", "configChange"]))
    direct.record(pi.record("state", leafId=first))
    assert verdict(direct.usage()) == (1000, ["configChange"])


def test_the_kernels_own_figure_is_a_last_resort_and_is_marked(direct, pi):
    direct.record(pi.record("state", leafId=pi.leaf, model="gpt-4o", size=100_000, kernelUsed=15_000))
    usage = direct.usage()
    assert (verdict(usage), usage["sample"]["source"]) == ((15_000, []), "kernel")
    assert "kernel's estimate" in usage["display"]["text"]
    pi.say()
    assert verdict(direct.usage()) == (15_000, ["newTurn"])
    direct.record(pi.record("state", leafId=pi.reply(17_000), kernelUsed=99_000))
    assert verdict(direct.usage()) == (17_000, [])


def test_the_branch_id_holds_while_a_long_branch_grows(direct, pi, workspace):
    first = pi.turn(1000)
    trunk = direct.usage()["identity"]["branchId"]
    pi.turn(2000)
    direct.record(pi.record("state", leafId=first))
    switched = direct.usage()["identity"]["branchId"]
    assert switched != trunk
    pi.leaf = first
    for _ in range(3):
        pi.append(b"".join(pi.entry("label") for _ in range(150)))
        pi.compact(pi.turn(3000))
        assert Direct(workspace).usage()["identity"]["branchId"] == switched


def test_a_switch_that_nobody_saw_still_changes_the_branch_id(direct, pi):
    first = pi.turn(1000)
    pi.turn(2000)
    before = direct.usage()["identity"]["branchId"]
    pi.leaf = first
    pi.append(b"".join(pi.entry("label") for _ in range(300)))
    assert direct.usage()["identity"]["branchId"] != before


def test_an_expected_leaf_matches_across_bookkeeping_only(direct, pi):
    old, leaf = pi.turn(1000), pi.turn(2000)
    label = pi.add("label")
    for expected in (leaf, label):
        assert direct.usage(expect={"leafId": expected, "model": "gpt-4o"})["status"] == "current"
    with pytest.raises(SidecarError) as refusal:
        direct.usage(expect={"leafId": old})
    assert (refusal.value.kind, refusal.value.details["expected"]) == ("identityMismatch", {"leafId": old})


def test_records_alone_make_a_session_with_branches(direct):
    for name, used, parent in (("a", 100, None), ("b", 200, None), ("c", 150, "a")):
        before = direct.usage(MINE)["identity"]["branchId"] if parent else None
        direct.record(record("request", requestId=name, parentRequestId=parent, **chat("hi")))
        if parent:
            assert verdict(direct.usage(MINE)) == (100, ["newTurn"])
            assert direct.usage(MINE)["identity"]["branchId"] != before
        direct.record(record("usage", requestId=name, usage={"prompt_tokens": used}))
    assert verdict(direct.usage(MINE)) == (150, [])
    direct.record(record("state", leafId="b"))
    assert verdict(direct.usage(MINE)) == (200, [])


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("claude-opus-4[1m]", "claude-opus-4-20250514", True),
        ("openai/gpt-4o", "gpt-4o-2024-08-06", True),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
        ("gpt-4o", "gpt-4o-mini", False),
        ("claude-opus-4", "claude-opus-4-5", False),
    ],
)
def test_names_of_one_model(one, other, same):
    assert same_model(one, other) == same_model(other, one) == same
