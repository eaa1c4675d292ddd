"""Finding a Codex thread, and following it from file to file."""

import json
import os
from itertools import islice
from pathlib import Path

import pytest
import zstandard

from ctx_sidecar.core import limits
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.kernels.base import Environment
from ctx_sidecar.kernels.codex import KERNEL
from tests.support.client import MID_TURN
from tests.support.codex_session import CodexSession, new_id
from tests.support.direct import Direct, verdict


@pytest.fixture
def codex(home, workspace):
    codex = CodexSession(home, workspace)
    codex.turn(1000, "first")
    codex.turn(2000, "second")
    return codex


def compress(path: Path, pack=zstandard.compress):
    path.with_suffix(".jsonl.zst").write_bytes(pack(path.read_bytes()))
    path.unlink()


def problems_of(answer):
    return [problem["kind"] for problem in answer["problems"]]


def refusal(direct, session):
    with pytest.raises(SidecarError) as refused:
        direct.usage(session)
    return refused.value.kind


def test_a_revert_on_a_later_day_is_pushed_to_a_subscriber_of_the_first_file(server, codex):
    before = server.ask("context/subscribe", {"session": codex.ref})["usage"]
    codex.day = "2027-03-04"
    server.let_pass(*MID_TURN, "inDoubt")  # the new file may be seen before its first row
    codex.revert()
    after = server.change("branchSwitch")["usage"]
    assert verdict(after) == (1000, [])
    assert after["identity"]["branchId"] != before["identity"]["branchId"]


def test_the_files_of_one_thread_are_one_session(direct, codex):
    codex.revert()
    codex.turn(3000)
    sessions = direct.ask("context/sessions")["sessions"]
    assert [(session["id"], session["path"]) for session in sessions] == [(codex.id, str(codex.path))]
    assert verdict(direct.usage({"id": codex.id})) == verdict(direct.usage()) == (3000, [])


def test_the_live_file_is_the_later_one_when_the_clock_was_put_back(direct, codex):
    codex.day = "2026-01-03"
    codex.revert()
    codex.turn(3000)
    codex.day = "2026-01-02"
    codex.revert(2)
    assert verdict(direct.usage(codex.ref)) == (None, [])


def test_a_revert_that_is_not_written_yet_has_not_happened(direct, codex):
    codex.path.with_name(f"{codex.path.stem}_{new_id()}.jsonl").write_bytes(b'{"timestamp":')
    assert verdict(direct.usage(codex.ref)) == verdict(direct.usage()) == (2000, [])


def test_a_fork_inherits_only_what_was_written_before_it(direct, codex):
    fork = codex.fork(day="2026-02-01")
    codex.turn(9000)
    usage = direct.usage(fork.ref)
    assert (verdict(usage), usage["identity"]["sessionId"]) == ((2000, []), fork.id)


def test_a_base_is_cut_by_ordinal_when_its_bytes_have_shifted(direct, codex):
    first = codex.path
    codex.revert()
    first.write_bytes(b"\xef\xbb\xbf" + first.read_bytes().replace(b"\n", b" " * 90 + b"\r\n\r\n"))
    usage = direct.usage(codex.ref)
    assert (verdict(usage), usage["problems"]) == ((1000, []), [])
    assert direct.breakdown(codex.ref)["coverage"] == "complete"


def test_a_missing_base_is_named_and_makes_the_breakdown_partial(direct, codex):
    fork = codex.fork()
    fork.turn(3000)
    codex.path.unlink()
    breakdown = direct.breakdown(fork.ref)
    assert (breakdown["total"], problems_of(breakdown)) == (3000, ["missingHistory"])
    assert "conversation" in [gap["category"] for gap in breakdown["missing"]]


def test_a_shortened_base_does_not_pass_an_older_figure_as_current(direct, codex):
    fork = codex.fork()
    codex.path.write_bytes(codex.path.read_bytes()[: codex.turn_starts[1]["end_byte_offset"]])
    assert verdict(direct.usage(fork.ref)) == (1000, ["historyRewritten"])


def test_files_that_continue_from_each_other_do_not_hang(direct, codex):
    fork = codex.fork()
    header, rest = codex.path.read_bytes().split(b"\n", 1)
    looped = json.loads(header)
    looped["payload"]["history_base"] = fork.pointer()
    codex.path.write_bytes(json.dumps(looped).encode() + b"\n" + rest)
    assert problems_of(direct.breakdown(fork.ref)) == ["missingHistory"]


def test_a_long_chain_is_followed_up_to_the_limit(direct, codex, monkeypatch):
    monkeypatch.setattr(limits, "CHAINED_FILES", 12)
    for _ in range(11):
        codex = codex.fork()
    assert direct.breakdown(codex.ref)["total"] == 2000
    assert refusal(direct, codex.fork().ref) == "limitExceeded"


def test_compressed_files_are_followed_from_the_plain_path(direct, codex):
    first = codex.path
    codex.revert()
    compress(first, lambda data: zstandard.compress(data[:99]) + zstandard.compress(data[99:]))
    compress(codex.path)
    assert verdict(direct.usage(codex.ref)) == verdict(direct.usage()) == (1000, [])
    assert direct.breakdown(codex.ref)["coverage"] == "complete"


def test_a_compressed_file_that_is_cut_short_is_refused(direct, codex):
    compress(codex.path, lambda data: zstandard.compress(data)[:-5])
    assert refusal(direct, codex.ref) == "unreadableSession"


def test_a_bomb_is_refused(direct, codex, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", limits.MIB)
    compress(
        codex.path, lambda data: zstandard.compress(data) + zstandard.compress(b"\n" * 8 * limits.MIB) * 999
    )
    assert refusal(direct, codex.ref) == "limitExceeded"


def test_an_archived_thread_answers_by_its_old_path_but_is_not_the_workspaces(direct, codex, home):
    archive = home / ".codex" / "archived_sessions"
    archive.mkdir()
    codex.path.rename(archive / codex.path.name)
    assert direct.usage()["identity"] is None
    assert verdict(direct.usage(codex.ref)) == (2000, [])


def test_codex_home_is_honoured(codex, home, workspace, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str((home / ".codex").rename(home / "elsewhere")))
    assert verdict(Direct(workspace).usage()) == (2000, [])


def test_subagents_and_scripted_runs_do_not_take_the_workspace(direct, codex, home, workspace):
    child = codex.subagent()
    child.turn(70_000)
    CodexSession(home, workspace, source="exec").turn(80_000)
    assert verdict(direct.usage()) == (2000, [])
    assert verdict(direct.usage({"id": child.id})) == (70_000, [])
    parents = {session["id"]: session["parentId"] for session in direct.ask("context/sessions")["sessions"]}
    assert (parents[child.id], parents[codex.id]) == (codex.id, None)


@pytest.mark.parametrize(("name", "content"), [("a.jsonl", b'{"type":"session"}\n'), ("a.zst", b"no zstd")])
def test_another_programs_file_is_not_taken(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert KERNEL.open(tmp_path / name, None, Problems()) is None


def test_the_end_of_a_long_turn_is_read_without_its_beginning(codex, monkeypatch):
    codex.say()
    for number in range(200):
        codex.reply(3000 + number, calls=[(f"c{number}", "exec", "run()")])
        codex.result(f"c{number}", "x" * 20_000)
    lengths, read = [], JsonlFile.read
    monkeypatch.setattr(
        JsonlFile, "read", lambda file, at, length: lengths.append(length) or read(file, at, length)
    )
    thread = KERNEL.open(codex.path, None, Problems())
    request, _, reply = islice(thread.walk(), 3)
    thread.close()
    assert (request.model, reply.model, reply.reply.size) == (codex.model, codex.model, codex.window)
    assert sum(lengths) < codex.path.stat().st_size / 4


def test_other_workspaces_threads_are_left_out_and_a_new_one_is_seen(home, workspace):
    def found():
        return {location.path for location in KERNEL.find(Environment({}, home), str(workspace))}

    CodexSession(home, f"{workspace}-other")
    assert found() == set()
    below = CodexSession(home, workspace / 'a "b" é')
    assert found() == {str(below.path)}
    below.path.unlink()
    assert found() == set()


def test_a_rollout_whose_time_of_change_stands_still_is_followed(direct, home, workspace):
    held_open, other = CodexSession(home, workspace), CodexSession(home, workspace)
    other.turn(1_000)
    held_open.turn(2_000)
    held_open.say("Go on. " * 1_000)
    os.utime(held_open.path, (1e9, 1e9))
    answer = direct.usage()
    assert (answer["identity"]["sessionId"], answer["activity"]) == (held_open.id, "working")
