"""Which of Codex's figures is the sample, and when it still holds."""

import pytest

from tests.support.codex_session import CodexSession
from tests.support.direct import verdict

READ = [("c1", "exec_command", {"cmd": "ls"})]


@pytest.fixture(params=["new", "old"])
def codex(request, home, workspace):
    return CodexSession(home, workspace, old=request.param == "old")


@pytest.fixture
def new(home, workspace):
    return CodexSession(home, workspace)


@pytest.fixture
def old(home, workspace):
    return CodexSession(home, workspace, old=True)


def test_the_lifetime_counter_is_not_the_context(direct, codex):
    for used in [220_000] * 5 + [18_000]:
        codex.turn(used)
    assert verdict(direct.usage(codex.ref)) == (18_000, [])


def test_cached_input_counts_once_and_output_not_at_all(direct, codex):
    codex.say()
    codex.reply(100_000, cached=80_000, output=40_000)
    assert verdict(direct.usage(codex.ref)) == (100_000, [])


def test_each_sample_keeps_its_own_window(direct, codex):
    codex.turn(50_000)
    codex.set_model("gpt-5-small", 128_000)
    codex.say()
    usage = direct.usage(codex.ref)
    assert (usage["sample"]["size"], usage["staleReasons"]) == (258_400, ["modelChange", "newTurn"])
    codex.reply(64_000)
    sample = direct.usage(codex.ref)["sample"]
    assert (sample["model"], sample["size"], sample["percent"]) == ("gpt-5-small", 128_000, 50)


def test_a_reply_has_its_turns_window_before_its_count_is_written(direct, new):
    new.turn(50_000)
    new.set_model("gpt-5-small", 128_000)
    new.say()
    new.repeat_count()
    new.item("function_call", call_id="c1", name="exec_command", arguments="{}")
    new.add("token_usage_record", {"model": new.model, "usage": {"input_tokens": 64_000}})
    usage = direct.usage(new.ref)
    assert (verdict(usage), usage["sample"]["size"], usage["activity"]) == ((64_000, []), 128_000, "working")


def test_the_percentage_has_no_hidden_baseline(direct, home, workspace):
    codex = CodexSession(home, workspace, window=38_000)
    codex.turn(14_900)
    assert round(direct.usage(codex.ref)["sample"]["percent"]) == 39


@pytest.mark.parametrize(
    ("model", "window", "doubted"),
    [("my-llama", 258_400, True), ("my-llama", 95_000, False), ("gpt-5.5", 258_400, False)],
)
def test_the_fallback_window_is_reported_with_a_note(direct, home, workspace, model, window, doubted):
    codex = CodexSession(home, workspace, model=model, window=window)
    codex.turn(1000)
    usage = direct.usage(codex.ref)
    assert usage["sample"]["size"] == window
    assert [problem["kind"] for problem in usage["problems"]] == ["windowInDoubt"] * doubted


def test_a_repeated_usage_event_is_not_a_new_request(direct, codex):
    codex.turn(1000)
    codex.say()
    codex.repeat_count()
    assert verdict(direct.usage(codex.ref)) == (1000, ["newTurn"])


def test_two_requests_of_equal_size_are_both_samples(direct, codex):
    codex.turn(1000)
    first = direct.usage(codex.ref)["sample"]["requestId"]
    codex.turn(1000)
    usage = direct.usage(codex.ref)
    assert verdict(usage) == (1000, [])
    assert usage["sample"]["requestId"] != first


@pytest.mark.parametrize("mid_turn", [False, True])
def test_neither_the_compaction_call_nor_its_zero_event_is_a_sample(direct, codex, mid_turn):
    codex.say()
    codex.reply(150_000, calls=READ if mid_turn else ())
    if mid_turn:
        codex.result("c1", "a.txt")
    codex.compact(151_000, mid_turn=mid_turn)
    assert verdict(direct.usage(codex.ref)) == (150_000, ["compaction"] + ["newTurn"] * mid_turn)
    codex.turn(9000)
    assert verdict(direct.usage(codex.ref)) == (9000, [])


def test_a_summary_is_no_sample_even_before_its_compaction_is_written(direct, new):
    new.turn(150_000)
    new.event("task_started")
    new.message("assistant", "What happened so far.")
    new.usage(151_000)
    assert verdict(direct.usage(new.ref)) == (150_000, ["newTurn"])


def test_an_unnamed_compaction_call_is_known_by_its_summary(direct, old):
    old.turn(150_000)
    old.message("assistant", "What happened so far.")
    old.compact(151_000, "A preface.\nWhat happened so far.", mid_turn=True)
    assert verdict(direct.usage(old.ref)) == (150_000, ["compaction"])


def test_a_compaction_by_the_provider_does_not_take_the_sample_before_it(direct, codex):
    codex.say()
    codex.message("assistant", "ok")
    codex.usage(150_000)
    codex.add("compacted", {"message": "", "replacement_history": []})
    assert verdict(direct.usage(codex.ref)) == (150_000, ["compaction"])


@pytest.mark.parametrize("end", [{"error": {"message": "no room"}}, {}, {"type": "turn_aborted"}])
def test_a_turn_that_got_no_answer_leaves_the_last_figure_stale(direct, codex, end):
    codex.turn(1000)
    codex.say()
    codex.count({"input_tokens": 0, "total_tokens": codex.window})
    codex.add("event_msg", {"type": "task_complete"} | end)
    usage = direct.usage(codex.ref)
    assert verdict(usage) == (1000, ["newTurn"])
    assert (usage["activity"], usage["latestRequest"]["state"]) == ("idle", "failed")


@pytest.mark.parametrize("begun", [False, True])
def test_an_interrupted_request_is_not_answered(direct, codex, begun):
    codex.say()
    pending = direct.usage(codex.ref)["latestRequest"]
    if begun:
        codex.item("reasoning", encrypted_content="abcd")
    codex.message("user", "<turn_aborted>Stopped.</turn_aborted>")
    codex.event("turn_aborted")
    assert direct.usage(codex.ref)["latestRequest"] == pending | {"state": "failed"}


def test_a_request_keeps_its_id_from_pending_to_answered(direct, codex):
    codex.say()
    pending = direct.usage(codex.ref)
    assert (pending["activity"], pending["latestRequest"]["state"]) == ("working", "pending")
    codex.item("reasoning", encrypted_content="abcd")
    assert direct.usage(codex.ref)["latestRequest"] == pending["latestRequest"]
    codex.reply(1000)
    assert direct.usage(codex.ref)["sample"]["requestId"] == pending["latestRequest"]["id"]


def test_no_request_is_pending_until_every_call_has_its_result(direct, codex):
    codex.say()
    codex.reply(1000, calls=[*READ, ("c2", "exec_command", {})])
    codex.result("c1", "one")
    assert direct.usage(codex.ref)["latestRequest"]["state"] == "answered"
    codex.result("c2", "two")
    assert direct.usage(codex.ref)["latestRequest"]["state"] == "pending"


def test_a_count_written_after_the_tools_ran_belongs_to_their_call(direct, old):
    old.say()
    old.item("function_call", call_id="c1", name="shell", arguments="{}")
    old.result("c1", "a.txt")
    old.usage(1000)
    assert verdict(direct.usage(old.ref)) == (1000, ["newTurn"])


def test_a_count_written_before_its_items_belongs_to_them(direct, old):
    old.say()
    old.usage(1000)
    old.message("assistant", "ok")
    assert verdict(direct.usage(old.ref)) == (1000, [])


def test_a_model_chosen_in_mid_turn_outlives_the_old_models_replies(direct, new):
    new.say()
    new.event("thread_settings_applied", thread_settings={"model": "gpt-6-luna"})
    new.reply(1000, calls=READ)
    new.result("c1", "a.txt")
    new.reply(2000)
    usage = direct.usage(new.ref)
    assert (verdict(usage), usage["identity"]["model"]) == ((2000, ["modelChange"]), "gpt-6-luna")


def test_a_rollback_does_not_undo_a_compaction(direct, old):
    old.turn(1000, "first")
    old.turn(2000, "second")
    old.compact(2100, kept=["first", "second"])
    old.revert()
    assert verdict(direct.usage(old.ref)) == (1000, ["compaction"])
    old.turn(500)
    assert "conversation" in [gap["category"] for gap in direct.breakdown(old.ref)["missing"]]


def test_unknown_rows_and_wrong_types_leave_the_figure_as_it_is(direct, codex):
    codex.turn(1000)
    codex.add("novelty", {"type": "token_count"})
    for kind in ("event_msg", "turn_context", "response_item"):
        for payload in (
            None,
            [],
            {"type": ["token_count"]},
            {"type": "token_count", "info": 7},
            {"model": {}},
        ):
            codex.add(kind, payload)
        # An item is sent to the model, whatever it is.
        assert verdict(direct.usage(codex.ref)) == (1000, ["inDoubt"] if kind == "response_item" else [])
    assert direct.breakdown(codex.ref)["total"] == 1000
