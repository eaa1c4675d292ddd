"""The input falls, and nothing on disk says why."""

import pytest

from tests.analysis.builders import call, compact, words


@pytest.fixture
def pruned(pi):
    pi.say()
    call(pi, "read", words(30_000), used=100, path="old.py")
    call(pi, "read", words(2_000, "new"), used=30_200, path="new.py")
    pi.reply(12_300)
    return pi


def marks(ask, session):
    return [request["marks"] for request in ask("timeline", session)["requests"]]


def test_it_is_marked_and_no_size_is_claimed_for_earlier_parts(ask, pruned):
    assert marks(ask, pruned) == [[], [], ["historyRewritten", "untracedFall"]]
    report = ask("breakdown", pruned, findings=True)
    results = {
        p["label"]: (p["tokens"], p["maybeGone"]) for p in report["parts"] if p["kind"] == "toolResult"
    }
    assert results == {"read old.py": (None, True), "read new.py": (2_000, False)}
    assert (report["coverage"], report["findings"]) == ("partial", [])
    assert report["unattributed"] > 10_000
    assert (
        "earlier parts. Before the input fell, those were above all results of read (30k)"
        in report["leading"][0]["detail"]
    )


def test_the_next_request_starts_from_the_measured_total(ask, direct, pruned):
    pruned.say(words(1_000, "more"))
    expected = direct.usage_with_next(pruned.ref)["next"]["used"]
    assert expected == pytest.approx(13_300, abs=20)
    assert ask("breakdown", pruned, request="next")["estimatedTotal"] == expected


def test_the_doubt_is_not_cast_back_and_ends_with_a_compaction(ask, pruned):
    before = ask("timeline", pruned)["requests"][1]["id"]
    assert ask("breakdown", pruned, request={"id": before})["coverage"] == "complete"
    compact(pruned)
    pruned.reply(100)
    assert ask("breakdown", pruned)["coverage"] == "complete"


def test_a_fall_that_has_a_trace_is_not_one(ask, pi):
    pi.say()
    result = call(pi, "read", words(30_000), used=100)
    pi.reply(30_200)
    pi.add("context_edit", targetId=result, replacement="gone")
    pi.turn(300)
    assert marks(ask, pi) == [[], [], ["historyRewritten"]]


def test_thinking_that_the_model_drops_explains_a_fall(ask, pi):
    pi.set_model("gpt-5")
    pi.say()
    sealed = {"type": "thinking", "thinking": "", "thinkingSignature": '{"encrypted_content":"x"}'}
    pi.reply(
        100, output=20_000, content=[sealed, {"type": "toolCall", "id": "c", "name": "ls", "arguments": {}}]
    )
    pi.result("c", "ls", "a.py")
    pi.reply(20_100)
    pi.turn(200)
    assert marks(ask, pi) == [[], [], []]
