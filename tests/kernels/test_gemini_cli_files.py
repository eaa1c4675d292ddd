"""Finding Gemini CLI's files, in every place and form that its versions have used."""

import json
import shutil

import pytest

from ctx_sidecar.core.errors import SidecarError
from tests.support.client import ANY_PUSH
from tests.support.direct import Direct, verdict
from tests.support.gemini_session import SESSION_ID, GeminiSession


def listed(workspace):
    return Direct(workspace).ask("context/sessions")["sessions"]


def test_sessions_are_told_apart_by_their_projects_path(home, workspace, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(home / "elsewhere"))
    GeminiSession(home / "elsewhere", workspace / "项目", slug="project").turn(20_000)
    GeminiSession(home / "elsewhere", workspace / "工程", "ffffffff-1", slug="project-1").turn(30_000)
    assert verdict(Direct(workspace / "项目").usage()) == (20_000, [])
    assert len(listed(workspace)) == 2


def test_a_folder_named_by_a_hash_is_found_from_the_workspace(home, workspace):
    GeminiSession(home, workspace, context=None, suffix=".json", slug=None).turn(20_000)
    assert verdict(Direct(workspace).usage()) == (20_000, [])
    assert Direct(home / "other").usage()["status"] == "none"


def test_the_list_of_projects_stands_in_for_a_missing_marker(home, workspace):
    session = GeminiSession(home, workspace)
    (session.path.parents[1] / ".project_root").unlink()
    (home / ".gemini" / "projects.json").write_text(json.dumps({"projects": {str(workspace): "project"}}))
    assert [each["cwd"] for each in listed(workspace)] == [str(workspace)]


def test_a_session_that_was_moved_and_converted_is_still_one(home, workspace):
    old = GeminiSession(home, workspace, context=None, suffix=".json", slug=None)
    old.turn(20_000)
    resumed = GeminiSession(home, workspace)
    copy = shutil.copy2(old.path, resumed.path.parent)
    resumed.turn(30_000)
    assert [each["path"] for each in listed(workspace)] == [str(resumed.path)]
    for ref in ({"id": SESSION_ID}, {"path": str(copy)}):
        assert verdict(Direct(workspace).usage(ref)) == (30_000, [])


def test_sessions_whose_ids_start_alike_stay_apart(home, workspace):
    first = GeminiSession(home, workspace)
    first.path.rename(first.path.with_name(first.path.name.replace("T00-00", "T00-01")))
    second = GeminiSession(home, workspace, SESSION_ID[:-1] + "2")
    assert {each["id"] for each in listed(workspace)} == {first.id, second.id}


def test_a_subagent_is_a_child_that_never_changes_the_parents_figure(home, workspace):
    parent = GeminiSession(home, workspace)
    parent.turn(50_000)
    parent.write({"$set": {"summary": "Counting boats"}})
    GeminiSession(home, workspace, "child", context=None, parent=parent.id).turn(9_000)
    assert verdict(Direct(workspace).usage()) == (50_000, [])
    assert verdict(Direct(workspace).usage({"id": "child"})) == (9_000, [])
    found = {each["id"]: (each["parentId"], each["title"]) for each in listed(workspace)}
    assert found == {parent.id: (None, "Counting boats"), "child": (parent.id, "hello")}


def test_a_document_that_is_rewritten_in_place_is_followed(home, workspace, server):
    session = GeminiSession(home, workspace, context=None, suffix=".json")
    server.let_pass(ANY_PUSH)  # every row empties the document first, and the server may see it so
    server.ask("context/subscribe")
    for used in (20_000, 30_000):
        session.turn(used)
        assert server.change("sample", lambda usage, used=used: usage["sample"]["used"] == used)


def test_half_a_document_is_refused_with_the_cause(home, workspace):
    session = GeminiSession(home, workspace, context=None, suffix=".json")
    session.turn(20_000)
    session.path.write_bytes(session.path.read_bytes()[:-40])
    with pytest.raises(SidecarError, match="is not whole"):
        Direct(workspace).usage(session.ref)


def test_line_ends_a_bom_unknown_rows_and_half_a_line_change_nothing(home, workspace):
    session = GeminiSession(home, workspace)
    session.turn(20_000)
    session.write({"$future": {"x": 1}})
    session.write({"id": "new", "type": "hologram", "colour": "unknown"})
    lines = session.path.read_bytes().replace(b"\n", b"\r\n\r\n")
    session.path.write_bytes(b"\xef\xbb\xbf" + lines + b'{"id": "half')
    usage = Direct(workspace).usage()
    assert (verdict(usage), usage["problems"]) == ((20_000, []), [])
