"""What holds for every kernel. A new one joins with a builder in tests/support/builders.py."""

from contextlib import closing

import pytest

from ctx_sidecar import kernels
from tests.support.builders import (
    BUILDERS,
    TOOL,
    ClaudeCode,
    CopilotCli,
    GeminiCli,
    Kilo,
    KimiCode,
    Opencode1,
    Opencode2,
    RecordsOnly,
)
from tests.support.direct import Direct, verdict

# The steps that a kernel cannot express, and why.
CANNOT = {
    (GeminiCli, "name a model ahead of its reply"): "only a reply names its model",
    (Opencode1, "tear a line"): "SQLite shows a row whole or not at all",
    (Opencode2, "tear a line"): "SQLite shows a row whole or not at all",
    (Kilo, "tear a line"): "SQLite shows a row whole or not at all",
    (RecordsOnly, "rewrite in place"): "a record is never changed once it is stored",
    (RecordsOnly, "delete the transcript"): "it has no transcript",
}


@pytest.fixture(params=BUILDERS, ids=lambda kind: kind.__name__)
def builder(request, home, workspace):
    with closing(request.param(home, workspace)) as builder:
        yield builder


def needs(builder, step):
    if reason := CANNOT.get((type(builder), step)):
        pytest.skip(f"{type(builder).__name__} cannot {step}: {reason}")


def times_sent(direct, builder, *texts):
    """How often each text stands in the breakdown of the last measured request."""
    parts = direct.breakdown(builder.ref, includeText=True)["parts"]
    return [sum(part["text"].count(text) for part in parts) for text in texts]


def test_every_kernel_has_a_builder():
    assert {kind.kernel for kind in BUILDERS} == {*kernels.NAMES, RecordsOnly.kernel}


def test_a_session_is_found_from_its_workspace_and_from_no_other(builder, direct, home):
    builder.turn(1000)
    usage = direct.usage()
    assert (usage["identity"]["kernel"], usage["identity"]["sessionId"]) == (builder.kernel, builder.id)
    assert verdict(usage) == (1000, [])
    assert [session["id"] for session in direct.ask("context/sessions", {})["sessions"]] == [builder.id]
    (home / "elsewhere").mkdir()
    assert Direct(home / "elsewhere").usage()["identity"] is None


def test_the_sample_is_the_input_of_the_last_request(builder, direct):
    builder.turn(1000, "first words")
    builder.turn(2000, "second words")
    usage = direct.usage(builder.ref)
    assert (verdict(usage), usage["status"], usage["activity"]) == ((2000, []), "current", "idle")
    assert usage["problems"] == []
    assert direct.breakdown(builder.ref)["total"] == 2000
    assert times_sent(direct, builder, "first words", "second words") == [1, 1]


def test_a_pending_turn_makes_the_sample_stale(builder, direct):
    builder.turn(1000)
    builder.say("and then?")
    usage = direct.usage(builder.ref)
    assert (verdict(usage), usage["status"], usage["activity"]) == ((1000, ["newTurn"]), "stale", "working")
    builder.reply(2000)
    assert verdict(direct.usage(builder.ref)) == (2000, [])


def test_a_tool_call_and_its_result_are_counted_once(builder, direct):
    builder.say("How deep is it?")
    builder.call_tool(1000, "seven fathoms")
    builder.reply(2000)
    assert times_sent(direct, builder, "the north pier", "seven fathoms") == [1, 1]
    breakdown = direct.breakdown(builder.ref, includeText=True)
    call, result = (part for part in breakdown["parts"] if part["toolCallId"])
    assert (call["kind"], result["kind"]) == ("toolCall", "toolResult")
    assert call["group"] == result["group"] == TOOL
    assert (call["toolCallId"], "seven fathoms" in result["text"]) == (result["toolCallId"], True)
    assert min(call["tokens"], result["tokens"]) > 0
    assert breakdown["counted"] == sum(part["tokens"] for part in breakdown["parts"])
    assert (breakdown["total"], breakdown["unattributed"]) == (2000, 2000 - breakdown["counted"])


def test_a_rewind_leaves_the_turn_and_its_figure_behind(builder, direct):
    builder.turn(1000, "kept words")
    builder.turn(9000, "undone words")
    before = direct.usage(builder.ref)
    builder.rewind()
    builder.say("new words")
    assert verdict(direct.usage(builder.ref)) == (1000, ["newTurn"])
    builder.reply(2000)
    after = direct.usage(builder.ref)
    assert (verdict(before), verdict(after)) == ((9000, []), (2000, []))
    assert after["identity"]["branchId"] != before["identity"]["branchId"]
    assert times_sent(direct, builder, "kept words", "undone words", "new words") == [1, 0, 1]


def test_after_a_compaction_the_summary_stands_for_the_conversation(builder, direct):
    builder.turn(50_000, "old words")
    builder.compact("the gist")
    # Claude Code writes its summary as a message of the user's.
    reasons = ["compaction", "newTurn"] if isinstance(builder, ClaudeCode) else ["compaction"]
    assert verdict(direct.usage(builder.ref)) == (50_000, reasons)
    builder.turn(2000, "new words")
    assert verdict(direct.usage(builder.ref)) == (2000, [])
    kept = isinstance(builder, CopilotCli | KimiCode)  # these send the user's own messages again
    assert times_sent(direct, builder, "old words", "the gist", "new words") == [kept, 1, 1]


def test_a_change_of_model_makes_the_sample_stale(builder, direct):
    needs(builder, "name a model ahead of its reply")
    builder.turn(1000)
    first_model = direct.usage(builder.ref)["sample"]["model"]
    builder.change_model()
    builder.say("and you?")
    usage = direct.usage(builder.ref)
    assert (usage["sample"]["used"], sorted(usage["staleReasons"])) == (1000, ["modelChange", "newTurn"])
    assert (usage["sample"]["model"], usage["identity"]["model"]) == (first_model, builder.other_model)


def test_a_reply_of_another_model_is_that_model_s_sample(builder, direct):
    builder.turn(1000)
    builder.change_model()
    builder.turn(2000)
    usage = direct.usage(builder.ref)
    assert verdict(usage) == (2000, [])
    assert usage["sample"]["model"] == usage["identity"]["model"] == builder.other_model


def test_a_torn_last_line_counts_once_it_is_whole(builder, direct):
    needs(builder, "tear a line")
    builder.turn(1000)
    torn_size = builder.path.stat().st_size + 30
    builder.turn(2000)
    whole = builder.path.read_bytes()
    builder.path.write_bytes(whole[:torn_size])
    usage = direct.usage(builder.ref)
    assert (verdict(usage), usage["problems"]) == ((1000, []), [])
    with builder.path.open("ab") as file:
        file.write(whole[torn_size:])
    usage = direct.usage(builder.ref)
    assert (verdict(usage), usage["problems"]) == ((2000, []), [])


def test_a_rewrite_in_place_is_seen(builder, direct):
    needs(builder, "rewrite in place")
    builder.turn(98_765)
    assert verdict(direct.usage(builder.ref)) == (98_765, [])
    builder.rewrite(98_765, 56_789)
    assert verdict(direct.usage(builder.ref)) == (56_789, [])


def test_usage_that_is_all_zero_is_never_the_sample(builder, direct):
    builder.turn(0)
    usage = direct.usage(builder.ref)
    assert (usage["status"], usage["sample"]) == ("none", None)
    builder.turn(1000)
    builder.turn(0)
    assert verdict(direct.usage(builder.ref)) == (1000, ["newTurn"])


def test_the_sample_outlives_a_deleted_transcript_as_stale(builder, direct):
    needs(builder, "delete the transcript")
    builder.turn(1000)
    assert verdict(direct.usage(builder.ref)) == (1000, [])
    builder.delete()
    usage = direct.usage({"kernel": builder.kernel, "id": builder.id})
    assert (verdict(usage), usage["status"]) == ((1000, ["transcriptGone"]), "stale")
