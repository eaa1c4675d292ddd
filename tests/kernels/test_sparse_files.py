"""Files with fewer fields, coarser clocks or odder names than the kernels write today."""

import json
import sqlite3
from contextlib import closing

import pytest

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.kernels import opencode
from tests.support.claude_session import ClaudeSession
from tests.support.codex_session import CodexSession
from tests.support.direct import verdict
from tests.support.gemini_session import GeminiSession
from tests.support.opencode_session import OpencodeDatabase, OpencodeSession

NOON = "2026-01-01T12:00:00.000Z"


def edit_rows(path, edit):
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    path.write_text("".join(json.dumps(edit(row)) + "\n" for row in rows), encoding="utf-8")


def drop(path, *fields):
    edit_rows(path, lambda row: {key: value for key, value in row.items() if key not in fields})


def said(breakdown):
    return [part["text"] for part in breakdown["parts"] if part["category"] == "conversation"]


@pytest.mark.parametrize("fields", [["parentUuid"], ["uuid", "parentUuid"], ["parentUuid", "timestamp"]])
def test_claude_rows_without_links_follow_one_another(home, workspace, direct, fields):
    claude = ClaudeSession(home, workspace, logs_requests=False)
    claude.turn(10_000, "first")
    claude.turn(20_000, "second")
    claude.say("third")
    drop(claude.path, *fields)
    assert verdict(direct.usage(claude.ref)) == (20_000, ["newTurn"])
    assert said(direct.breakdown(claude.ref, includeText=True)) == ["first", "ok", "second"]


def test_a_claude_prompt_without_an_id_is_still_a_new_turn(home, workspace, direct):
    claude = ClaudeSession(home, workspace)
    claude.turn(10_000)
    claude.write("user", message={"role": "user", "content": "more"})
    assert verdict(direct.usage(claude.ref)) == (10_000, ["newTurn"])


@pytest.mark.parametrize("timestamp", [NOON, None])
def test_a_claude_rewind_leaves_later_requests_behind_whatever_the_clock(home, workspace, direct, timestamp):
    claude = ClaudeSession(home, workspace)
    landing = claude.turn(10_000)
    claude.turn(20_000)
    claude.rewind(landing, written=True)
    edit_rows(claude.path, lambda row: row | {"timestamp": timestamp})
    usage = direct.usage(claude.ref)
    assert (verdict(usage), usage["activity"]) == ((10_000, []), "idle")


@pytest.mark.parametrize("fields", [["keep"], ["keep", "base"], ["tail"]])
def test_a_claude_request_in_a_new_form_is_partial(home, workspace, direct, fields):
    claude = ClaudeSession(home, workspace)
    claude.turn(10_000, "first")
    claude.turn(20_000, "second")
    drop(claude.path, *fields)
    breakdown = direct.breakdown(claude.ref, includeText=True)
    assert (breakdown["coverage"], said(breakdown)) == ("partial", ["first", "ok", "second"])


def test_claude_tools_in_a_new_form_are_missing_and_not_none(home, workspace, direct):
    claude = ClaudeSession(home, workspace)
    claude.tools = "a reference to a list"
    claude.turn(10_000)
    assert "tools" in [gap["category"] for gap in direct.breakdown(claude.ref)["missing"]]


@pytest.mark.parametrize(
    ("writer", "name"),
    [
        (ClaudeSession, "saved copy.jsonl"),
        (CodexSession, "rollout-saved.jsonl"),
        (CodexSession, "rollout-2026-01-01T00-00-00-saved.jsonl"),
        (GeminiSession, "saved copy.jsonl"),
    ],
)
def test_a_file_that_is_not_named_after_its_session_is_found(home, workspace, direct, writer, name):
    session = writer(home, workspace)
    session.turn(10_000)
    session.path.rename(session.path.with_name(name))
    assert verdict(direct.usage({"id": session.id})) == (10_000, [])
    assert direct.usage()["identity"]["sessionId"] == session.id


def test_a_codex_file_that_is_only_named_like_a_revert_is_another_thread(home, workspace, direct):
    paths = {}
    for used in (10_000, 20_000):
        codex = CodexSession(home, workspace)
        codex.turn(used)
        paths[used] = codex.path.rename(codex.path.with_name(f"rollout-2026-01-01T00-00-00-run_{used}.jsonl"))
    for used, path in paths.items():
        assert verdict(direct.usage({"path": str(path)})) == (used, [])


@pytest.mark.parametrize("fields", [["projectHash"], ["projectHash", "startTime"], ["projectHash", "kind"]])
def test_a_gemini_header_needs_no_project_hash(home, workspace, direct, fields):
    gemini = GeminiSession(home, workspace)
    gemini.turn(10_000)
    drop(gemini.path, *fields)
    usage = direct.usage(gemini.ref)
    assert (usage["identity"]["kernel"], verdict(usage)) == ("gemini-cli", (10_000, []))


def test_a_gemini_reply_that_is_written_again_much_later_keeps_its_place(home, workspace, direct):
    gemini = GeminiSession(home, workspace)
    gemini.say()
    first = gemini.reply(1_000)
    for used in range(2_000, 21_000, 1_000):
        gemini.turn(used)
    gemini.rewrite(first)
    assert verdict(direct.usage(gemini.ref)) == (20_000, [])


@pytest.mark.parametrize(("used", "expected"), [(30_000, (30_000, [])), (None, (10_000, ["newTurn"]))])
def test_gemini_ids_may_be_used_again_after_a_rewind(home, workspace, direct, used, expected):
    gemini = GeminiSession(home, workspace)
    gemini.turn(10_000)
    prompt, reply = gemini.say(), gemini.reply(20_000)
    gemini.write({"$rewindTo": prompt})
    gemini.rewrite(prompt)
    if used:
        gemini.rewrite(reply, tokens={"input": used})
    assert verdict(direct.usage(gemini.ref)) == expected


def test_a_gemini_prompt_that_only_a_checkpoint_holds_is_a_new_turn(home, workspace, direct):
    gemini = GeminiSession(home, workspace)
    gemini.turn(10_000)
    gemini.messages["later"] = {"id": "later", "type": "user", "content": "more"}
    gemini.patch(checkpoint=True)
    assert verdict(direct.usage(gemini.ref)) == (10_000, ["newTurn"])


@pytest.mark.parametrize("column", ["permission", "title", "version"])
def test_an_opencode_session_needs_no_optional_column(home, workspace, direct, column):
    with closing(OpencodeDatabase(home)) as database:
        OpencodeSession(database, workspace).turn(10_000)
        database.run(f"ALTER TABLE session DROP COLUMN {column}")
        assert verdict(direct.usage()) == (10_000, [])


def test_another_programs_database_is_not_taken_for_opencodes(home, direct):
    path = home / "notes.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE session (id, cookie)")
    assert opencode.KERNEL.open(path, None, Problems()) is None
    with pytest.raises(SidecarError, match="in no format that a known kernel writes"):
        direct.usage({"path": str(path)})
