import random

import pytest

from ctx_sidecar.view.session_view import SessionView
from tests.analysis.builders import Loop, call, compact, turns, words
from tests.support.direct import chat
from tests.support.pi_session import record


def column(line, field):
    return [request[field] for request in line["requests"]]


def test_twenty_requests_that_start_at_32_and_grow_by_435(ask):
    loop = Loop(ask)
    for number in range(20):
        loop.send(f"question {number}", 32 + 435 * number, size=20_000)
    line = ask("timeline", loop)
    assert round(line["growthFactor"]) == 259
    assert line["sent"] == line["requests"][-1]["sentSoFar"] == 83_290
    assert column(line, "change") == [None] + [435] * 19
    # From 8,297 it is 6,703 to the warning at 15,000, and 11,703 to the window.
    assert line["forecast"] == {
        "growthPerTurn": 435,
        "turnsSeen": 10,
        "turnsToWarning": 15,
        "turnsToWindow": 26,
        "turnsToCompaction": None,
    }


def test_a_tool_loop_is_one_turn_and_a_forecast_needs_four(ask, pi):
    for turn in range(4):
        assert ask("timeline", pi)["forecast"] is None
        pi.say()
        call(pi, "read", "text", used=1_000 * turn + 500)
        pi.reply(1_000 * turn + 900)
    line = ask("timeline", pi)
    assert column(line, "turn") == [1, 1, 2, 2, 3, 3, 4, 4]
    assert line["forecast"]["growthPerTurn"] == 1_000
    assert (line["window"], line["windowIsAssumed"]) == (128_000, True)


@pytest.mark.parametrize("event", [compact, lambda session: session.set_model("gpt-5")])
def test_no_forecast_rests_on_turns_before_a_compaction_or_on_another_model(ask, pi, event):
    for used in range(1_000, 7_000, 1_000):
        pi.turn(used)
    assert ask("timeline", pi)["forecast"]
    event(pi)
    assert ask("timeline", pi)["forecast"] is None


def test_the_warning_comes_before_the_kernels_own_compaction(ask, pi):
    ask("record", records=[pi.record("state", model="gpt-4o", size=100_000, compactAt=20_000)])
    for used in (1_000, 2_000, 3_000, 4_000):
        pi.turn(used)
    line = ask("timeline", pi)
    assert (line["warningAt"], line["forecast"]["turnsToWarning"], line["forecast"]["turnsToWindow"]) == (
        15_000,
        11,
        96,
    )
    assert (line["compactAt"], line["forecast"]["turnsToCompaction"]) == (20_000, 16)
    outlook = ask("panel", pi)["chart"]["summary"][3]
    assert outlook.endswith("11 turns until the warning at 15,000, 16 turns until the compaction at 20,000.")


def test_recording_that_begins_in_mid_session_leaves_earlier_growth_known(ask, omp):
    omp.say()
    omp.reply(1_000, calls=[("c1", "read", {})])
    omp.result("c1", "read", words(500))
    omp.reply(1_600, "done")
    omp.say("more")
    sent = chat("hello", "ok", "more", system=words(900))
    sent["body"]["messages"][3:3] = [
        {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "read", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "c1", "content": words(500)},
    ]
    ask("record", records=[omp.record("request", requestId="r", **sent)])
    omp.reply(1_700)
    assert column(ask("timeline", omp), "grew")[1][0] == {
        "category": "conversation",
        "group": "read",
        "tokens": 501,
    }


def test_marks_failures_and_abandoned_branches(ask, pi):
    fork = pi.turn(1_000)
    pi.turn(99_000)
    pi.leaf = fork
    pi.say()
    pi.reply(0, stop="error")
    pi.set_model("gpt-5")
    pi.turn(2_000)
    compact(pi)
    pi.reply(500)
    line = ask("timeline", pi)
    assert column(line, "input") == [1_000, None, 2_000, 500]
    assert column(line, "change") == [None, None, 1_000, -1_500]
    assert column(line, "marks") == [[], [], ["modelChange"], ["compaction"]]
    assert line["sent"] == 3_500


def test_a_compaction_that_only_a_record_tells_of_is_marked(ask):
    loop = Loop(ask)
    loop.send("one", 900)
    ask("record", records=[record("state", changed=["compaction"])])
    loop.send("two", 880)
    assert column(ask("timeline", loop), "marks") == [[], ["compaction"]]


def test_one_early_read_outweighs_a_larger_late_one(ask, pi):
    pi.say()
    call(pi, "read", words(1_000), path="early.py")
    pi.reply(1_000)
    turns(pi, 7)
    call(pi, "read", words(3_000, "late"), path="late.py")
    pi.reply(1_000)
    turns(pi, 1)
    line = ask("timeline", pi, top=2)
    carried = [
        (item["part"]["label"], item["requests"], item["tokens"], item["exact"]) for item in line["carried"]
    ]
    assert carried == [("read early.py", 10, 10_000, True), ("read late.py", 1, 3_000, True)]
    assert [grew and grew[0]["group"] for grew in column(line, "grew")[:3]] == [None, "read", "user messages"]


def test_carrying_ends_at_the_compaction_that_drops_a_part_and_goes_on_for_the_prompt(ask, pi):
    pi.say()
    call(pi, "read", words(1_000), path="a.py")
    turns(pi, 3)
    compact(pi)
    turns(pi, 5)
    carried = {
        item["part"]["label"]: item["requests"]
        for item in ask("timeline", pi, top=99)["carried"]
        if item["tokens"] > 20
    }
    assert (carried["read a.py"], carried["base prompt"]) == (2, 8)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("has_transcript", [True, False])
def test_carried_cost_equals_the_sum_over_every_rebuilt_request_less_each_first_sending(
    ask, pi, seed, has_transcript
):
    chance, loop = random.Random(seed), Loop(ask)
    for number in range(12):
        text = f"{number} {words(chance.randint(1, 50))}"
        if not has_transcript:
            loop.send(text, 1_000 + number)
            continue
        if chance.random() < 0.2:
            compact(pi)
        pi.say(text)
        for _ in range(chance.randint(0, 2)):
            call(pi, "bash", words(chance.randint(1, 99)))
        pi.reply(1_000, text)
    session = pi if has_transcript else loop
    line = ask("timeline", session, top=999)
    requests = [ask("breakdown", session, request={"id": name}) for name in column(line, "id")]
    sent_once = sum(
        {part["id"]: part["tokens"] for request in requests for part in request["parts"]}.values()
    )
    counted = sum(request["counted"] for request in requests)
    assert sum(item["tokens"] for item in line["carried"]) == counted - sent_once
    assert all(item["exact"] for item in line["carried"])
    for top in (0, 1, 5, 2):
        assert ask("timeline", session, top=top)["carried"] == line["carried"][:top]


def test_a_long_session_is_rebuilt_twice_a_stretch_and_not_once_a_request(ask, pi, monkeypatch):
    for _ in range(3):
        turns(pi, 20)
        compact(pi)
    rebuilt, count = [], SessionView.count
    monkeypatch.setattr(SessionView, "count", lambda *given: rebuilt.append(1) or count(*given))
    assert len(ask("timeline", pi)["requests"]) == 60
    assert len(rebuilt) <= 2 * 3 + 1


def carried_words(line):
    return {item["part"]["id"]: item["part"] for item in line["carried"] if item["part"]["tokens"] > 400}


def test_far_back_parts_are_estimated_and_marked_until_their_request_is_opened(ask, pi):
    for word in ("old", "new"):
        compact(pi)
        pi.turn(250_000, words(500, word))
        pi.turn(251_000)
    line = ask("timeline", pi)
    by_request = {part["firstRequest"]: part for part in carried_words(line).values()}
    assert (by_request[1]["precision"], by_request[1]["tokenizer"]) == (
        "estimate",
        "estimate from the characters",
    )
    assert (by_request[3]["precision"], by_request[3]["tokens"]) == ("tokenizer", 500)
    ask("breakdown", pi, request={"id": line["requests"][0]["id"]})
    counts = {(part["precision"], part["tokens"]) for part in carried_words(ask("timeline", pi)).values()}
    assert counts == {("tokenizer", 500)}


def test_without_a_transcript_each_part_is_traced_to_its_request(ask):
    loop = Loop(ask)
    for number in range(32):
        loop.send(words(900) if number == 5 else f"question {number}", 1_000 + number)
    line = ask("timeline", loop, top=99)
    heaviest = line["carried"][0]
    assert (heaviest["tokens"], heaviest["requests"], heaviest["exact"]) == (23_400, 26, True)
    assert all(item["exact"] for item in line["carried"])
    assert line["requests"][5]["grew"][0]["tokens"] == 900
    assert all(request["grew"] for request in line["requests"][1:])


@pytest.mark.parametrize(
    ("page", "numbers"),
    [
        ({"limit": 3}, [8, 9, 10]),
        ({"limit": 3, "before": 8}, [5, 6, 7]),
        ({"limit": 5, "before": 3}, [1, 2]),
        ({"before": 4}, [1, 2, 3]),
        ({"before": 1}, []),
        ({"limit": 2, "before": 99}, [9, 10]),
    ],
)
def test_a_page_keeps_the_sessions_numbers_and_sums(ask, pi, page, numbers):
    turns(pi, 5)
    compact(pi)
    turns(pi, 5)
    whole = ask("timeline", pi)
    assert whole["requestCount"] == 10
    assert ask("timeline", pi, **page) == whole | {"requests": [whole["requests"][n - 1] for n in numbers]}


def test_resending_is_priced_by_what_each_request_had_in_the_cache(ask):
    loop = Loop(ask)
    loop.send(words(1_000), 1_000)
    assert ask("timeline", loop)["carried"] == []
    for used, cached in ((2_000, 1_000), (3_000, 0), (4_000, 1_500)):
        loop.send(f"question {used}", used, cached=cached)
    first = ask("timeline", loop)["carried"][0]
    # gpt-4o lists at $2.50 a million, and $1.25 from the cache: one hit, one miss, and half a hit.
    assert (first["requests"], first["tokens"]) == (3, 3_000)
    assert first["cost"] == {"dollars": pytest.approx((1.25 + 2.5 + 1.875) / 1_000), "source": "catalog"}


def test_resending_to_a_model_of_unknown_price_has_no_cost(ask, pi):
    pi.turn(1_000, words(500))
    turns(pi, 1)
    pi.set_model("home-made")
    turns(pi, 1)
    first = ask("timeline", pi)["carried"][0]
    assert (first["tokens"], first["cost"]) == (1_000, None)
