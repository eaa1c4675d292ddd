"""A host's sources, whatever else is on record."""

import pytest

from ctx_sidecar.core.errors import SidecarError
from tests.analysis.builders import words
from tests.support.direct import chat, sources_of

EXPERT = "You are the harbour's expert on tides."
HINT = {"category": "skills", "group": "tides expert", "text": EXPERT}


def breakdown(direct, session, **params):
    return direct.breakdown(session.ref, includeText=True, **params)


def recorded_turn(direct, omp, used=1_000):
    omp.say(f"{EXPERT} When is high water?")
    direct.record(
        omp.record("request", requestId="r1", **chat(f"{EXPERT} When is high water?", system="Help."))
    )
    omp.reply(used)


def test_hints_hold_for_an_earlier_request_of_a_plain_transcript(direct, omp):
    omp.turn(1_000, f"{EXPERT} Read this: high water at noon.")
    omp.turn(1_100)
    file = {
        "category": "conversation",
        "group": "files",
        "text": "high water at noon.",
        "kind": "file",
        "label": "tides.txt",
    }
    direct.record(omp.record("hints", sources=[HINT]), omp.record("hints", sources=[file]))
    parts = breakdown(direct, omp, request="first")["parts"]
    assert [(part["group"], part["kind"], part["label"]) for part in parts] == [
        ("tides expert", "message", "tides expert"),
        ("user messages", "message", "user message"),
        ("files", "file", "tides.txt"),
    ]
    assert direct.usage(omp.ref)["status"] == "current"


@pytest.mark.parametrize(
    ("kind", "fields"), [("hints", {}), ("snapshot", {}), ("snapshot", {"systemPrompt": ["Help."]})]
)
def test_a_recorded_request_is_both_complete_and_hinted(direct, omp, kind, fields):
    direct.record(omp.record(kind, sources=[HINT], **fields))
    recorded_turn(direct, omp)
    answer = breakdown(direct, omp)
    assert (answer["coverage"], sources_of(answer, EXPERT)) == ("complete", [("skills", "tides expert")])


def test_the_later_of_two_hints_wins(direct, omp):
    recorded_turn(direct, omp)
    direct.record(omp.record("hints", sources=[HINT]))
    direct.record(omp.record("hints", sources=[HINT | {"group": "pilot"}]))
    assert sources_of(breakdown(direct, omp), EXPERT) == [("skills", "pilot")]


def test_a_snapshot_of_hints_alone_leaves_the_prompt_known(direct, omp):
    direct.record(omp.record("snapshot", systemPrompt=["Help."], tools=[]))
    direct.record(omp.record("snapshot", sources=[HINT]))
    omp.turn(1_000, EXPERT)
    answer = breakdown(direct, omp)
    assert (sources_of(answer, "Help."), sources_of(answer, EXPERT)[0][0]) == (
        [("systemPrompt", "base prompt")],
        "skills",
    )
    direct.record(omp.record("snapshot", systemPrompt=["Help more."], tools=[]))
    assert direct.usage(omp.ref)["staleReasons"] == ["configChange"]


def test_a_prompt_that_is_first_seen_after_a_turn_is_not_estimated_twice(direct, omp):
    omp.turn(19_000, words(2_000))
    direct.record(omp.record("snapshot", systemPrompt=[words(17_000, "rule")], tools=[]))
    upcoming = breakdown(direct, omp, request="next")
    assert upcoming["categories"][0]["tokens"] == 17_000
    assert upcoming["estimatedTotal"] == pytest.approx(19_000, abs=30)
    omp.compact(omp.say("go on"))
    assert direct.usage_with_next(omp.ref)["next"]["used"] == pytest.approx(17_000, abs=50)


def test_a_hints_record_needs_sources(direct, omp):
    with pytest.raises(SidecarError, match=r"records\[0\]\.sources"):
        direct.record(omp.record("hints"))
