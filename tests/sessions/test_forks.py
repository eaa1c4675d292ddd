"""What a fork takes over from the session that it copies."""

import json
import uuid
from types import SimpleNamespace

import pytest

from ctx_sidecar.protocol.base import SessionRef
from tests.support.claude_session import ClaudeSession
from tests.support.codex_session import CodexSession, new_id
from tests.support.direct import chat, verdict
from tests.support.pi_session import PiSession, now


def copies(direct, session):
    """Whether each reply is a copy, oldest first."""
    with direct.sidecar.library.open(SessionRef(path=str(session.path))) as opened:
        return [entry.reply.is_copied for entry in opened.transcript.walk() if entry.reply][::-1]


def rows_of(session):
    return [json.loads(line) for line in session.path.read_text().splitlines()]


def fork_of(parent, home, workspace, leaf):
    fork = PiSession(home, workspace, f"{parent.id}f", kernel=parent.kernel, parentSession=str(parent.path))
    header = [row for row in rows_of(fork) if "parentId" not in row]
    entries = [row for row in rows_of(parent) if "parentId" in row and row["id"] <= leaf]
    fork.path.write_text("".join(json.dumps(row) + "\n" for row in header + entries))
    fork.leaf, fork._count = leaf, int(leaf, 16)
    return fork


def recorded_turn(direct, session, used, text):
    session.say(text)
    direct.record(
        session.record("request", requestId=text, leafId=session.leaf, **chat(text, system="Be brief."))
    )
    return session.reply(used)


@pytest.mark.parametrize("kernel", ["pi", "omp"])
def test_inherited_requests_keep_their_records_and_later_ones_stay_behind(direct, home, workspace, kernel):
    parent = PiSession(home, workspace, kernel=kernel)
    direct.record(parent.record("state", model="gpt-4o", size=100_000, compactAt=70_000))
    kept = recorded_turn(direct, parent, 1000, "first")
    left = recorded_turn(direct, parent, 2000, "second")
    direct.record(parent.record("state", model="other", size=50_000, leafId=left, changed=["compaction"]))
    fork = fork_of(fork_of(parent, home, workspace, kept), home, workspace, kept)
    direct.record(parent.record("state", model="gpt-4o", size=30_000))

    usage = direct.usage(fork.ref)
    assert (verdict(usage), usage["sample"]["size"], usage["compactAt"]) == ((1000, []), 100_000, 70_000)
    request = direct.breakdown(fork.ref)["request"]
    assert (request["id"], request["origin"]) == ("first", "recorded")

    fork.turn(3000)
    assert direct.breakdown(fork.ref)["request"]["origin"] == "transcript"
    assert (copies(direct, parent), copies(direct, fork)) == ([False, False], [True, False])

    hint = {"category": "skills", "group": "manner", "text": "Be brief."}
    direct.record(parent.record("hints", sources=[hint]), fork.record("hints", sources=[hint]))
    with direct.sidecar.library.open(SessionRef(path=str(fork.path))) as opened:
        assert [hints.session_id for _, hints in opened.records.hints.after(0)] == [parent.id, fork.id]


def test_a_fork_outlives_its_parents_file(direct, home, workspace, pi):
    direct.record(pi.record("state", model="gpt-4o", size=100_000))
    fork = fork_of(pi, home, workspace, pi.turn(1000))
    pi.path.unlink()
    assert direct.usage(fork.ref)["sample"]["size"] == 100_000


def test_a_session_that_only_follows_on_inherits_nothing(direct, home, workspace, pi):
    direct.record(pi.record("state", model="gpt-4o", size=100_000))
    sequel = PiSession(home, workspace, "s2", parentSession=str(pi.path))
    sequel.turn(1000)
    assert (direct.usage(sequel.ref)["sample"]["size"], copies(direct, sequel)) == (None, [False])


@pytest.mark.parametrize("trace", ["requestSessionId", "forkedFrom", "sessionId", "queue"])
def test_claude_codes_copies(direct, home, workspace, trace):
    parent, fork = ClaudeSession(home, workspace), ClaudeSession(home, workspace)
    parent.write("queue-operation", timestamp=parent.stamp())
    fork.leaf = parent.turn(1000)
    if trace == "queue":
        fork.write("queue-operation", timestamp=fork.stamp())
    mark = {"forkedFrom": {"sessionId": parent.id}} if trace == "forkedFrom" else {trace: parent.id}
    for row in rows_of(parent):
        if "uuid" in row:
            fork.write(row["type"], **row | {"sessionId": fork.id} | mark)
    fork.turn(2000)
    assert (copies(direct, parent), copies(direct, fork)) == ([False], [True, False])


def test_a_codex_fork_copies_and_a_revert_does_not(direct, home, workspace):
    parent = CodexSession(home, workspace)
    parent.turn(1000)
    parent.turn(2000)
    parent.revert()
    parent.turn(3000)
    fork = parent.fork()
    fork.turn(4000)
    fork.turn(5000)
    fork.revert()
    assert (copies(direct, parent), copies(direct, fork)) == ([False, False], [True, True, False])


@pytest.mark.parametrize("has_turn_ids", [True, False])
def test_a_codex_fork_that_writes_its_parents_rows_again(direct, home, workspace, has_turn_ids):
    def turn(used, turn_id):
        fork.event("task_started")
        fork.add(
            "turn_context", {"model": fork.model, "turn_id": turn_id if has_turn_ids else str(uuid.uuid4())}
        )
        fork.message("user", "Go on.", "user.text")
        fork.reply(used)

    earlier_id, stamp = new_id(), now()
    fork = CodexSession(home, workspace, old=True, forked_from_id=new_id())
    fork.clock = SimpleNamespace(stamp=lambda: stamp, touch=fork.clock.touch)
    turn(1000, earlier_id)
    if not has_turn_ids:
        stamp = "2099-01-01T00:00:00.000Z"
    turn(2000, new_id())
    assert copies(direct, fork) == [True, False]
