"""The data folder: who can read it, what happens when it fails, and how it is emptied."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import pytest

from ctx_sidecar.core import limits
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.locking import locked
from ctx_sidecar.files.writing import append_line, appending
from ctx_sidecar.journal import retention
from ctx_sidecar.journal.retention import expire_prompts
from tests.support.client import Refused, run_cli
from tests.support.direct import Direct, chat, tokens_by_category, verdict
from tests.support.pi_session import record

MINE = {"kernel": "mine", "id": "m1"}
FIXTURES = Path(__file__).parent.parent / "fixtures"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and limits")


@pytest.fixture
def data(home):
    return home / "sidecar"


def record_turn(direct, session="m1", text="PRIVATE words"):
    request = record("request", session=session, requestId="r1", size=8000, **chat(text))
    direct.record(request, record("usage", session=session, requestId="r1", usage={"prompt_tokens": 100}))


def holds(folder, text):
    return any(text.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def problem_kinds(answer):
    return {problem["kind"] for problem in answer["problems"]}


@posix_only
def test_stored_data_is_private(direct, data):
    data.mkdir(mode=0o755)
    record_turn(direct)
    direct.usage(MINE)
    stored = [data, *data.glob("journal/*"), *data.glob("samples/*")]
    assert (len(stored), {path.stat().st_mode & 0o077 for path in stored}) == (5, {0})


@pytest.mark.parametrize("version", sorted(path.name for path in FIXTURES.glob("data-*")))
def test_a_folder_that_a_release_wrote_opens_whole(direct, data, version):
    """These folders are never regenerated. A new format gets a new one beside them."""
    shutil.copytree(FIXTURES / version, data)
    usage = direct.usage({"kernel": "harbour-bot", "id": "voyage"})
    assert (verdict(usage), usage["sample"]["size"], usage["problems"]) == ((1400, ["newTurn"]), 8000, [])
    session = {"id": "voyage"}
    assert direct.breakdown(session)["request"]["state"] == "failed"
    answered = direct.breakdown(session, request="answered", includeText=True)
    assert [part["text"] for part in answered["parts"][-2:]] == ["Berth 38 is free.", "And berth 39?"]
    assert (len(answered["parts"]), tokens_by_category(answered)["connectors"] > 0) == (81, True)
    history = direct.usage({"kernel": "pi", "id": "deleted"})
    assert (verdict(history), history["sample"]["size"]) == ((5161, ["transcriptGone"]), 262_144)


def test_a_data_folder_that_cannot_be_made_costs_only_the_records(home, workspace, monkeypatch, pi):
    (home / "file").touch()
    monkeypatch.setenv("CTX_SIDECAR_HOME", str(home / "file" / "below"))
    direct = Direct(workspace)
    pi.turn(1000)
    for _ in range(2):
        assert (verdict(direct.usage()), problem_kinds(direct.usage())) == ((1000, []), {"storeFailed"})
    assert direct.breakdown()["counted"] == 1
    with pytest.raises(SidecarError, match="Cannot store records"):
        record_turn(direct)


@posix_only
def test_a_full_disk_refuses_the_record_and_keeps_the_rest(start_server, workspace, pi):
    limited = (
        "import resource as r, ctx_sidecar.cli as c; r.setrlimit(r.RLIMIT_FSIZE, (4096, 4096)); c.main()"
    )
    # Under the limit, Python would leave cut-off bytecode files behind.
    server = start_server(command=[sys.executable, "-c", limited], PYTHONDONTWRITEBYTECODE="1")
    record_turn(server)
    with pytest.raises(Refused) as refusal:
        server.record(record("request", requestId="r2", **chat("long " * 5000)))
    assert refusal.value.kind == "storeFailed"
    pi.turn(1000)
    assert (verdict(server.usage(MINE)), verdict(server.usage())) == ((100, ["inDoubt"]), (1000, []))
    with_room = Direct(workspace)
    with_room.record(record("request", requestId="r2", **chat("long " * 5000)))
    assert with_room.breakdown(MINE, includeText=True)["parts"][0]["text"] == "long " * 5000


def test_a_damaged_journal_is_named_and_kept_while_the_transcript_answers(direct, workspace, data, pi):
    direct.record(pi.record("request", requestId="r1", size=8000, **chat("hello")))
    pi.turn(1000)
    (records,), (pack,) = data.glob("journal/*.jsonl"), data.glob("journal/*.pack")
    pack.write_bytes(b"\0" * pack.stat().st_size)
    damage = b'garbage\n{"v":1,"type":"state"}\n{"v":9,"type":"state"}\n{"v":1,"ty'
    records.write_bytes(records.read_bytes() + damage)
    direct.record(pi.record("state", changed=["configChange"]))
    breakdown = Direct(workspace).breakdown()
    assert (breakdown["total"], breakdown["counted"], breakdown["request"]["origin"]) == (
        1000,
        1,
        "transcript",
    )
    assert (breakdown["staleReasons"], problem_kinds(breakdown)) == (
        ["configChange"],
        {"damagedLine", "damagedStore"},
    )
    assert damage in records.read_bytes()


def test_whatever_stands_in_the_journals_place_is_set_aside(direct, data):
    data.mkdir()
    (data / "journal").write_text("somebody's notes")
    record_turn(direct)
    assert verdict(direct.usage(MINE)) == (100, [])
    assert [path.read_text() for path in data.glob("journal.damaged-*")] == ["somebody's notes"]


def test_old_prompts_expire_and_their_figures_stay(direct, data):
    record_turn(direct)
    for path in data.glob("journal/*"):
        os.utime(path, (time.time() - 31 * 86_400,) * 2)
    record_turn(direct, "recent", "RECENT words")
    expire_prompts(direct.sidecar.folder, direct.sidecar.settings)
    assert (holds(data, "PRIVATE"), holds(data, "RECENT")) == (False, True)
    assert direct.usage(MINE)["sample"]["size"] == 8000
    breakdown = direct.breakdown(MINE)
    assert (breakdown["total"], breakdown["coverage"], breakdown["problems"]) == (100, "partial", [])
    assert set(tokens_by_category(breakdown).values()) == {None}


def make_old(data):
    for path in data.glob("journal/*"):
        os.utime(path, (time.time() - 31 * 86_400,) * 2)


def expire(direct):
    expire_prompts(direct.sidecar.folder, direct.sidecar.settings)


def test_a_hook_that_has_the_journal_open_during_expiry_loses_nothing(direct, data):
    record_turn(direct)
    make_old(data)
    with appending(direct.sidecar.folder.records_of("mine", "m1")) as hook:
        expire(direct)
        hook.write(json.dumps(record("state", changed=["compaction"])).encode() + b"\n")
    assert (holds(data, "PRIVATE"), verdict(direct.usage(MINE))) == (False, (100, ["compaction"]))


def test_a_body_that_a_hook_records_during_expiry_keeps_its_pack(direct, data, monkeypatch):
    record_turn(direct)
    make_old(data)
    path = direct.sidecar.folder.records_of("mine", "m1")
    again = json.loads(path.read_bytes())["records"][0] | record("request", requestId="r2")
    overwrite = retention._overwrite_prompts

    def with_a_record_meanwhile(*arguments):
        append_line(path, json.dumps(again).encode())
        return overwrite(*arguments)

    monkeypatch.setattr(retention, "_overwrite_prompts", with_a_record_meanwhile)
    expire(direct)
    assert direct.breakdown(MINE, includeText=True)["parts"][0]["text"] == "PRIVATE words"


def test_expiry_passes_over_a_session_that_is_being_written(direct, data):
    record_turn(direct)
    make_old(data)
    with locked(next(data.glob("journal/*.lock"))):
        expire(direct)
    assert holds(data, "PRIVATE")


@pytest.mark.parametrize("prompt", ["PRIVATE", "PRIVATE " * 1000], ids=["shorter than its digest", "long"])
def test_inline_prompts_expire_also_for_a_reader_that_has_read_them(direct, workspace, data, prompt):
    direct.record(record("state", cwd=str(workspace)))
    path = direct.sidecar.folder.records_of("mine", "m1")
    for line in [record("snapshot", systemPrompt=[prompt]), *[record("state", model="gpt-4o")] * 10]:
        append_line(path, json.dumps(line, separators=(",", ":")).encode())

    def snapshots():
        records = direct.sidecar.library.journal.records("mine", "m1", problems)
        return [(each.system_prompt, each.digest) for _, each in records.snapshots.back_from()]

    problems = Problems()
    [(_, digest)] = snapshots()
    make_old(data)
    modified = path.stat().st_mtime_ns
    expire(direct)
    assert (holds(data, "PRIVATE"), snapshots(), list(problems)) == (False, [(None, digest)], [])
    expired = path.read_bytes()
    expire(direct)
    assert (path.read_bytes(), path.stat().st_mtime_ns) == (expired, modified)


def test_records_too_long_to_read_back_are_refused_and_older_ones_still_open(direct, workspace, monkeypatch):
    record_turn(direct)
    long = record("usage", requestId="r1", usage={"prompt_tokens": 200, "raw": "x" * 200_000})
    direct.record(long)
    monkeypatch.setattr(limits, "LINE_BYTES", 100_000)
    with pytest.raises(SidecarError) as refusal:
        direct.record(record("state", changed=["compaction"]), long)
    usage = Direct(workspace).usage(MINE)
    assert (refusal.value.kind, verdict(usage)) == ("limitExceeded", (200, ["inDoubt"]))
    assert [problem["kind"] for problem in usage["problems"]] == ["storeFailed"]


def test_the_oldest_prompts_go_when_the_size_limit_is_passed(direct, home, data):
    for age, name in enumerate(["NEW", "MIDDLE", "OLD"]):
        record_turn(direct, name, f"{name}-TEXT" + "x" * 400_000)
        os.utime(direct.sidecar.folder.records_of("mine", name), (time.time() - age * 60,) * 2)
    (data / "settings.toml").write_text("retentionMegabytes = 1")
    assert run_cli(home, "sessions").returncode == 0
    assert [holds(data, f"{name}-TEXT") for name in ("NEW", "MIDDLE", "OLD")] == [True, True, False]


def test_forget_removes_one_session_or_all(direct, home, data, pi):
    record_turn(direct)
    record_turn(direct, "other", "OTHER words")
    direct.usage(MINE)
    (data / "settings.toml").write_text("warningPercent = 50")
    assert run_cli(home, "forget", "m1").returncode == 0
    assert (holds(data, "PRIVATE"), holds(data, '"m1"'), holds(data, "OTHER")) == (False, False, True)
    with pytest.raises(SidecarError):
        direct.usage(MINE)
    assert run_cli(home, "forget").returncode == 2
    assert run_cli(home, "forget", "--all").returncode == 0
    assert ([path.name for path in data.iterdir()], pi.path.exists()) == (["settings.toml"], True)


def write_index(direct, session, size=10):
    """Two files, as a session may have several."""
    history = direct.sidecar.folder.index_of("mine", session)
    direct.sidecar.folder.prepare(history)
    paths = [history, history.with_suffix(".other")]
    for path in paths:
        path.write_bytes(b"x" * size)
    return paths


def exist(paths):
    return [path.exists() for path in paths]


def test_forgetting_a_session_removes_its_index(direct, home):
    record_turn(direct)
    own, others = write_index(direct, "m1"), write_index(direct, "m2")
    assert run_cli(home, "forget", "m1").returncode == 0
    assert exist(own + others) == [False, False, True, True]


def test_an_index_goes_with_its_sessions_prompts_or_when_it_is_old(direct, data):
    record_turn(direct)
    make_old(data)
    expiring, unwritten, recent = (write_index(direct, session) for session in ("m1", "m2", "m3"))
    for path in unwritten:
        os.utime(path, (time.time() - 31 * 86_400,) * 2)
    expire(direct)
    assert exist(expiring + unwritten + recent) == [False] * 4 + [True] * 2
    rebuilt = write_index(direct, "m1")
    expire(direct)
    assert exist(rebuilt) == [True, True]


def test_the_index_gets_the_room_that_prompts_leave(direct, data):
    direct.sidecar.settings_file.overrides = {"retentionMegabytes": 1}
    record_turn(direct, text="PRIVATE " * 50_000)
    older, newer = write_index(direct, "m2", 300_000), write_index(direct, "m3", 300_000)
    for path in older:
        os.utime(path, (time.time() - 60,) * 2)
    expire(direct)
    assert (holds(data, "PRIVATE"), exist(older + newer)) == (True, [False, False, True, True])
