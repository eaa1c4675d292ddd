"""Random threads, checked after every step against a list of turns."""

import random
from itertools import count

import pytest

from ctx_sidecar.core.problems import Problems
from ctx_sidecar.kernels.codex import KERNEL
from tests.support.codex_session import CodexSession
from tests.support.direct import verdict


class Model:
    """Does each thing to the rollout, and keeps what the answers must then be."""

    def __init__(self, codex, chance):
        self.codex, self.chance, self.numbers = codex, chance, count(1000)
        self.used, self.reasons, self.texts = None, set(), []
        self.before_turn = []  # the three of them before each turn that can be taken back

    def turn(self):
        self.before_turn.append((self.used, self.reasons, self.texts))
        self.codex.say(self._text())
        for _ in range(self.chance.randrange(3)):
            call_id = f"c{next(self.numbers)}"
            self._reply(calls=[(call_id, "exec_command", {})])
            self.codex.result(call_id, self._text())
        if self.chance.random() < 0.8:
            self._reply()
        else:
            self.codex.event(self.chance.choice(["task_complete", "turn_aborted"]))
            self.reasons = self.reasons | {"newTurn"}

    def repeat(self):
        self.codex.repeat_count()

    def compact(self):
        self.texts = []
        self.codex.compact(next(self.numbers), self._text())
        self.reasons = self.reasons | {"compaction"}
        if self.codex.old:
            self.before_turn = []  # a rollback does not undo it

    def revert(self):
        turns = self.chance.randint(1, len(self.before_turn))
        self.codex.revert(turns)
        self.used, self.reasons, self.texts = self.before_turn[-turns]
        del self.before_turn[-turns:]

    def _reply(self, **fields):
        self.used, self.reasons = next(self.numbers), set()
        self.codex.reply(self.used, self._text(), **fields)

    def _text(self):
        self.texts = [*self.texts, f"text {next(self.numbers)}"]
        return self.texts[-1]


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_answers_follow_the_thread(direct, home, workspace, seed, old):
    chance = random.Random(seed)
    codex = CodexSession(home, workspace, old=old)
    model = Model(codex, chance)
    branches, entry_ids = [direct.usage(codex.ref)["identity"]["branchId"]], []
    for _ in range(20):
        step = chance.choice(["turn"] * 4 + ["repeat", "compact"] + ["revert"] * 2 * bool(model.before_turn))
        getattr(model, step)()

        usage = direct.usage(codex.ref)
        assert verdict(usage) == (model.used, sorted(model.reasons) if model.used else [])
        assert (usage["activity"], usage["problems"]) == ("idle", [])
        branch = usage["identity"]["branchId"]
        assert branch not in branches if step == "revert" else branch == branches[-1]
        branches.append(branch)

        thread = KERNEL.open(codex.path, None, Problems())
        entries = list(thread.walk())
        blocks = [block for block in thread.next_after(entries[0]).blocks if block.text.startswith("text ")]
        thread.close()
        earlier_ids, entry_ids = entry_ids, [entry.id for entry in reversed(entries)]
        assert [block.text for block in blocks] == model.texts
        assert {block.entry_id for block in blocks} <= set(entry_ids)
        assert len(set(entry_ids)) == len(entry_ids)
        assert step == "revert" or entry_ids[: len(earlier_ids)] == earlier_ids
