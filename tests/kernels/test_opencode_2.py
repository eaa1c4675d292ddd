"""Sessions of opencode 2, and databases that hold both versions."""

import base64
import json
import random
from contextlib import closing

import pytest

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.kernels.opencode import KERNEL
from tests.support.direct import sources_of, verdict
from tests.support.opencode_session import OpencodeDatabase, OpencodeSession, OpencodeSessionV2, tool_content
from tests.support.pi_session import record


@pytest.fixture
def session(home, workspace):
    with closing(OpencodeDatabase(home, v2=True)) as database:
        yield OpencodeSessionV2(database, workspace)


def texts(direct, **params):
    return [part["text"] for part in direct.breakdown(includeText=True, **params)["parts"]]


def opened(session):
    return closing(KERNEL.open(session.database.path, session.id, Problems()))


def test_each_session_is_read_in_the_version_that_changed_it_last(home, workspace, direct):
    with closing(OpencodeDatabase(home)) as database:
        old = OpencodeSession(database, workspace)
        old.turn(20_000)
        database.upgrade()
        OpencodeSessionV2(database, workspace, old.id).turn(30_000)
        assert verdict(direct.usage()) == (30_000, [])
        OpencodeSession(database, workspace, "ses_later").turn(5_000)
        assert verdict(direct.usage(old.ref)) == (30_000, [])
        old.turn(21_000)
        assert verdict(direct.usage(old.ref)) == (21_000, [])
        assert sorted(each["id"] for each in direct.ask("context/sessions")["sessions"]) == [
            old.id,
            "ses_later",
        ]


@pytest.mark.parametrize(
    ("kind", "data", "reasons", "activity"),
    [
        ("user", {"text": "more"}, ["newTurn"], "working"),
        ("assistant", {"ended": False, "content": []}, ["newTurn"], "working"),
        ("assistant", {"error": {"type": "aborted"}}, ["newTurn"], "idle"),
        ("shell", {"command": "ls"}, ["newTurn"], "idle"),
        ("system", {"text": "A tool is gone."}, ["configChange"], "idle"),
        ("model-switched", {"model": {"id": "gpt-5"}}, ["modelChange"], "idle"),
        ("compaction", {"status": "completed", "tokens": {"input": 60_000}}, ["compaction"], "idle"),
        ("compaction", {"status": "failed", "tokens": {"input": 60_000}}, [], "idle"),
    ],
)
def test_what_follows_the_sample(session, direct, kind, data, reasons, activity):
    session.turn(50_000)
    session.add(kind, **data)
    assert (verdict(direct.usage()), direct.usage()["activity"]) == ((50_000, reasons), activity)


def test_an_undo_hides_its_prompt_and_all_later_rows(session, direct):
    session.turn(20_000)
    session.revert(session.turn(90_000, "undone"))
    assert (verdict(direct.usage()), texts(direct, request="next")) == ((20_000, []), ["hello", "ok"])
    session.revert(None)
    assert verdict(direct.usage()) == (90_000, [])


def test_a_summary_is_followed_by_the_kept_turns_with_their_outputs_cut(session, direct):
    session.turn(10_000, "old")
    kept = session.add("user", text="kept")
    session.reply(11_000, tool_content("read", {}, "x" * 9_000))
    session.add("compaction", status="completed", summary="the gist", metadata={"keepID": kept})
    session.turn(2_000, "new")
    assert texts(direct) == ["the gist", "kept\n\n{}\n" + "x" * 1250, "new"]


def test_parts_go_by_source(session, direct):
    attached = {"mime": "text/plain", "name": "a.txt", "data": base64.b64encode(b"attached text").decode()}
    session.add("user", text="my words", files=[attached], skills=[{"id": "splices", "text": "Loop twice."}])
    session.reply(
        1_000,
        tool_content("execute", {}, "high water", metadata={"toolCalls": [{"tool": "sea_charts.tides"}]}),
        tool_content("execute", {}, "renamed", metadata={"toolCalls": [{"tool": "opencode.rename"}]}),
        tool_content("skill", {"id": "knots"}, "a bowline"),
    )
    session.reply(2_000)
    expected = {
        "Loop twice": ("skills", "splices"),
        "attached text": ("conversation", "files"),
        "high water": ("connectors", "sea_charts"),
        "renamed": ("conversation", "execute"),
        "a bowline": ("skills", "knots"),
    }
    breakdown = direct.breakdown(includeText=True)
    assert {text: sources_of(breakdown, text) for text in expected} == {k: [v] for k, v in expected.items()}


def test_the_catalogue_goes_to_its_servers_in_the_prompt_and_in_a_later_update(direct):
    system = (
        "Be brief.\n# Code Mode\n- harbour (1 tool)\n  - tools.harbour.tides(): Promise // Tides.\n"
        "- opencode (1 tool)\n  - tools.opencode.rename(): Promise // Renames.\n"
        "Instructions from: /p/AGENTS.md\n  - tools.py holds scripts (small ones)."
    )
    update = (
        '<system-update>\nMore:\n  - tools["sea-charts"].depth(): Promise // Sounds.\n'
        '&lt;mcp_instructions&gt;\n  &lt;server name="buoys"&gt;\n    Keep left.\n</system-update>'
    )
    body = {"messages": [{"role": "system", "content": system}, {"role": "user", "content": update}]}
    direct.record(record("request", "opencode", "s", requestId="r", api="openai-chat", model="m", body=body))
    breakdown = direct.breakdown({"kernel": "opencode", "id": "s"}, includeText=True)
    expected = {
        "Tides.": ("connectors", "harbour"),
        "Renames.": ("tools", "execute"),
        "scripts": ("systemPrompt", "/p/AGENTS.md"),
        "Sounds.": ("connectors", "sea-charts"),
        "Keep left.": ("connectors", "buoys"),
    }
    assert {text: sources_of(breakdown, text) for text in expected} == {k: [v] for k, v in expected.items()}


def test_parts_in_rows_of_their_own_replace_the_content(session, direct):
    reply = session.reply(1_000)
    row = (reply, session.id, 0, "text", json.dumps({"text": "the real text"}))
    session.database.run("INSERT INTO session_part VALUES (?, ?, ?, ?, ?)", *row)
    assert texts(direct, request="next") == ["the real text"]


@pytest.mark.parametrize("provider", ["openai", "github-copilot"])
def test_reasoning_is_one_block_of_its_reply_unless_copilot_drops_it(session, provider):
    session.model = {"id": "gpt-5.4", "providerID": provider}
    reasoning = {"type": "reasoning", "text": "Hm.", "native": {"reasoningEncryptedContent": "ZW5j"}}
    reply = session.reply(1_000, reasoning, tool_content("read", {}))
    with opened(session) as transcript:
        sent = transcript.next_after(next(transcript.walk())).blocks
    found = [(block.text, block.opaque, block.entry_id) for block in sent if block.kind == "thinking"]
    assert found == ([("Hm.", True, reply)] if provider == "openai" else [])


def test_replies_from_before_a_forks_start_are_copies(session):
    session.turn(1_000)
    session.database.run("UPDATE session_v2 SET time_created = ?", session.database.now())
    session.turn(2_000)
    with opened(session) as transcript:
        assert [entry.reply.is_copied for entry in transcript.walk() if entry.reply] == [False, True]


def test_the_kernels_total_includes_subagents_at_any_depth(session, workspace):
    for name, parent, cost in [("a", session.id, 0.5), ("b", "a", 0.25), ("other", None, 8)]:
        OpencodeSessionV2(session.database, workspace, name, parent=parent, cost=cost)
    with opened(session) as transcript:
        assert transcript.kernel_cost().dollars == 0.75


def test_what_plugins_store_cannot_be_read_even_through_a_view(session, direct):
    session.database.run("ALTER TABLE session_v2 RENAME TO real_session")
    session.database.run("CREATE VIEW session_v2 AS SELECT *, value AS title FROM real_session, kv")
    with pytest.raises(SidecarError, match="prohibited"):
        direct.usage(session.ref)


@pytest.mark.parametrize("seed", range(3))
def test_fields_of_the_wrong_type_never_crash(session, direct, seed):
    kept = session.add(
        "user", text="look", files=[{"mime": "text/plain", "data": "AAAA"}], skills=[{"text": "a"}]
    )
    session.reply(1_000, tool_content("read", {"path": "a"}, content=[{"type": "file", "mime": "image/png"}]))
    session.add("compaction", status="completed", summary="gist", metadata={"keepID": kept})
    rows = session.database.run("SELECT id, data FROM session_message").fetchall()
    session.turn(3_000)
    chance = random.Random(seed)

    def spoiled(value):
        if chance.random() < 0.15:
            return chance.choice([None, [], {}, [[1]], "x", -1, 1e300, True])
        if isinstance(value, list):
            return list(map(spoiled, value))
        return {key: spoiled(each) for key, each in value.items()} if isinstance(value, dict) else value

    for _ in range(10):
        for row_id, data in rows:
            changed = json.dumps(spoiled(json.loads(data)))
            session.database.run("UPDATE session_message SET data = ? WHERE id = ?", changed, row_id)
        assert direct.breakdown()["total"] == 3_000
