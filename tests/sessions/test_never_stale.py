"""The first promise: an old figure is never served as current.

After each random change to the files, a long-running server must answer as a fresh one does. A model of the
session, kept by the test, says what the figure must be, so that the two cannot be wrong together.
"""

import json
import os
import random
import time
import uuid
from contextlib import suppress

import pytest

from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.core.json_values import iso_time
from ctx_sidecar.files.jsonl import JsonlFile
from ctx_sidecar.sessions.open_session import OpenSession
from tests.support.claude_session import ClaudeSession
from tests.support.client import ANY_PUSH, Refused
from tests.support.codex_session import CodexSession
from tests.support.direct import Direct, chat, verdict
from tests.support.gemini_session import GeminiSession
from tests.support.pi_session import PiSession, record

STEPS = 15 if os.name == "nt" else 60  # files are far slower to reach there


def delete(path, home):
    """On Windows a deleted file keeps its name while a server has it open. A renamed one does not."""
    path.replace(home / f"deleted-{uuid.uuid4()}").unlink()


class Chaos:
    def __init__(self, seed, home, workspace, server):
        self.chance, self.home, self.workspace, self.server = random.Random(seed), home, workspace, server
        self.kernel = self.chance.choice(["pi", "omp"])
        self.serial = 0
        self.begin()

    def begin(self):
        self.serial += 1
        self.session = PiSession(self.home, self.workspace, f"s{self.serial}", kernel=self.kernel)
        self.rest, self.moved = b"", None

    def step(self):
        if not self.session.path.exists():
            return self.begin()
        if self.rest:
            self.session.append(self.rest)
            self.rest, self.moved = b"", None
            return None
        actions = [self.turn] * 5 + [self.prompt, self.half_line, self.bookkeeping, self.fork, self.move_leaf]
        actions += [self.compact, self.change_model, self.overwrite, self.replace, self.truncate, self.window]
        actions += [self.side_call, self.delete]
        return self.chance.choice(actions)()

    def rows(self):
        whole_lines = self.session.path.read_bytes().split(b"\n")[:-1]
        return [row for row in map(json.loads, whole_lines) if "parentId" in row]

    def turn(self):
        self.moved = None
        self.session.turn(self.chance.randrange(1000, 9999))

    def prompt(self):
        self.moved = None
        self.session.say()

    def bookkeeping(self):
        self.moved = None
        self.session.add("label")

    def compact(self):
        self.moved = None
        self.session.compact(self.session.leaf)

    def change_model(self):
        self.moved = None
        self.session.set_model(self.chance.choice(["gpt-4o", "gpt-4.1"]))

    def half_line(self):
        line = self.session.entry("message", message={"role": "user", "content": "more"})
        cut = self.chance.randrange(1, len(line) - 2)
        self.session.append(line[:cut])
        self.rest = line[cut:]

    def fork(self):
        self.session.leaf = self.chance.choice(self.rows())["id"]
        self.prompt()

    def move_leaf(self):
        self.moved = self.session.leaf = self.chance.choice(self.rows())["id"]
        self.server.record(self.session.record("state", leafId=self.moved))

    def window(self):
        self.server.record(
            self.session.record("state", model=self.live()[2], size=self.chance.choice([20_000, 90_000]))
        )

    def side_call(self):
        name = f"side{self.chance.random()}"
        request = self.session.record("request", requestId=name, purpose="side", **chat("title?"))
        self.server.record(request, self.session.record("usage", requestId=name, usage={"input": 7}))

    def other_figures(self):
        """The same bytes, but for the last digit of each input."""
        content = bytearray(self.session.path.read_bytes())
        place = 0
        while (place := content.find(b'"input": ', place) + 1) > 0:
            content[place + 11] = ord(self.chance.choice("0123456789"))
        return bytes(content)

    def overwrite(self):
        content = self.other_figures()
        with self.session.path.open("r+b") as file:
            file.write(content)

    def replace(self):
        draft = self.home / "draft"
        draft.write_bytes(self.other_figures())
        while draft.exists():
            with suppress(PermissionError):  # Windows refuses for the moment in which a server reads the file
                draft.replace(self.session.path)

    def truncate(self):
        lines = self.session.path.read_bytes().splitlines(keepends=True)
        kept = self.chance.randrange(len(lines) - len(self.rows()), len(lines)) + 1
        with self.session.path.open("r+b") as file:
            file.truncate(sum(map(len, lines[:kept])))
        self.moved = self.session.leaf = self.rows()[-1]["id"]
        self.server.record(self.session.record("state", leafId=self.moved))

    def delete(self):
        delete(self.session.path, self.home)

    def live(self):
        """The figure on the live branch, whether anything that is sent follows it, and its model."""
        rows = {row["id"]: row for row in self.rows()}
        row, followed = rows[self.moved or next(reversed(rows))], False
        while row and "usage" not in row.get("message", {}):
            followed |= row["type"] in ("message", "compaction")
            row = rows.get(row["parentId"])
        return (
            (row["message"]["usage"]["input"], followed, row["message"]["model"])
            if row
            else (None, False, "gpt-4o")
        )


def comparable(asker, session):
    try:
        usage = asker.usage(session)
    except (Refused, SidecarError) as refusal:
        return refusal.kind
    # The display words the estimate where there is one, and a fresh server has not counted it yet.
    exempt = {"revision", "next", "problems", "display"}
    return {field: value for field, value in usage.items() if field not in exempt}


@pytest.mark.parametrize("watching", [True, False], ids=["watching", "deaf"])
@pytest.mark.parametrize("seed", range(3))
def test_a_running_server_answers_as_a_fresh_one(server, home, workspace, seed, watching):
    chaos = Chaos(seed + 100 * watching, home, workspace, server)
    if watching:  # the watcher runs only for subscribers
        server.let_pass(ANY_PUSH)
        server.ask("context/subscribe")
    for _ in range(STEPS):
        if chaos.chance.random() < 0.2:
            time.sleep(0.06)  # long enough for an answer to be cached
            comparable(server, chaos.session.ref)
        chaos.step()
        for session in (chaos.session.ref, None):
            assert comparable(server, session) == comparable(Direct(workspace), session)
        if chaos.session.path.exists():
            usage, (used, followed, model) = server.usage(chaos.session.ref), chaos.live()
            assert verdict(usage)[0] == used
            if used:
                assert (usage["status"] == "current") == (
                    not followed and usage["identity"]["model"] == model
                )
        else:
            answer = comparable(server, chaos.session.ref)
            assert answer == "sessionNotFound" or answer["status"] != "current"


@pytest.mark.parametrize("builder", [ClaudeSession, CodexSession, GeminiSession])
def test_the_same_holds_for_other_kernels_whatever_is_done_to_their_files(server, home, workspace, builder):
    chance, session = random.Random(builder.__name__), builder(home, workspace)
    server.let_pass(ANY_PUSH)  # it subscribes only to start the watcher
    server.ask("context/subscribe")
    for _ in range(STEPS):
        used = chance.randrange(1000, 9999)
        session.turn(used)
        assert verdict(server.usage(session.ref)) == (used, [])
        whole = session.path.read_bytes()
        other_figure = whole.replace(b": %d" % used, b": %d" % (used ^ 1))
        change = chance.choice([whole[: chance.randrange(len(whole))], whole[:-20], other_figure, None])
        delete(session.path, home) if change is None else session.path.write_bytes(change)
        for name in (session.ref, None):
            assert comparable(server, name) == comparable(Direct(workspace), name)
        session.path.write_bytes(whole)


class Mishaps:
    """An agent whose true context is known, while what it writes may be torn, lost or misdated."""

    def __init__(self, seed, home, workspace, server):
        self.chance, self.server = random.Random(seed), server
        self.pi = PiSession(home, workspace) if seed % 2 else None
        self.ref = self.pi.ref if self.pi else {"kernel": "mine", "id": "m1"}
        self.true_figure = None  # None once something has followed the last measured request
        self.has_misdated = False
        self.turn()

    def step(self):
        """Whether the figure must now be current."""
        mishaps = [self.lost_turn, *([self.torn_row, self.unknown_row] if self.pi else [])]
        action = self.chance.choice([self.turn] * 6 + mishaps * 3 + [self.misdate])
        time.sleep(0.02)  # the server dates a misdated record by its own clock, which we cannot move
        action()
        return action == self.turn and not self.has_misdated

    def record(self, kind, **fields):
        return self.pi.record(kind, **fields) if self.pi else record(kind, **fields)

    def records_of_turn(self, extra=None, **fields):
        self.true_figure, name = self.chance.randrange(1000, 99_999), f"r{self.chance.random()}"
        usage = {"prompt_tokens": self.true_figure, "extra": extra}
        request = self.record("request", requestId=name, **chat("hello"), **fields)
        return request, self.record("usage", requestId=name, usage=usage, **fields)

    def turn(self):
        records = self.records_of_turn()
        self.pi.turn(self.true_figure) if self.pi else self.server.record(*records)

    def lost_turn(self):
        too_deep = json.loads("[" * 300 + "]" * 300)
        with pytest.raises(Refused):
            self.server.record(*self.records_of_turn(too_deep))

    def torn_row(self):
        leaf, self.true_figure = self.pi.leaf, None
        line = self.pi.entry("message", message={"role": "user", "content": "more"})
        self.pi.append(line[: self.chance.randrange(1, len(line) - 2)] + b"\n")
        self.pi.leaf = self.chance.choice([leaf, self.pi.leaf])

    def unknown_row(self):
        self.true_figure = None
        self.pi.add("exchange", asked={"content": "more"}, answered={"usage": {"input": 7}})

    def misdate(self):
        self.has_misdated, at = True, iso_time(time.time() + self.chance.choice([60, 7200]))
        records = (
            [self.record("state", leafId=self.pi.leaf, at=at)] if self.pi else self.records_of_turn(at=at)
        )
        self.server.record(*records)


@pytest.mark.parametrize("seed", range(8))
def test_whatever_is_torn_lost_or_misdated_a_current_figure_is_the_true_one(server, home, workspace, seed):
    agent = Mishaps(seed, home, workspace, server)
    for _ in range(STEPS // 3):
        must_be_current = agent.step()
        for usage in (server.usage(agent.ref), Direct(workspace).usage(agent.ref)):
            if must_be_current or usage["status"] == "current":
                assert verdict(usage) == (agent.true_figure, [])
            if usage["staleReasons"] == ["inDoubt"]:
                assert usage["problems"]


def test_a_file_that_is_cut_while_it_is_read_is_read_again(direct, pi, monkeypatch):
    pi.turn(1000)
    kept = pi.path.stat().st_size
    pi.turn(2000, "long " * 20_000)
    backward = JsonlFile.backward

    def cut_first(file, *arguments, **options):
        if file.path == pi.path:
            os.truncate(pi.path, kept)
        return backward(file, *arguments, **options)

    monkeypatch.setattr(JsonlFile, "backward", cut_first)
    usage = direct.usage(pi.ref)
    assert (verdict(usage), usage["problems"]) == ((1000, []), [])


@pytest.mark.parametrize("change", ["delete", "append"])
def test_a_change_in_the_middle_of_a_reading_is_not_cached_over(direct, pi, monkeypatch, change):
    pi.turn(1000)
    Direct(pi.path.parent).usage(pi.ref)  # stores the sample
    time.sleep(0.1)  # long enough for the next answer to be fit for the cache
    reading = OpenSession.reading

    def change_first(session):
        pi.path.unlink() if change == "delete" else pi.say()
        return reading(session)

    with monkeypatch.context() as patch:
        patch.setattr(OpenSession, "reading", change_first)
        assert direct.usage(pi.ref)["status"] == "current"
    assert direct.usage(pi.ref)["status"] == "stale"
