"""`Transcript.continued` on random sessions: it gives what a whole rebuild gives, or nothing."""

import random
from contextlib import closing
from itertools import count

import pytest

from ctx_sidecar.core.problems import Problems
from ctx_sidecar.kernels import kernel_named
from tests.support.pi_session import PiSession


class Steps:
    """`turn` is the usual step, which can always be continued. `UNUSUAL` names the others."""

    def __init__(self, session, kernel, chance):
        self.session, self.kernel, self.chance, self.numbers = session, kernel, chance, count(1000)

    def text(self):
        return self.chance.choice(["ok", f"text {next(self.numbers)}"])

    def call_id(self):
        return f"c{next(self.numbers)}"

    def open(self):
        return closing(kernel_named(self.kernel).open(self.session.path, None, Problems()))


class PiSteps(Steps):
    UNUSUAL = ("connector", "think", "model", "level", "compact", "edit", "system", "fork", "late", "abort")

    def __init__(self, home, workspace, chance, kernel):
        super().__init__(PiSession(home, workspace, kernel=kernel), kernel, chance)
        self.prompts = []
        self.system()

    def turn(self, tool="read", **fields):
        self.prompts.append(self.session.say(self.text()))
        call_id, path = self.call_id(), self.chance.choice(["a.py", "/opt/tides.md"])
        self.session.reply(next(self.numbers), self.text(), calls=[(call_id, tool, {"path": path})])
        self.session.result(call_id, tool, self.text(), **fields)
        self.session.reply(next(self.numbers), self.text())

    def connector(self):
        tool = self.chance.choice(
            ["mcp__sea_chart_get", "mcp__sea_chart__get", "mcp__Sea_Chart__get", "mcp_x"]
        )
        self.turn(tool, details={"serverName": self.chance.choice([None, "sea-chart", "sea_chart"])})

    def think(self):
        self.session.reply(next(self.numbers), content=[{"type": "thinking", "thinking": self.text()}])

    def model(self):
        self.session.set_model(self.chance.choice(["gpt-4o", "gpt-5"]))

    def level(self):
        self.session.add("thinking_level_change", thinkingLevel=self.chance.choice(["low", "high"]))

    def compact(self):
        self.session.compact(self.prompts[-1])

    def edit(self):
        replacement = self.chance.choice([None, {"content": "shorter"}])
        self.session.add("context_edit", targetId=self.chance.choice(self.prompts), replacement=replacement)

    def system(self):
        skill = "<skill><name>tides</name><location>/opt/tides.md</location></skill>"
        self.session.system({"base": self.text(), "skills": f"<skills>\n{skill}\n</skills>"})

    def fork(self):
        self.session.leaf = self.chance.choice(self.prompts)

    def late(self):
        """A result that follows a later reply, and was pruned after it."""
        call_id = self.call_id()
        self.session.reply(next(self.numbers), calls=[(call_id, "mcp_x", {})])
        self.session.reply(next(self.numbers))
        pruned_at = (self.session.clock.tick() + self.chance.choice([0, 1000])) * 1000
        self.session.result(call_id, "mcp_x", "", details={"serverName": "sea-chart"}, prunedAt=pruned_at)

    def abort(self):
        self.session.reply(0, stop="aborted")


KINDS = {
    "pi": lambda *place: PiSteps(*place, "pi"),
    "omp": lambda *place: PiSteps(*place, "omp"),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(6))
def test_a_continued_request_equals_a_rebuilt_one(home, workspace, kind, seed):
    chance = random.Random(seed)
    steps = KINDS[kind](home, workspace, chance)
    steps.turn()
    kept, continued = {}, 0  # by reply id, the reply and its request; those of left branches too
    for _ in range(25):
        getattr(steps, chance.choice(steps.UNUSUAL) if chance.random() < 0.6 else "turn")()
        with steps.open() as transcript:
            entries = list(transcript.walk())
            leaf = next(entry for entry in entries if entry.kind != "request")
            asked = [(entry, False) for entry in entries[::-1] if entry.reply and entry.id not in kept]
            for entry, is_next in [*asked, (leaf, True)]:
                found = whole = transcript.next_after(entry) if is_next else transcript.sent_with(entry)
                for reply, sent in list(kept.values())[-4:]:
                    if quick := transcript.continued(reply, sent, entry, is_next=is_next):
                        assert quick == whole
                        found, continued = quick, continued + 1
                if not is_next:
                    kept[entry.id] = entry, found
    assert continued > 10


@pytest.mark.parametrize("kind", KINDS)
def test_usual_turns_share_the_earlier_blocks(home, workspace, kind):
    steps = KINDS[kind](home, workspace, random.Random(0))
    for _ in range(4):
        steps.turn()
    with steps.open() as transcript:
        entries = list(transcript.walk())
        reply, *later = [entry for entry in reversed(entries) if entry.reply]
        sent = transcript.sent_with(reply)
        for entry, is_next in [*((entry, False) for entry in later), (entries[0], True)]:
            quick = transcript.continued(reply, sent, entry, is_next=is_next)
            assert len(quick.blocks) > len(sent.blocks)
            assert all(old is new for old, new in zip(sent.blocks, quick.blocks, strict=False))
            reply, sent = entry, quick
