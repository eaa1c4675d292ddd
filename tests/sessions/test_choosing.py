"""Which session answers: the one that is named, or the one where the user last typed."""

import os
import shutil

import pytest

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.protocol.base import SessionRef
from tests.support.direct import Direct, chat, verdict
from tests.support.pi_session import PiSession, record


def followed(direct, session=None):
    return (direct.usage(session)["identity"] or {}).get("sessionId")


def refusal(direct, session):
    with pytest.raises(SidecarError) as caught:
        direct.usage(session)
    return caught.value.kind, str(caught.value)


def test_the_last_prompt_decides_and_not_the_last_write(direct, pi, omp):
    pi.say()
    omp.turn(2000)
    pi.reply(1000, calls=[("c", "read", {})])
    pi.result("c", "read", "text")
    assert (followed(direct), direct.usage()["otherActive"]) == ("o1", [{"kernel": "pi", "id": "s1"}])
    assert followed(direct, {"kernel": "pi"}) == "s1"
    pi.say()
    assert followed(direct) == "s1"


def test_a_named_session_stays_bound(direct, pi, omp):
    pi.turn(50_000)
    omp.turn(10_000)
    for name in (pi.ref, {"id": "s1"}, {"kernel": "pi", "id": "s1"}):
        assert verdict(direct.usage(name)) == (50_000, [])


def test_a_new_session_does_not_show_the_old_ones_figure(direct, home, workspace, omp):
    omp.turn(100_000)
    PiSession(home, workspace, "o2", kernel="omp")
    assert (followed(direct), direct.usage()["status"]) == ("o2", "none")


def test_a_kernel_that_has_only_started_takes_over_once_the_user_acts_in_it(direct, workspace, pi):
    pi.turn(1000)
    direct.record(record("state", "pi", "s2", cwd=str(workspace)))
    assert followed(direct) == "s1"
    direct.record(record("state", "pi", "s2", cwd=str(workspace), opened=True))
    assert followed(direct) == "s2"


def test_subagents_are_listed_as_children_and_never_take_over(direct, home, workspace, omp):
    omp.turn(50_000)
    child = PiSession(
        home, workspace, "sub", kernel="omp", folder=omp.path.with_suffix(""), parentSession=str(omp.path)
    )
    child.turn(9000)
    assert (verdict(direct.usage()), direct.usage()["otherActive"]) == ((50_000, []), [])
    assert verdict(direct.usage({"id": "sub"})) == (9000, [])
    listed = direct.ask("context/sessions", {"cwd": str(workspace)})["sessions"]
    assert {session["id"]: session["parentId"] for session in listed} == {"o1": None, "sub": "o1"}


def test_a_fork_is_a_session_of_its_own(direct, home, workspace, pi):
    pi.turn(1000)
    PiSession(home, workspace, "fork", parentSession=str(pi.path)).turn(2000)
    assert followed(direct) == "fork"


def test_a_headless_run_does_not_take_over(direct, workspace, pi, omp):
    pi.turn(1000)
    direct.record(omp.record("state", cwd=str(workspace), headless=True))
    omp.turn(2000)
    assert (followed(direct), direct.usage()["otherActive"]) == ("s1", [{"kernel": "omp", "id": "o1"}])


def test_an_agent_that_only_records_is_followed_by_its_folder(direct, workspace, pi):
    pi.turn(1000)
    direct.record(record("state", cwd=str(workspace)), record("request", requestId="r1", **chat("hi")))
    assert followed(direct) == "m1"


def test_a_state_leads_to_a_transcript_in_an_unusual_place(direct, home, workspace):
    session = PiSession(home, workspace, folder=home / "anywhere")
    session.turn(1000)
    assert followed(direct) is None
    direct.record(session.record("state", cwd=str(workspace), transcript=str(session.path)))
    assert verdict(direct.usage()) == verdict(direct.usage({"kernel": "pi", "id": "s1"})) == (1000, [])


def test_folders_with_one_encoded_name_are_told_apart(home):
    for name, cwd in (("one", home / "a-b"), ("two", home / "a" / "b")):
        PiSession(home, cwd, name).turn(1000)
    assert [followed(Direct(cwd)) for cwd in (home / "a-b", home / "a" / "b", home / "a-")] == [
        "one",
        "two",
        None,
    ]


def test_subfolders_belong_to_a_workspace_and_a_repository_to_its_subfolders(home, workspace):
    for folder in ("src", "docs", ".git"):
        (workspace / folder).mkdir()
    PiSession(home, home, "above").turn(1000)
    PiSession(home, workspace / "src", "inner").turn(1000)
    assert [followed(Direct(workspace / name)) for name in ("", "docs")] == ["inner", None]
    PiSession(home, workspace, "top").turn(1000)
    assert [followed(Direct(workspace / name)) for name in ("", "docs", "src")] == ["top", "top", "inner"]


@pytest.mark.skipif(os.name == "nt", reason="links need privileges there")
def test_a_workspace_opened_through_a_link(home, workspace, pi):
    pi.turn(1000)
    (home / "link").symlink_to(workspace)
    assert followed(Direct(home / "link")) == "s1"


def test_windows_paths_match_whatever_their_case_and_separators(direct, home):
    PiSession(home, "C:\\Users\\Dev\\项目").turn(1000)
    assert followed(direct, {"cwd": "c:/users/dev/项目/"}) == "s1"


def test_one_id_in_two_places_is_ambiguous(direct, home, workspace, pi):
    twin = PiSession(home, workspace, "s1", kernel="omp")
    kind, message = refusal(direct, {"id": "s1"})
    assert (kind, str(pi.path) in message, str(twin.path) in message) == ("ambiguousSession", True, True)
    assert direct.usage({"kernel": "omp", "id": "s1"})["identity"]["kernel"] == "omp"


def test_refusals_name_their_cause(direct, home, pi):
    (home / "notes.jsonl").write_text('{"hello": 1}\n')
    (home / "empty.jsonl").touch()
    assert refusal(direct, {"id": "nobody"}) == ("sessionNotFound", "No session has the id 'nobody'")
    assert refusal(direct, {"path": str(home / "gone.jsonl")})[0] == "sessionNotFound"
    assert "no format that a known kernel writes" in refusal(direct, {"path": str(home / "notes.jsonl")})[1]
    assert "it is empty" in refusal(direct, {"path": str(home / "empty.jsonl")})[1]
    assert "not a regular file" in refusal(direct, {"path": str(home)})[1]
    assert refusal(direct, pi.ref | {"id": "another"})[0] == "identityMismatch"
    assert refusal(direct, pi.ref | {"kernel": "codex"})[0] == "identityMismatch"


@pytest.mark.skipif(os.name == "nt", reason="no FIFOs there")
def test_a_fifo_or_device_is_refused_without_waiting(direct, home, pi):
    pi.turn(1000)
    os.mkfifo(pi.path.with_name("pipe.jsonl"))
    for path in (pi.path.with_name("pipe.jsonl"), os.devnull):
        assert refusal(direct, {"path": str(path)})[0] == "unreadableSession"
    assert followed(direct) == "s1"


def test_pages_hold_every_session_once_newest_first(direct, home, workspace):
    for number in range(5):
        os.utime(PiSession(home, workspace, f"s{number}").path, (1000 + number // 2,) * 2)
    PiSession(home, home / "other", "elsewhere")
    listed, cursor = [], None
    for _ in range(3):
        page = direct.ask("context/sessions", {"cwd": str(workspace), "limit": 2, "cursor": cursor})
        listed, cursor = listed + [session["id"] for session in page["sessions"]], page.get("cursor")
    assert (listed, cursor) == (["s4", "s3", "s2", "s1", "s0"], None)


def test_a_sample_outlives_its_transcript_as_history(direct, workspace, pi):
    direct.record(pi.record("state", model="gpt-4o", size=8000))
    pi.turn(1000)
    before = direct.usage()
    shutil.rmtree(pi.path.parent)
    for name in (pi.ref, {"id": "s1"}, None):
        after = Direct(workspace).usage(name)
        assert (after["sample"], after["identity"]) == (before["sample"], before["identity"])
        assert after["staleReasons"] == ["transcriptGone"]
        assert "last measured" in after["display"]["text"]
    assert Direct(workspace).breakdown(pi.ref)["total"] == 1000


def test_history_is_of_the_branch_that_was_live(direct, pi):
    leaves = []
    for name, used in (("r1", 100), ("r2", 200)):
        direct.record(pi.record("request", requestId=name, leafId=pi.say(), **chat("hi")))
        direct.record(pi.record("usage", requestId=name, usage={"input": used}))
        leaves.append(pi.reply(used))
    direct.record(pi.record("state", leafId=leaves[0], transcript=str(pi.path)))
    assert verdict(direct.usage(pi.ref)) == (100, [])
    pi.path.unlink()
    assert verdict(direct.usage(pi.ref)) == (100, ["transcriptGone"])


def test_a_transcript_that_was_deleted_unseen_leaves_its_records_as_history(direct, pi):
    request = pi.record("request", requestId="r1", **chat("hi"))
    usage = pi.record("usage", requestId="r1", usage={"input": 100})
    direct.record(pi.record("state", transcript=str(pi.path)), request, usage)
    pi.path.unlink()
    assert verdict(direct.usage({"id": "s1"})) == (100, ["transcriptGone"])


def test_a_recording_agents_tool_loop_does_not_take_over(direct, workspace, pi):
    direct.record(record("state", cwd=str(workspace)), record("request", requestId="r1", **chat("hi")))
    pi.turn(1000)
    looping = chat("hi")
    looping["body"]["messages"].append({"role": "tool", "tool_call_id": "c", "content": "done"})
    direct.record(record("request", requestId="r2", **looping))
    assert followed(direct) == "s1"


def test_a_folder_settles_which_namesake_is_meant(direct, home, workspace, pi):
    PiSession(home, home / "other", "s1").turn(2000)
    pi.turn(1000)
    assert verdict(direct.usage({"id": "s1", "cwd": str(workspace)})) == (1000, [])


def test_a_subscriber_may_await_a_session_by_its_kernel_and_id(direct, home, workspace):
    sidecar, ref = direct.sidecar, SessionRef("omp", "soon")
    assert sidecar.observe_or_await(ref).reading is None
    assert home / ".omp/agent/sessions" in sidecar.library.folders_to_watch(ref, str(workspace), None)
    with pytest.raises(SidecarError, match="No session has the id"):
        sidecar.observe_or_await(SessionRef(id="soon"))
    PiSession(home, workspace, "soon", kernel="omp")
    assert sidecar.observe_or_await(ref).reading.info.id == "soon"
