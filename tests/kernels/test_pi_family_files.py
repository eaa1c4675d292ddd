"""pi's and oh-my-pi's session files: where they lie, their older formats, and how they get rewritten."""

import base64
import json
import struct

import pytest

from ctx_sidecar.files.jsonl import JsonlFile
from tests.support.direct import Direct, sources_of, tokens_by_category, verdict
from tests.support.pi_session import PiSession, now


def rewrite(session, change):
    rows = [json.loads(line) for line in session.path.read_text().splitlines()]
    for row in rows:
        change(row)
    draft = session.path.with_suffix(".new")
    draft.write_text("".join(json.dumps(row) + "\n" for row in rows))
    draft.replace(session.path)


def prune(session, entry_id):
    def change(row):
        if row.get("id") == entry_id:
            row["message"] |= {
                "content": [{"type": "text", "text": "[gone]"}],
                "prunedAt": int(session.clock.tick() * 1000),
            }

    rewrite(session, change)


@pytest.mark.parametrize(
    ("kernel", "variables", "folder"),
    [
        ("pi", {"PI_CODING_AGENT_DIR": "~/elsewhere"}, "elsewhere/sessions/--x--"),
        ("pi", {"PI_CODING_AGENT_SESSION_DIR": "~/flat"}, "flat"),
        ("omp", {"PI_CODING_AGENT_SESSION_DIR": "~/flat"}, "flat"),
        ("omp", {"PI_CODING_AGENT_DIR": "~/elsewhere"}, "elsewhere/sessions/-project"),
        ("omp", {}, ".omp/agent/sessions/-project"),
        ("omp", {}, ".omp/agent/sessions/home-project-0123abcd"),
        ("omp", {}, ".omp/profiles/work/agent/sessions/-project"),
        ("omp", {"PI_CONFIG_DIR": ".mine"}, ".mine/agent/sessions/-project"),
        ("omp", {"XDG_DATA_HOME": "~/data"}, "data/omp/sessions/-project"),
        ("omp", {"XDG_DATA_HOME": "~/data"}, "data/omp/profiles/work/sessions/-project"),
    ],
)
def test_sessions_are_found_wherever_the_settings_put_them(
    home, workspace, monkeypatch, kernel, variables, folder
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    PiSession(home, workspace, kernel=kernel, folder=home / folder).turn(1000)
    PiSession(home, home / "other", "s2", kernel=kernel, folder=home / folder).turn(2000)
    usage = Direct(workspace).usage()
    assert (usage["identity"]["kernel"], verdict(usage)) == (kernel, (1000, []))


def test_pis_session_folder_setting_is_honoured(direct, home, workspace):
    (workspace / ".pi").mkdir()
    (workspace / ".pi" / "settings.json").write_text('{"sessionDir": "notes/sessions"}')
    PiSession(home, workspace, folder=workspace / "notes" / "sessions").turn(1000)
    assert verdict(direct.usage()) == (1000, [])


def test_rewriting_the_title_line_changes_no_figure(direct, omp):
    omp.turn(1000)
    before = direct.usage()
    omp.path.write_bytes(
        omp.path.read_bytes().replace(b'"title": "", "pad": "     ', b'"title": "Tides", "pad": "')
    )
    assert direct.usage() == before
    assert direct.ask("context/sessions")["sessions"][0]["title"] == "Tides"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
        lambda text: text.rstrip("\n").encode(),
        lambda text: text.replace('"pad"', '"cut": "\\ud83d", "pad"').encode(),
    ],
    ids=["crlf", "bom", "utf-16", "blank lines", "no last newline", "lone surrogate"],
)
def test_a_file_saved_another_way_gives_the_same_answers(direct, omp, home, save):
    omp.turn(1000, "naïve 项目")
    copy = home / "复件 ü.jsonl"
    copy.write_bytes(save(omp.path.read_text()))
    assert direct.usage({"path": str(copy)}) == direct.usage(omp.ref)
    assert direct.breakdown({"path": str(copy)}) == direct.breakdown(omp.ref)


def test_a_half_written_line_waits(direct, pi):
    pi.turn(1000)
    line = pi.entry("message", message={"role": "user", "content": "next"})
    pi.append(line[:30])
    assert (verdict(direct.usage()), direct.usage()["problems"]) == ((1000, []), [])
    pi.append(line[30:])
    assert verdict(direct.usage()) == (1000, ["newTurn"])


def test_a_damaged_line_does_not_cut_the_branch(direct, pi):
    pi.turn(1000)
    pi.append(pi.entry("label")[:20] + b"\n")
    pi.say()
    usage = direct.usage()
    assert verdict(usage) == (1000, ["newTurn"])
    assert "line 5" in usage["problems"][0]["message"]


def test_a_cycle_of_parents_ends(direct, pi):
    pi.leaf = "00000003"
    pi.turn(1000)
    assert verdict(direct.usage()) == (1000, [])


def test_the_first_format_has_no_ids_and_is_linear(direct, home):
    usage = {"input": 700, "output": 1, "cacheRead": 0, "cacheWrite": 0}
    reply = {"role": "assistant", "model": "gpt-4o", "content": [], "usage": usage, "stopReason": "stop"}
    rows = [
        {"type": "session", "id": "old", "cwd": "/x"},
        {"type": "message", "message": {"role": "user", "content": "dropped"}},
        {"type": "message", "message": {"role": "hookMessage", "content": "kept"}},
        {"type": "compaction", "summary": "gist", "firstKeptEntryIndex": 2},
        {"type": "message", "message": reply},
    ]
    path = home / "old.jsonl"
    path.write_text("".join(json.dumps(row | {"timestamp": now()}) + "\n" for row in rows))
    breakdown = direct.breakdown({"path": str(path)}, includeText=True)
    assert (breakdown["total"], [part["text"] for part in breakdown["parts"]]) == (700, ["gist", "kept"])


def test_a_newer_format_is_read_and_named(direct, home, workspace):
    PiSession(home, workspace, version=4).turn(1000)
    usage = direct.usage()
    assert (verdict(usage), usage["problems"][0]["kind"]) == ((1000, []), "unknownFormat")


def test_pruning_makes_the_sample_stale_and_its_breakdown_partial(direct, omp):
    omp.say()
    omp.reply(900, calls=[("c1", "read", {"path": "a.txt"})])
    result = omp.result("c1", "read", "long text")
    omp.reply(1000)
    prune(omp, result)
    assert verdict(direct.usage()) == (1000, ["historyRewritten"])
    assert "conversation" in [gap["category"] for gap in direct.breakdown()["missing"]]
    omp.turn(950)
    assert verdict(direct.usage()) == (950, [])


def test_pruning_another_branch_leaves_this_one_current(direct, omp):
    trunk = omp.turn(900)
    elsewhere = omp.result("c1", "read", "long text")
    omp.leaf = trunk
    omp.turn(1000)
    prune(omp, elsewhere)
    assert verdict(direct.usage()) == (1000, [])


def test_pi_prunes_by_appending_edits(direct, pi):
    dropped, shortened = pi.say("dropped"), pi.say("long")
    pi.reply(1000)
    pi.add("context_edit", targetId=dropped, replacement=None)
    pi.add("context_edit", targetId=shortened, replacement={"content": "short"})
    assert verdict(direct.usage()) == (1000, ["historyRewritten"])
    assert [part["text"] for part in direct.breakdown(includeText=True)["parts"]] == ["dropped", "long"]
    assert [part["text"] for part in direct.breakdown(request="next", includeText=True)["parts"]] == [
        "short",
        "ok",
    ]


def test_compacted_and_cleared_entries_are_not_counted(direct, omp):
    omp.turn(50_000, "compacted away")
    kept = omp.say("kept")
    omp.compact(kept, "gist")
    omp.reply(10_000)
    assert [part["text"] for part in direct.breakdown(includeText=True)["parts"]] == ["gist", "kept"]
    omp.add("reset_boundary")
    assert verdict(direct.usage()) == (10_000, ["historyRewritten"])
    omp.turn(500, "fresh")
    assert [part["text"] for part in direct.breakdown(includeText=True)["parts"]] == ["fresh"]


def test_pis_prompt_follows_its_patches_and_never_explains_an_earlier_request(direct, pi):
    pi.system({"preamble": "First.", "rules": "Old rule."}, [{"name": "ls", "description": "Lists."}])
    pi.turn(100)
    patch = {
        "role": "system",
        "sections": {"rules": None},
        "toolsRemoved": ["ls"],
        "toolsAdded": [{"name": "rm"}],
    }
    pi.add("message", message=patch)
    assert verdict(direct.usage()) == (100, ["configChange"])
    pi.turn(200)
    first, last = (direct.breakdown(request=which, includeText=True) for which in ("first", "latest"))
    assert first["coverage"] == last["coverage"] == "complete"
    assert sources_of(first, "Old rule.")
    assert not sources_of(last, "Old rule.")
    assert [[group["id"] for group in b["categories"][1]["groups"]] for b in (first, last)] == [
        ["ls"],
        ["rm"],
    ]


def test_what_the_transcript_lacks_is_unknown_and_not_zero(direct, omp):
    omp.turn(1000)
    breakdown = direct.breakdown()
    assert tokens_by_category(breakdown) == {
        **dict.fromkeys(["systemPrompt", "tools", "connectors", "skills"]),
        "conversation": 1,
    }
    assert (breakdown["unattributed"], {gap["fix"] for gap in breakdown["missing"]}) == (
        999,
        {"ctx-sidecar setup omp"},
    )


def test_images_are_sized_from_blobs_whose_names_cannot_leave_their_folder(direct, omp, home):
    png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 640, 480) + bytes(20)
    blobs = home / ".omp" / "agent" / "blobs"
    blobs.mkdir()
    (blobs / ("a" * 64)).write_bytes(png)
    (blobs.parent / "outside").write_bytes(png)
    names = ["blob:sha256:" + "a" * 64, base64.b64encode(png).decode(), "blob:sha256:../outside"]
    omp.add(
        "message", message={"role": "user", "content": [{"type": "image", "data": name} for name in names]}
    )
    omp.reply(1000)
    parts = direct.breakdown()["parts"]
    assert [(part["label"], part["tokens"]) for part in parts] == [("image 640x480", 425)] * 2 + [
        ("image", None)
    ]


def test_usage_reads_only_the_end_of_a_large_transcript(direct, pi, monkeypatch):
    filler = {"role": "user", "content": "x" * 2000}
    pi.append(
        b"".join(pi.entry("message", message=filler, timestamp="2026-01-01T00:00:00Z") for _ in range(600))
    )
    pi.append(pi.path.read_bytes().split(b"\n", 2)[2] * 15)
    pi.turn(1000)
    direct.usage(pi.ref)
    pi.turn(2000)
    lengths, read = [], JsonlFile.read
    monkeypatch.setattr(
        JsonlFile, "read", lambda file, at, length: lengths.append(length) or read(file, at, length)
    )
    assert verdict(direct.usage(pi.ref)) == (2000, [])
    assert sum(lengths) < pi.path.stat().st_size / 20
