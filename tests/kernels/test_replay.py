"""The forward reader: what it gives a kernel whose rows form a tree, and when it resumes."""

import json
import random
from contextlib import closing

import pytest

from ctx_sidecar.core.branch.entries import Entry, SessionInfo
from ctx_sidecar.core.problems import Problems
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Prompt
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.kernels.replay import Replay, ReplayedTranscript


class TreeReplay(Replay):
    def __init__(self):
        super().__init__()
        self.fresh = []  # the ids that it has read, since a test last emptied this

    def read(self, row):
        self.fresh.append(row.data["id"])
        self.switch_to(self.items.get(row.data["parent"]))
        if row.data["kind"] == "compaction":
            self.restart_context()
        if row.data["kind"] != "rewind":
            self.add([Entry(row.data["id"], row.data["kind"], 1.0)], row)


class TreeTranscript(ReplayedTranscript):
    def __init__(self, path):
        self.problems = Problems()
        super().__init__(JsonlFile(path, self.problems), SessionInfo("tree", "start"), TreeReplay)

    def rebuild(self, rows, reply):
        return Prompt([blocks.message("user", row.data["id"]) for row in rows])

    def unread_after(self, entry):
        return iter(())


def line(row_id, parent, kind="prompt"):
    return json.dumps({"id": row_id, "parent": parent, "kind": kind}).encode() + b"\n"


def append(path, *lines):
    with path.open("ab") as file:
        file.write(b"".join(lines))


def texts(prompt):
    return [block.text for block in prompt.blocks]


def branch(path, leaf_id=None):
    with closing(TreeTranscript(path)) as transcript:
        return [(entry.id, entry.fork and entry.fork.key) for entry in transcript.walk(leaf_id)]


def newly_read(path):
    with closing(TreeTranscript(path)) as transcript:
        fresh, transcript.replay.fresh = transcript.replay.fresh, []
        return fresh


def everything(path):
    with closing(TreeTranscript(path)) as transcript:
        found = [(entry, texts(transcript.next_after(entry))) for entry in transcript.walk()]
        return found, [problem.message.replace(str(path), "") for problem in transcript.problems]


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "session.jsonl"
    append(path, line("a", None), line("b", "a"), line("c", "b"))
    return path


def test_a_switch_has_one_key_before_and_after_the_new_branch_is_written_to(path):
    assert branch(path, "a") == [("a", "a<c")]
    append(path, line("r", "a", "rewind"))
    assert branch(path) == [("a", "a<c")]
    append(path, line("d", "a"))
    assert branch(path) == [("d", "a<c"), ("a", None)]
    assert branch(path, "b") == [("b", "b<d"), ("a", None)]
    assert branch(path, "unknown") == []


def test_a_rewind_to_the_start_lands_on_the_session(path):
    append(path, line("r", None, "rewind"))
    assert branch(path) == [("start", "start<c")]


def test_a_request_holds_its_own_branch_since_the_last_compaction(path):
    append(path, line("s", "c", "compaction"), line("d", "s"), line("e", "d", "reply"))
    with closing(TreeTranscript(path)) as transcript:
        reply = next(transcript.walk())
        assert texts(transcript.sent_with(reply)) == ["s", "d"]
        assert texts(transcript.next_after(reply)) == ["s", "d", "e"]
    append(path, line("f", "b"))
    assert everything(path)[0][0][1] == ["a", "b", "f"]


def test_only_new_rows_are_read_until_an_old_one_changes(path):
    assert newly_read(path) == ["a", "b", "c"]
    append(path, line("d", "c"))
    assert (newly_read(path), newly_read(path)) == (["d"], [])
    path.write_bytes(path.read_bytes().replace(b'"a"', b'"z"') + line("e", "d"))
    assert newly_read(path) == ["z", "b", "c", "d", "e"]


def test_an_open_transcript_is_not_changed_by_a_later_one(path):
    branch(path)
    with closing(TreeTranscript(path)) as earlier:
        assert next(earlier.walk()).id == "c"
        append(path, line("d", "c"))
        assert (branch(path)[0], next(earlier.walk()).id) == (("d", None), "c")


@pytest.mark.parametrize("seed", range(4))
def test_resuming_agrees_with_reading_afresh_whatever_is_done_to_the_file(path, seed):
    chance = random.Random(seed)
    for step in range(60):
        whole = path.read_bytes()
        row = line(f"n{step}", f"n{step - chance.choice([1, 1, 3])}", chance.choice(["prompt", "compaction"]))
        grown = [whole + row, whole + row[:-1], whole + row[:9], whole + b"\n"]
        rewritten = [whole[:-30], whole.replace(b'"n1', b'"m1') + row]
        path.write_bytes(chance.choice(grown * 2 + rewritten))
        copy = path.with_name(f"{step}.jsonl")
        copy.write_bytes(path.read_bytes())
        assert everything(path) == everything(copy)
