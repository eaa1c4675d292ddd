import pytest

from ctx_sidecar.core.errors import SidecarError
from tests.analysis.builders import Loop, call, compact, labels, tool, turns, words
from tests.support.gemini_session import GeminiSession
from tests.support.pi_session import record


def test_added_removed_and_changed_parts(ask, pi):
    pi.system({}, [tool("grep"), tool("edit")])
    pi.turn(1_000)
    pi.add("message", message={"role": "system", "toolsRemoved": ["grep"], "toolsAdded": [tool("edit", 105)]})
    pi.turn(1_200, words(40))
    diff = ask("diff", pi)
    assert (labels(diff["added"]), labels(diff["removed"])) == (["reply", "user message"], ["grep"])
    [change] = diff["changed"]
    assert (change["after"]["label"], change["after"]["tokens"] - change["before"]["tokens"]) == ("edit", 100)
    assert {item["id"]: item["change"] for item in diff["categories"]}["conversation"] == 41
    assert (diff["unchanged"], diff["compaction"], diff["cacheBreak"]) == (2, None, None)


def test_what_a_compaction_dropped(ask, pi):
    pi.say(words(10))
    call(pi, "read", words(2_000), path="big.py")
    pi.reply(3_000)
    pi.compact(pi.say("go on"), words(30))
    projected = ask("diff", pi, request="next")
    pi.reply(100)
    diff = ask("diff", pi)
    assert "read big.py" in labels(diff["removed"])
    assert diff["compaction"] == projected["compaction"]
    assert diff["compaction"]["tokens"] == sum(part["tokens"] for part in diff["removed"]) > 2_010
    assert diff["compaction"]["summaryTokens"] == 30


def test_a_part_that_the_other_session_does_not_show_is_neither_added_nor_removed(ask, pi, omp):
    pi.turn(1_000, "the same")
    omp.turn(1_000, "the same")
    diff = ask("diff", omp, baseSession=pi.ref)
    assert (diff["before"]["sessionId"], diff["after"]["sessionId"]) == ("s1", "o1")
    assert (diff["added"], diff["removed"], diff["unchanged"]) == ([], [], 1)
    assert diff["categories"][0] == {
        "id": "systemPrompt",
        "before": 3,
        "after": None,
        "change": None,
        "precision": "tokenizer",
    }


@pytest.mark.parametrize("checkpoint", [False, True])
def test_what_a_gemini_compression_dropped(ask, home, workspace, checkpoint):
    gemini = GeminiSession(home, workspace)
    gemini.say("look at the tides")
    gemini.reply(900, calls=[("read_file", {"file_path": "tides.csv"}, words(2_000))])
    gemini.reply(3_000, "Read.")
    gemini.turn(3_100, "keep this")
    gemini.compress(words(30), kept=["keep this", "ok"], checkpoint=checkpoint)
    gemini.turn(1_000, "go on")
    diff = ask("diff", gemini)
    assert "read_file tides.csv" in labels(diff["removed"])
    assert labels(diff["removed"]).count("user message") == 1
    assert diff["compaction"]["tokens"] == sum(part["tokens"] for part in diff["removed"]) > 1_500
    [summary] = [part for part in diff["added"] if part["kind"] == "summary"]
    assert diff["compaction"]["summaryTokens"] == summary["tokens"]
    [loss] = ask("find", gemini, text="tides.csv")["dropped"]
    assert (loss["number"], loss["cause"]) == (4, "compaction")


def test_messages_that_the_provider_keeps_are_not_taken_for_removed(ask):
    def send(name, **body):
        request = record("request", requestId=name, api="openai-responses", model="gpt-4o", body=body)
        ask("record", records=[request, record("usage", requestId=name, usage={"input_tokens": 700})])

    send("r1", input=words(600))
    send("r2", input="more", previous_response_id="resp_1")
    session = Loop(ask)
    diff = ask("diff", session)
    assert (diff["removed"], labels(diff["added"])) == ([], ["user message"])
    assert {item["id"]: item["change"] for item in diff["categories"]}["conversation"] is None
    assert ask("find", session, text="word")["dropped"] == []
    send("r3", input="and more", previous_response_id="resp_2")
    assert ask("diff", session)["removed"] == []


def test_any_two_requests_can_be_compared(ask, pi):
    turns(pi, 1)
    compact(pi)
    second = pi.reply(100)
    turns(pi, 1)
    assert ask("diff", pi, request={"id": second})["compaction"]
    turns(pi, 2)
    assert ask("diff", pi, baseRequest="first")["compaction"]
    assert ask("diff", pi)["compaction"] is None


def test_the_first_request_has_none_before_it(ask, pi):
    pi.turn(1_000)
    with pytest.raises(SidecarError, match="first request"):
        ask("diff", pi)


@pytest.mark.parametrize(
    ("minute", "prompt", "cause", "words_in_it"),
    [
        (1, "You help. It is Monday.", "part", "base prompt (instructions), which changed"),
        (48, "You help.", "idle", "48 minutes"),
        (1, "You help.", "unknown", "the cause is unknown"),
    ],
)
def test_why_the_cache_broke(ask, minute, prompt, cause, words_in_it):
    loop = Loop(ask)
    loop.send(words(2_000), 2_100, cached=2_048, at="2026-01-01T12:00:00Z")
    loop.messages[0] = {"role": "system", "content": prompt}
    loop.send("more", 2_200, cached=0, at=f"2026-01-01T12:{minute:02}:00Z")
    fall = ask("diff", loop)["cacheBreak"]
    assert (fall["before"], fall["after"], fall["cause"]) == (2_048, 0, cause)
    assert words_in_it in fall["text"]
    assert ask("timeline", loop)["requests"][1]["cacheBreak"] == fall


def test_a_difference_beyond_the_cached_prefix_explains_nothing(ask):
    loop = Loop(ask)
    loop.messages.append({"role": "user", "content": words(2_000)})
    loop.send("a last word", 2_100, cached=1_024)
    loop.messages[2] = {"role": "user", "content": "another last word"}
    loop.send("more", 2_200, cached=0)
    assert ask("diff", loop)["cacheBreak"]["cause"] == "unknown"


def test_a_compaction_and_a_new_model_break_the_cache_and_wavering_does_not(ask, pi):
    for cached in (2_944, 2_816):
        pi.say()
        pi.reply(3_000, cached=cached)
    compact(pi)
    pi.reply(1_000, cached=512)
    pi.set_model("gpt-5")
    pi.turn(1_000)
    breaks = [request["cacheBreak"] for request in ask("timeline", pi)["requests"]]
    assert [fall and fall["cause"] for fall in breaks] == [None, None, "compaction", "modelChange"]


def test_a_break_is_what_was_sent_and_not_reread_and_it_has_a_price(ask):
    loop = Loop(ask)
    loop.send("one", 54_000, cached=10_000)
    loop.send("two", 60_000, cached=14_000)
    loop.send("three", 61_000, cached=59_904)
    line = ask("timeline", loop)
    assert [request["marks"] for request in line["requests"]] == [[], ["cacheBreak"], []]
    fall = line["requests"][1]["cacheBreak"]
    # gpt-4o lists at $2.50 a million, and $1.25 from the cache.
    assert (fall["lost"], fall["cost"]["dollars"]) == (40_000, pytest.approx(0.05))
    assert "$0.0500" in fall["text"]


def test_a_provider_that_caches_nothing_has_no_breaks(ask):
    loop = Loop(ask)
    for used in (5_000, 6_000):
        loop.send("again", used)
    assert ask("diff", loop)["cacheBreak"] is None


def test_a_change_of_thinking_level_is_named_as_the_cause(ask, pi):
    for level, cached in (("low", 2_000), ("high", 0)):
        pi.add("thinking_level_change", thinkingLevel=level)
        pi.say()
        pi.reply(3_000, cached=cached)
    fall = ask("diff", pi)["cacheBreak"]
    assert (fall["cause"], "from low to high" in fall["text"]) == ("thinkingLevel", True)


def test_a_compaction_lists_the_users_own_messages_however_small(ask, pi):
    pi.say("never touch billing.py")
    for number in range(12):
        call(pi, "read", words(500 + number))
    pi.reply(1_000)
    compact(pi)
    pi.reply(100)
    [message] = ask("diff", pi, includeText=True)["compaction"]["userMessages"]
    assert (message["text"], message["firstRequest"]) == ("never touch billing.py", 1)
    assert "text" not in ask("diff", pi)["compaction"]["userMessages"][0]


def test_pieces_with_one_name_are_paired_by_their_text(ask):
    loop = Loop(ask)
    loop.messages.append({"role": "system", "content": words(2_000, "rule")})
    loop.send("one", 2_100)
    del loop.messages[0]
    loop.send("two", 2_100)
    diff = ask("diff", loop)
    assert (diff["changed"], [part["tokens"] for part in diff["removed"]]) == ([], [3])
