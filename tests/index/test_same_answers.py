"""Answers with the history index equal those without it, whatever happens to the files."""

import random
import shutil
from itertools import count

import pytest

from ctx_sidecar.analysis import history
from ctx_sidecar.core.errors import SidecarError
from ctx_sidecar.files import checksums
from ctx_sidecar.index import session_index, walk, warm
from tests.support.builders import BUILDERS, Opencode1, Opencode2, Pi, RecordsOnly
from tests.support.direct import Direct, chat
from tests.support.pi_session import record

QUESTIONS = [
    ("context/timeline", {"top": 1000}),
    ("context/timeline", {"limit": 3}),
    ("context/panel", {}),
    ("context/breakdown", {"findings": True}),
    ("context/breakdown", {"request": "next"}),
    ("context/breakdown", {"request": "first"}),
    ("context/diff", {}),
    ("context/find", {"text": "harbour"}),
]
WITHOUT_A_LOG = (Opencode1, Opencode2, RecordsOnly)


@pytest.fixture(autouse=True)
def small_index(monkeypatch):
    """So that a short session is stored, and has many chunks and rows that lie before the live stretch."""
    monkeypatch.setattr(session_index, "UNSAVED_STEPS", 1)
    monkeypatch.setattr(walk, "READ_AHEAD", 2000)
    monkeypatch.setattr(warm, "READ_AHEAD", 2000)
    monkeypatch.setattr(checksums, "_CHUNK", 512)


class Story:
    """A session in which things happen by chance."""

    def __init__(self, builder, chance, direct, *others):
        self.builder, self.chance, self.direct, self.readers = builder, chance, direct, [direct, *others]
        self.used, self.figures, self.can_rewind = 10_000, [], False
        self.index = direct.sidecar.folder.index

    def step(self):
        choices = {
            self.turn: 10,
            self.tool_turn: 4,
            self.rewind: 2,
            self.compact: 1,
            self.fall: 1,
            self.hint: 1,
        }
        choices |= {self.damage_index: 1, self.delete_index: 0.5, self.late_state: 1, self.state_model: 3}
        if not isinstance(self.builder, WITHOUT_A_LOG):
            choices |= {self.rewrite: 2, self.truncate: 0.7}
        action = self.chance.choices(list(choices), list(choices.values()))[0]
        action()
        return action.__name__

    def figure(self):
        self.used += self.chance.randrange(11, 400)
        self.figures.append(self.used)
        return self.used

    def text(self):
        return " ".join(
            self.chance.choices(["harbour", "tide", "berth", "gull"], k=self.chance.randrange(1, 60))
        )

    def turn(self):
        self.builder.turn(self.figure(), self.text())
        self.can_rewind = True

    def tool_turn(self):
        self.builder.say(self.text())
        self.builder.call_tool(self.figure(), self.text())
        self.builder.reply(self.figure())
        self.can_rewind = True

    def rewind(self):
        if self.can_rewind:
            self.builder.rewind()
            self.turn()

    def compact(self):
        self.builder.compact(self.text())
        self.used, self.can_rewind = self.chance.randrange(10_000, 11_000), False

    def fall(self):
        self.used += 9000
        self.turn()
        self.used -= 9000
        self.turn()

    def hint(self):
        source = {"category": "skills", "group": f"g{self.chance.randrange(3)}", "text": "gull gull"}
        self.record("hints", sources=[source])

    def late_state(self):
        requests = self.direct.ask("context/timeline", {"session": self.builder.ref})["requests"]
        if requests:
            self.record("state", at=self.chance.choice(requests)["at"], changed=["configChange"])

    def state_model(self):
        """It may give earlier requests a window, and the name that their model was asked by."""
        requests = self.direct.ask("context/timeline", {"session": self.builder.ref})["requests"]
        since = self.chance.choice([None, *(request["at"] for request in requests[-8:])])
        model = self.chance.choice([self.builder.other_model, *(each["model"] for each in requests[-2:])])
        self.record("state", model=model, size=self.chance.choice([50_000, 90_000]), since=since)

    def record(self, kind, **fields):
        self.direct.record(
            record(kind) | {"kernel": self.builder.kernel, "sessionId": self.builder.id} | fields
        )

    def rewrite(self):
        for reader in self.readers:  # so that none meets it together with an append, which is a known limit
            answer(reader, self.builder.ref, "context/timeline", {})
        old = self.chance.choice(self.figures)
        self.builder.rewrite(old, old + 1)
        self.builder.path.write_bytes(self.builder.path.read_bytes().replace(b"tide", b"moon", 1))

    def truncate(self):
        """The builder goes on from where it was, so its next row may name a parent that is gone."""
        lines = self.builder.path.read_bytes().splitlines(keepends=True)
        self.builder.path.write_bytes(b"".join(lines[: max(len(lines) - self.chance.randrange(1, 30), 12)]))
        self.can_rewind = False

    def damage_index(self):
        for path in self.index.glob("*"):
            content = bytearray(path.read_bytes() or b"x")
            content[self.chance.randrange(len(content))] ^= 1 << self.chance.randrange(8)
            path.write_bytes(content[: self.chance.choice([len(content), len(content) // 2])])

    def delete_index(self):
        shutil.rmtree(self.index, ignore_errors=True)


def answer(direct, ref, method, params):
    try:
        return direct.ask(method, {"session": ref, **params})
    except SidecarError as error:
        return error.kind


def without_index(workspace):
    direct = Direct(workspace)
    direct.sidecar.folder.index = direct.sidecar.folder.cache / "elsewhere"
    shutil.rmtree(direct.sidecar.folder.index, ignore_errors=True)
    return direct


@pytest.mark.parametrize("seed", (1, 2))
@pytest.mark.parametrize("kind", BUILDERS, ids=lambda kind: kind.__name__)
def test_answers_with_the_index_equal_those_without(home, workspace, kind, seed):
    chance, builder = random.Random(f"{kind.__name__} {seed}"), kind(home, workspace)
    # Two that keep their own memory and write one index, as two editors' servers do.
    readers = [Direct(workspace), Direct(workspace)]
    story, happened = Story(builder, chance, *readers), []
    for _ in range(8):
        story.turn()
    for _ in range(30):
        happened.append(story.step())
        # A rewrite before the live stretch is noticed unless the file grows before anyone looks.
        asking = readers if happened[-1] in ("rewrite", "truncate") else [chance.choice(readers)]
        for reader in [*asking, Direct(workspace)]:
            method, params = chance.choice(QUESTIONS)
            found = answer(reader, builder.ref, method, params)
            assert found == answer(without_index(workspace), builder.ref, method, params), (method, happened)
    builder.close()


@pytest.mark.parametrize("seed", range(3))
def test_a_count_only_goes_from_estimate_to_exact(home, workspace, monkeypatch, seed):
    monkeypatch.setattr(history, "_FEW_TOKENS", 0)
    chance, builder, readers = (
        random.Random(seed),
        Pi(home, workspace),
        [Direct(workspace), Direct(workspace)],
    )
    story, exact, ever_estimated = Story(builder, chance, readers[0]), {}, set()
    serial = count()
    story.text = lambda: f"berth {next(serial)} is free"
    for _ in range(12):
        for _ in range(6):
            chance.choice([story.turn, story.turn, story.compact])()
        story.turn()
        for reader in chance.sample([*readers, Direct(workspace)], 3):
            line = reader.ask("context/timeline", {"top": 1000})
            for part in (item["part"] for item in line["carried"] if item["part"]["label"] == "user message"):
                if part["precision"] == "tokenizer":
                    assert exact.setdefault(part["id"], part["tokens"]) == part["tokens"]
                else:
                    assert part["id"] not in exact
                    ever_estimated.add(part["id"])
        chance.choice([story.turn, story.damage_index, story.delete_index])()
        chance.choice(readers).breakdown(request={"id": chance.choice(line["requests"])["id"]})
    assert ever_estimated & exact.keys()


def test_a_part_that_one_request_lacked_is_not_new_afterwards(direct, workspace):
    for number, tools in enumerate([[("tide", "Look it up.")]] * 3 + [[]] + [[("tide", "Look it up.")]]):
        request = chat(*["hello"] * (2 * number + 1), tools=tools)
        usage = {"prompt_tokens": 1000 + number}
        direct.record(
            record("request", requestId=f"r{number}", **request),
            record("usage", requestId=f"r{number}", usage=usage),
        )
        line = direct.ask("context/timeline", {"session": {"kernel": "mine", "id": "m1"}})
    assert {growth["category"] for growth in line["requests"][-1]["grew"]} == {"conversation"}
