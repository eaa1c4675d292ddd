"""The work of a usage query does not grow with what lies on disk, and what spares it changes no answer."""

import json
import os
import random
import time
from collections import Counter

import pytest
import zstandard

from ctx_sidecar.cli.statusline import _line
from ctx_sidecar.core.branch import pairing
from ctx_sidecar.core.branch.record_index import RecordIndex
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files import memory
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.journal.retention import expire_prompts
from ctx_sidecar.kernels.claude_code import status
from ctx_sidecar.kernels.codex import rollout
from ctx_sidecar.kernels.pi_family import pruning
from ctx_sidecar.protocol.base import SessionRef
from ctx_sidecar.protocol.records import UsageRecord
from ctx_sidecar.sessions import sample_search
from tests.support import builders
from tests.support.claude_session import ClaudeSession
from tests.support.codex_session import CodexSession
from tests.support.direct import Direct, chat, verdict
from tests.support.gemini_session import GeminiSession
from tests.support.pi_session import PiSession, record

BULK = "word " * 20_000
APPENDING = (builders.Pi, builders.Omp, builders.ClaudeCode, builders.Codex)


@pytest.fixture(autouse=True)
def settled(monkeypatch):
    """Stamps are trusted once they are a clock tick old, and these tests do not wait for that."""
    time_ns = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: time_ns() + 3600 * 10**9)


@pytest.fixture
def work(monkeypatch):
    """Runs a function, and returns its result with the bytes, files and paths that it went through."""
    done = Counter()

    def count(owner, name, what, amount=lambda result: 1):
        original = getattr(owner, name)

        def counted(*arguments, **options):
            result = original(*arguments, **options)
            done[what] += amount(result)
            return result

        monkeypatch.setattr(owner, name, counted)

    count(JsonlFile, "read", "bytes", len)
    count(JsonlFile, "__init__", "opened")
    count(os, "stat", "paths")
    count(os, "scandir", "scans")
    count(RecordIndex, "add", "records")
    count(pairing, "_from_record", "requests")
    count(pairing, "_from_reply", "replies")
    count(rollout, "_unpack", "unpacked")
    count(status, "_leaf_for", "leaf searches")

    def run(function, *arguments):
        done.clear()
        return function(*arguments), Counter(done)

    return run


def afresh(function, *arguments):
    """Its result in a process that remembers nothing of any file."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(memory, "_KEPT", type(memory._KEPT)(1))
        patch.setattr(sample_search, "_OF_RECORDS_ALONE", type(memory._KEPT)(1))
        return function(*arguments)


def assessment(direct, ref):
    return direct.sidecar.library.read(SessionRef(**ref)).assessment


@pytest.mark.parametrize("first", [0, 1000], ids=["never measured", "measured long ago"])
@pytest.mark.parametrize("kind", [*APPENDING, builders.RecordsOnly])
def test_replies_without_usage_are_walked_once(kind, first, home, workspace, direct, work):
    session = kind(home, workspace)
    session.turn(first)
    for _ in range(120):
        session.turn(0)
    direct.usage(session.ref)
    session.turn(0)
    usage, done = work(direct.usage, session.ref)
    assert done["replies"] + done["requests"] < 50
    assert verdict(usage) == ((1000, ["newTurn"]) if first else (None, []))
    assert assessment(direct, session.ref) == afresh(assessment, direct, session.ref)
    session.turn(2000)
    assert verdict(direct.usage(session.ref)) == (2000, [])


@pytest.mark.parametrize("kind", APPENDING)
def test_the_bulk_of_a_session_without_usage_is_not_read_again(kind, home, workspace, direct, work):
    session = kind(home, workspace)
    for text in [BULK] * 60 + ["hello"] * 60:
        session.turn(0, text)
    direct.usage(session.ref)
    session.turn(0)
    assert work(direct.usage, session.ref)[1]["bytes"] < session.path.stat().st_size / 2


@pytest.mark.parametrize("seed", range(3))
def test_a_remembered_walk_gives_the_assessment_of_a_whole_one(seed, home, workspace, direct):
    chance, pi = random.Random(seed), PiSession(home, workspace)
    leaves, requests = [pi.turn(1000 * seed)], []

    def send():
        requests.append(f"r{len(requests)}")
        direct.record(pi.record("request", requestId=requests[-1], **chat("hi", model=pi.model)))
        pi.reply(0)

    def state(**fields):
        direct.record(pi.record("state", **fields))

    def rewind():
        pi.leaf = chance.choice(leaves[-6:])

    def late_usage():
        direct.record(pi.record("usage", requestId=chance.choice(requests), usage={"prompt_tokens": 700}))

    def rewrite():
        pi.path.write_bytes(pi.path.read_bytes().replace(b'"input": 0', b'"input": 9', 1))

    changes = [send, rewind, late_usage, rewrite, lambda: pi.compact(None)]
    changes += [lambda: pi.set_model(chance.choice(["gpt-4o", "gpt-4.1"])), lambda: pi.append(b"{torn\n")]
    changes += [lambda: state(model="gpt-4.1", size=9000), lambda: state(kernelUsed=500)]
    changes += [lambda: state(changed=["compaction"], leafId=chance.choice(leaves))]
    send()
    for _ in range(25):
        leaves += [pi.turn(0) for _ in range(chance.choice([0, 1, 35]))]
        chance.choice(changes)()
        assert assessment(direct, pi.ref) == afresh(assessment, direct, pi.ref)


def rewound(kernel, home, workspace):
    """A session whose first turn is followed by twelve abandoned megabytes."""
    if kernel == "codex":
        session = CodexSession(home, workspace, old=True)
    elif kernel == "claude-code":
        session = ClaudeSession(home, workspace)
    else:
        session = PiSession(home, workspace, kernel=kernel)
    session.turn(1000)
    landing = getattr(session, "leaf", None)
    for number, text in enumerate([BULK] * 120 + ["hello"] * 40):
        session.turn(5000 + number, text)
    if kernel == "codex":
        session.revert(160)
    elif kernel == "claude-code":
        session.rewind(landing, written=True)
    else:
        session.leaf = landing
        session.add("label")
    return session


@pytest.mark.parametrize("kernel", ["pi", "omp", "claude-code", "codex"])
def test_an_abandoned_branch_is_passed_over_once(kernel, home, workspace, direct, work):
    session = rewound(kernel, home, workspace)
    assert verdict(direct.usage(session.ref)) == (1000, [])
    # On whatever branch, oh-my-pi's marks of pruning are sought in the 4 MB before the sample,
    # and Claude Code's choice of model in the 2 MB.
    most_bytes = {"omp": 7e6, "claude-code": 5e6}.get(kernel, 3e6)
    for step, expected in [
        (direct.sidecar.library.drop_cached, (1000, [])),
        (session.say, (1000, ["newTurn"])),
        (lambda: session.reply(1200), (1200, [])),
    ]:
        step()
        usage, done = work(direct.usage, session.ref)
        assert (verdict(usage), done["bytes"] < most_bytes) == (expected, True)
        assert assessment(direct, session.ref) == afresh(assessment, direct, session.ref)


@pytest.mark.parametrize("kernel", ["pi", "claude-code", "codex"])
def test_what_was_passed_over_is_read_again_after_a_rewrite(kernel, home, workspace, direct):
    session = rewound(kernel, home, workspace)
    assert verdict(direct.usage(session.ref)) == (1000, [])
    whole = session.path.read_bytes()
    middle = whole.index(b'"ok"', len(whole) // 2)
    session.path.write_bytes(whole[:middle].replace(b"1000,", b"1001,") + b"\0" + whole[middle + 1 :])
    assert verdict(direct.usage(session.ref)) == (1001, ["inDoubt"])


def test_a_rewind_that_the_status_line_has_recorded_is_not_sought_again(home, workspace, direct, work):
    claude = ClaudeSession(home, workspace)
    claude.turn(1000)
    frame = json.dumps(claude.frame() | {"prompt_id": "fresh"}).encode()
    claude.turn(2000)
    (first, sought), (second, again) = work(_line, frame, False), work(_line, frame, False)
    assert ("1k/" in first, first, sought["leaf searches"], again["leaf searches"]) == (True, second, 1, 0)


@pytest.mark.parametrize("seed", range(3))
def test_a_search_with_gaps_finds_what_a_plain_one_does(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "WORTH_REMEMBERING", 40)
    chance, path = random.Random(seed), tmp_path / "rows.jsonl"
    rows = b"".join(b'{"a": "%s"}\n' % chance.choice([b"hay"] * 9 + [b"needle"]) for _ in range(400))
    for size in sorted(chance.sample(range(len(rows)), 60)):
        with path.open("ab") as file:
            file.write(rows[file.tell() : size])
        with JsonlFile(path, Problems()) as file:
            end = chance.choice([None, rows.rfind(b"\n", 0, chance.randint(0, size)) + 1])
            search = end, chance.randint(-size, size), b"needle"
            assert list(memory.search_back(file, *search)) == list(file.backward(*search))


def write_journal(folder, session, cwd, age_days=200):
    path = folder.records_of("mine", session)
    folder.prepare(path)
    path.write_text(
        json.dumps(record("state", session=session, cwd=str(cwd), at="2020-01-01T00:00:00Z")) + "\n"
    )
    os.utime(path, (time.time() - age_days * 86_400,) * 2)
    return path


@pytest.fixture
def crowded(direct, home):
    """A data folder with a thousand journals of other projects, which retention has been over."""
    folder = direct.sidecar.folder
    write_journal(folder, "oldest", home / "elsewhere", 300)
    for number in range(1000):
        write_journal(folder, f"old{number}", home / f"other{number % 10}")
    expire_prompts(folder, direct.sidecar.settings)
    return folder


def test_other_projects_journals_are_not_looked_at(crowded, direct, home, workspace, work):
    assert direct.usage()["status"] == "none"
    _, none_here = work(direct.usage)
    PiSession(home, workspace).turn(1000)
    usage, query = work(direct.usage)
    _, retention = work(expire_prompts, crowded, direct.sidecar.settings)
    assert verdict(usage) == (1000, [])
    for done in (none_here, query, retention):
        assert (done["paths"] < 300, done["opened"] < 100) == (True, True)


def test_an_old_session_that_goes_on_is_found_at_once(crowded, direct, home, workspace):
    assert direct.usage()["status"] == "none"
    Direct(workspace).record(record("state", session="oldest", cwd=str(workspace), kernelUsed=700))
    assert verdict(direct.usage()) == (700, [])


def test_what_an_old_hook_appends_to_an_old_journal_is_found(crowded, direct, home, workspace):
    elsewhere = Direct(home / "elsewhere")
    assert (direct.usage()["status"], elsewhere.usage()["identity"]["sessionId"]) == ("none", "oldest")
    path = crowded.records_of("mine", "oldest")
    with path.open("a") as hook:
        print(json.dumps(record("state", session="oldest", kernelUsed=700)), file=hook, flush=True)
        assert verdict(elsewhere.usage()) == (700, [])
        print(json.dumps(record("state", session="oldest", cwd=str(workspace))), file=hook)
    direct.sidecar.library.note_changes([os.path.realpath(path)])
    assert verdict(direct.usage()) == (700, [])


def test_prompts_that_an_old_hook_adds_to_an_old_journal_expire(crowded, direct, clock):
    path = crowded.records_of("mine", "oldest")
    with path.open("a") as hook:
        print(json.dumps(record("request", session="oldest", requestId="r1", **chat("PRIVATE"))), file=hook)
    clock._last = clock.time() + 31 * 86_400
    expire_prompts(crowded, direct.sidecar.settings)
    assert b"PRIVATE" not in path.read_bytes()


def test_a_damaged_catalogue_costs_only_time(crowded, home):
    crowded.catalogue.write_bytes(b"\x82nonsense")
    assert Direct(home / "elsewhere").usage()["identity"]["sessionId"] == "oldest"


def test_another_projects_record_leaves_a_reading_cached(direct, pi, work):
    pi.turn(1000)
    direct.usage(pi.ref)
    foreign = write_journal(direct.sidecar.folder, "foreign", "/elsewhere", 0)
    direct.usage(pi.ref)
    direct.sidecar.library.note_changes([os.path.realpath(foreign)])
    assert work(direct.usage, pi.ref)[1]["opened"] == 0


def test_sessions_that_record_in_turn_are_each_read_once(direct, work):
    def round_of(number):
        for session in map(str, range(80)):
            own = {"session": session, "requestId": f"r{number}"}
            direct.record(record("request", **own, **chat("hi")), record("usage", **own, usage={"input": 9}))
            direct.usage({"kernel": "mine", "id": session})

    assert [work(round_of, number)[1]["records"] for number in range(3)] == [160] * 3


def test_a_compressed_rollout_is_unpacked_once_until_it_changes(home, workspace, direct, work):
    codex = CodexSession(home, workspace)
    codex.turn(1000, BULK)
    plain, packed = codex.path.read_bytes(), codex.path.with_suffix(".jsonl.zst")
    codex.path.unlink()
    packed.write_bytes(zstandard.compress(plain))
    direct.usage()
    direct.sidecar.library.drop_cached()
    usage, done = work(direct.usage)
    assert (verdict(usage), done["unpacked"]) == ((1000, []), 2)  # the header alone, at each opening
    packed.write_bytes(zstandard.compress(plain.replace(b"1000,", b"21000,")))
    assert verdict(direct.usage()) == (21000, [])


def test_a_remembered_choice_of_model_counts_as_long_as_a_new_search_finds_it(home, workspace, direct):
    claude = ClaudeSession(home, workspace, model="claude-opus-4-6", logs_requests=False)
    claude.command("model", "Set model to Opus 4.6 (1M context)")
    windows = []
    for number in range(25):
        claude.turn(1000 + number, BULK)
        usage = direct.usage(claude.ref)
        assert usage["assumed"] == afresh(Direct(workspace).usage, claude.ref)["assumed"]
        windows.append(usage["assumed"] and usage["assumed"]["size"])
    assert (windows[15], windows[-1]) == (1_000_000, None)


def test_geminis_old_checkpoints_are_checked_only_after_a_rewrite(home, workspace, direct, work):
    gemini = GeminiSession(home, workspace)
    gemini.turn(1000, BULK)
    for _ in range(100):
        gemini.patch(checkpoint=True)
    direct.usage(gemini.ref)
    gemini.turn(2000)
    gemini.patch(checkpoint=True)
    usage, done = work(direct.usage, gemini.ref)
    assert (verdict(usage), done["bytes"] < gemini.path.stat().st_size / 3) == ((2000, []), True)
    gemini.path.write_bytes(gemini.path.read_bytes().replace(b'"model"', b"\0" * 7, 1))
    assert "damagedLine" in {problem["kind"] for problem in direct.usage(gemini.ref)["problems"]}


@pytest.mark.parametrize("kind", [builders.CopilotCli, builders.QwenCode, builders.KimiCode])
def test_a_replayed_file_is_not_read_again_before_its_compaction(kind, home, workspace, direct, work):
    builder = kind(home, workspace)
    builder.say("Read it all.")
    for number in range(50):
        builder.call_tool(1000 + number, BULK)
    builder.compact("the gist")
    builder.turn(1000)
    direct.usage()
    builder.turn(2000)
    usage, done = work(direct.usage)
    assert (verdict(usage), done["bytes"] < builder.path.stat().st_size / 3) == ((2000, []), True)


def test_a_usage_without_its_request_is_found_without_going_over_the_others():
    records = RecordIndex(lambda usage: None)
    orphan = UsageRecord(
        v=1, kernel="mine", session_id="m", at="1970-01-01T00:00:05Z", request_id="r", usage={}
    )
    records.add(orphan)
    records.requests = records._usages = None  # neither is needed
    assert (records.has_orphan_usage_after(4), records.has_orphan_usage_after(5)) == (True, False)


def test_a_large_context_is_searched_for_pruned_results_once(home, workspace, direct, work):
    omp = PiSession(home, workspace, kernel="omp")
    first = omp.say("hello")
    for used in range(30):
        omp.turn(900_000 + used, BULK)
    for used in (901_000, 902_000):
        omp.turn(used)
        usage, done = work(direct.usage, omp.ref)
    assert verdict(usage) == (902_000, []) and done["bytes"] < omp.path.stat().st_size / 2
    mark = f'"prunedAt": {int(omp.clock.tick() * 1000)}, "id": "{first}"'
    omp.path.write_text(omp.path.read_text().replace(f'"id": "{first}"', mark, 1))
    assert verdict(direct.usage(omp.ref)) == (902_000, ["historyRewritten"])


@pytest.mark.parametrize("seed", range(3))
def test_a_remembered_search_finds_the_marks_that_a_plain_one_does(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(pruning, "_CHUNK", 100)
    chance, path, marks = random.Random(seed), tmp_path / "rows.jsonl", {}
    for _ in range(60):
        with path.open("ab") as file:
            marks[file.tell() + 1] = at = chance.randrange(10_000)
            file.write(b'{"prunedAt": %d, "text": "%s"}\n' % (at, b"x" * chance.randrange(150)))
        end, moment = chance.choice(list(marks)) - 1, chance.randrange(10)
        with JsonlFile(path, Problems()) as file:
            found = dict(pruning.pruned_after(file, end, moment, tokens=1))
        assert found == {offset: at for offset, at in marks.items() if offset < end and at > moment * 1000}
