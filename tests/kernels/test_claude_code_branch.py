"""Which figure a Claude Code transcript gives, and whether it still holds."""

import json
import random

import pytest

from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.kernels.claude_code import KERNEL
from tests.support.claude_session import MODEL, ClaudeSession, usage
from tests.support.direct import verdict

READS = [("c1", "Read", {"file_path": "a"}), ("c2", "Read", {"file_path": "b"}), ("c3", "Bash", {})]


@pytest.fixture(params=[True, False], ids=["current", "2.1.200"])
def claude(request, home, workspace):
    return ClaudeSession(home, workspace, logs_requests=request.param)


@pytest.fixture
def current(home, workspace):
    return ClaudeSession(home, workspace)


def branch_id(direct):
    return direct.usage()["identity"]["branchId"]


def test_requests_are_never_summed(direct, claude):
    claude.turn(40_000)
    claude.turn(50_000, cached=45_000, thinking="Two rows carry this usage.")
    claude.write("cost-state", modelUsage={MODEL: {"inputTokens": 90_000}})
    assert verdict(direct.usage()) == (50_000, [])


def test_cached_input_counts_once(direct, claude):
    written = {"cache_creation_input_tokens": 10_000, "cache_creation": {"ephemeral_5m_input_tokens": 10_000}}
    claude.turn(20_000, cache_read_input_tokens=570_000, **written)
    assert verdict(direct.usage()) == (600_000, [])


def test_an_advisor_call_does_not_double_the_figure(direct, claude):
    passes = [("message", 90_000), ("message", 92_000), ("advisor_message", 91_000)]
    claude.turn(182_000, iterations=[usage(used) | {"type": kind} for kind, used in passes])
    assert verdict(direct.usage()) == (92_000, [])


@pytest.mark.parametrize("flagged", [True, False])
def test_an_api_error_does_not_turn_the_figure_to_zero(direct, claude, flagged):
    claude.turn(81_839)
    claude.say()
    claude.fail(flagged)
    answer = direct.usage()
    assert verdict(answer) == (81_839, ["newTurn"])
    assert (answer["identity"]["model"], answer["activity"]) == (MODEL, "idle")
    assert answer["latestRequest"]["state"] == "failed"


@pytest.mark.parametrize("keeps_rows", [True, False])
def test_the_size_from_before_a_compaction_is_only_last_measured(direct, claude, keeps_rows):
    claude.say("word " * 5000)
    kept = [claude.reply(150_000), claude.end_turn()]
    before = branch_id(direct)
    claude.compact(kept=kept if keeps_rows else (), preTokens=150_000, postTokens=12_000)
    claude.command("compact", "Compacted")
    answer = direct.usage()
    assert verdict(answer) == (150_000, ["compaction", "newTurn"])
    assert "compacted" in answer["display"]["text"]
    claude.turn(13_000)
    assert verdict(direct.usage()) == (13_000, [])
    assert branch_id(direct) == before


def test_an_interrupted_reply_that_was_measured_is_a_stale_sample(direct, claude):
    claude.turn(1000)
    claude.say()
    claude.reply(2000, "", thinking="So far", stop=None)
    assert direct.usage()["activity"] == "working"
    claude.interrupt()
    answer = direct.usage()
    assert (*verdict(answer), answer["activity"]) == (2000, ["newTurn"], "idle")


@pytest.mark.parametrize("order", ["c1 c2 c3", "c3 c1 c2", "c2 c3 c1", "between"])
def test_parallel_results_are_no_fork_and_none_is_lost(direct, claude, order):
    claude.turn(1000)
    before = branch_id(direct)
    claude.say()
    claude.reply(2000, calls=READS, between=claude.result if order == "between" else None)
    for call_id in order.split() if order != "between" else ():
        claude.result(call_id)
        answer = direct.usage()
        assert (*verdict(answer), answer["activity"]) == (2000, ["newTurn"], "working")
        assert answer["identity"]["branchId"] == before
    claude.reply(3000)
    assert branch_id(direct) == before
    results = [part["toolCallId"] for part in direct.breakdown()["parts"] if part["kind"] == "toolResult"]
    assert sorted(results) == ["c1", "c2", "c3"]
    assert len([entry for entry in entries(claude) if entry.reply]) == 3


def test_rows_that_hang_to_the_side_are_no_fork(direct, claude):
    first = claude.turn(1000)
    before = branch_id(direct)
    claude.say()
    claude.add("progress", data={})
    claude.reply(2000)
    claude.write("progress", uuid="late", parentUuid=first)
    claude.write("last-prompt", leafUuid=first)
    claude.write("last-prompt", leafUuid="00000000-0000-0000-0000-000000000000", explicit=True)
    assert verdict(direct.usage()) == (2000, [])
    assert branch_id(direct) == before


def test_a_rewind_has_one_branch_id_before_and_after_the_next_prompt(direct, claude):
    claude.say()
    reply, end = claude.reply(20_000), claude.end_turn()
    claude.turn(120_000)
    before = branch_id(direct)
    claude.rewind(reply, written=True)
    assert verdict(direct.usage()) == (20_000, [])
    rewound = branch_id(direct)
    claude.rewind(end)  # the kernel names the reply, but goes on from the row after it
    claude.say()
    assert verdict(direct.usage()) == (20_000, ["newTurn"])
    assert branch_id(direct) == rewound != before


def test_a_rewind_to_the_start_leaves_no_sample(direct, claude):
    claude.turn(20_000)
    claude.rewind(None, written=True)
    assert direct.usage()["status"] == "none"
    rewound = branch_id(direct)
    claude.say()
    assert (direct.usage()["status"], branch_id(direct)) == ("none", rewound)


def test_a_request_is_pending_until_its_reply_and_keeps_its_id(direct, current):
    current.turn(1000)
    prompt = current.say()
    current.request()
    retry = current.request()
    current.write("api-request", id="title", querySource="generate_session_title", timestamp=current.stamp())
    answer = direct.usage()
    assert answer["latestRequest"] == {"id": retry, "state": "pending"}
    assert answer["identity"]["leafId"] == prompt
    current.reply(2000)
    assert direct.usage()["latestRequest"] == {"id": retry, "state": "answered"}


def test_a_request_that_is_logged_before_its_prompt_is_pending(direct, current):
    current.turn(1000)
    current.say("Logged late.")
    request_id = current.request()
    *earlier, prompt, request = current.path.read_text().splitlines(keepends=True)
    current.path.write_text("".join([*earlier, request, prompt]))
    breakdown = direct.breakdown(includeText=True)
    assert (breakdown["request"]["id"], breakdown["request"]["state"]) == (request_id, "pending")
    assert (breakdown["coverage"], breakdown["parts"][-1]["text"]) == ("complete", "Logged late.")


@pytest.mark.parametrize("written", [True, False])
def test_a_request_is_not_pending_once_it_is_given_up_or_left_behind(direct, current, written):
    end = current.turn(1000)
    answered = direct.usage()["latestRequest"]
    current.say()
    request_id = current.request()
    current.interrupt()
    assert direct.usage()["latestRequest"] == {"id": request_id, "state": "failed"}
    current.rewind(end, written)
    if not written:
        current.say()
    assert direct.usage()["latestRequest"] == answered


@pytest.mark.parametrize(
    ("notice", "model"),
    [
        ("`haiku (claude-haiku-4-5-20251001)`", "claude-haiku-4-5-20251001"),
        ("\x1b[1mOpus 4.6 (1M context)\x1b[22m and saved", "claude-opus-4-6"),
        ("`glm-4.7` for this session only", "glm-4.7"),
        ("Default (Sonnet 4.5)", MODEL),
    ],
)
def test_the_model_command_changes_the_live_model(direct, claude, notice, model):
    claude.turn(1000)
    claude.command("model", f"Set model to {notice}")
    answer = direct.usage()
    assert (answer["identity"]["model"], answer["sample"]["model"]) == (model, MODEL)
    assert ("modelChange" in answer["staleReasons"]) == (model != MODEL)


def test_an_unlisted_model_gets_no_invented_percentage(direct, home, workspace):
    ClaudeSession(home, workspace, model="claude-lighthouse-9").turn(175_000)
    answer = direct.usage()
    assert (answer["sample"]["used"], answer["sample"]["percent"], answer["assumed"]) == (175_000, None, None)
    assert "%" not in answer["display"]["text"]


def test_responses_that_share_an_id_are_told_apart_by_their_usage(direct, home, workspace):
    claude = ClaudeSession(home, workspace, logs_requests=False)
    claude.say()
    claude.reply(1000, calls=READS[:1])
    claude.result("c1")
    claude.reply(2000)
    rows = [json.loads(line) for line in claude.path.read_text().splitlines()]
    for row in rows:
        row.pop("requestId", None)
        row["message"]["id"] = "same"
    claude.path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert verdict(direct.usage()) == (2000, [])


def test_a_damaged_line_costs_only_itself(direct, claude):
    claude.turn(1000)
    before = branch_id(direct)
    claude.say("lost")
    claude.attach("skill_listing", "Some words.")
    claude.path.write_text(claude.path.read_text().replace('"lost"', '"lost'))
    answer = direct.usage()
    assert verdict(answer) == (1000, ["newTurn"])
    assert (answer["problems"][0]["kind"], answer["identity"]["branchId"]) == ("damagedLine", before)


def test_usage_reads_only_the_ends_of_a_large_file(direct, claude, monkeypatch):
    claude.turn(1000)
    with claude.path.open("ab") as file:
        file.write((json.dumps({"type": "unknown", "text": "x" * 100_000}) + "\n").encode() * 100)
    for used in range(2000, 2100):
        claude.turn(used, "y" * 3000)
    read, lengths = JsonlFile.read, []
    monkeypatch.setattr(
        JsonlFile, "read", lambda file, at, length: lengths.append(length) or read(file, at, length)
    )
    assert verdict(direct.usage(claude.ref)) == (2099, [])
    assert sum(lengths) < 5_000_000


@pytest.mark.parametrize("seed", range(3))
def test_any_history_gives_the_last_reply_of_its_branch(direct, claude, seed):
    chance, seen = random.Random(seed), set()
    ends = [(claude.turn(1), 1)]  # each turn on the branch since the last compaction
    for used in range(2, 14):
        before, action = branch_id(direct), chance.choice(["tools", "tools", "compact", "rewind", "fail"])
        seen.add(before)
        rewinds = action == "rewind" and len(ends) > 1
        if rewinds:
            del ends[chance.randrange(1, len(ends)) :]
            claude.rewind(ends[-1][0], written=True)
            assert verdict(direct.usage()) == (ends[-1][1], [])
            before = branch_id(direct)
            assert before not in seen
        elif action == "compact":
            claude.compact()
            ends.clear()
        claude.say(f"Turn {used}.")
        if action == "fail":
            claude.fail()
            claude.say("Again.")
        if action == "tools":
            calls = [(f"{used}-{n}", "Bash", {}) for n in range(chance.randint(1, 3))]
            claude.reply(500, calls=calls)
            for call_id, _, _ in chance.sample(calls, len(calls)):
                claude.result(call_id)
        claude.reply(used)
        ends.append((claude.end_turn(), used))
        assert (*verdict(direct.usage()), branch_id(direct)) == (used, [], before)
    assert (direct.breakdown()["coverage"] == "complete") == claude.logs_requests


def entries(claude):
    transcript = KERNEL.open(claude.path, None, Problems())
    try:
        return list(transcript.walk())
    finally:
        transcript.close()


def test_where_the_prompt_is_unknown_the_kernels_size_after_a_compaction_is_the_estimate(
    direct, home, workspace
):
    claude = ClaudeSession(home, workspace, logs_requests=False)
    claude.turn(150_000)
    claude.compact(postTokens=12_000)
    assert direct.usage_with_next()["display"]["text"] == "Claude Code ~12k (estimate after compaction)"
