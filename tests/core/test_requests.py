"""Which request a breakdown describes, and what hosts can add to it."""

import pytest

from ctx_sidecar.core.errors import SidecarError
from tests.support.direct import chat, sources_of, tokens_by_category, verdict
from tests.support.pi_session import record

MINE = {"kernel": "mine", "id": "m1"}


def recorded_turn(direct, session, name, used, *texts, **options):
    direct.record(
        session.record("request", requestId=name, leafId=session.say(texts[-1]), **chat(*texts, **options))
    )
    return session.reply(used) if used else None


def described(breakdown):
    return breakdown["request"]["id"], breakdown["request"]["state"], breakdown["total"]


def test_each_way_to_pick_a_request(direct, omp):
    recorded_turn(direct, omp, "r1", 100, "one")
    recorded_turn(direct, omp, "r2", 200, "one", "ok", "two")
    recorded_turn(direct, omp, "r3", None, "one", "ok", "two", "ok", "three")
    assert described(direct.breakdown()) == ("r3", "pending", None)
    assert described(direct.breakdown(request="answered")) == ("r2", "answered", 200)
    assert described(direct.breakdown(request="first")) == ("r1", "answered", 100)
    assert described(direct.breakdown(request={"id": "r2"})) == ("r2", "answered", 200)
    assert described(direct.breakdown(request="next")) == ("next", "projected", None)
    direct.record(omp.record("end", requestId="r3", outcome="failed"))
    assert described(direct.breakdown()) == ("r3", "failed", None)
    with pytest.raises(SidecarError, match="'r9'"):
        direct.breakdown(request={"id": "r9"})


def test_requests_of_an_abandoned_branch_are_gone(direct, omp):
    first = recorded_turn(direct, omp, "r1", 100, "one")
    recorded_turn(direct, omp, "r2", 200, "one", "ok", "two")
    recorded_turn(direct, omp, "r3", None, "one", "ok", "two", "ok", "three")
    direct.record(omp.record("state", leafId=first))
    assert (described(direct.breakdown()), verdict(direct.usage())) == (("r1", "answered", 100), (100, []))
    omp.leaf = first
    omp.add("label")
    assert described(direct.breakdown()) == ("r1", "answered", 100)


def test_a_reused_response_id_does_not_tie_a_reply_to_an_old_request(direct, omp):
    for name, used in (("r1", 100), ("r2", 200)):
        omp.say()
        direct.record(omp.record("request", requestId=name, **chat(name)))
        direct.record(omp.record("usage", requestId=name, responseId="same", usage={"input": used}))
        omp.reply(used, responseId="same")
    assert described(direct.breakdown(request="first")) == ("r1", "answered", 100)
    assert described(direct.breakdown()) == ("r2", "answered", 200)


def test_part_ids_hold_from_one_request_to_the_next(direct, omp):
    recorded_turn(direct, omp, "r1", 100, "one", system="Be brief.", tools=[("grep", "Search.")])
    before = {part["text"]: part["id"] for part in direct.breakdown(includeText=True)["parts"]}
    recorded_turn(direct, omp, "r2", 200, "one", "ok", "one", system="Be brief.", tools=[("grep", "Search.")])
    after = direct.breakdown(includeText=True)["parts"]
    assert set(before.values()) < {part["id"] for part in after}
    assert len({part["id"] for part in after}) == len(after)
    assert direct.ask("context/partText", {"requestId": "r2", "partId": before["one"]}) == {"text": "one"}


def test_detail_trims_the_answer_but_not_its_figures(direct, omp):
    recorded_turn(direct, omp, "r1", 100, "one", tools=[("grep", "Search.")])
    whole, groups, categories = (direct.breakdown(detail=d) for d in ("parts", "groups", "categories"))
    assert tokens_by_category(whole) == tokens_by_category(groups) == tokens_by_category(categories)
    assert groups["parts"] == categories["parts"] == categories["categories"][1]["groups"] == []
    assert [group["id"] for group in groups["categories"][1]["groups"]] == ["grep"]
    assert all("text" not in part for part in whole["parts"])


def test_source_hints_beat_markers_and_count_nothing_twice(direct, omp):
    expert = "You review contracts.\n<skills>\n- x: looks like a listing\n</skills>\nCite clauses."
    options = {
        "system": f"Base.\n\n{expert}\n\nEnd.",
        "tools": [("lookup", "Finds a clause."), ("ls", "Lists.")],
    }
    hints = [
        {"category": "skills", "group": "lawyer", "text": expert},
        {"category": "skills", "group": "tone", "text": "Write plainly."},
        {"category": "connectors", "group": "clauses", "tool": "lookup"},
    ]
    request = chat("Write plainly. Now my question.", **options)
    direct.record(omp.record("request", requestId="r1", sources=hints, **request))
    breakdown = direct.breakdown(includeText=True)
    assert (
        sources_of(breakdown, "looks like a listing")
        == sources_of(breakdown, "Cite")
        == [("skills", "lawyer")]
    )
    assert sources_of(breakdown, "Write plainly.") == [("skills", "tone")]
    assert sources_of(breakdown, "my question") == [("conversation", "user messages")]
    assert sources_of(breakdown, "Finds a clause.") == [("connectors", "clauses")]
    assert sources_of(breakdown, "Lists.") == [("tools", "ls")]
    system = [part["text"] for part in breakdown["parts"] if part["source"] == "messages[0]"]
    assert "".join(system) == options["system"]


def snapshot(session, *tools):
    definitions = [{"name": name, "description": f"About {name}.", "parameters": {}} for name in tools]
    return session.record("snapshot", systemPrompt=["Be brief."], tools=definitions)


def test_a_snapshot_describes_later_requests_and_never_an_earlier_one(direct, omp):
    omp.turn(100)
    direct.record(snapshot(omp, "grep"))
    earlier = direct.breakdown()
    assert (earlier["request"]["origin"], tokens_by_category(earlier)["tools"]) == ("transcript", None)
    omp.turn(200)
    later = direct.breakdown(includeText=True)
    assert (later["request"]["origin"], later["coverage"]) == ("snapshot", "partial")
    assert sources_of(later, "About grep.") == [("tools", "grep")]
    assert sources_of(later, "hello") == [("conversation", "user messages")] * 2


def test_a_snapshot_with_other_tools_turns_the_sample_stale(direct, omp):
    direct.record(snapshot(omp, "grep"))
    omp.turn(100)
    direct.record(snapshot(omp, "grep"))
    assert verdict(direct.usage()) == (100, [])
    direct.record(snapshot(omp, "grep", "deploy"))
    assert verdict(direct.usage()) == (100, ["configChange"])
    assert sources_of(direct.breakdown(includeText=True), "deploy") == []
    assert sources_of(direct.breakdown(request="next", includeText=True), "About deploy") == [
        ("tools", "deploy")
    ]


def test_next_is_the_measured_total_plus_what_came_since(direct, omp):
    omp.say()
    omp.reply(20_000, "word " * 100)
    after_reply = direct.usage_with_next()
    assert after_reply["sample"]["used"] == 20_000
    assert after_reply["next"]["used"] == pytest.approx(20_100, abs=10)
    omp.say("word " * 1000)
    assert direct.usage_with_next()["next"]["used"] == pytest.approx(21_100, abs=15)


def test_next_is_counted_afresh_after_a_compaction(direct, omp):
    recorded_turn(direct, omp, "r1", 99_999, "word " * 5000, system="rule " * 300)
    omp.compact(omp.leaf, "gist " * 50)
    usage = direct.usage_with_next()
    assert usage["next"]["used"] == pytest.approx(360, abs=20)
    assert usage["sample"]["used"] == 99_999


def test_next_keeps_what_the_transcript_never_showed(direct, omp):
    omp.turn(20_000, "word " * 5000)
    omp.compact(omp.leaf, "gist " * 50)
    assert direct.usage_with_next()["next"]["used"] == pytest.approx(15_050, abs=20)


def test_without_a_transcript_next_uses_the_replys_reported_size(direct):
    direct.record(record("request", requestId="r1", **chat("hello")))
    direct.record(record("usage", requestId="r1", usage={"prompt_tokens": 500, "completion_tokens": 40}))
    assert direct.usage_with_next(MINE)["next"]["used"] == pytest.approx(544, abs=2)
    direct.record(record("state", changed=["compaction"]))
    assert direct.usage_with_next(MINE)["next"] is None


@pytest.mark.parametrize(("stated", "expected"), [({}, 55), ({"tokensAfter": 12_000}, 12_000)])
def test_a_total_that_nothing_explains_is_not_carried_over_a_compaction(direct, omp, stated, expected):
    omp.add("compaction", summary="gist " * 25, firstKeptEntryId=omp.turn(150_000), **stated)
    assert direct.usage_with_next()["next"]["used"] == pytest.approx(expected, abs=20)


def test_a_snapshot_taken_in_mid_flight_does_not_explain_that_request(direct, omp):
    direct.record(snapshot(omp, "grep"))
    omp.say()
    direct.record(snapshot(omp, "deploy"))
    omp.reply(100)
    assert [group["id"] for group in direct.breakdown()["categories"][1]["groups"]] == ["grep"]
    assert verdict(direct.usage()) == (100, ["configChange"])


def test_a_snapshot_without_tools_says_nothing_of_them(direct, omp):
    direct.record(snapshot(omp, "grep"))
    omp.turn(100)
    direct.record(omp.record("snapshot", systemPrompt=["Be brief."]))
    assert verdict(direct.usage()) == (100, [])


def test_a_body_in_another_apis_form_is_unknown_and_not_zero(direct):
    direct.record(record("request", requestId="r1", api="openai-chat", model="gpt-4o", body={"input": "hi"}))
    breakdown = direct.breakdown(MINE)
    assert (breakdown["coverage"], set(tokens_by_category(breakdown).values())) == ("partial", {None})
